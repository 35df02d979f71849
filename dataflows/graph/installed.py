"""Finds what a node needs and this machine lacks."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from typing import Literal, NamedTuple

from dataflows.graph.manifest import Manifest

_ASK = "import sys, importlib.util as u; print(*(n for n in sys.argv[1:] if not u.find_spec(n)))"
_ASK_S = 20


class Lack(NamedTuple):
    kind: Literal["program", "script", "package", "file", "model"]
    name: str
    fix: str

    def __str__(self) -> str:
        return f"the {self.kind} {self.name} is missing; {self.fix}"


def lacks(manifest: Manifest) -> Iterator[Lack]:
    """Runs nothing of the node's. Another Python is asked once for its packages."""
    program, script, needs = manifest.command()[0], manifest.script, manifest.needs
    correct = f"correct {manifest.file}"
    if script and not script.is_file():
        yield Lack("script", str(script), f"restore it, or {correct}")
    elif not (found := shutil.which(program)):
        yield Lack("program", program, f"install it, make it executable, or {correct}")
    elif manifest.is_built_in:
        for name in needs.packages:
            if not find_spec(name):
                yield Lack("package", name, f"install it for {sys.executable}")
    else:
        is_python = os.path.basename(found).startswith("python")  # noqa: PTH119
        run = manifest.run
        module = [run.module.partition(".")[0]] if run.module else []
        names = tuple(dict.fromkeys(("dora", *needs.packages, *module))) if is_python else ()
        path = str(run.env.get("PYTHONPATH", os.environ.get("PYTHONPATH", "")))
        for name in absent_packages(found, names, str(manifest.folder), path) if names else ():
            what = "dora-rs 1.1" if name == "dora" else "it"
            yield Lack("package", name, f"install {what} for {found}, or set run.interpreter")
    for name in needs.files:
        if not manifest.locate(name).exists():
            yield Lack("file", str(manifest.locate(name)), f"put it there, or {correct}")
    for name in needs.models:
        if not manifest.locate(name).exists():
            yield Lack("model", str(manifest.locate(name)), f"put it there, or {correct}")


@cache
def absent_packages(python: str, names: tuple[str, ...], cwd: str, path: str) -> tuple[str, ...]:
    """All of them, if that interpreter does not answer."""
    try:
        asked = subprocess.run(
            [python, "-c", _ASK, *names],
            cwd=cwd,
            env=os.environ | {"PYTHONPATH": path},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_ASK_S,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return names
    return tuple(name for name in names if name.encode() in asked.stdout.split())

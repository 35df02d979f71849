"""Finds what a node needs and this machine lacks."""

import os
import shutil
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from typing import Literal, NamedTuple

from dataflows.graph.checks.interpreter import NoAnswerError, Python, Question, ask
from dataflows.graph.file import env_text
from dataflows.graph.manifest import Manifest


class Lack(NamedTuple):
    kind: Literal["program", "system program", "script", "package", "file", "model"]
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
        for name in _absent_packages(found, names, manifest) if names else ():
            what = "dora-rs 1.1" if name == "dora" else "it"
            yield Lack("package", name, f"install {what} for {found}, or set run.interpreter")
    yield from absent_data(manifest)


def absent_data(manifest: Manifest) -> Iterator[Lack]:
    needs, correct = manifest.needs, f"correct {manifest.file}"
    path = manifest.run.env.get("PATH")
    for name, install in needs.programs.items():
        if not shutil.which(name, path=None if path is None else env_text(path)):
            yield Lack("system program", name, f"install it with `{install}`")
    for name in needs.files:
        if not manifest.locate(name).exists():
            yield Lack("file", str(manifest.locate(name)), f"put it there, or {correct}")
    for name in needs.models:
        if not manifest.locate(name).exists():
            yield Lack("model", str(manifest.locate(name)), f"put it there, or {correct}")


def _absent_packages(python: str, names: tuple[str, ...], manifest: Manifest) -> list[str]:
    """All of them, if that interpreter does not answer."""
    env = os.environ | {name: env_text(value) for name, value in manifest.run.env.items()}
    question = Question("", names)
    try:
        faults = ask(Python((python,), manifest.folder, tuple(env.items())), [question])[question]
    except NoAnswerError:
        return list(names)
    return [fault.detail for fault in faults if fault.kind in ("package", "old")]

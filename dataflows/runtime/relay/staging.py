"""Makes the copy that a written node runs from, and the order for its relay.

In the sandbox the copy stands where the profile's folder does. It holds the node's own files, the
files that may be edited and `[code] data`.
"""

import os
import shlex
import shutil
from collections.abc import Iterable
from pathlib import Path

from dataflows.graph.bench import Bench
from dataflows.graph.file import env_text
from dataflows.graph.manifest import BUILT_IN_FOLDER, Manifest
from dataflows.graph.written import WrittenNode, data_files, located, normal
from dataflows.runtime.messages import Owed
from dataflows.runtime.owing import owed_by
from dataflows.runtime.private import LEAN_NODE, PYTHON
from dataflows.runtime.relay.order import Order, ending_file, stage_folder
from engine.core.secrets import is_secret, redacted
from engine.runners.interpreter import interpreter
from engine.runners.sandbox import Sandbox, clean_environment, why_no_sandbox

_STANDIN = Path(__file__).with_name("standin")
_INSIDE = Path("/run/benchside")  # holds the stand-in
_OURS = ("console", "dataflows", "engine", "hardware", "panels", "profiles")
_LARGEST_COPY_BYTES = 1 << 24


def stage(stem: Path, bench: Bench, node: WrittenNode) -> tuple[str, ...]:
    """Returns the relay's command. Raises `BlockedError`."""
    manifest, code, home = bench.manifest_of(node), bench.profile.code, bench.home
    assert manifest and manifest.interpreter and code
    is_bare = node.may_run_bare and bool(why_no_sandbox())
    folder, cwd = stage_folder(stem), normal(manifest.folder)
    copy, library = folder / "copy", folder / "library"
    shutil.copytree(_STANDIN, library / "dora", ignore=shutil.ignore_patterns("__pycache__"))
    uncopied = _copy(bench, manifest, node, copy)
    python = interpreter(manifest.interpreter, cwd)
    words = ["-m", manifest.run.module] if manifest.run.module else [str(manifest.script)]
    words += [*manifest.run.args, *shlex.split(node.args)]
    start, env = [str(python.program), "-m", "dora"], _environment(manifest, node)
    if is_bare:
        words = [word.replace(f"{home}/", f"{copy}/") for word in words]
        env = {name: value.replace(f"{home}/", f"{copy}/") for name, value in env.items()}
        for path, place in _places(uncopied, home, copy):
            place.symlink_to(path)
        command = Sandbox(memory_mb=code.memory_mb).limited([*start, *words])
        cwd = copy / cwd.relative_to(home)
    else:
        reads = [*uncopied, *python.reads]
        for path, place in _places(reads, home, copy):  # the copy is read-only in there
            place.mkdir(exist_ok=True) if path.is_dir() else place.touch()
        sandbox = Sandbox(
            reads=reads,
            mounts={home: copy, _INSIDE: library},
            hidden=[BUILT_IN_FOLDER.parents[1] / name for name in _OURS],
            memory_mb=code.memory_mb,
        )
        command, cwd, library = sandbox.command([*start, *words], cwd), folder, _INSIDE
    paths = str(library), env.get("PYTHONPATH"), python.user_site
    owed = owed_by(bench, bench.graph, node)
    order = Order(
        node=node.id,
        command=command,
        cwd=cwd,
        env=env | {"PYTHONPATH": ":".join(filter(None, paths))},
        outputs={name: owed.get(f"{node.id}/{name}", Owed()) for name in node.outputs},
        joints=len(bench.settings.arm.joints),
        memory_mb=code.memory_mb,
        busy_s=bench.profile.runner.timeout_s,
        stall_s=bench.settings.simulator.silence_s / 2,
        ending=ending_file(stem),
    )
    (folder / "order.json").write_text(order.model_dump_json())
    return *PYTHON, "-m", "dataflows.runtime.relay.node", str(folder / "order.json")


def _copy(bench: Bench, manifest: Manifest, node: WrittenNode, copy: Path) -> list[Path]:
    """Returns the files to show where they are: large ones, and those from other folders."""
    home, code = bench.home, bench.profile.code
    assert code
    written = {located(bench, name): text for name, text in node.written.items()}
    named = (*manifest.files(node.args), *(home / name for name in code.files), *data_files(bench))
    files, copied = sorted(set(map(normal, named))), set()
    for path, place in _places(files, home, copy):
        if (text := written.get(path.resolve())) is not None:
            place.write_bytes(text.encode())
        elif path.stat().st_size <= _LARGEST_COPY_BYTES:
            shutil.copy(path, place)
        else:
            continue
        copied.add(path)
    return [path for path in files if path not in copied]


def _places(paths: Iterable[Path], home: Path, copy: Path) -> Iterable[tuple[Path, Path]]:
    """Those in the profile's folder, each with its place in the copy, whose folder is made."""
    for path in paths:
        if path.is_relative_to(home):
            (place := copy / path.relative_to(home)).parent.mkdir(parents=True, exist_ok=True)
            yield path, place


def _environment(manifest: Manifest, node: WrittenNode) -> dict[str, str]:
    own = {name: env_text(value) for name, value in (manifest.run.env | node.env).items()}
    own = {k: v for k, v in own.items() if not is_secret(k, v) and redacted(v) == v}
    fixed = {"BENCHSIDE_NODE": node.id, "PYTHONUNBUFFERED": "1", "PYTHONDONTWRITEBYTECODE": "1"}
    return LEAN_NODE | clean_environment(os.environ) | own | fixed

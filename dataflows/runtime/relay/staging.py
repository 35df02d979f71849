"""Makes the copy that a written node runs from, and the order for its relay.

In the sandbox the copy stands where the profile's folder does. It holds the node's own files, the
files that may be edited and `[code] data`.
"""

import os
import shlex
import shutil
from pathlib import Path

from dataflows.graph.bench import Bench
from dataflows.graph.file import env_text
from dataflows.graph.manifest import Manifest
from dataflows.graph.written import WrittenNode, data_files, located, normal
from dataflows.runtime.messages import Owed
from dataflows.runtime.owing import owed_by
from dataflows.runtime.private import LEAN_NODE, PYTHON
from dataflows.runtime.relay.order import Order, ending_file, stage_folder
from engine.core.secrets import is_secret, redacted
from engine.runners.code.mirror import Mirror
from engine.runners.interpreter import interpreter
from engine.runners.sandbox import Sandbox, clean_environment, why_no_sandbox

_STANDIN = Path(__file__).with_name("standin")
_INSIDE = Path("/run/benchside")  # holds the stand-in
_ROOTS = {Path(__file__).parents[3], Path(__file__).resolve().parents[3]}  # it may be a link
_OURS = ("console", "dataflows", "engine", "hardware", "panels", "profiles")


def stage(stem: Path, bench: Bench, node: WrittenNode) -> tuple[str, ...]:
    """Returns the relay's command. Raises `BlockedError`."""
    manifest, code, home = bench.manifest_of(node), bench.profile.code, bench.home
    assert manifest and manifest.interpreter and code
    is_bare = node.may_run_bare and bool(why_no_sandbox())
    folder, cwd = stage_folder(stem), normal(manifest.folder)
    mirror, library = Mirror(folder / "copy", home), folder / "library"
    shutil.copytree(_STANDIN, library / "dora", ignore=shutil.ignore_patterns("__pycache__"))
    named = (*manifest.files(node.args), *(home / name for name in code.files), *data_files(bench))
    texts = {located(bench, name): text for name, text in node.written.items()}
    copy, uncopied = mirror.of(home), mirror.fill(set(map(normal, named)), texts)
    python = interpreter(manifest.interpreter, cwd)
    words = ["-m", manifest.run.module] if manifest.run.module else [str(manifest.script)]
    words += [*manifest.run.args, *shlex.split(node.args)]
    start, env = [str(python.program), "-m", "dora"], _environment(manifest, node)
    if is_bare:
        words = [word.replace(f"{home}/", f"{copy}/") for word in words]
        env = {name: value.replace(f"{home}/", f"{copy}/") for name, value in env.items()}
        mirror.link(uncopied)
        command = Sandbox(memory_mb=code.memory_mb).limited([*start, *words])
        cwd = mirror.of(cwd)
    else:
        reads = [*uncopied, *python.reads]
        mirror.make_room(reads)
        sandbox = Sandbox(
            reads=reads,
            mounts={home: copy, _INSIDE: library},
            hidden=[root / name for root in _ROOTS for name in _OURS],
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


def _environment(manifest: Manifest, node: WrittenNode) -> dict[str, str]:
    own = {name: env_text(value) for name, value in (manifest.run.env | node.env).items()}
    own = {k: v for k, v in own.items() if not is_secret(k, v) and redacted(v) == v}
    fixed = {"BENCHSIDE_NODE": node.id, "PYTHONUNBUFFERED": "1", "PYTHONDONTWRITEBYTECODE": "1"}
    return LEAN_NODE | clean_environment(os.environ) | own | fixed

"""Makes the copy that a written node runs from, and the order for its relay.

In the sandbox the copy stands where the profile's folder does. It holds the node's own files, the
files that may be edited and `[code] data`, and nothing that the simulator reads.
"""

import json
import os
import shlex
import shutil
import subprocess
from functools import cache
from pathlib import Path

from dataflows.graph.bench import Bench
from dataflows.graph.file import env_text
from dataflows.graph.manifest import BUILT_IN_FOLDER, Manifest
from dataflows.graph.written import WrittenNode, located, trusted_files
from dataflows.runtime.private import LEAN_NODE, PYTHON
from dataflows.runtime.relay.order import Order, ending_file, stage_folder
from engine.core.errors import BlockedError
from engine.core.secrets import is_secret, redacted
from engine.runners.sandbox import Sandbox, clean_environment, why_no_sandbox
from engine.runners.sources import listed_files

_STANDIN = Path(__file__).with_name("standin")
_INSIDE = Path("/run/benchside")  # holds the stand-in
_OURS = ("console", "dataflows", "engine", "hardware", "panels", "profiles")
_LARGEST_COPY_BYTES = 1 << 24
_WHERE = (
    "import json, site, sys; print(json.dumps([sys.prefix, sys.base_prefix,"
    " *site.getsitepackages()]))"
)


def stage(stem: Path, bench: Bench, node: WrittenNode) -> tuple[str, ...]:
    """Returns the relay's command. Raises `BlockedError`."""
    manifest, code, home = bench.manifest_of(node), bench.profile.code, bench.home
    assert manifest and manifest.interpreter and code
    if (why := why_no_sandbox()) and not node.may_run_bare:
        raise BlockedError(f"{node.id} is an agent's code, and there is no sandbox: {why}")
    folder = stage_folder(stem)
    copy, library = folder / "copy", folder / "library"
    shutil.copytree(_STANDIN, library / "dora", ignore=shutil.ignore_patterns("__pycache__"))
    uncopied = _copy(bench, manifest, node, copy)
    python = shutil.which(manifest.interpreter) or manifest.interpreter
    words = ["-m", manifest.run.module] if manifest.run.module else [str(manifest.script)]
    words += [*manifest.run.args, *shlex.split(node.args)]
    cwd, env = manifest.folder, _environment(manifest, node)
    if why:
        cwd = copy / cwd.relative_to(home)
        words = [word.replace(f"{home}/", f"{copy}/") for word in words]
        env = {name: value.replace(f"{home}/", f"{copy}/") for name, value in env.items()}
        for path in (path for path in uncopied if path.is_relative_to(home)):
            (copy / path.relative_to(home)).symlink_to(path)
        command = Sandbox(memory_mb=code.memory_mb).limited([python, "-m", "dora", *words])
    else:
        reads = [*uncopied, *_installation(python)]
        for path in (path for path in reads if path.is_relative_to(home)):
            _make_room(copy / path.relative_to(home), path)
        sandbox = Sandbox(
            reads=reads,
            mounts={home: copy, _INSIDE: library},
            hidden=[BUILT_IN_FOLDER.parents[1] / name for name in _OURS],
            memory_mb=code.memory_mb,
        )
        command, library = sandbox.command([python, "-m", "dora", *words], cwd), _INSIDE
    env["PYTHONPATH"] = ":".join(filter(None, (str(library), env.get("PYTHONPATH"))))
    order = Order(
        node=node.id,
        command=command,
        cwd=cwd if why else folder,
        env=env,
        outputs=node.outputs,
        memory_mb=code.memory_mb,
        busy_s=bench.profile.runner.timeout_s,
        ending=ending_file(stem),
    )
    (folder / "order.json").write_text(order.model_dump_json())
    return *PYTHON, "-m", "dataflows.runtime.relay.node", str(folder / "order.json")


def _copy(bench: Bench, manifest: Manifest, node: WrittenNode, copy: Path) -> list[Path]:
    """Returns the files to show where they are: large ones, and those from other folders."""
    home, code = bench.home, bench.profile.code
    assert code
    written = {located(bench, name): text for name, text in node.written.items()}
    named = (*manifest.files(node.args), *listed_files((*code.files, *code.data), home))
    kept = trusted_files(bench) | {bench.graph_path.resolve()}
    uncopied = []
    for path in sorted({Path(os.path.normpath(each)) for each in named}):
        text = written.get(path.resolve())
        if path.resolve() in kept:
            continue
        if not path.is_relative_to(home):
            if text is not None:
                raise BlockedError(f"{manifest.name} loads {path} from outside {home}; move it")
            uncopied.append(path)
            continue
        (place := copy / path.relative_to(home)).parent.mkdir(parents=True, exist_ok=True)
        if text is not None:
            place.write_bytes(text.encode())
        elif path.stat().st_size > _LARGEST_COPY_BYTES:
            uncopied.append(path)
        else:
            shutil.copy(path, place)
    return uncopied


def _make_room(place: Path, path: Path) -> None:
    """The copy is read-only in the sandbox, so what is shown within it needs a place there."""
    (place if path.is_dir() else place.parent).mkdir(parents=True, exist_ok=True)
    place.touch()


def _environment(manifest: Manifest, node: WrittenNode) -> dict[str, str]:
    own = {name: env_text(value) for name, value in (manifest.run.env | node.env).items()}
    own = {k: v for k, v in own.items() if not is_secret(k, v) and redacted(v) == v}
    fixed = {"BENCHSIDE_NODE": node.id, "PYTHONUNBUFFERED": "1", "PYTHONDONTWRITEBYTECODE": "1"}
    return LEAN_NODE | clean_environment(os.environ) | own | fixed


@cache
def _installation(python: str) -> list[Path]:
    """Its programs and libraries, and not the rest of a project that is its environment too."""
    asked = subprocess.run([python, "-I", "-c", _WHERE], capture_output=True, text=True)
    if asked.returncode:
        raise BlockedError(f"{python} does not start: {asked.stderr.strip()[-200:]}")
    prefix, base, *packages = map(Path, json.loads(asked.stdout))
    parts = [top / name for top in (prefix, base) for name in ("bin", "lib", "lib64", "pyvenv.cfg")]
    others = [each for each in packages if not any(map(each.is_relative_to, parts))]
    return [path for path in (*parts, *others) if path.exists()]

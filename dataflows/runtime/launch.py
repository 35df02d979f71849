"""Writes the files from which the keeper starts a private dora instance.

Every program starts from a shell script that keeps its output in NAME.log and its exit status in
NAME.exit. So a crash has a name and a cause at once, whatever state dora is in.
"""

import os
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

import yaml

from dataflows.graph.bench import Bench
from dataflows.graph.file import RECORDER, Node, env_text
from dataflows.runtime.private import (
    COORDINATOR,
    DORA,
    LEAN_NODE,
    LOSSLESS,
    PYTHON,
    coordinator_environment,
    prepare_daemon,
    private_environment,
)


def environment() -> dict[str, str]:
    return private_environment({k: v for k, v in os.environ.items() if k != "PYTHONPATH"})


def write_instance(folder: Path, bench: Bench, lanes: Sequence[Path]) -> None:
    """Each lane's folder gets its own copy of the graph."""
    _write_script(folder / "coordinator", COORDINATOR, coordinator_environment(folder))
    _write_script(folder / "daemon", prepare_daemon(folder), {})
    for lane in lanes:
        _write_lane(lane, bench)
        start = ("start", "--detach", str(lane / "graph.yml"))
        _write_script(folder / f"start_{lane.name}", (*DORA, *start), {})


def _write_lane(lane: Path, bench: Bench) -> None:
    topics = {topic.replace("/", "."): topic for topic in bench.graph.topics}
    described = [_describe(RECORDER, topics, ())]
    recorder = (*PYTHON, "-m", "dataflows.traces.recorder", bench.graph.simulator.id)
    _write_script(lane / RECORDER, recorder, LEAN_NODE)
    for node in bench.graph.nodes:
        described.append(_describe(node.id, node.inputs, node.outputs))
        identity = {"BENCHSIDE_NODE": node.id}
        manifest = bench.manifest_of(node)
        if manifest and manifest.is_built_in:
            _write_script(lane / node.id, manifest.command(), identity | LEAN_NODE)
        else:
            home = manifest.folder if manifest else bench.graph_path.parent
            command = manifest.command() if manifest else _command(node, home)
            command += shlex.split(node.args)
            env = (manifest.run.env if manifest else {}) | node.env
            inherited = {"PYTHONPATH": os.environ.get("PYTHONPATH", ""), "PYTHONUNBUFFERED": "1"}
            own = {name: env_text(value) for name, value in env.items()}
            _write_script(lane / node.id, command, inherited | own | identity, home)
    (lane / "graph.yml").write_text(yaml.safe_dump({"nodes": described}))


def _command(node: Node, home: Path) -> list[str]:
    """As in dora, a script runs in the `python3` on the user's path."""
    program = str(node.program(home) or node.path)
    return [*(["python3"] if program.endswith(".py") else []), program]


def _describe(name: str, inputs: Mapping[str, str], outputs: Sequence[str]) -> dict[str, object]:
    queued = {
        key: source if source.startswith("dora/") else {"source": source, **LOSSLESS}
        for key, source in inputs.items()
    }
    script = {"path": "/bin/sh", "args": f"{name}.sh"}
    return {"id": name, **script, "inputs": queued, "outputs": list(outputs)}


def _write_script(
    stem: Path, command: Sequence[str], env: Mapping[str, str], cwd: Path | None = None
) -> None:
    log, pid, status = (shlex.quote(f"{stem}.{suffix}") for suffix in ("log", "pid", "exit"))
    lines = [
        f"exec >{log} 2>&1 </dev/null",
        f"echo $$ >{pid}",
        '[ -z "$1" ] || export DORA_COORDINATOR_PORT="$1"',
        *(f"export {name}={shlex.quote(value)}" for name, value in env.items()),
        f"cd {shlex.quote(str(cwd or stem.parent))} && {shlex.join(command)}",
        f"echo $? >{status}",
    ]
    Path(f"{stem}.sh").write_text("\n".join(lines) + "\n")

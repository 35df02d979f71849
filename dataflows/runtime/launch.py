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
from dataflows.graph.file import RECORDER, Graph, Node, env_text
from dataflows.graph.written import WrittenNode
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
from dataflows.runtime.relay.staging import stage

MARK = "BENCHSIDE_STEM"
"""In the environment of a node's processes, so that those which leave its group are found too."""

GRAPH_FOLDER = "BENCHSIDE_GRAPH_FOLDER"
"""In a built-in node's environment: where the paths in its args lead from."""

_IDLE = f"{RECORDER}/idle"  # a topic on which nothing is ever sent
_HOLD = {"benchside.hold": _IDLE}  # dora ends a node once all of its inputs are disconnected
_TERSE = {"RUST_BACKTRACE": "0"}  # refusals are routine in a swap, and a backtrace is slow


def environment() -> dict[str, str]:
    return private_environment({k: v for k, v in os.environ.items() if k != "PYTHONPATH"})


def write_instance(folder: Path, bench: Bench, graph: Graph, lanes: Sequence[Path]) -> None:
    """Each lane's folder gets its own copy of the graph."""
    _write_script(folder / "coordinator", COORDINATOR, coordinator_environment(folder) | _TERSE)
    _write_script(folder / "daemon", prepare_daemon(folder), _TERSE)
    described = as_launched(graph, _possible_topics(bench))
    for lane in lanes:
        recorder = (*PYTHON, "-m", "dataflows.traces.recorder", graph.simulator.id)
        _write_script(lane / RECORDER, recorder, LEAN_NODE)
        for node in graph.nodes:
            _write_node(lane / node.id, bench, node)
        (lane / "graph.yml").write_text(yaml.safe_dump({"nodes": described}))
        start = ("start", "--detach", f"--name={lane.name}", str(lane / "graph.yml"))
        _write_script(folder / f"start_{lane.name}", (*DORA, *start), {})


def as_launched(graph: Graph, later_topics: Sequence[str] = ()) -> list[dict[str, object]]:
    """The nodes that dora is given."""
    heard = dict.fromkeys(later_topics, _IDLE) | {topic: topic for topic in graph.topics}
    inputs = {recorded_as(topic): source for topic, source in heard.items()}
    recorder = _describe(RECORDER, inputs, [_IDLE.partition("/")[2]])
    return [recorder, *(_describe(node.id, node.inputs, node.outputs) for node in graph.nodes)]


def write_candidate(stem: Path, bench: Bench, node: Node) -> dict[str, object]:
    """For a running graph. Returns what dora is to add: a node that as yet hears no topic."""
    _write_node(stem, bench, node)
    return _describe(stem.name, node.inputs | dict.fromkeys(node.sources, _IDLE), node.outputs)


def recorded_as(topic: str) -> str:
    """The recorder's input for it."""
    return topic.replace("/", ".")


def _possible_topics(bench: Bench) -> list[str]:
    """An input's queue is set as its node starts, so the recorder has one for each of these."""
    profile = bench.profile
    choices = [
        {name: c} for name, param in profile.params.items() if param.slot for c in param.options
    ]
    return [topic for one in choices for topic in bench.graph_for(profile.defaults | one).topics]


def _write_node(stem: Path, bench: Bench, node: Node) -> None:
    identity = {"BENCHSIDE_NODE": node.id, MARK: str(stem)}
    manifest = bench.manifest_of(node)
    if isinstance(node, WrittenNode):
        _write_script(stem, stage(stem, bench, node), identity | LEAN_NODE, lingers=True)
        return
    if manifest and manifest.is_built_in:
        ours = identity | LEAN_NODE | {GRAPH_FOLDER: str(bench.graph_path.parent)}
        _write_script(stem, manifest.command() + shlex.split(node.args), ours, lingers=True)
        return
    home = manifest.folder if manifest else bench.graph_path.parent
    command = manifest.command() if manifest else _command(node, home)
    command += shlex.split(node.args)
    env = (manifest.run.env if manifest else {}) | node.env
    inherited = {"PYTHONPATH": os.environ.get("PYTHONPATH", ""), "PYTHONUNBUFFERED": "1"}
    own = {name: env_text(value) for name, value in env.items()}
    _write_script(stem, command, inherited | own | identity, home, lingers=True)


def _command(node: Node, home: Path) -> list[str]:
    """As in dora, a script runs in the `python3` on the user's path."""
    program = str(node.program(home) or node.path)
    return [*(["python3"] if program.endswith(".py") else []), program]


def _describe(name: str, inputs: Mapping[str, str], outputs: Sequence[str]) -> dict[str, object]:
    queued = {
        key: source if source.startswith("dora/") else {"source": source, **LOSSLESS}
        for key, source in {**inputs, **_HOLD}.items()
    }
    script = {"path": "/bin/sh", "args": f"{name}.sh"}
    return {"id": name, **script, "inputs": queued, "outputs": list(outputs)}


def _write_script(
    stem: Path,
    command: Sequence[str],
    env: Mapping[str, str],
    cwd: Path | None = None,
    lingers: bool = False,
) -> None:
    """One that `lingers` outlasts its program: dora cannot remove a node that it saw end."""
    log, pid, status = (shlex.quote(f"{stem}.{suffix}") for suffix in ("log", "pid", "exit"))
    lines = [
        f"exec >{log} 2>&1 </dev/null",
        f"echo $$ >{pid}",
        '[ -z "$1" ] || export DORA_COORDINATOR_PORT="$1"',
        *(f"export {name}={shlex.quote(value)}" for name, value in env.items()),
        f"cd {shlex.quote(str(cwd or stem.parent))} && {shlex.join(command)}",
        f"echo $? >{status}",
        *["kill -STOP $$"] * lingers,
    ]
    Path(f"{stem}.sh").write_text("\n".join(lines) + "\n")

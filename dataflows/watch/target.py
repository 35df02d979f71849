"""Decides which graph is meant, and whether it is joined or started. It changes nothing."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dataflows.foreign.descriptor import expand
from dataflows.foreign.file import ForeignNode, read_graph
from dataflows.graph.file import is_foreign
from dataflows.runtime.coordinator import Address, Coordinator, NoCoordinatorError
from dataflows.watch.health import topics_of
from dataflows.watch.local import under_dora_run
from dataflows.watch.terms import TAP_PREFIX
from engine.core.errors import BadInputError, BlockedError
from engine.core.live import Node
from engine.core.problems import suggest

_DORA_RUN = (
    "A graph under `dora run` cannot be joined. Stop it, and either give its file to "
    "`benchside watch`, or start it with `dora up` and `dora start`."
)
_SHORTEST_ID = 8


@dataclass(frozen=True)
class Target:
    name: str
    nodes: tuple[Node, ...]
    running: tuple[Address, str] | None = None  # its coordinator and id
    path: Path | None = None  # of one to start

    def topics(self, wanted: Sequence[str]) -> tuple[str, ...]:
        known = [topic for node in self.nodes for topic in topics_of(node)]
        for topic in wanted:
            if topic not in known:
                raise BadInputError(f'{self.name} has no topic "{topic}"; {suggest(topic, known)}')
        return tuple(dict.fromkeys(wanted or known))


def find(dataflow: str | None, coordinator: str | None, environ: Mapping[str, str]) -> Target:
    """Raises `BadInputError` or `BlockedError`."""
    with closing(Coordinator(Address.find(coordinator, environ))) as dora:
        try:
            if dataflow and dataflow.lower().endswith((".yml", ".yaml")):
                return _of_file(Path(dataflow), dora, coordinator is not None, environ)
            return _of_name(dataflow, dora)
        except NoCoordinatorError as error:
            raise BlockedError(
                f"{error}; name yours with --coordinator HOST:PORT, or give a YAML file to start\n"
                f"{_DORA_RUN}"
            ) from error


def _of_name(given: str | None, dora: Coordinator) -> Target:
    if not (running := dora.running()):
        raise BlockedError(
            f"no graph runs under the coordinator at {dora.address}; start one with `dora start`, "
            f"or give a YAML file to start\n{_DORA_RUN}"
        )
    is_id = len(given or "") >= _SHORTEST_ID
    found = [graph for graph, name in running.items() if given in (None, name)] or [
        graph for graph in running if is_id and graph.startswith(str(given))
    ]
    if len(found) == 1:
        return _joined(found[0], running[found[0]], dora)
    problem = "several graphs are running" if found else f'no running graph is named "{given}"'
    choices = "".join(f"\n  {running[graph]}  {graph}" for graph in found or running)
    raise BadInputError(f"{problem}; give the name or id of one:{choices}")


def _of_file(path: Path, dora: Coordinator, is_named: bool, environ: Mapping[str, str]) -> Target:
    if not is_foreign(path):
        raise BadInputError(
            f"{path} uses Benchside's own nodes, which need a campaign; use `benchside run` with "
            "its profile, or `benchside attach` to one that is running"
        )
    if pid := under_dora_run().get(path.resolve()):
        raise BlockedError(f"{path} is already running, as process {pid}\n{_DORA_RUN}")
    nodes = _nodes(expand(path, environ))
    try:
        running = dora.running()
    except NoCoordinatorError:
        if is_named:
            raise
        running = {}
    others = (_joined(graph, name, dora) for graph, name in running.items())
    # Nodes may have been added since it started.
    if same := [other for other in others if nodes and set(nodes) <= set(other.nodes)]:
        if len(same) > 1:
            names = ", ".join(other.name for other in same)
            raise BadInputError(f"{path} is running more than once; name one of {names}")
        return same[0]
    for node in read_graph(path, environ).nodes.values():
        if missing := [program for program in node.programs(environ) if not program.is_file()]:
            raise BlockedError(f"{node.id} needs {missing[0]}; run `dora build {path}` first")
    return Target(path.name, nodes, path=path)


def _joined(graph: str, name: str, dora: Coordinator) -> Target:
    return Target(name, _nodes(dora.descriptor(graph)), running=(dora.address, graph))


def _nodes(descriptor: Mapping[str, Any]) -> tuple[Node, ...]:
    given = (ForeignNode(keys, {}, Path()) for keys in descriptor["nodes"])
    return tuple(node.wiring for node in given if not node.id.startswith(TAP_PREFIX))

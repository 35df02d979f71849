"""Changes a running graph between jobs: in every lane or in none, and never on trust.

The new nodes start beside the old ones. Each answers a rehearsal that only the recorder hears, and
is then connected. The old ones go only once the whole new graph has answered another.
"""

import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace

from dataflows.graph.bench import Bench
from dataflows.graph.file import RECORDER, Graph, Node
from dataflows.graph.manifest import Safety
from dataflows.graph.written import WrittenNode
from dataflows.runtime.instance import ticks
from dataflows.runtime.messages import Cue, Owed
from dataflows.runtime.owing import owed_by
from dataflows.runtime.rehearsal import Rehearsal
from dataflows.runtime.startup import JOIN_S
from dataflows.runtime.switchboard import Switchboard, edges_of
from engine.core.code import version_of
from engine.core.contract import NO_NODE
from engine.core.errors import BlockedError
from engine.core.model import Config
from engine.core.observation import Fault, FaultKind, Swap

_POLL_S = 0.02
_STOPPED = "a stop came first"
_OF_CONFINEMENT = (FaultKind.SANDBOX_VIOLATION, FaultKind.OUT_OF_MEMORY)


@dataclass(frozen=True)
class Outcome:
    """Neither made nor with a fault, it was stopped."""

    is_made: bool = False
    swaps: tuple[Swap, ...] = ()
    fault: Fault | None = None
    damage: Fault | None = None  # to a part of the dataflow that was to stay


class _GiveUpError(Exception):
    def __init__(self, fault: Fault | None) -> None:
        self.fault = fault


class Change:
    """From the running graph to `graph`, for `config`. The nodes in `again` are restarted too."""

    def __init__(
        self,
        board: Switchboard,
        bench: Bench,
        graph: Graph,
        config: Config,
        again: Collection[str],
        cue: Cue | None,
    ) -> None:
        self._board, self._bench, self._config, self._cue = board, bench, config, cue
        self._instance, self._began_s = board.instance, time.monotonic()
        self._graph = graph
        self._old = {node.id: node for node in board.instance.graph.nodes}
        self._new = {node.id: node for node in self._graph.nodes}
        self._ids = [
            each
            for each in (*(self._new | self._old), RECORDER)
            if each in again or _program(self._old.get(each)) != _program(self._new.get(each))
        ]
        self._names = {
            id_: name for id_, name in board.instance.names.items() if id_ not in self._ids
        }

    def swaps(self, failure: str = "") -> tuple[Swap, ...]:
        seconds = round(time.monotonic() - self._began_s, 3)
        return tuple(
            Swap(
                node=each,
                old=self._title(self._old.get(each)),
                new=self._title(self._new.get(each)),
                seconds=seconds,
                failure=failure,
            )
            for each in self._ids
        )

    def refuse(self, why: str, node: str | None = None, damage: Fault | None = None) -> Outcome:
        """`node` is to blame if it is one of those that were to change, and else the first is."""
        swaps = self.swaps(why)
        blamed = next((swap for swap in swaps if swap.node == node), swaps[0])
        detail = f"{blamed.node} was not changed to {blamed.new}: {why}"
        fault = Fault(kind=FaultKind.SWAP_FAILED, node=blamed.node, detail=detail)
        return Outcome(swaps=swaps, fault=fault, damage=damage)

    def make(self, is_stopped: Callable[[], bool]) -> Outcome:
        if objection := self._objection():
            return self.refuse(objection)
        try:
            return self._attempt(is_stopped)
        except (BlockedError, OSError) as error:  # the lanes may now differ, so none can be kept
            crashes = self._instance.crashes((self._graph.simulator.id, RECORDER))
            fault = crashes[0] if crashes else Fault(kind=FaultKind.NODE_CRASH, detail=str(error))
            return Outcome(swaps=self.swaps(fault.detail), fault=fault, damage=fault)

    def _objection(self) -> str:
        for each in self._ids:
            nodes = filter(None, (self._old.get(each), self._new.get(each)))
            manifests = filter(None, map(self._bench.manifest_of, nodes))
            if each == RECORDER or any(m.safety is Safety.TRUSTED for m in manifests):
                return f"{each} is trusted, and a trusted node cannot be swapped"
        return " ".join(map(str, self._bench.check(self._bench.graph_for(self._config))))

    def _attempt(self, is_stopped: Callable[[], bool]) -> Outcome:
        board, instance, switches = self._board, self._instance, self._instance.switches
        pressed = switches.stops - switches.abandoned

        def watch() -> None:
            if is_stopped() or switches.stops - switches.abandoned != pressed:
                raise _GiveUpError(None)
            if crashes := instance.crashes(self._names.values()):
                raise _GiveUpError(crashes[0])

        candidates = [self._new[each] for each in self._ids if each in self._new]
        self._names |= {node.id: board.add(node) for node in candidates}
        try:
            self._await_joining(candidates, watch)
            self._prove(candidates, watch)
        except _GiveUpError as error:
            self._keep(instance.graph, instance.names, self._names)
            if not (fault := error.fault):
                return Outcome(swaps=self.swaps(_STOPPED))
            outcome = self.refuse(
                fault.detail, fault.node, None if fault.node in self._ids else fault
            )
            return replace(outcome, fault=fault) if fault.kind in _OF_CONFINEMENT else outcome
        replaced, instance.names, instance.graph = instance.names, self._names, self._graph
        self._keep(self._graph, self._names, replaced)
        return Outcome(is_made=True, swaps=self.swaps())

    def _await_joining(self, candidates: list[Node], watch: Callable[[], None]) -> None:
        """Before that, a node would hear a part of a round, and might never get back in step."""
        waiting, waited_s = [node.id for node in candidates], 0.0
        for elapsed_s in ticks():
            watch()
            waited_s += elapsed_s
            if not (waiting := [n for n in waiting if not self._board.has_joined(self._names[n])]):
                return
            if waited_s > JOIN_S:
                detail = f"{waiting[0]} did not call dora.Node() within {JOIN_S:g} s"
                raise _GiveUpError(Fault(kind=FaultKind.NODE_HANG, node=waiting[0], detail=detail))
            time.sleep(max(_POLL_S, waited_s / 20))  # dora logs each question

    def _prove(self, candidates: list[Node], watch: Callable[[], None]) -> None:
        """Upstream first. A node that would hear only a part of the round hears none of it."""
        graph, unproven = self._graph, {node.id: node for node in candidates}
        owed = {graph.simulator.inputs["command"]: Owed()}
        while unproven:
            behind = _downstream(graph, unproven)
            node = min(unproven.values(), key=lambda node: node.id in behind)
            deaf = (behind | unproven.keys()) - {node.id}
            self._board.wire(edges_of(graph, self._names, deaf, mute=unproven))
            own = owed_by(self._bench, graph, node)
            # In a loop its other outputs may wait for the first, which as yet nobody hears.
            self._rehearse(own, min(1, len(own)) if node.id in behind else len(own), watch)
            owed |= own
            del unproven[node.id]
        self._board.wire(edges_of(graph, self._names))
        self._rehearse(owed, len(owed), watch)
        watch()

    def _rehearse(self, owed: Mapping[str, Owed], least: int, watch: Callable[[], None]) -> None:
        rehearsal = Rehearsal(self._instance, self._bench, self._config, self._cue)
        if fault := rehearsal.hear(owed, least, watch):
            raise _GiveUpError(fault)

    def _keep(self, graph: Graph, names: Mapping[str, str], others: Mapping[str, str]) -> None:
        self._board.wire(edges_of(graph, names))
        for name in set(others.values()) - set(names.values()):
            self._board.remove(name)

    def _title(self, node: Node | None) -> str:
        manifest = node and self._bench.manifest_of(node)
        if manifest and isinstance(node, WrittenNode):
            return f"{manifest.name} {version_of(node.written)}"
        return manifest.name if manifest else node.path if node else NO_NODE


def _program(node: Node | None) -> Node | None:
    """All that takes a new process to change. Its topics can be changed as it runs."""
    return node and node.model_copy(update={"inputs": node.inputs | dict.fromkeys(node.sources)})


def _downstream(graph: Graph, ids: Collection[str]) -> set[str]:
    """The nodes that depend on these, short of the simulator."""
    found: set[str] = set()
    while more := {
        node.id
        for node in graph.nodes
        if node.id not in found and node is not graph.simulator
        if any(topic.partition("/")[0] in {*ids, *found} for topic in node.sources.values())
    }:
        found |= more
    return found

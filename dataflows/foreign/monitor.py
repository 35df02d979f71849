"""What a console shows of a lab's graph: the nodes and topics of one run at a time."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from dataflows.foreign.file import ForeignGraph
from dataflows.foreign.roster import DORA_FOLDER, Roster
from dataflows.probe.declared import DeclaredRates
from dataflows.runtime.health import after, all_of
from dataflows.runtime.polled import Polled
from dataflows.runtime.topic_rates import TopicRates
from dataflows.runtime.usage import Usage
from dataflows.runtime.window import ASK_EVERY_S, Window
from engine.core.live import Health, Interest, Live, Node, Topic
from engine.core.observation import Fault
from engine.runners.protocol import Run

_UNWATCHED = "Topics are measured in runs that begin while you look, and never in verification."
_SILENT_S, _SILENT_PERIODS = 2.0, 5
_REGULAR_MESSAGES = 10  # with fewer, it may be a node that counts ticks and reports once


@dataclass(eq=False)
class _Shown:
    run: Run
    roster: Roster
    is_over: bool = False
    fault: Fault | None = None

    def __post_init__(self) -> None:
        self.folder = self.run.folder / DORA_FOLDER
        self.window = Window(self.folder)


class GraphMonitor:
    """A `Monitor`. Of runs in parallel, it follows one to its end, then the next to begin."""

    def __init__(self, graph: ForeignGraph, runs_graph: Callable[[Run], bool]) -> None:
        self._runs_graph, self._wiring = runs_graph, graph.wiring
        self._rates = TopicRates(graph.topics, DeclaredRates(self._wiring))
        self._interest, self._lock = Interest(), threading.Lock()
        self._shown: _Shown | None = None
        self._usage, self._asking = Usage(self._groups), Polled(self._ask, ASK_EVERY_S, None)

    def is_watched(self, run: Run) -> bool:
        shown = self._shown
        return shown is not None and shown.run is run and shown.roster.is_watched

    def look(self, interest: Interest) -> None:
        self._interest = interest

    def begin(self, run: Run) -> None:
        # Another listener costs the senders a little, so the verdict's runs never have one.
        is_watched = bool(self._interest.topics or self._interest.nodes) and not run.job.candidate
        with self._lock:
            if self._runs_graph(run) and (self._shown is None or self._shown.is_over):
                self._shown = _Shown(run, Roster(is_watched=is_watched))

    def end(self, run: Run, fault: Fault | None) -> None:
        with self._lock:
            if (shown := self._shown) and shown.run is run:
                shown.fault, shown.is_over = fault, True

    def live(self) -> Live:
        shown, interest = self._shown, self._interest
        if shown is None:
            nodes = all_of(self._wiring, Health.UNKNOWN, "not started")
            return Live(topics=self._rates.read([], False), nodes=nodes, topics_note=_UNWATCHED)
        if not shown.is_over:
            shown.roster = Roster.read(shown.folder) or shown.roster
        roster = shown.roster
        is_heard = roster.is_watched and roster.has_started and not shown.is_over
        if is_heard:
            self._asking.read()
        topics = self._rates.read([shown.window.counts], is_heard)
        if shown.fault:
            nodes = after(self._wiring, shown.fault, is_up=False)
        elif shown.is_over:
            nodes = all_of(self._wiring, Health.EXITED)
        else:
            nodes = tuple(_as_it_stands(node, roster, topics) for node in self._wiring)
        return Live(
            topics=topics,
            topics_note="" if roster.is_watched else _UNWATCHED,
            nodes=self._usage.added_to(nodes) if interest.nodes else nodes,
            samples=shown.window.samples(interest.topics),
        )

    def _groups(self) -> dict[int, str]:
        groups = self._shown.roster.groups if self._shown else {}
        return {group: node for node, group in groups.items()}

    def _ask(self) -> None:
        if shown := self._shown:
            shown.window.ask(self._interest.topics)


def _as_it_stands(node: Node, roster: Roster, topics: Sequence[Topic]) -> Node:
    if node.id not in roster.groups and (status := roster.statuses.get(node.id)) is not None:
        if status:
            how = f"status {status}" if status > 0 else f"signal {-status}"
            return replace(node, health=Health.FAILED, detail=f"ended with {how}")
        return replace(node, health=Health.EXITED)
    if not roster.has_started:
        return replace(node, health=Health.STARTING)
    for topic in topics:
        if topic.name.startswith(f"{node.id}/") and _is_overdue(topic):
            detail = f"nothing on {topic.name} for {topic.age_s:.0f} s"
            return replace(node, health=Health.STALLED, detail=detail)
    return replace(node, health=Health.RUNNING)


def _is_overdue(topic: Topic) -> bool:
    if not (topic.declared_hz and topic.age_s and topic.messages >= _REGULAR_MESSAGES):
        return False
    return topic.age_s >= max(_SILENT_S, _SILENT_PERIODS / topic.declared_hz)

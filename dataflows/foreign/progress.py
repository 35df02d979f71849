"""What has happened in one run of a graph, and so whether it is over and who is to blame."""

from collections import Counter
from dataclasses import dataclass, field

from dataflows.foreign.file import TAP, WATCHER, ForeignGraph, publisher
from dataflows.foreign.plan import Crash, Plan, Report
from engine.core.observation import Fault, FaultKind

_KEPT_STDERR = 1 << 16


@dataclass
class Progress:
    graph: ForeignGraph
    plan: Plan
    started_s: float | None = None  # when every node had joined
    heard: bool = False  # the message that ends the run
    signalled: bool = False  # the host has had to end nodes by force
    reading: dict[str, str] | None = None
    crashes: list[Crash] = field(default_factory=list)
    exits: Counter[str] = field(default_factory=Counter)
    statuses: dict[str, int] = field(default_factory=dict)  # one that was forced counts as 0
    stderr: dict[str, str] = field(default_factory=dict)
    _early: list[str] = field(default_factory=list)

    def printed(self, node: str, text: str) -> None:
        self.stderr[node] = (self.stderr.get(node, "") + text)[-_KEPT_STDERR:]

    def exited(self, node: str, status: int, unseen: bool = False) -> None:
        if node == WATCHER and (self.started_s is not None or not status):
            return  # the run does not need it
        self.exits[node] += 1
        self.statuses[node] = 0 if self.signalled else status
        if status and not self.signalled:
            stderr = self.stderr.get(node, "")
            self.crashes.append(Crash(node=node, status=status, stderr=stderr, unseen=unseen))
        elif not status and node != TAP and self.started_s is None and not self.signalled:
            self._early.append(node)

    def is_over(self, now_s: float) -> bool:
        if self.crashes or self.heard or self.exits[TAP]:
            return True
        if self.started_s is None:
            return False
        if self.plan.until_s is not None and now_s >= self.started_s + self.plan.until_s:
            return True
        return all(map(self._has_ended, self._awaited()))

    def _awaited(self) -> list[str]:
        if self.plan.until_topic:
            return [publisher(self.plan.until_topic)]
        # A timer never closes, so the nodes that it drives would be awaited for ever.
        if self.plan.metrics_topic and self.graph.has_timer and self.plan.until_s is None:
            return [publisher(self.plan.metrics_topic)]
        return list(self.graph.nodes)

    def _has_ended(self, node: str) -> bool:
        keys, exits = self.graph.nodes[node].keys, self.exits[node]
        if keys["restart_policy"] != "always" or 0 < int(keys["max_restarts"]) < exits:
            return exits > 0
        # dora restarts it only while an input is open, and a timer counts as one that is.
        senders = map(publisher, self.graph.nodes[node].sources)
        return exits > 0 and all(self.exits[sender] for sender in senders)

    def waiting_for(self) -> str:
        """In words, for a run that is cut short."""
        if self.started_s is None:
            return "the graph had not started; check that every node calls Node()"
        if self.plan.until_topic:
            return f"the graph had sent nothing on {self.plan.until_topic}"
        if self.plan.until_s is not None:
            return f"the graph had not yet run for {self.plan.until_s:g} s"
        nodes = ", ".join(node for node in self._awaited() if not self._has_ended(node))
        return f'{nodes} had not exited; if that is as designed, set until = "message" or "30s"'

    def report(self) -> Report:
        if self._early and self.started_s is None:  # dora then fails all the others
            why = "exited before the graph had started; check that it calls Node()"
            return failed(FaultKind.TOOL_ERROR, f"{self._early[0]} {why}", self._early[0])
        if self.crashes:
            return Report(crash=min(self.crashes, key=self._innocence))
        if self.reading is None:
            return failed(FaultKind.NODE_CRASH, f"{TAP} did not answer", TAP)
        if (topic := self.plan.until_topic) and not self.heard:
            detail = f"{publisher(topic)} exited without sending on {topic}"
            return failed(FaultKind.MISSING_METRICS, detail, publisher(topic))
        if not (topic := self.plan.metrics_topic) or "values" in self.reading:
            return Report.model_validate(self.reading)
        if why := self.reading.get("unreadable", ""):
            detail = f"the message on {topic} {why}"
            return failed(FaultKind.INVALID_METRICS, detail, publisher(topic))
        return failed(FaultKind.MISSING_METRICS, f"nothing was sent on {topic}", publisher(topic))

    def _innocence(self, crash: Crash) -> int:
        """A node that lost its input or its graph may be quicker to exit than the cause of that."""
        if crash.node not in (*self.graph.nodes, TAP, WATCHER):  # dora itself
            return -1
        # If one node fails to join, dora kills the others, or fails them inside Node().
        is_swept = crash.unseen and self.started_s is None
        if crash.node in (TAP, WATCHER) or is_swept or "exited before" in crash.stderr:
            return 2
        causes = self.graph.upstream(crash.node) & {other.node for other in self.crashes}
        return int(any(crash.node not in self.graph.upstream(cause) for cause in causes))


def failed(kind: FaultKind, detail: str, node: str | None = None) -> Report:
    return Report(fault=Fault(kind=kind, node=node, detail=detail))

"""Gathers from a bench's dataflow what someone is looking at, and nothing otherwise."""

import threading
from collections.abc import Sequence

from dataflows.graph.bench import Bench
from dataflows.graph.file import Graph
from dataflows.probe.declared import DeclaredRates
from dataflows.runtime.health import wiring_of
from dataflows.runtime.instance import Instance
from dataflows.runtime.polled import Polled
from dataflows.runtime.topic_rates import TopicRates
from dataflows.runtime.usage import Usage
from dataflows.runtime.window import ASK_EVERY_S
from engine.core.live import Interest, Live, Node


class Onlooker:
    """Any thread may use it, and none waits."""

    def __init__(self, bench: Bench) -> None:
        self.interest, self._lock = Interest(), threading.Lock()
        self._bench = bench
        self.show(bench.graph_for(bench.profile.defaults))
        self._instance: Instance | None = None  # kept once closed, so that its last state shows
        self._usage = Usage(lambda: self._instance.groups() if self._instance else {})
        self._asking = Polled(self._ask, ASK_EVERY_S, None)

    def show(self, graph: Graph) -> None:
        self.wiring = wiring_of(self._bench, graph)
        # No timer sets the pace of what is in lockstep with the simulator.
        paced = [node for node in self.wiring if node.id != graph.simulator.id]
        self._rates = TopicRates(graph.topics, DeclaredRates(paced))

    def follow(self, instance: Instance) -> None:
        self.show(instance.graph)
        with self._lock:
            self._instance = instance
            instance.switches.want_scene(self.interest.scene)

    def look(self, interest: Interest) -> None:
        with self._lock:
            self.interest = interest
            if self._instance:
                self._instance.switches.want_scene(interest.scene)
                self._instance.lanes[0].window.keep_only(interest.topics)  # or they would go stale

    def live(self, nodes: Sequence[Node], is_up: bool) -> Live:
        interest, lanes = self.interest, self._instance.lanes if self._instance else []
        if is_up and (interest.topics or interest.nodes):
            self._asking.read()
        return Live(
            topics=self._rates.read([lane.topics for lane in lanes], is_up and bool(lanes)),
            nodes=self._usage.added_to(nodes) if interest.nodes else tuple(nodes),
            samples=lanes[0].window.samples(interest.topics) if lanes else (),
            scene=lanes[0].scene if lanes and interest.scene else None,
        )

    def _ask(self) -> None:
        """Also for the counts, which a recorder sends by itself only during a job."""
        for number, lane in enumerate(self._instance.lanes if self._instance else ()):
            if lane.window.ask(() if number else self.interest.topics):
                lane.take_counts(lane.window.counts)

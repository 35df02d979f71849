"""One watch, as the console holds it. It imports no dora: its children do the work."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace

from dataflows.runtime.coordinator import Coordinator
from dataflows.runtime.private import LEAN_NODE, private_environment
from dataflows.watch.child import Child
from dataflows.watch.health import out_of_sight
from dataflows.watch.started import Started
from dataflows.watch.target import Target
from dataflows.watch.terms import Orders, Phase, Report, tap_id
from engine.core.live import Interest, Live

_LEAVING_S = 3.0
_TAP_SETTINGS = {
    "RUST_LOG": "off",
    "RUST_BACKTRACE": "0",
    "DORA_NODE_SHM_POOL_SIZE": "0",  # it sends nothing
}


class Watcher:
    """Close it, to leave a graph that it joined or stop one that it started."""

    def __init__(
        self, target: Target, topics: Sequence[str], every_s: float, environ: Mapping[str, str]
    ) -> None:
        self.target, self.topics = target, target.topics(topics)
        self.started = Started(target.path, environ) if target.path else None
        with ExitStack() as undo:
            if self.started:
                undo.callback(self.started.close)
                address, graph = self.started.address(), None
                environ = private_environment(environ)
            elif target.running:
                address, graph = target.running
            self._orders = Orders(address, graph, target.nodes, self.topics, every_s)
            # The daemon tells a dynamic node where the others are, so it need not scout.
            environ = {"DORA_ZENOH_MULTICAST": "off", **environ, **LEAN_NODE, **_TAP_SETTINGS}
            self._tap = Child("dataflows.watch.tap", self._orders, environ)
            undo.pop_all()
        self._report = Report(live=Live(nodes=target.nodes))
        self._interest = Interest()
        self._has_left = False

    def look(self, interest: Interest) -> None:
        if interest != self._interest:
            self._interest = interest
            self._tap.send(interest)

    def report(self) -> Report:
        """The newest. It does not wait."""
        self._hear(0)
        if self._tap.is_gone and not self._has_left:
            self._leave()
            if not self._report.phase.is_final:
                nodes = tuple(map(out_of_sight, self._report.live.nodes))
                live, note = replace(self._report.live, nodes=nodes), "the tap's process died"
                self._report = replace(self._report, phase=Phase.LOST, note=note, live=live)
        return self.started.amend(self._report) if self.started else self._report

    def close(self) -> Report:
        """The last report, from before this stopped anything."""
        try:
            if not self._has_left:
                self.report()
                self._tap.send(None)
                self._hear(_LEAVING_S)
                self._leave()
            return self.report()
        finally:
            if self.started:
                self.started.close()

    def _hear(self, patience_s: float) -> None:
        for report in self._tap.news(patience_s):
            self._report = report

    def _leave(self) -> None:
        """A tap that was killed, or hangs, has not removed its node."""
        self._has_left = True
        self._tap.close()
        if self._orders.graph:
            with closing(Coordinator(self._orders.address)) as dora:
                dora.remove(tap_id(self._tap.process.pid))

"""The process that joins a graph as a dynamic node, and takes that node out again.

It has a session of its own, and ends when the console's end of its input closes, however that
comes about.
"""

import os
import signal
import sys
import time
from contextlib import suppress
from multiprocessing.connection import Connection
from threading import Thread

import dora
import psutil
import pyarrow  # noqa: F401 - or dora would load it while the first messages wait

from dataflows.foreign.wrapper import STOP_SIGNALS
from dataflows.probe.declared import DeclaredRates
from dataflows.runtime.coordinator import Coordinator
from dataflows.watch import health
from dataflows.watch.gauge import Gauge
from dataflows.watch.hush import links
from dataflows.watch.listener import QUEUE, Listener
from dataflows.watch.local import daemon_ports
from dataflows.watch.minder import minded
from dataflows.watch.terms import Orders, Phase, Report, tap_id
from engine.core.errors import BlockedError
from engine.core.live import Interest, Live

_ASK_EVERY_S = 2.0  # as often as dora measures its nodes
_FROZEN_S = 1.0  # then the senders may have given up on us
_BLAME_S = 1.5  # for which gaps are ours after that, while the backlog arrives
_DAEMON_SILENT_S = 15.0


class Tap:
    def __init__(self, orders: Orders, console: Connection) -> None:
        self._orders, self._console = orders, console
        self._coordinator = Coordinator(orders.address)
        self._id, self._graph = tap_id(os.getpid()), orders.graph or ""
        self._gauges = {f"in{at}": Gauge(name) for at, name in enumerate(orders.topics)}
        self._listener = Listener(None, self._gauges)
        self._rates = DeclaredRates(orders.nodes)
        self._nodes = orders.nodes
        self._daemons: set[str] = set()
        self._interest = Interest()
        self._phase, self._note = Phase.JOINING, ""
        self._joined_s = self._asked_s = self._behind_until_s = 0.0

    def run(self) -> None:
        try:
            with minded(self._console.fileno(), self.leave):
                self._join()
        except BlockedError as error:
            self._ask_dora()
            if not self._phase.is_final:
                self._phase, self._note = Phase.LOST, str(error)
        while not self._phase.is_final:
            if self._listener.is_over or time.monotonic() - self._asked_s >= _ASK_EVERY_S:
                self._ask_dora()
                self._listener.links = links(but_port=self._orders.address.port)
            self._console.send(self._report())
            if not self._phase.is_final and not self._wait(self._orders.every_s):
                break
        self._console.send(self._report())

    def leave(self) -> None:
        self._coordinator.remove(self._id)

    def _join(self) -> None:
        while not self._graph:
            if not self._wait(0.02):
                raise SystemExit(0)
            self._graph = next(iter(self._coordinator.running()), "")
        self._remove_dead_taps()
        if self._gauges:
            queue = {"queue_size": QUEUE, "queue_policy": "drop_oldest"}
            inputs = {name: {"source": g.name, **queue} for name, g in self._gauges.items()}
            node = {"id": self._id, "path": "dynamic", "inputs": inputs}
            self._coordinator.add(self._graph, node)
            self._listener = Listener(self._connect(), self._gauges)
            Thread(target=self._listener.run, daemon=True).start()
        self._phase, self._joined_s = Phase.WATCHING, time.monotonic()

    def _remove_dead_taps(self) -> None:
        for name in self._coordinator.nodes(self._graph):
            pid = name.removeprefix(tap_id(""))
            if pid != name and pid.isdecimal() and not psutil.pid_exists(int(pid)):
                self._coordinator.remove(name)

    def _connect(self) -> dora.Node:
        for port in daemon_ports(self._orders.address.port, os.environ):
            with suppress(RuntimeError):
                return dora.Node(self._id, daemon_port=port)
        raise BlockedError(
            "no daemon on this machine lets the tap in; run this where the graph's first daemon "
            "runs, or export DORA_DAEMON_LOCAL_LISTEN_PORT with its --local-listen-port"
        )

    def _wait(self, seconds: float) -> bool:
        """A change of interest cuts it short. False once the console takes its leave."""
        due_s = time.monotonic() + seconds
        if self._console.poll(seconds):
            if (interest := self._console.recv()) is None:
                return False
            self._interest = interest
        if time.monotonic() - due_s > _FROZEN_S:
            self._behind_until_s = time.monotonic() + _BLAME_S
        return True

    def _ask_dora(self) -> None:
        self._asked_s, self._note = time.monotonic(), ""
        try:
            silence_s = self._coordinator.silence_s()
            infos = self._coordinator.nodes(self._graph)
            if infos:
                self._daemons = {info["daemon_id"]["uuid"] for info in infos.values()}
            if any(silence_s.get(d, _DAEMON_SILENT_S) >= _DAEMON_SILENT_S for d in self._daemons):
                self._lose("a daemon of the graph is dead or silent; its nodes may still run")
            elif (results := self._coordinator.results(self._graph)) is None:
                self._nodes = tuple(health.with_metrics(n, infos.get(n.id)) for n in self._nodes)
            else:
                failures = {name: health.failure(result) for name, result in results.items()}
                self._nodes = tuple(health.ended(n, failures.get(n.id, "")) for n in self._nodes)
                self._phase = Phase.FAILED if any(failures.values()) else Phase.ENDED
        except BlockedError as error:
            self._lose(f"{error}; the graph's nodes may still run")

    def _lose(self, why: str) -> None:
        self._phase, self._note = Phase.LOST, why

    def _report(self) -> Report:
        listener, gauges = self._listener, self._gauges.values()
        with listener.lock:
            now_s = time.monotonic()
            listened_s = now_s - self._joined_s if self._joined_s else 0.0
            if listener.has_overflowed:
                listener.has_overflowed, self._behind_until_s = False, now_s + _BLAME_S
            for gauge in gauges:
                gauge.settle(is_behind=now_s < self._behind_until_s)
                # After the last report, there is nobody to ask for another topic.
                gauge.decode(self._phase.is_final or gauge.name in self._interest.topics, now_s)
            topics = tuple(gauge.read(now_s, self._rates, listened_s) for gauge in gauges)
        listener.pace(sum(t.rate_hz for t in topics), sum(t.bytes_per_s for t in topics))
        by_name = {topic.name: topic for topic in topics}
        nodes = tuple(health.with_traffic(node, by_name, listened_s) for node in self._nodes)
        if self._phase is Phase.LOST:
            nodes = tuple(map(health.out_of_sight, nodes))
        samples = tuple(s for gauge in gauges if gauge.sampler and (s := gauge.sampler.sample()))
        return Report(
            self._phase,
            self._note,
            Live(topics=topics, nodes=nodes, samples=samples),
            {gauge.name: gauge.mean_hz for gauge in gauges},
            {gauge.name: gauge.missed for gauge in gauges if gauge.missed is not None},
        )


def main() -> None:
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: sys.exit(0))
    console = Connection(0)
    tap = Tap(console.recv(), console)
    try:
        tap.run()
    finally:
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)
        tap.leave()
        os._exit(0)  # the listener is inside dora, and dropping a node waits for its daemon


if __name__ == "__main__":
    main()

"""The node that every graph gets: it counts each topic's messages, and records them."""

import math
import sys
import time
from contextlib import closing
from pathlib import Path

from dataflows.diagnosis.sentry import Sentry
from dataflows.graph.file import RECORDER
from dataflows.runtime.link import Link
from dataflows.runtime.lookout import Lookout
from dataflows.runtime.messages import REPORT_EVERY_S, Close, Counts, Open, Ready
from dataflows.runtime.ports import Message, Ports
from dataflows.traces.writer import TraceWriter

_DRAIN_S = 0.2  # a topic on a fast timer never falls quiet


class Recorder:
    def __init__(self, link: Link, last_topic: str) -> None:
        self._link, self._last_topic = link, last_topic
        self._lookout = Lookout(Path.cwd())
        self._writer: TraceWriter | None = None
        self._sentry: Sentry | None = None
        self._is_open = False
        self._close_by_s = math.inf
        self._reported_s = 0.0

    def turn(self, ports: Ports) -> None:
        # Inputs are served in turn, so others may still be queued behind the work's last state.
        is_closing = self._close_by_s < math.inf
        message = ports.receive(0.001 if is_closing else REPORT_EVERY_S)
        now_s, order = time.monotonic(), self._link.receive(0)
        if isinstance(order, Open):
            self._writer = None
            if order.folder:
                self._writer = TraceWriter(Path(order.folder), order.wiring, order.most_bytes)
            self._sentry, self._is_open = Sentry.posted_in(Path.cwd()), True
        if message:
            self._record(message)
        if self._sentry:
            self._sentry.act()
        is_last = message and message.input == self._last_topic and message.metadata["last"]
        if is_last or isinstance(order, Close):
            self._close_by_s = now_s + _DRAIN_S
        elif is_closing and (not message or now_s > self._close_by_s):
            self.close()
            self._report(closed=True)
        # Nobody reads the link between jobs, so it would fill.
        if self._is_open and now_s - self._reported_s >= REPORT_EVERY_S:
            self._report(closed=False)

    def close(self) -> None:
        if self._writer:
            self._writer.close()
        self._writer, self._is_open, self._close_by_s = None, False, math.inf
        self._sentry = None

    def _record(self, message: Message) -> None:
        now_ns = time.time_ns()
        self._lookout.hear(message.input.replace(".", "/"), message.value, message.metadata, now_ns)
        if self._sentry:
            topic = message.input.replace(".", "/")
            self._sentry.hear(topic, message.value, message.metadata, now_ns)
        if self._writer:
            self._writer.add(message.input, message.value, message.metadata, now_ns)

    def _report(self, closed: bool) -> None:
        self._link.send(Counts(topics=self._lookout.counts(), closed=closed))
        self._reported_s = time.monotonic()


def main(simulator: str) -> None:
    link = Link.connect(Path(f"{RECORDER}.sock").absolute())
    ports, recorder = Ports(), Recorder(link, f"{simulator}.state")
    link.send(Ready())
    with closing(recorder):
        while True:
            recorder.turn(ports)


if __name__ == "__main__":
    main(sys.argv[1])

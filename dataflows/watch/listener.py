"""The tap's thread that takes messages from dora.

Waking for each message costs several times what reading it does, so busy topics are left to queue
between naps. Latency comes only from messages that were sent while the thread was awake for them.
"""

import random
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from threading import Lock
from typing import Any

from dataflows.watch.gauge import Gauge
from dataflows.watch.hush import hushed

QUEUE = 4096

_NAP_S = 0.1
_QUIET_HZ = 100  # below this in all, every message is awaited
_MOST_HELD = 1 << 20  # bytes; a large message holds its sender's shared memory while it is queued


class Listener:
    """`gauges` is by input. Hold `lock` to read them."""

    def __init__(self, node: Any, gauges: Mapping[str, Gauge]) -> None:
        self._node, self._gauges = node, gauges
        self.lock = Lock()
        self.has_overflowed = False
        self.is_over = False
        self.links: list[int] = []  # to hush during a nap
        self._nap_s = 0.0

    def pace(self, rate_hz: float, bytes_per_s: float) -> None:
        longest_s = min(_NAP_S, QUEUE / 4 / (rate_hz or 1), _MOST_HELD / (bytes_per_s or 1))
        self._nap_s = longest_s if rate_hz > _QUIET_HZ and longest_s * rate_hz > 4 else 0.0

    def run(self) -> None:
        try:
            while True:
                self._catch_up()
                awake_since_s = time.monotonic()
                while (event := self._node.next()) is not None:
                    self._take([event], time.time_ns(), time.monotonic() - awake_since_s)
                    if self._nap_s and not self._owes_latency():
                        break
                else:
                    return
                self._nap()
        finally:
            self.is_over = True

    def _nap(self) -> None:
        nap_s = self._nap_s * random.uniform(0.7, 1.3)  # so as to keep step with no timer
        with hushed(self.links):
            time.sleep(0.92 * nap_s)
        time.sleep(0.08 * nap_s)  # dora works through what has gathered

    def _owes_latency(self) -> bool:
        now_s = time.monotonic()
        return any(gauge.owes_latency(now_s) for gauge in self._gauges.values())

    def _catch_up(self) -> None:
        while not self._node.is_empty():
            try:
                events = self._node.drain()
            except RuntimeError:  # dora has closed the stream
                return
            self._take(events, None, 0.0)
            if len(events) >= QUEUE:
                self.has_overflowed |= max(Counter(e.get("id") for e in events).values()) >= QUEUE
            if not events:
                return

    def _take(
        self, events: Sequence[Mapping[str, Any]], now_ns: int | None, awake_s: float
    ) -> None:
        gauges, newest = self._gauges, {}
        with self.lock:
            for event in events:
                if event["type"] == "INPUT":
                    gauges[event["id"]].meter.add(event["value"], event["metadata"], now_ns)
                    newest[event["id"]] = event
            for name, event in newest.items():
                gauges[name].mark(event["value"], event["metadata"], time.monotonic())
                if now_ns:
                    gauges[name].time(awake_s)
        if events and events[-1]["type"] == "ERROR":  # a dead daemon gives these without end
            time.sleep(_NAP_S)

"""Inside a node that hears every topic: counts them, and decodes those that a console asks for.

It answers on a socket and a thread of its own, so a console that is slow holds up no message.
"""

import math
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import pyarrow as pa

from dataflows.probe.meter import Meter
from dataflows.probe.sampler import Sampler
from dataflows.runtime.link import Link, listen
from dataflows.runtime.messages import Ask, Examine, Examined, Ready, Renumber, Seen, TopicCount
from dataflows.runtime.proof import examine
from dataflows.runtime.window import PATIENCE_S, SOCKET
from engine.core.live import Sample

_FORGET_S = 2.0  # after the last question, decoding ends


class Lookout:
    def __init__(self, folder: Path, joins_late: bool = False) -> None:
        self._joins_late = joins_late
        self._meters: dict[str, Meter] = {}
        self._last: dict[str, tuple[pa.Array, Mapping[str, Any], float]] = {}
        self._samplers: dict[str, Sampler] = {}
        self._asked_s, self._lock = -math.inf, threading.Lock()
        self._listener = listen(folder / SOCKET)
        threading.Thread(target=self._serve, daemon=True).start()

    def hear(self, topic: str, value: pa.Array, metadata: Mapping[str, Any], now_ns: int) -> None:
        now_s = time.monotonic()
        with self._lock:
            if topic not in self._meters:
                self._meters[topic] = Meter(self._joins_late)
            self._meters[topic].add(value, metadata, now_ns)
            self._last[topic] = value, metadata, now_s
            if topic in self._samplers and now_s - self._asked_s < _FORGET_S:
                self._samplers[topic].add(value, metadata, now_s)

    def counts(self) -> dict[str, TopicCount]:
        with self._lock:
            return {
                topic: TopicCount.model_validate(meter, from_attributes=True)
                for topic, meter in self._meters.items()
            }

    def _serve(self) -> None:
        while True:
            with self._listener.accept()[0] as connection, suppress(OSError, EOFError):
                connection.settimeout(PATIENCE_S)
                link = Link(connection)
                match link.receive(PATIENCE_S):
                    case Ask() as ask:
                        counts = self.counts()
                        link.send(Seen(topics=counts, samples=self._samples(ask)))
                    case Examine() as order:
                        link.send(self._examine(order))
                    case Renumber() as change:
                        self._renumber(change)
                        link.send(Ready())

    def _examine(self, order: Examine) -> Examined:
        with self._lock:
            heard = {t: last[:2] for t, last in self._last.items() if last[2] >= order.since_s}
        return examine(order, heard)

    def _renumber(self, change: Renumber) -> None:
        with self._lock:
            for topic in self._meters.keys() & change.topics:
                self._meters[topic].change_sender()

    def _samples(self, ask: Ask) -> tuple[Sample, ...]:
        with self._lock:
            now_s = time.monotonic()
            kept = self._samplers if now_s - self._asked_s < _FORGET_S else {}
            self._samplers = {topic: kept.get(topic) or self._begin(topic) for topic in ask.topics}
            self._asked_s = now_s
            return tuple(
                sample
                for topic, known in ask.topics.items()
                if topic in self._meters
                and self._meters[topic].messages != known
                and (sample := self._samplers[topic].sample())
            )

    def _begin(self, topic: str) -> Sampler:
        sampler = Sampler(topic)
        if topic in self._last:
            sampler.add(*self._last[topic])
        return sampler

"""One topic as the tap hears it: its counts, and the rates that follow from them."""

import math
import statistics
from collections import deque
from collections.abc import Mapping
from typing import Any, NamedTuple

from dataflows.probe.declared import DeclaredRates
from dataflows.probe.meter import Meter
from dataflows.probe.sampler import Sampler
from engine.core.live import Topic

_WINDOW_S = 3.0
_SLACK_S = 0.25  # by which a message may be noticed late
_RETIME_MESSAGES = 50
_RETIME_S = 5.0  # at the latest
_AWAIT_S = 2.0  # for a slow topic's next message, when its latency is due


class _Mark(NamedTuple):
    sent_s: float  # by the sender's clock, so that reading in batches bends no rate
    messages: int
    bytes: int


class Gauge:
    def __init__(self, name: str) -> None:
        self.name = name
        self.meter = Meter(joins_late=True)
        self.sampler: Sampler | None = None
        self.last: tuple[Any, Mapping[str, Any]] | None = None
        self.missed: int | None = None  # None until the tap has fallen behind
        self._latencies_ms: deque[float] = deque(maxlen=15)
        self._first: _Mark | None = None
        self._newest: _Mark | None = None
        self._marks: deque[_Mark] = deque()
        self._gaps = 0
        self._least_ms = math.inf  # which holds the difference between two machines' clocks
        self._timed_s = -math.inf
        self._period_s = math.inf

    def mark(self, value: Any, metadata: Mapping[str, Any], now_s: float) -> None:
        """After the meter has counted this message, the last of some."""
        self.last = value, metadata
        stamp = metadata["timestamp"]  # which a sender may replace with anything
        sent_s = stamp.timestamp() if hasattr(stamp, "timestamp") else now_s
        self._newest = _Mark(sent_s, self.meter.messages, self.meter.bytes)
        self._first = self._first or self._newest
        if self.sampler:
            self.sampler.add(value, metadata, now_s)

    def time(self, awake_s: float) -> None:
        """Keeps the last message's latency, unless it was sent before the tap awoke."""
        if (latency_ms := self.meter.latency_ms) is not None:
            self._least_ms = min(self._least_ms, latency_ms)
            if latency_ms - self._least_ms > awake_s * 1e3:
                return
            self._latencies_ms.append(latency_ms)
        self._timed_s = self.meter.last_s or 0.0

    def owes_latency(self, now_s: float) -> bool:
        is_near = max(self._period_s, now_s - (self.meter.last_s or 0.0)) < _AWAIT_S
        return is_near and now_s - self._timed_s > min(_RETIME_S, _RETIME_MESSAGES * self._period_s)

    def decode(self, is_wanted: bool, now_s: float) -> None:
        if not is_wanted:
            self.sampler = None
        elif not self.sampler:
            self.sampler = Sampler(self.name)
            if self.last:
                self.sampler.add(*self.last, now_s)

    def settle(self, is_behind: bool) -> None:
        """Blames the tap or the graph for the numbers skipped since the last call."""
        if is_behind and self.meter.messages:
            self.missed = (self.missed or 0) + self.meter.dropped - self._gaps
        self._gaps = self.meter.dropped

    @property
    def mean_hz(self) -> float:
        if not (self._first and self._newest and self._newest.sent_s > self._first.sent_s):
            return 0.0
        messages = self._newest.messages - self._first.messages + (self.missed or 0)
        return messages / (self._newest.sent_s - self._first.sent_s)

    def read(self, now_s: float, rates: DeclaredRates, listened_s: float = math.inf) -> Topic:
        meter = self.meter
        age_s = None if meter.last_s is None else max(0.0, now_s - meter.last_s)
        messages, size, span_s = self._recent(age_s or 0.0)
        self._period_s = span_s / messages if messages else math.inf
        declared_hz = rates.of(self.name, messages / span_s, span_s)
        if declared_hz and meter.messages < 2 and listened_s < _WINDOW_S + 2 / declared_hz:
            declared_hz = None  # it has not had the time to show a rate, and would look slow
        return Topic(
            name=self.name,
            messages=meter.messages,
            rate_hz=messages / span_s,
            bytes_per_s=size / span_s,
            latency_ms=statistics.median(self._latencies_ms) if self._latencies_ms else None,
            age_s=age_s,
            dropped=self._gaps - (self.missed or 0),
            declared_hz=declared_hz,
            size_bytes=meter.size_bytes,
            is_numbered=meter.is_numbered,
        )

    def _recent(self, age_s: float) -> tuple[int, int, float]:
        """Messages, bytes and seconds. At least one whole period, however slow the topic."""
        if not (self._first and (newest := self._newest)):
            return 0, 0, 1.0
        marks = self._marks = self._marks or deque([self._first])
        if newest.sent_s < marks[-1].sent_s:  # its clock was set back
            marks.clear()
        if not marks or newest.sent_s > marks[-1].sent_s:
            marks.append(newest)
        while len(marks) > 2 and newest.sent_s - marks[1].sent_s >= _WINDOW_S:
            marks.popleft()
        span_s, messages = newest.sent_s - marks[0].sent_s, newest.messages - marks[0].messages
        if not span_s or age_s > max(_WINDOW_S, 3 * span_s / messages):
            return 0, 0, 1.0
        overdue_s = max(0.0, age_s - span_s / messages - _SLACK_S)
        return messages, newest.bytes - marks[0].bytes, span_s + overdue_s

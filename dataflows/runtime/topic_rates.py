"""Turns running counts of messages into the rates that the console shows."""

import threading
import time
from collections import deque
from collections.abc import Mapping, Sequence

from dataflows.probe.declared import DeclaredRates
from dataflows.runtime.messages import TopicCount
from engine.core.live import Topic

_WINDOW_S = 3.0
_AGE_STEPS_S = (3600, 60, 10, 1)


class TopicRates:
    """Any thread may read. A topic at rest reads the same from one step of its age to the next."""

    def __init__(self, names: Sequence[str], declared: DeclaredRates) -> None:
        self._history: dict[str, deque[tuple[float, int, int]]] = {name: deque() for name in names}
        self._declared, self._lock = declared, threading.Lock()

    def read(self, lanes: Sequence[Mapping[str, TopicCount]], is_up: bool) -> tuple[Topic, ...]:
        """Each topic, summed over the lanes. A graph that is not up has no rate to keep."""
        with self._lock:
            now_s = time.monotonic()
            return tuple(self._topic(name, lanes, is_up, now_s) for name in self._history)

    def _topic(
        self, name: str, lanes: Sequence[Mapping[str, TopicCount]], is_up: bool, now_s: float
    ) -> Topic:
        counts = [lane[name] for lane in lanes if name in lane]
        messages, size = sum(c.messages for c in counts), sum(c.bytes for c in counts)
        history = self._history[name]
        if history and messages < history[-1][1]:  # the dataflow was restarted
            history.clear()
        history.append((now_s, messages, size))
        while len(history) > 1 and now_s - history[1][0] >= _WINDOW_S:
            history.popleft()
        then_s, messages_then, size_then = history[0]
        span_s = max(now_s - then_s, 1e-9)
        rate_hz = (messages - messages_then) / span_s
        declared_hz = self._declared.of(name, rate_hz / len(lanes), span_s) if is_up else None
        last_s = max((c.last_s for c in counts if c.last_s is not None), default=None)
        return Topic(
            name=name,
            messages=messages,
            rate_hz=rate_hz,
            bytes_per_s=(size - size_then) / span_s,
            latency_ms=max(
                (c.latency_ms for c in counts if c.latency_ms is not None), default=None
            ),
            age_s=None if last_s is None else _coarse(now_s - last_s),
            dropped=sum(c.dropped for c in counts),
            declared_hz=declared_hz and declared_hz * len(lanes),
            size_bytes=max((c.size_bytes for c in counts), default=0),
            is_numbered=all(c.is_numbered for c in counts),
        )


def _coarse(age_s: float) -> float:
    return next((float(age_s // step * step) for step in _AGE_STEPS_S if age_s >= step), 0.0)

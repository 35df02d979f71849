"""Keeps what a screen shows of one topic: its last message, and the recent past of its numbers."""

import math
from collections import deque
from collections.abc import Mapping
from itertools import islice
from typing import Any

import pyarrow as pa

from dataflows.probe.fields import MOST_FIELDS, Field, fields, short
from dataflows.probe.pictures import picture
from engine.core.live import Reading, Sample

_POINTS = 200
_POINT_EVERY_S = 0.05


class Sampler:
    """Neither method raises, whatever a node has sent. Each may have a thread of its own."""

    def __init__(self, topic: str) -> None:
        self._topic = topic
        self._last: tuple[pa.Array, Mapping[str, Any]] | None = None
        self._read: object = None
        self._sample: Sample | None = None
        self._times_s: deque[float] = deque(maxlen=_POINTS)
        self._histories: dict[str, deque[float]] = {}
        self._due_s = -math.inf

    def add(self, value: pa.Array, metadata: Mapping[str, Any], now_s: float) -> None:
        """Reads at most 20 messages a second, for the history, and decodes no image."""
        if now_s >= self._due_s:
            self._remember(value, now_s)
        self._last = value, metadata

    def sample(self) -> Sample | None:
        """None until the first message. The same object until the next."""
        if (last := self._last) and last is not self._read:
            self._sample, self._read = self._decoded(*last), last
        return self._sample

    def _remember(self, value: pa.Array, now_s: float) -> None:
        self._due_s = now_s + _POINT_EVERY_S
        self._times_s.append(now_s)
        numbers = {f.name: f.number for f in _fields(value) if f.number is not None}
        for name, number in numbers.items():
            self._histories[name] = self._histories.pop(name, deque(maxlen=_POINTS))
            self._histories[name].append(number)
        for name in list(self._histories)[: -2 * MOST_FIELDS]:  # the longest unseen come first
            del self._histories[name]

    def _decoded(self, value: pa.Array, metadata: Mapping[str, Any]) -> Sample:
        preview, readings = None, []
        try:
            preview = picture(value, metadata)
        except Exception as error:  # Pillow has no one error for a broken file
            readings.append(Reading("image", short(f"no preview: {error}")))
        for field in [] if preview else _fields(value):
            history = () if field.number is None else self._histories.get(field.name, ())
            readings.append(Reading(field.name, field.text, tuple(history)))
        shown = islice(metadata.items(), MOST_FIELDS)
        return Sample(
            topic=self._topic,
            schema=short(str(value.type)),
            rows=len(value),
            readings=tuple(readings),
            metadata=tuple((short(key), short(str(item))) for key, item in shown),
            span_s=self._times_s[-1] - self._times_s[0],
            picture=preview,
        )


def _fields(value: pa.Array) -> list[Field]:
    try:
        return fields(value)
    except Exception as error:  # Arrow has more types than Python can hold
        return [Field("value", short(f"cannot be read: {error}"))]

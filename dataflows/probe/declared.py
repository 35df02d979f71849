"""The rate that a graph leads one to expect of each topic.

A descriptor gives rates to timers only. A node with one timer and one output is taken at its word.
Any other may filter, merge or answer now and then, so its output is held to the rate of a timer
upstream only once it has been seen to keep that rate.
"""

from collections.abc import Iterator, Sequence

from dataflows.graph.file import timer_hz
from engine.core.live import Node

_TOLERANCE = 0.1
_ENOUGH_MESSAGES = 10


class DeclaredRates:
    """Where a node has several operators, its inputs and outputs are named `operator/name`."""

    def __init__(self, nodes: Sequence[Node]) -> None:
        self._sources: dict[str, list[str]] = {}
        self._declared: dict[str, float] = {}
        for topics, sources in _parts(nodes):
            self._sources |= dict.fromkeys(topics, sources)
            if len(topics) == len(sources) == 1 and (rate_hz := timer_hz(sources[0])):
                self._declared[topics[0]] = rate_hz
        self._possible = {topic: self._timers_above(topic) for topic in self._sources}

    def of(self, topic: str, rate_hz: float = 0.0, span_s: float = 0.0) -> float | None:
        """`rate_hz` is what it has kept over the last `span_s`. None where it cannot be known."""
        if topic not in self._declared and rate_hz * span_s >= _ENOUGH_MESSAGES and span_s >= 1:
            possible = self._possible.get(topic, ())
            nearest = min(possible, key=lambda timer: abs(timer - rate_hz), default=0.0)
            if abs(nearest - rate_hz) <= _TOLERANCE * nearest:
                self._declared[topic] = nearest
        return self._declared.get(topic)

    def _timers_above(self, topic: str) -> set[float]:
        found: set[str] = set()
        waiting = [topic]
        while waiting:
            sources = set(self._sources.get(waiting.pop(), ())) - found
            found |= sources
            waiting += sources
        return {rate_hz for source in found if (rate_hz := timer_hz(source))}


def _parts(nodes: Sequence[Node]) -> Iterator[tuple[list[str], list[str]]]:
    """The topics and the sources of each node, or of each of its operators."""
    for node in nodes:
        for operator in {_operator(output) for output in node.outputs}:
            topics = [f"{node.id}/{name}" for name in node.outputs if _operator(name) == operator]
            yield topics, [source for name, source in node.inputs if _operator(name) == operator]


def _operator(name: str) -> str:
    return name.rpartition("/")[0]

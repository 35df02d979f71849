"""A dataflow laid out in cells: boxes in layers from left to right, and a wire for each topic."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from rich.cells import cell_len
from textual.geometry import Offset, Region

from panels.drawing import elide
from panels.live.channel import Ends, Trunk, route
from panels.live.layers import Layer, Wiring, arrange
from panels.wording import plain

RATE_WIDTH = 10  # beside each output of a roomy diagram
_NAME = 24
_LEAST_WIDTH = 14  # which holds the longest word for health
_TIMER = "dora/timer/"
_UNITS = {"secs": "s", "millis": "ms", "micros": "µs", "nanos": "ns", "hz": "Hz"}


class Run(NamedTuple):
    """A straight piece of wire, which goes right or down."""

    topic: str
    start: Offset
    end: Offset


class Box(NamedTuple):
    node: Wiring
    region: Region
    inputs: tuple[str, ...]  # from the top down


@dataclass(frozen=True, eq=False)
class Diagram:
    boxes: tuple[Box, ...]  # layer by layer, from the top, and then those that read all
    runs: tuple[Run, ...]
    turns: tuple[tuple[str, Offset], ...]  # where a topic is marked as flowing back
    outside: frozenset[str]  # the sources that are no node's output, such as timers
    region: Region
    is_roomy: bool


def short(name: str) -> str:
    return elide(plain(name), _NAME)


def outside_label(source: str) -> str:
    unit, _, amount = source.removeprefix(_TIMER).partition("/")
    is_timer = source.startswith(_TIMER) and unit in _UNITS
    return short(f"◷ {amount} {_UNITS[unit]}" if is_timer else source)


@lru_cache(4)
def lay_out(nodes: tuple[Wiring, ...], is_roomy: bool = False) -> Diagram:
    layers = arrange(nodes)
    made = {topic for node in nodes for topic in node.topics}
    outside = frozenset(source for node in nodes for source in node.sources) - made
    boxes: list[Box] = []
    runs: list[Run] = []
    turns = []
    x, pitch = 0, 2 if is_roomy else 1
    for left, right in zip([Layer(), *layers], [*layers, Layer()], strict=True):
        trunks = route(_ends(left, right, outside))
        first = x + pitch * bool(left.tops)
        last = first + pitch * max((trunk.track for trunk in trunks), default=0)
        labels = [outside_label(s) for n in right.tops for s in n.sources if s in outside]
        edge = last + 2 + pitch + max((cell_len(label) + 1 for label in labels), default=0)
        runs += _runs(trunks, x, range(first, last + 1, pitch), edge - 1)
        if not right.tops:
            break
        width = max(_width(node, is_roomy) for node in right.tops)
        for node, top in right.tops.items():
            boxes.append(Box(node, Region(edge, top, width, node.height), (*right.inputs[node],)))
        x = edge + width
        for topic, row in (right.lanes | right.returns).items():
            runs.append(Run(topic, Offset(edge - 1, row), Offset(x, row)))
        turns += [(topic, Offset(edge + width // 2, row)) for topic, row in right.returns.items()]
    boxes.sort(key=lambda box: box.node.reads_all)
    return Diagram((*boxes,), (*runs,), (*turns,), outside, _bounds(boxes, runs), is_roomy)


def _width(node: Wiring, is_roomy: bool) -> int:
    outputs = (cell_len(short(name)) + RATE_WIDTH * is_roomy for name in node.outputs)
    return max(_LEAST_WIDTH, 4 + max((cell_len(short(node.id)), *outputs)))


def _ends(left: Layer, right: Layer, outside: frozenset[str]) -> dict[str, Ends]:
    ends: defaultdict[str, Ends] = defaultdict(Ends)
    for node, top in right.tops.items():
        for row, source in enumerate(right.inputs[node], top + node.first_input):
            if source not in outside:
                ends[source].right.append(row)
    for topic, row in (right.lanes | right.returns).items():
        ends[topic].right.append(row)
    for topic, row in (left.lanes | left.returns).items():
        ends[topic].left.append(row)
    for topic, row in left.outputs.items():
        if topic in ends:
            ends[topic].left.append(row)
    return ends


def _runs(trunks: Sequence[Trunk], start: int, tracks: range, end: int) -> Iterator[Run]:
    jogs: dict[str, int] = {}
    for trunk in trunks:
        topic, x, (top, bottom) = trunk.topic, tracks[trunk.track], trunk.span
        yield from (Run(topic, Offset(start, row), Offset(x, row)) for row in trunk.left)
        yield from (Run(topic, Offset(x, row), Offset(end, row)) for row in trunk.right)
        if top < bottom:
            yield Run(topic, Offset(x, top), Offset(x, bottom))
        if trunk.jog is not None and jogs.setdefault(topic, x) != x:
            yield Run(topic, Offset(jogs[topic], trunk.jog), Offset(x, trunk.jog))


def _bounds(boxes: Sequence[Box], runs: Sequence[Run]) -> Region:
    if not boxes:
        return Region()
    whole = Region.from_union([box.region for box in boxes])
    top = min([whole.y, *(run.start.y for run in runs)])
    right = max([whole.right, *(run.end.x + 1 for run in runs)])
    bottom = max([whole.bottom, *(run.end.y + 1 for run in runs)])
    return Region.from_corners(0, top, right, bottom)

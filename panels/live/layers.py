"""Which layer each node of a dataflow is in, and at which row it and each passing wire lie."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import mean, median_low
from typing import NamedTuple

from engine.core.live import Node

_MANY_TOPICS = 4


class Wiring(NamedTuple):
    """All of a node that its place depends on."""

    id: str
    sources: tuple[str, ...]  # topics and timers
    outputs: tuple[str, ...]
    is_trusted: bool = False
    reads_all: bool = False  # in which case no topic is among its sources

    @property
    def topics(self) -> dict[str, int]:
        """Each with its row in the box, below the border, the health and the mark of trust."""
        return {
            f"{self.id}/{name}": at for at, name in enumerate(self.outputs, 2 + self.is_trusted)
        }

    @property
    def first_input(self) -> int:
        """Level with the first output where there is room, so that a chain runs straight."""
        return min(2, self.height - 1 - len(self.sources))

    @property
    def height(self) -> int:
        return 2 + max(len(self.sources), 1 + self.is_trusted + len(self.outputs))


@dataclass
class Layer:
    tops: dict[Wiring, int] = field(default_factory=dict)
    inputs: dict[Wiring, list[str]] = field(default_factory=dict)  # from the top down
    lanes: dict[str, int] = field(default_factory=dict)  # the rows of topics that pass through
    returns: dict[str, int] = field(default_factory=dict)  # and of those that pass back

    @property
    def outputs(self) -> dict[str, int]:
        return {t: top + row for node, top in self.tops.items() for t, row in node.topics.items()}

    @property
    def bottom(self) -> int:
        ends = (top + node.height - 1 for node, top in self.tops.items())
        return max((*ends, *self.lanes.values(), *self.returns.values()))


@dataclass
class _Slot:
    what: Wiring | str
    order: float
    top: int  # where its wires would run straight
    height: int = 1
    weight: int = 1


def wiring_of(nodes: Sequence[Node]) -> tuple[Wiring, ...]:
    """A recorder of every topic gets no wires, as they would bury all the others."""
    made = {f"{node.id}/{name}" for node in nodes for name in node.outputs}
    wiring = []
    for node in nodes:
        sources = tuple(source for _, source in node.inputs)
        reads_all = not node.outputs and len(made) >= _MANY_TOPICS and made <= set(sources)
        if reads_all:
            sources = tuple(source for source in sources if source not in made)
        wiring.append(Wiring(node.id, sources, node.outputs, node.is_trusted, reads_all))
    return tuple(wiring)


def arrange(nodes: Sequence[Wiring]) -> list[Layer]:
    layers = _wired([node for node in nodes if not node.reads_all])
    for node in (node for node in nodes if node.reads_all):
        last = layers[-1]
        last.tops[node] = min(last.tops.values()) - node.height
        last.inputs[node] = list(node.sources)
    return layers


def _wired(nodes: Sequence[Wiring]) -> list[Layer]:
    maker = {topic: node for node in nodes for topic in node.topics}
    depth = _depths(nodes, maker)
    readers = defaultdict(list)
    for node in nodes:
        for source in node.sources:
            if source in maker:
                readers[source].append(depth[node])
    layers = [Layer() for _ in range(max(depth.values(), default=-1) + 1)]
    for at, layer in enumerate(layers):
        direct = layers[at - 1].outputs if at else {}
        arriving = direct | layers[at - 1].lanes if at else {}
        slots = [
            _Slot(topic, row, row)
            for topic, row in arriving.items()
            if max(readers.get(topic, [0])) > at
        ]
        for node in (node for node in nodes if depth[node] == at):
            # Timers come first, and what is fed back comes last, as it comes from below.
            inputs = sorted(
                node.sources, key=lambda s: arriving.get(s, 1e9 if s in maker else -1e9)
            )
            fed = [
                (s, arriving[s] - row)
                for row, s in enumerate(inputs, node.first_input)
                if s in arriving
            ]
            tops = [top for s, top in fed if s in direct] or [0]
            order = mean([arriving[s] for s, _ in fed] or [0])
            slots.append(_Slot(node, order, median_low(tops), node.height, weight=100))
            layer.inputs[node] = inputs
        slots.sort(key=lambda slot: slot.order)
        for slot, top in zip(slots, _stack(slots), strict=True):
            if isinstance(slot.what, str):
                layer.lanes[slot.what] = top
            else:
                layer.tops[slot.what] = top
    spans = {topic: layers[min(at) : depth[maker[topic]] + 1] for topic, at in readers.items()}
    for topic, span in sorted(spans.items(), key=lambda item: len(item[1])):
        row = max((layer.bottom for layer in span), default=0) + 1
        for layer in span:
            layer.returns[topic] = row
    return layers


def _depths(nodes: Sequence[Wiring], maker: Mapping[str, Wiring]) -> dict[Wiring, int]:
    """The longest path to each. A cycle is cut where it comes back to a trusted or earlier node."""
    feeders = {n: {maker[s] for s in n.sources if s in maker} - {n} for n in nodes}
    depth: dict[Wiring, int] = {}
    waiting = list(nodes)
    while waiting:
        owed = {node: sum(each not in depth for each in feeders[node]) for node in waiting}
        node = min(waiting, key=lambda n: owed[n] > 0)
        if owed[node]:
            above = {node: _above(node, feeders, depth) for node in waiting}
            node = min(waiting, key=lambda n: (len(above[n]), not n.is_trusted))
        depth[node] = max((depth[each] + 1 for each in feeders[node] if each in depth), default=0)
        waiting.remove(node)
    return depth


def _above(
    node: Wiring, feeders: Mapping[Wiring, set[Wiring]], placed: Mapping[Wiring, int]
) -> set[Wiring]:
    """With itself. Those with the fewest are on a cycle that waits for nothing else."""
    found, front = {node}, {node}
    while front:
        front = set().union(*(feeders[each] for each in front)) - found - placed.keys()
        found |= front
    return found


def _stack(slots: Sequence[_Slot]) -> list[int]:
    """In order and apart, each as near its own top as its weight earns it."""
    groups: list[tuple[float, int, int]] = []  # the shift that its slots share, its weight and size
    offsets, offset = [], 0
    for slot in slots:
        shift, weight, size = float(slot.top - offset), slot.weight, 1
        while groups and groups[-1][0] > shift:
            other, more, others = groups.pop()
            shift = (other * more + shift * weight) / (weight + more)
            weight, size = weight + more, size + others
        groups.append((shift, weight, size))
        offsets.append(offset)
        offset += slot.height
    shifts = [round(shift) for shift, _, size in groups for _ in range(size)]
    return [offset + shift for offset, shift in zip(offsets, shifts, strict=True)]

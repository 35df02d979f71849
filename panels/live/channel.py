"""Routes wires through the gap between two layers, so that no two share a line or a corner."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import count


@dataclass
class Ends:
    """The rows at which one topic meets each side of a gap. No two topics share one on a side."""

    left: list[int] = field(default_factory=list)
    right: list[int] = field(default_factory=list)


@dataclass(eq=False)
class Trunk:
    """An upright line, with a branch to each of its rows."""

    topic: str
    left: list[int]
    right: list[int]
    jog: int | None = None  # the row on which it crosses to or from the topic's other trunk
    track: int = 0

    @property
    def span(self) -> tuple[int, int]:
        rows = [*self.left, *self.right, *([] if self.jog is None else [self.jog])]
        return min(rows), max(rows)


def route(ends: Mapping[str, Ends]) -> list[Trunk]:
    """A branch from the left must end before one to the right begins on its row."""
    waiting = sorted((Trunk(topic, e.left, e.right) for topic, e in ends.items()), key=_nesting)
    taken = {row for trunk in waiting for row in (*trunk.left, *trunk.right)}
    from_left = {row: trunk for trunk in waiting for row in trunk.left}
    placed: dict[Trunk, None] = {}
    tracks: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)
    first_half: dict[str, Trunk] = {}

    def before(trunk: Trunk) -> Iterator[Trunk]:
        others = (from_left.get(row) for row in trunk.right)
        yield from (other for other in others if other and other is not trunk)
        if trunk.topic in first_half:
            yield first_half[trunk.topic]

    while waiting:
        trunk = next((t for t in waiting if all(other in placed for other in before(t))), None)
        if trunk is None:  # they wait on each other, so one crosses in two steps
            trunk = next(t for t in waiting if t.left)
            rows = (trunk.left[0] + side * step for step in count(1) for side in (1, -1))
            trunk.jog = next(row for row in rows if row not in taken)
            taken.add(trunk.jog)
            waiting.append(Trunk(trunk.topic, [], trunk.right, trunk.jog))
            trunk.right = []
        waiting.remove(trunk)
        top, bottom = trunk.span
        if top < bottom:
            least = max((other.track + 1 for other in before(trunk)), default=0)
            trunk.track = next(
                track
                for track in count(least)
                if all(bottom < start or end < top for start, end in tracks[track])
            )
            tracks[trunk.track].append((top, bottom))
        if trunk.jog is not None:
            first_half.setdefault(trunk.topic, trunk)
        placed[trunk] = None
    return list(placed)


def _nesting(trunk: Trunk) -> tuple[int, int]:
    """From left to right, the order in which wires that run side by side do not cross."""
    top, bottom = trunk.span
    if not trunk.right:
        return 0, bottom - top
    if not trunk.left:
        return 3, top - bottom
    return (1, top) if min(trunk.right) < min(trunk.left) else (2, -top)

"""What a report says, apart from how it is shown. Every string in it is plain text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple, TypeVar

MOST_ROWS = 60

T = TypeVar("T")


class Tone(StrEnum):
    GOOD = "good"
    DOUBT = "doubt"
    BAD = "bad"


@dataclass(frozen=True)
class Banner:
    label: str
    word: str
    tone: Tone
    text: str


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Facts:
    """One with no value is left out."""

    title: str
    values: dict[str, str]


@dataclass(frozen=True)
class Bullets:
    lines: Sequence[str]  # each begins with a word of ours


@dataclass(frozen=True)
class Lines:
    lines: Sequence[str]  # shown as they are indented


@dataclass(frozen=True)
class Patch:
    lines: tuple[str, ...]  # of a unified diff, which is shown whole


class Mark(StrEnum):
    """Later ones are drawn on top."""

    UNJUDGED = "no result"
    ILLEGAL = "breaks a constraint"
    LEGAL = "misses a target"
    MEETS = "meets the goal"
    HELD_OUT = "held out"


class Best(StrEnum):
    VALID = "best valid"
    OBSERVED = "best observed"


class Point(NamedTuple):
    x: float
    y: float
    mark: Mark
    low: float | None = None
    high: float | None = None
    best: Best | None = None


@dataclass(frozen=True)
class Axis:
    name: str
    limits: Sequence[float] = ()
    is_count: bool = False


Place = tuple[float, float]


@dataclass(frozen=True)
class Plot:
    title: str
    across: Axis
    up: Axis
    points: Sequence[Point]
    path: Sequence[Place] = ()  # drawn strongly
    links: Sequence[tuple[Place, Place]] = ()  # and these faintly


@dataclass(frozen=True)
class Figure:
    caption: str
    plots: Sequence[Plot]


Block = str | Banner | Table | Facts | Bullets | Lines | Patch | Figure
"""A string is a paragraph, and begins with a word of ours."""


@dataclass(frozen=True)
class Document:
    title: str
    opening: Sequence[Block]
    sections: dict[str, Sequence[Block]]


def listing(
    header: Sequence[str],
    items: Sequence[T],
    row: Callable[[T], Sequence[str]],
    rest: str = "events.jsonl",
) -> list[Block]:
    """Of a long list, both ends. Only the rows that are shown are worked out."""
    if len(items) <= MOST_ROWS:
        return [Table(header, [*map(row, items)])] if items else []
    half, gap = MOST_ROWS // 2, ["…"] + [""] * (len(header) - 1)
    return [
        Table(header, [*map(row, items[:half]), gap, *map(row, items[-half:])]),
        f"The first and last {half} of {len(items):,} are shown. All are in {rest}.",
    ]

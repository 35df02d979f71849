"""Points on two axes in terminal cells, over the regions that the goal's criteria mark out."""

import math
from collections.abc import Iterable, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from rich.text import Text

from engine.core.contract import Criterion
from panels import wording
from panels.drawing import ACCENT, GOOD, QUIET, STRONG, elide, level, line, span_of

Cell = tuple[str, str]
Place = tuple[float, float]

HATCH = ("\N{BOX DRAWINGS LIGHT DIAGONAL UPPER RIGHT TO LOWER LEFT}", QUIET)
DOTS = "·", GOOD
FRONT = "⠒⠒", ACCENT
FRAME_ROWS = 4  # the name of each axis, the line and its ticks

_MARGIN = 0.1  # of an axis, beyond a limit, so that both its sides are seen
_LARGEST = 1e300
_BRAILLE = ((0x40, 0x80), (0x04, 0x20), (0x02, 0x10), (0x01, 0x08))  # from the bottom row up


class Axis(NamedTuple):
    name: str
    low: float
    high: float
    constraints: tuple[Criterion, ...]
    targets: tuple[Criterion, ...]

    @classmethod
    def over(
        cls,
        name: str,
        values: Sequence[float],
        constraints: Iterable[Criterion],
        targets: Iterable[Criterion],
    ) -> "Axis":
        """Without far outliers. A limit is taken in unless it would flatten the points."""
        own = [tuple(c for c in each if c.metric == name) for each in (constraints, targets)]
        low, high = (min(max(end, -_LARGEST), _LARGEST) for end in span_of(values))
        reach = min(10 * (high - low) or _LARGEST, _LARGEST)
        limits = [c.limit for c in own[0] + own[1] if low - reach <= c.limit <= high + reach]
        low, high = min([low, *limits]), max([high, *limits])
        pad = high * _MARGIN - low * _MARGIN
        if pad <= max(abs(high) * 1e-10, 1e-290):  # all alike, or too nearly so for ticks
            pad, limits = abs(high) * _MARGIN if abs(high) > 1e-280 else 1.0, [low, high]
        low, high = low - pad * (low in limits), high + pad * (high in limits)
        return cls(name, low, high, *own)

    @property
    def title(self) -> str:
        needs = ", ".join(map(wording.target, self.constraints + self.targets))
        return f" (needs {needs})" if needs else ""

    def at(self, value: float, cells: int) -> int:
        return level(value, self.low, self.high, cells)

    def ticks(self, most: int) -> dict[float, str]:
        """At multiples of 1, 2 or 5 times a power of ten."""
        least = max(self.high / max(most, 2) - self.low / max(most, 2), 1e-300)
        power = 10.0 ** math.floor(math.log10(least))
        step = next(power * each for each in (1, 2, 5, 10) if power * each >= least)
        counts = range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        return {count * step: f"{count * step:.10g}" for count in counts}

    def zones(self, cells: int) -> list[tuple[bool, bool]]:
        """For each cell, whether the constraints hold there, and whether the targets do too."""
        shares = (index / max(cells - 1, 1) for index in range(cells))
        values = (self.low * (1 - share) + self.high * share for share in shares)
        return [
            (legal, legal and all(each.holds(value) for each in self.targets))
            for value in values
            for legal in [all(each.holds(value) for each in self.constraints)]
        ]

    def limits(self, cells: int) -> set[int]:
        limits = (each.limit for each in self.constraints + self.targets)
        return {self.at(limit, cells) for limit in limits if self.low <= limit <= self.high}


class Plot:
    """Drawn once. Only the row with the cursor is drawn again as that moves."""

    def __init__(
        self,
        across: Axis,
        up: Axis,
        points: Iterable[tuple[Place, Cell]],
        front: Sequence[Place],
        size: tuple[int, int],
    ) -> None:
        """Of points that share a cell, the last is seen."""
        self._across, self._up = across, up
        self._height = max(size[1] - FRAME_ROWS, 2)
        ticks = up.ticks(self._height * 2 // 5)
        self._labels = {up.at(value, self._height): said for value, said in ticks.items()}
        self._indent = max(map(len, self._labels.values()), default=0)
        self._width = max(size[0] - self._indent - 2, 2)
        self._cells = self._ground()
        self._trace(front)
        for place, (symbol, style) in points:
            column, row = self._cell(place)
            self._cells[row][column] = self._beyond(place) or symbol, style
        self._rows = [self._row(row, self._cells[row]) for row in range(self._height)]

    def lines(self, cursor: Place | None) -> list[Text]:
        rows, across, up = list(self._rows), self._across, self._up
        if cursor:
            column, row = self._cell(cursor)
            cells = list(self._cells[row])
            cells[column] = cells[column][0], "bold reverse"
            for at, bracket in ((column - 1, "["), (column + 1, "]")):
                if 0 <= at < self._width:
                    cells[at] = bracket, "bold reverse"
            rows[row] = self._row(row, cells)
        width = self._indent + 2 + self._width
        top = line((elide(up.name, width - len(up.title) - 2), STRONG), (f"{up.title} ↑", QUIET))
        name = elide(across.name, width - len(across.title) - 2)
        bottom = line((name, STRONG), (f"{across.title} →", QUIET))
        bottom.pad_left(max(width - bottom.cell_len, 0))
        return [top, *reversed(rows), *self._ruler(), bottom]

    def _cell(self, place: Place) -> tuple[int, int]:
        return self._across.at(place[0], self._width), self._up.at(place[1], self._height)

    def _beyond(self, place: Place) -> str:
        for axis, value, arrows in ((self._up, place[1], "↓↑"), (self._across, place[0], "←→")):
            if not axis.low <= value <= axis.high:
                return arrows[value > axis.high]
        return ""

    def _ground(self) -> list[list[Cell]]:
        across, up = self._across, self._up
        columns, rows = across.limits(self._width), up.limits(self._height)
        zones, has_goal = across.zones(self._width), bool(across.title or up.title)

        def cell(x: int, y: int, legal: bool, meets: bool) -> Cell:
            if x in columns or y in rows:
                return "┼" if x in columns and y in rows else "┊" if x in columns else "┄", QUIET
            if not legal:
                return HATCH if (x - y) % 7 == 0 else (" ", "")
            return DOTS if meets and has_goal and x % 2 else (" ", "")

        return [
            [cell(x, y, legal and zone[0], meets and zone[1]) for x, zone in enumerate(zones)]
            for y, (legal, meets) in enumerate(up.zones(self._height))
        ]

    def _trace(self, front: Sequence[Place]) -> None:
        """In braille, which has two dots across and four up in each cell."""
        ends = [
            (self._across.at(x, 2 * self._width - 1), self._up.at(y, 4 * self._height - 3) + 2)
            for x, y in front
        ]
        dots: dict[tuple[int, int], int] = {}
        for (x0, y0), (x1, y1) in pairwise(ends):
            steps = max(abs(x1 - x0), abs(y1 - y0))
            for step in range(steps):
                x, y = round(x0 + (x1 - x0) * step / steps), round(y0 + (y1 - y0) * step / steps)
                dots[x // 2, y // 4] = dots.get((x // 2, y // 4), 0) | _BRAILLE[y % 4][x % 2]
        for (column, row), bits in dots.items():
            self._cells[row][column] = chr(0x2800 + bits), FRONT[1]

    def _row(self, row: int, cells: Sequence[Cell]) -> Text:
        label = self._labels.get(row, "")
        runs = groupby(cells, key=lambda cell: cell[1])
        parts = (("".join(symbol for symbol, _ in run), style) for style, run in runs)
        return line((f"{label:>{self._indent}} {'┤' if label else '│'}", QUIET), *parts)

    def _ruler(self) -> list[Text]:
        rule, labels, start = ["─"] * self._width, "", self._indent + 2
        for value, said in self._across.ticks(self._width // 7).items():
            column = self._across.at(value, self._width)
            at = min(start + column - len(said) // 2, start + self._width - len(said))
            if at > len(labels):
                rule[column], labels = "┬", labels.ljust(at) + said
        return [line((f"{'└':>{start}}{''.join(rule)}", QUIET)), line((labels, QUIET))]

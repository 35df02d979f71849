"""Draws the part of a diagram that is in sight."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from itertools import groupby

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from textual.geometry import Region
from textual.strip import Strip

from engine.core.live import Health
from panels.drawing import ACCENT, BAD, GOOD, QUIET, STRONG, WARN
from panels.live.diagram import RATE_WIDTH, Box, Diagram, outside_label, short

TRUSTED = "◆ trusted", "magenta"
_HEALTH = {
    Health.STARTING: ("◌", ACCENT),
    Health.RUNNING: ("●", GOOD),
    Health.WAITING: ("○", ""),
    Health.STALLED: ("▲", f"bold {WARN}"),
    Health.EXITED: ("■", QUIET),
    Health.FAILED: ("✗", f"bold {BAD}"),
    Health.UNKNOWN: ("?", QUIET),
}
_WEST, _EAST, _NORTH, _SOUTH = 1, 2, 4, 8
_LIGHT, _HEAVY = " ───│╯╰┴│╮╭┬│┤├┼", " ━━━┃┛┗┻┃┓┏┳┃┫┣╋"  # by the sum of their arms
# Corners, then the level and upright sides, then an output's port for each weight of wire.
_PLAIN, _DOUBLE = "╭╮╰╯─│├┝", "╔╗╚╝═║╟╠"


def health(state: Health) -> tuple[str, str]:
    symbol, style = _HEALTH[state]
    return f"{symbol} {state}", style


class _Sheet:
    """Text stands whole in its first cell, so that wide characters need no care."""

    def __init__(self, sight: Region) -> None:
        self.sight = sight
        self._rows = [[(" ", "")] * sight.width for _ in range(sight.height)]

    def put(self, x: int, y: int, text: str, style: str = "") -> None:
        x, y, size = x - self.sight.x, y - self.sight.y, cell_len(text)
        start, end = max(x, 0), min(x + size, self.sight.width)
        if start < end and 0 <= y < self.sight.height:
            if end - start < size:
                text = Strip([Segment(text)]).crop(start - x, end - x).text
            self._rows[y][start:end] = [(text, style), *[("", style)] * (end - start - 1)]

    def strips(self) -> list[Strip]:
        return [
            Strip(
                Segment("".join(text for text, _ in cells), Style.parse(style))
                for style, cells in groupby(row, lambda cell: cell[1])
            )
            for row in self._rows
        ]


def paint(
    diagram: Diagram,
    sight: Region,
    healths: Mapping[str, Health],
    rates: Mapping[str, tuple[str, str]],
    cursor: str | None = None,
    faded: Collection[str] = (),
) -> list[Strip]:
    """The wires of the topics that the node under the cursor sends are heavy."""
    sheet = _Sheet(sight)
    lit = {topic for box in diagram.boxes if box.node.id == cursor for topic in box.node.topics}
    _wires(sheet, diagram, lit)
    read = {source for box in diagram.boxes for source in box.inputs}
    for box in diagram.boxes:
        name, (x, y, width, _) = box.node.id, box.region
        for row, source in enumerate(box.inputs, y + box.node.first_input):
            sheet.put(x - 1, row, "►", ACCENT if source in lit else "")
            if source in diagram.outside:
                label = f"{outside_label(source)} ─"
                sheet.put(x - 1 - cell_len(label), row, label, QUIET)
        if not sight.overlaps(box.region):
            continue
        ink = ACCENT if name == cursor else QUIET if name in faded else ""
        frame = _DOUBLE if box.node.is_trusted else _PLAIN
        _frame(sheet, box, frame, ink)
        if name == cursor:
            sheet.put(x + 1, y, f"▸{short(name)} ", f"bold reverse {ACCENT}")
        else:
            sheet.put(x + 1, y, f" {short(name)} ", ink or STRONG)
        sheet.put(x + 2, y + 1, *health(healths[name]))
        if box.node.reads_all:
            sheet.put(x + 1, box.region.bottom - 1, " reads all ", QUIET)
        if box.node.is_trusted:
            sheet.put(x + 2, y + 2, *TRUSTED)
        for topic, row in box.node.topics.items():
            label, end = short(topic[len(name) + 1 :]), x + width - 2
            if diagram.is_roomy:
                text, style = rates.get(topic, ("", ""))
                sheet.put(x + 2, y + row, label)
                sheet.put(
                    end + 1 - RATE_WIDTH,
                    y + row,
                    f"{text:>{RATE_WIDTH - 1}}"[-RATE_WIDTH + 1 :],
                    style or QUIET,
                )
            else:
                sheet.put(end - cell_len(label), y + row, label, QUIET)
            if topic in read:
                sheet.put(end + 1, y + row, frame[6 + (topic in lit)], ink)
    return sheet.strips()


def _frame(sheet: _Sheet, box: Box, frame: str, ink: str) -> None:
    x, y, width, height = box.region
    for row, ends in ((y, frame[:2]), (y + height - 1, frame[2:4])):
        for column, char in enumerate(ends[0] + frame[4] * (width - 2) + ends[1], x):
            sheet.put(column, row, char, ink)
    for row in range(y + 1, y + height - 1):
        sheet.put(x, row, frame[5], ink)
        sheet.put(x + width - 1, row, frame[5], ink)


def _wires(sheet: _Sheet, diagram: Diagram, lit: Collection[str]) -> None:
    """Where two topics cross, the upright one passes over, so that only a fork looks like one."""
    left, top, right, bottom = sheet.sight.corners
    arms: defaultdict[tuple[int, int, str], int] = defaultdict(int)
    for topic, (x0, y0), (x1, y1) in diagram.runs:
        if x1 < left or x0 >= right or y1 < top or y0 >= bottom:
            continue
        for y in range(max(y0, top), min(y1 + 1, bottom)):
            for x in range(max(x0, left), min(x1 + 1, right)):
                level = _WEST * (x > x0) | _EAST * (x < x1)
                arms[x, y, topic] |= level | _NORTH * (y > y0) | _SOUTH * (y < y1)
    for (x, y, topic), joined in sorted(arms.items(), key=lambda item: item[1]):
        glyphs, style = (_HEAVY, ACCENT) if topic in lit else (_LIGHT, QUIET)
        sheet.put(x, y, glyphs[joined], style)
    for topic, (x, y) in diagram.turns:
        sheet.put(x, y, "◄", ACCENT if topic in lit else "")

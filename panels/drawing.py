"""Lines, tables, bars and charts in the terminal's own 16 colours."""

from collections.abc import Sequence

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.text import Text

from panels.wording import number, plain

GOOD = "green"
BAD = "red"
WARN = "yellow"
ACCENT = "cyan"
OPERATOR = "magenta"  # what a person did or has to do
QUIET = "dim"
STRONG = "bold"

NO_MATCH = "Nothing matches the filter."

Part = str | tuple[str, str]
"""Text, or text and its style."""

_LEAST_NAME = 9
_FAR = 5  # times the spread of the middle half, beyond which a value is off the chart
_LEVELS = "▁▂▃▄▅▆▇"  # without the full block, so that stacked sparklines stay apart


def line(*parts: Part) -> Text:
    """Every string on the screen passes through here, where it is never read as markup."""
    text = Text()
    for part in parts:
        content, style = _styled(part)
        text.append(plain(content), style or None)
    return text


def mark(passed: bool) -> Part:
    return ("✓", GOOD) if passed else ("✗", f"bold {BAD}")


def spread(left: Text, right: Text, width: int) -> Text:
    """`right` at the far edge, or past it where both do not fit."""
    return left + " " * max(width - left.cell_len - right.cell_len, 1) + right if right else left


def hanging(text: Text, width: int, console: Console) -> list[Text]:
    """Wrapped, with each row as far in as the first."""
    if text.cell_len <= width:
        return [text]
    indent = min(len(text) - len(text.plain.lstrip()), width - 2)
    return [Text(" " * indent) + row for row in text[indent:].wrap(console, width - indent)]


def elide(name: str, width: int) -> str:
    """Both ends are kept, as names such as eval/top1 and eval/top5 differ only at one."""
    width = max(width, _LEAST_NAME)
    if cell_len(name) <= width:
        return name
    tail = set_cell_size(name[::-1], width // 2)[::-1]
    return f"{set_cell_size(name, (width - 1) // 2)}…{tail}"


def table(
    rows: Sequence[Sequence[Part]], align: str, gap: int = 2, fit: tuple[int, int] | None = None
) -> list[Text]:
    """`align` holds one `<` or `>` for each column. `fit` is a column to elide, and the room."""
    cells = [[(plain(text), style) for text, style in map(_styled, row)] for row in rows]
    widths = [max(cell_len(text) for text, _ in column) for column in zip(*cells, strict=True)]
    if fit and cells:
        at, room = fit
        spare = room - sum(widths) - gap * (len(widths) - 1)
        for row in cells:
            row[at] = elide(row[at][0], widths[at] + spare), row[at][1]
        widths[at] = max(cell_len(row[at][0]) for row in cells)
    lines = []
    for row in cells:
        parts: list[Part] = []
        for (text, style), width, side in zip(row, widths, align, strict=True):
            pad = " " * (width - cell_len(text))
            parts += [(text + pad if side == "<" else pad + text, style), " " * gap]
        drawn = line(*parts)
        drawn.rstrip()
        lines.append(drawn)
    return lines


def bar(fraction: float, width: int, style: str = ACCENT) -> tuple[Part, Part]:
    filled = round(min(max(fraction, 0), 1) * width)
    return ("━" * filled, style), ("┄" * (width - filled), QUIET)


def sparkline(values: Sequence[float], width: int) -> str:
    shown = values[-width:] if width > 0 else ()
    low, high = span_of(shown) if shown else (0, 0)
    return "".join(_LEVELS[level(value, low, high, len(_LEVELS))] for value in shown)


def chart(
    points: Sequence[tuple[float, bool]], limit: float, width: int, height: int
) -> list[Text]:
    """Values in order, each with whether it passed, around a dashed line at the limit."""
    label_width = 11  # the longest that `number` gives
    room = max(width - label_width - 2, 1)
    points = points[-room:]
    step = min(room // len(points), 4)
    low, high = span_of([value for value, _ in points])
    low, high = min(low, limit), max(high, limit)
    limit_row = level(limit, low, high, height)
    labels = {0: low, height - 1: high} if high > low else {}
    labels[limit_row] = limit
    lines = []
    for row in reversed(range(height)):
        fill = "┄" if row == limit_row else " "
        label = number(labels[row]) if row in labels else ""
        parts: list[Part] = [(f"{label:>{label_width}} {'┤' if label else '│'}", QUIET)]
        for value, passed in points:
            parts.append((fill * (step - 1), QUIET))
            if level(value, low, high, height) == row:
                symbol = "↑" if value > high else "↓" if value < low else "●" if passed else "○"
                parts.append((symbol, GOOD if passed else WARN))
            else:
                parts.append((fill, QUIET))
        lines.append(line(*parts, (fill * (room - step * len(points)), QUIET)))
    return lines


def _styled(part: Part) -> tuple[str, str]:
    return (part, "") if isinstance(part, str) else part


def span_of(values: Sequence[float]) -> tuple[float, float]:
    """Without far outliers: one diverged run would flatten all the others."""
    ordered = sorted(values)
    first, third = ordered[len(ordered) // 4], ordered[(len(ordered) - 1) * 3 // 4]
    if (reach := _FAR * (third - first)) > 0:
        ordered = [value for value in ordered if first - reach <= value <= third + reach]
    return ordered[0], ordered[-1]


def level(value: float, low: float, high: float, levels: int) -> int:
    if not (span := high / 2 - low / 2):  # halves, as the whole may overflow
        return 0
    return round((min(max(value, low), high) / 2 - low / 2) / span * (levels - 1))

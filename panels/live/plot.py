"""One number's recent course, as a sparkline or a plot with axes. Neither hides NaN or infinity."""

import math
import sys
from collections.abc import Sequence

import numpy as np
from rich.text import Text

from engine.core.live import Reading
from panels.drawing import ACCENT, QUIET, WARN, Part, line, sparkline, spread
from panels.live.cells import braille, by_cell, strings
from panels.live.pane import LivePane
from panels.wording import seconds

_LABEL = 6  # cells at least, so that the axis keeps its place
_MEANINGS = {"×": "NaN", "↑": "+inf", "↓": "-inf"}


def spark(history: Sequence[float], width: int) -> str:
    """The whole history, thinned to fit."""
    if len(history) > width > 1:
        history = [history[at * (len(history) - 1) // (width - 1)] for at in range(width)]
    history = history[-width:] if width > 0 else ()
    levels = iter(sparkline([value for value in history if math.isfinite(value)], width))
    return "".join(next(levels) if math.isfinite(value) else _sign(value) for value in history)


def plot(history: Sequence[float], span_s: float, width: int, height: int) -> list[Text]:
    """The last two lines are the axis of time."""
    rows = max(height - 2, 1)
    low, high = _limits([value for value in history if math.isfinite(value)])
    labels = _labels(low, high, rows)
    margin = max(_LABEL, *map(len, labels.values()), 0)
    columns = max(width - margin - 2, 1)
    dots = np.zeros((4 * rows, 2 * columns), bool)
    signs: dict[tuple[int, int], str] = {}
    last: tuple[int, int] | None = None
    for at, value in enumerate(history):
        x = (2 * columns - 1) * (at or len(history) == 1) // max(len(history) - 1, 1)
        if not math.isfinite(value):
            signs[0 if value > 0 else rows - 1, x // 2], last = _sign(value), None
            continue
        share = (high / 2 - value / 2) / (high / 2 - low / 2)  # halves, as the whole may overflow
        y = round(min(max(share, 0), 1) * (4 * rows - 1))
        from_x, from_y = last or (x, y)
        steps = max(x - from_x, abs(y - from_y), 1)
        for step in range(1, steps + 1):
            across, down = (x - from_x) * step / steps, (y - from_y) * step / steps
            dots[from_y + round(down), from_x + round(across)] = True
        last = x, y
    lines = []
    for row, drawn in enumerate(strings(braille(by_cell(dots)))):
        parts: list[Part] = [(f"{labels.get(row, ''):>{margin}} {'│┤'[row in labels]}", QUIET)]
        start = 0
        for column in sorted(column for at, column in signs if at == row):
            parts += [(drawn[start:column], ACCENT), (signs[row, column], f"bold {WARN}")]
            start = column + 1
        lines.append(line(*parts, (drawn[start:], ACCENT)))
    key = "".join(f"{sign} {word}  " for sign, word in _MEANINGS.items() if sign in signs.values())
    since = line((f"{' ' * (margin + 1)}-{seconds(span_s)}" if span_s else "", QUIET))
    axis = line((f"{' ' * margin} └{'─' * columns}", QUIET))
    return [*lines, axis, spread(since, line((key, WARN), ("latest", QUIET)), width)]


def _sign(value: float) -> str:
    return "×" if math.isnan(value) else "↑" if value > 0 else "↓"


def _limits(values: Sequence[float]) -> tuple[float, float]:
    """Round ones, which stay put while the values wander between them."""
    low, high = min(values, default=0.0), max(values, default=0.0)
    half = high / 2 - low / 2
    if half <= max(abs(high) * 1e-12, 1e-300):
        half = max(abs(high) / 10, 1e-300) if high else 1.0
        low, high = low - half, high + half
    step = 10.0 ** math.floor(math.log10(half))
    step *= 0.5 if half < 2 * step else 1 if half < 5 * step else 2
    most = sys.float_info.max
    low, high = math.floor(max(low, -most) / step) * step, math.ceil(min(high, most) / step) * step
    return max(low, -most), min(high, most)


def _labels(low: float, high: float, rows: int) -> dict[int, str]:
    """By row, with as many digits as tell them apart."""
    parts = 4 if rows > 16 else 2 if rows > 4 else 1
    shares = [part / parts for part in range(parts + 1)]
    values = [high * (1 - share) + low * share for share in shares]
    values = [0.0 if abs(value) < (high / 2 - low / 2) * 1e-9 else value for value in values]
    for digits in range(4, 17):
        texts = [f"{value:.{digits}g}" for value in values]
        if len(set(texts)) == len(texts):
            break
    places = [round(share * (4 * rows - 1)) // 4 for share in shares]
    return dict(zip(places, texts, strict=True))


class PlotPane(LivePane):
    _reading: Reading | None = None
    _span_s = 0.0

    def show(self, reading: Reading | None, span_s: float) -> None:
        if (reading, span_s) != (self._reading, self._span_s):
            self._reading, self._span_s = reading, span_s
            self.redraw()

    def draw(self, width: int, height: int) -> None:
        reading = self._reading
        self.label(reading.name if reading else "Plot")
        if reading and reading.history:
            self.write(plot(reading.history, self._span_s, width, height))
        else:
            self.say("This field is not a number." if reading else "There is nothing to plot.")

"""Arrays of characters and styles, as the lines of a pane."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]

BLANK = ord(" ")
_DOTS = ((1, 8), (2, 16), (4, 32), (64, 128))


def braille(dots: Mask) -> Ints:
    """A character for each 4 rows and 2 columns of dots."""
    bits = np.zeros((len(dots) // 4, dots.shape[1] // 2), np.int64)
    for (y, x), bit in np.ndenumerate(_DOTS):
        bits += dots[y::4, x::2] * bit
    return np.where(bits, 0x2800 + bits, BLANK)


def strings(codes: Ints) -> list[str]:
    return [row.tobytes().decode("utf-32-le") for row in codes.astype("<u4")]


def strips(codes: Ints, styles: Ints, style_of: Callable[[int], Style], indent: int) -> list[Strip]:
    """Neighbours with one style share a segment, and so one escape sequence."""
    width, drawn = codes.shape[1], []
    for text, row in zip(strings(codes), styles, strict=True):
        starts = [0, *(np.flatnonzero(row[1:] != row[:-1]) + 1).tolist()]
        runs = zip(starts, [*starts[1:], width], row[starts].tolist(), strict=True)
        segments = [Segment(text[start:end], style_of(style)) for start, end, style in runs]
        drawn.append(Strip([Segment(" " * indent, Style()), *segments], indent + width))
    return drawn

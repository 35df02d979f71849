"""Arrays of characters and styles, as the lines of a pane."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]

BLANK = ord(" ")
_BITS = np.array([1, 8, 2, 16, 4, 32, 64, 128])  # braille's, for a cell's dots row by row
_QUARTERS = (0x03, 0x18, 0x44, 0xA0)
_SHAPES = {
    char: sum(bits for at, bits in enumerate(_QUARTERS) if number >> at & 1)
    for number, char in enumerate(" ▘▝▀▖▌▞▛▗▚▐▜▄▙▟█")
}
_BLOCKS = np.array([(ord(c), bits) for c, bits in (_SHAPES | {"▂": 0xC0, "▆": 0xF6}).items()])
# Of two that are as near, the emptier, which leaves no spikes on an edge.
_NEAREST = np.argmin(
    16 * np.bitwise_count(np.arange(256)[:, None] ^ _BLOCKS[:, 1]).astype(int)
    + np.bitwise_count(_BLOCKS[:, 1]),
    axis=1,
)


def by_cell(dots: NDArray[Any]) -> NDArray[Any]:
    """From 4 rows and 2 columns of dots for each cell, to 8 layers of cells."""
    return np.stack([dots[y::4, x::2] for y in range(4) for x in range(2)])


def braille(cells: Mask) -> Ints:
    bits = _packed(cells)
    return np.where(bits, 0x2800 + bits, BLANK)


def blocks(cells: Mask) -> Ints:
    """The block characters most like the dots."""
    found: Ints = _BLOCKS[_NEAREST[_packed(cells)], 0]
    return found


def _packed(cells: Mask) -> Ints:
    bits: Ints = (cells * _BITS[:, None, None]).sum(axis=0)
    return bits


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

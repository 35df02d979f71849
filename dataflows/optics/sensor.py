"""What a lens and a sensor do to a perfect image."""

import math

import numpy as np
from numpy.typing import NDArray

from dataflows.optics.compiled import compiled
from dataflows.optics.rays import Singles

NEAREST_M, FARTHEST_M = 0.1, 10.0
_F = np.float32
_BLEED = _F(0.08)  # of each of its four neighbours into a pixel
_VIGNETTE = 0.15  # the loss in the corners
_EDGE = _F(0.015)  # a step in depth, as a share of the range
_GRAZING = _F(math.cos(math.radians(75)) ** 2)
_DROPOUT = _F(0.004)  # the chance of a hole anywhere, as a share of that on an edge


@compiled
def expose(colour: Singles, gains: Singles, noise: float, key: int, rgb: NDArray[np.uint8]) -> None:
    """From (3, rows, columns) to (rows, columns, 3): softened, vignetted, and with noise."""
    _, rows, columns = colour.shape
    line, out = np.empty(columns + 2, np.float32), np.empty((3, columns), np.uint8)
    fall = _F(4 * _VIGNETTE / (rows * rows + columns * columns))
    middle, spread = _F(columns / 2), _F(noise)
    for y in range(rows):
        off = _F(y - rows / 2)
        for channel in range(3):
            above, below = colour[channel, max(y - 1, 0)], colour[channel, min(y + 1, rows - 1)]
            here, gain = colour[channel, y], gains[channel]
            for x in range(columns):
                line[x + 1] = here[x]
            line[0], line[columns + 1] = here[0], here[columns - 1]
            first = key + (3 * y + channel) * columns
            for x in range(columns):
                around = above[x] + below[x] + line[x] + line[x + 2]
                value = here[x] + _BLEED * (around - _F(4) * here[x])
                aside = _F(np.int32(x)) - middle
                value *= gain * (_F(1) - fall * (off * off + aside * aside))
                value += spread * (_F(0.6) + value * _F(0.4 / 128)) * _normal(_mixed(first + x))
                out[channel, x] = np.int32(min(max(value + _F(0.5), _F(0)), _F(255)))
        pixels = rgb[y].reshape(3 * columns)
        for x in range(columns):
            pixels[3 * x], pixels[3 * x + 1], pixels[3 * x + 2] = out[0, x], out[1, x], out[2, x]


@compiled
def measure(
    depth: Singles, facing: Singles, noise_m: float, holes: float, key: int, measured: Singles
) -> None:
    """To whole millimetres, and 0 where there is no reading."""
    rows, columns = depth.shape
    line, spread, odds = np.empty(columns + 2, np.float32), _F(noise_m), _F(holes * 2**24)
    for y in range(rows):
        above, below = depth[max(y - 1, 0)], depth[min(y + 1, rows - 1)]
        here, square, out = depth[y], facing[y], measured[y]
        for x in range(columns):
            line[x + 1] = here[x]
        line[0], line[columns + 1] = here[0], here[columns - 1]
        first = key + 2 * y * columns
        for x in range(columns):
            z = here[x]
            bend = max(abs(above[x] + below[x] - z - z), abs(line[x] + line[x + 2] - z - z))
            risk = max(_F(bend > _EDGE * z), _F(2) - _F(2) * square[x] / _GRAZING, _DROPOUT)
            is_lost = _F(np.int32(_mixed(first + columns + x) >> 8)) < risk * odds
            z += spread * z * z * _normal(_mixed(first + x))
            is_lost |= (here[x] < _F(NEAREST_M)) | (here[x] > _F(FARTHEST_M)) | (z < _F(0))
            out[x] = _F(0) if is_lost else np.floor(z * _F(1000) + _F(0.5)) * _F(0.001)


@compiled
def _mixed(counter: int) -> np.uint32:
    """A hash of a counter. NumPy's generators would take longer than all the rest of a frame."""
    bits = np.uint32(np.uint32(counter) * np.uint32(0x9E3779B1))
    bits = np.uint32(np.uint32(bits ^ (bits >> 16)) * np.uint32(0x85EBCA6B))
    bits = np.uint32(np.uint32(bits ^ (bits >> 13)) * np.uint32(0xC2B2AE35))
    return np.uint32(bits ^ (bits >> 16))


@compiled
def _normal(bits: np.uint32) -> np.float32:
    """The sum of four random bytes is close to normal, out to 3.5 deviations."""
    total = (bits & 255) + (bits >> 8 & 255) + (bits >> 16 & 255) + (bits >> 24)
    return (_F(np.int32(total)) - _F(510)) * _F(1 / 147.8)

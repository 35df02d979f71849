"""Gives each pixel the colour of what its ray hit, under a sun and a sky."""

import math

import numpy as np
from numpy.typing import NDArray

from dataflows.optics.compiled import compiled
from dataflows.optics.rays import BOX, CAPSULE, ELLIPSOID, Singles, Whole

GRAIN_CELLS = 256
_CELLS_A_METRE = 500
_BACKDROP, _MOST_TAPS = 45, 12
_Triple = tuple[float, float, float]


@compiled
def shade(
    kind: Whole,
    half: Singles,
    view: Singles,
    paint: Singles,
    lights: Singles,
    grain: Singles,
    prints: Whole,
    texels: NDArray[np.uint8],
    depth: Singles,
    hit: NDArray[np.int32],
    lit: Singles,
    colour: Singles,
    facing: Singles,
) -> None:
    """Fill `colour` (3, rows, columns) and `facing`: the squared cosine of a ray to its surface.

    For each shape, `paint` has red, green, blue and the grain's strength; `lights` has the sun and
    the sky as vectors in its frame; `prints` has each side's start in `texels`, rows and columns.
    """
    rows, columns = depth.shape
    for y in range(rows):
        end = 0
        while end < columns:
            begin, s = end, hit[y, end]
            while end < columns and hit[y, end] == s:
                end += 1
            if s < 0:
                for x in range(begin, end):
                    colour[0, y, x] = colour[1, y, x] = colour[2, y, x] = _BACKDROP
                    facing[y, x] = 0
                continue
            eye, first = _triple(view[s, 0]), _triple(view[s, 1])
            across, down = _triple(view[s, 2]), _triple(view[s, 3])
            size, sun, sky = _triple(half[s]), _triple(lights[s, 0]), _triple(lights[s, 1])
            start, plain, rough = _along(first, down, y), _triple(paint[s]), paint[s, 3]
            form, ambient = kind[s], math.sqrt(_dot(sky, sky))
            for x in range(begin, end):
                ray = _along(start, across, x)
                point = _along(eye, ray, depth[y, x])
                normal, side = _normal(form, size, point)
                light = 0.7 * ambient + 0.3 * _dot(normal, sky)
                light += lit[y, x] * max(_dot(normal, sun), 0.0)
                gain = math.sqrt(light)  # as a camera's gamma would
                toward = _dot(normal, ray)
                facing[y, x] = toward * toward / _dot(ray, ray)
                red, green, blue = plain
                if rough:
                    u = int((point[1] + 0.3 * point[2] + 50 + s) * _CELLS_A_METRE / 4)
                    v = int((point[0] + point[2] + 50 + s) * _CELLS_A_METRE)
                    gain *= 1 + rough * grain[v & GRAIN_CELLS - 1, u & GRAIN_CELLS - 1]
                if side >= 0 and prints[s, side, 1]:
                    # How far the point moves on this side for one column, and for one row.
                    wide = _slide(across, ray, normal, depth[y, x])
                    tall = _slide(down, ray, normal, depth[y, x])
                    red, green, blue = _printed(
                        texels, prints[s, side], side, size, point, wide, tall
                    )
                colour[0, y, x] = red * gain
                colour[1, y, x] = green * gain
                colour[2, y, x] = blue * gain


@compiled
def _triple(values: Singles) -> _Triple:
    return np.float64(values[0]), np.float64(values[1]), np.float64(values[2])


@compiled
def _dot(a: _Triple, b: _Triple) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@compiled
def _along(a: _Triple, b: _Triple, times: float) -> _Triple:
    return a[0] + times * b[0], a[1] + times * b[1], a[2] + times * b[2]


@compiled
def _slide(step: _Triple, ray: _Triple, normal: _Triple, depth: float) -> _Triple:
    level = _along(step, ray, -_dot(step, normal) / min(_dot(ray, normal), -1e-3))
    return _along((0.0, 0.0, 0.0), level, depth)


@compiled
def _normal(kind: int, half: _Triple, point: _Triple) -> tuple[_Triple, int]:
    """And on a box, the index of the side."""
    (a, b, c), (x, y, z) = half, point
    if kind == BOX:
        past_x, past_y, past_z = abs(x) - a, abs(y) - b, abs(z) - c
        if past_z >= max(past_x, past_y):
            return (0.0, 0.0, math.copysign(1, z)), 4 + (z < 0)
        if past_x >= past_y:
            return (math.copysign(1, x), 0.0, 0.0), 0 + (x < 0)
        return (0.0, math.copysign(1, y), 0.0), 2 + (y < 0)
    if kind == ELLIPSOID:
        x, y, z = x / (a * a), y / (b * b), z / (c * c)
    elif kind == CAPSULE:
        z -= min(max(z, a - c), c - a)
    elif abs(z) - c > math.sqrt(x * x + y * y) - a:
        x = y = 0.0
    else:
        z = 0.0
    scale = 1 / math.sqrt(x * x + y * y + z * z + 1e-30)
    return (x * scale, y * scale, z * scale), -1


@compiled
def _on_side(side: int, half: _Triple, point: _Triple) -> tuple[float, float]:
    """Rightward and downward from the middle of a side, as shares of its width and height."""
    x, y, z = 0.5 * point[0] / half[0], 0.5 * point[1] / half[1], 0.5 * point[2] / half[2]
    if side < 2:
        return -y if side else y, -z
    if side < 4:
        return -x if side == 2 else x, -z
    return x, -y if side == 4 else y


@compiled
def _printed(
    texels: NDArray[np.uint8],
    image: Whole,
    side: int,
    half: _Triple,
    point: _Triple,
    wide: _Triple,
    tall: _Triple,
) -> _Triple:
    """The mean of the image over the pixel's footprint, from samples at most two texels apart."""
    start, rows, columns = image[0], image[1], image[2]
    (u, v), (ux, vx) = _on_side(side, half, point), _on_side(side, half, wide)
    uy, vy = _on_side(side, half, tall)
    taps_x = min(int(0.7 * max(abs(ux) * columns, abs(vx) * rows)) + 1, _MOST_TAPS)
    taps_y = min(int(0.7 * max(abs(uy) * columns, abs(vy) * rows)) + 1, _MOST_TAPS)
    red = green = blue = 0.0
    for j in range(taps_y):
        for i in range(taps_x):
            dx, dy = (i + 0.5) / taps_x - 0.5, (j + 0.5) / taps_y - 0.5
            column = min(max((0.5 + u + dx * ux + dy * uy) * columns - 0.5, 0.0), columns - 1.0)
            row = min(max((0.5 + v + dx * vx + dy * vy) * rows - 0.5, 0.0), rows - 1.0)
            left, top = int(column), int(row)
            for corner in range(4):
                right, below = corner & 1, corner >> 1
                share = abs(1 - right - (column - left)) * abs(1 - below - (row - top))
                at = min(top + below, rows - 1) * columns + min(left + right, columns - 1)
                red += share * texels[start + 3 * at]
                green += share * texels[start + 3 * at + 1]
                blue += share * texels[start + 3 * at + 2]
    taps = taps_x * taps_y
    return red / taps, green / taps, blue / taps

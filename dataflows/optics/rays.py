"""Casts a camera's rays at shapes, and from what they hit toward the light.

A `view` is (shapes, 4, 3), in each shape's own frame: the eye, the ray of pixel (0, 0), and what
one column and one row add to that ray. A ray is one metre deep, so its length to a hit is depth.
The inner loops are in single precision and free of branches, so that they run as vectors.
"""

import math

import numpy as np
from numpy.typing import NDArray

from dataflows.optics.compiled import compiled

Singles = NDArray[np.float32]
Whole = NDArray[np.int64]

BOX, ELLIPSOID, CAPSULE, CYLINDER = range(4)
FAR_M = np.float32(1e4)
_ZERO, _ONE, _TINY = np.float32(0), np.float32(1), np.float32(1e-12)


@compiled
def cast(
    kind: Whole, half: Singles, view: Singles, bounds: Whole, depth: Singles, hit: NDArray[np.int32]
) -> None:
    """Lower `depth` to the nearest shape, and put its index in `hit`.

    `bounds` has the columns (from, before) and the rows that each shape may cover.
    """
    rays, found = np.empty((6, depth.shape[1]), np.float32), np.empty(depth.shape[1], np.float32)
    for shape in range(len(kind)):
        left, right, top, bottom = bounds[shape]
        eye, first, across, down = view[shape, 0], view[shape, 1], view[shape, 2], view[shape, 3]
        count = right - left
        for axis in range(3):
            for i in range(count):
                rays[axis, i] = eye[axis]
        for y in range(top, bottom):
            for axis in range(3):
                step = across[axis]
                start = first[axis] + np.float32(y) * down[axis] + np.float32(left) * step
                for i in range(count):
                    rays[3 + axis, i] = start + np.float32(np.int32(i)) * step
            _enter(kind[shape], half[shape], rays, count, found)
            depths, hits = depth[y, left:right], hit[y, left:right]
            for i in range(count):
                hits[i] = np.int32(shape) if found[i] < depths[i] else hits[i]
                depths[i] = min(found[i], depths[i])


@compiled
def cast_shadows(
    kind: Whole,
    half: Singles,
    view: Singles,
    bounds: Whole,
    sun: Singles,
    depth: Singles,
    hit: NDArray[np.int32],
    lit: Singles,
) -> None:
    """Zero `lit` where a shape stands toward the `sun`, given in that shape's own frame."""
    rays, found = np.empty((6, depth.shape[1]), np.float32), np.empty(depth.shape[1], np.float32)
    for shape in range(len(kind)):
        left, right, top, bottom = bounds[shape]
        eye, first, across, down = view[shape, 0], view[shape, 1], view[shape, 2], view[shape, 3]
        count = right - left
        for axis in range(3):
            for i in range(count):
                rays[3 + axis, i] = sun[shape, axis]
        for y in range(top, bottom):
            depths, hits, lits = depth[y, left:right], hit[y, left:right], lit[y, left:right]
            for axis in range(3):
                origin, step = eye[axis], across[axis]
                start = first[axis] + np.float32(y) * down[axis] + np.float32(left) * step
                for i in range(count):
                    rays[axis, i] = origin + depths[i] * (start + np.float32(np.int32(i)) * step)
            _enter(kind[shape], half[shape], rays, count, found)
            for i in range(count):
                lits[i] = _ZERO if (found[i] < FAR_M) & (hits[i] != shape) else lits[i]


@compiled
def _enter(kind: int, half: Singles, rays: Singles, count: int, found: Singles) -> None:
    """How far along each ray (origin, then direction) it enters the shape, or `FAR_M`."""
    a, b, c = half[0], half[1], half[2]
    ox, oy, oz, dx, dy, dz = rays[0], rays[1], rays[2], rays[3], rays[4], rays[5]
    if kind == BOX:
        for i in range(count):
            x0, x1 = _slab(ox[i], dx[i], a)
            y0, y1 = _slab(oy[i], dy[i], b)
            z0, z1 = _slab(oz[i], dz[i], c)
            found[i] = _ahead(max(x0, y0, z0), min(x1, y1, z1))
    elif kind == ELLIPSOID:
        for i in range(count):
            near, far = _ball(
                ox[i] / a, oy[i] / b, oz[i] / c, dx[i] / a, dy[i] / b, dz[i] / c, _ONE
            )
            found[i] = _ahead(near, far)
    else:
        shaft = c - a if kind == CAPSULE else c
        for i in range(count):
            r0, r1 = _ball(ox[i], oy[i], _ZERO, dx[i], dy[i], _ZERO, a)
            z0, z1 = _slab(oz[i], dz[i], shaft)
            found[i] = _ahead(max(r0, z0), min(r1, z1))
        for end in range(2 if kind == CAPSULE else 0):
            z = shaft if end else -shaft
            for i in range(count):
                near, far = _ball(ox[i], oy[i], oz[i] - z, dx[i], dy[i], dz[i], a)
                found[i] = min(found[i], _ahead(near, far))


_Single = np.float32


@compiled
def _slab(origin: _Single, direction: _Single, half: _Single) -> tuple[_Single, _Single]:
    inverse = _ONE / (direction if abs(direction) > _TINY else _TINY)
    one, other = (-half - origin) * inverse, (half - origin) * inverse
    return min(one, other), max(one, other)


@compiled
def _ball(
    x: _Single, y: _Single, z: _Single, dx: _Single, dy: _Single, dz: _Single, radius: _Single
) -> tuple[_Single, _Single]:
    inverse = _ONE / max(dx * dx + dy * dy + dz * dz, _TINY)
    nearest = -(x * dx + y * dy + z * dz) * inverse
    x, y, z = x + nearest * dx, y + nearest * dy, z + nearest * dz
    room = radius * radius - x * x - y * y - z * z
    reach = np.float32(math.sqrt(max(room, _ZERO) * inverse))
    return nearest - reach, nearest + reach


@compiled
def _ahead(near: _Single, far: _Single) -> _Single:
    return near if (near > _ZERO) & (near < far) else FAR_M

"""A perfect image of some shapes, before any lens or sensor."""

import itertools
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from dataflows.optics.conditions import Light
from dataflows.optics.rays import FAR_M, Singles, Whole, cast, cast_shadows
from dataflows.optics.shading import GRAIN_CELLS, shade
from dataflows.optics.shapes import SIDES, Shapes
from engine.guard.kinematics import Floats

_CORNERS = np.array(list(itertools.product((-1.0, 1.0), repeat=3)))
_IN_FRONT_M = 1e-3


@dataclass(frozen=True)
class Canvas:
    """Kept from shot to shot, as fresh memory costs more than drawing on it."""

    colour: Singles  # (3, rows, columns), from 0 to about 255
    depth: Singles  # along the camera's axis; `FAR_M` where there is nothing
    hit: NDArray[np.int32]  # the shape's index, or -1
    facing: Singles
    lit: Singles

    @classmethod
    def blank(cls, columns: int, rows: int) -> "Canvas":
        planes = np.empty((6, rows, columns), np.float32)
        return cls(planes[:3], planes[3], np.empty((rows, columns), np.int32), *planes[4:])


def render(shapes: Shapes, pose: Floats, intrinsics: Floats, light: Light, on: Canvas) -> None:
    rotation, eye, size = shapes.rotation, pose[:3, 3], on.depth.shape[::-1]
    to_ray = pose[:3, :3] @ np.linalg.inv(intrinsics)
    view = np.empty((len(rotation), 4, 3), np.float32)
    view[:, :1] = (eye - shapes.position_m)[:, None] @ rotation
    view[:, 1:] = to_ray.T[[2, 0, 1]] @ rotation
    lights = (np.array([light.sun, (0, 0, light.sky)]) @ rotation).astype(np.float32)
    solids = shapes.kind, shapes.half_m.astype(np.float32), view

    corners = shapes.position_m[:, None] + (_CORNERS * shapes.half_m[:, None]) @ rotation.mT
    to_pixel = np.linalg.inv(to_ray).T
    on.depth.fill(FAR_M)
    on.hit.fill(-1)
    cast(*solids, _bounds((corners - eye) @ to_pixel, size), on.depth, on.hit)

    # A shadow reaches from its shape down to the lowest top, which is the floor and casts none.
    tops = corners[..., 2].max(axis=1)
    fallen = corners - (corners[..., 2:] - tops.min()).clip(0) * light.sun / light.sun[2]
    reach = _bounds((np.concatenate([corners, fallen], axis=1) - eye) @ to_pixel, size)
    reach[tops == tops.min()] = 0
    on.lit.fill(1)
    cast_shadows(*solids, reach, lights[:, 0].copy(), on.depth, on.hit, on.lit)

    paint = np.column_stack([255 * shapes.colour, shapes.grain]).astype(np.float32)
    dressed = *solids, paint, lights, _grain(), *_prints(shapes)
    shade(*dressed, on.depth, on.hit, on.lit, on.colour, on.facing)


def _bounds(points: Floats, size: tuple[int, ...]) -> Whole:
    """The columns and rows that the hull of each shape's points, as (u z, v z, z), may cover."""
    in_front = points[..., 2] > _IN_FRONT_M
    pixels = points[..., :2] / points[..., 2:].clip(_IN_FRONT_M)
    spans = np.stack([pixels.min(axis=1), pixels.max(axis=1) + 1], axis=-1)
    spans[~in_front.all(axis=1)] = 0, max(size)
    beyond = np.dstack([~in_front, points[..., :2] < 0, points[..., :2] > size * points[..., 2:]])
    spans[np.any(beyond.all(axis=1), axis=1)] = 0  # all of it is past one side of the view
    bounds: Whole = spans.clip(0, np.array(size)[:, None]).astype(np.int64).reshape(-1, 4)
    return bounds


def _prints(shapes: Shapes) -> tuple[Whole, NDArray[np.uint8]]:
    prints = np.zeros((len(shapes.kind), len(SIDES), 3), np.int64)
    images, start = [np.empty(0, np.uint8)], 0
    for index, faces in shapes.faces.items():
        for side, image in faces.items():
            if image.dtype != np.uint8 or image.shape[2:] != (3,) or not image.size:
                raise ValueError(f"the image of side {side} must be (rows, columns, 3) of uint8")
            prints[index, SIDES.index(side)] = start, *image.shape[:2]
            images.append(image.ravel())
            start += image.size
    return prints, np.concatenate(images)


@cache
def _grain() -> Singles:
    """Blotches and streaks that tile, as a share of the colour."""
    waves = np.fft.fftfreq(GRAIN_CELLS)
    weights = 1 / (0.01 + np.hypot(waves[:, None], 2 * waves)) ** 1.3
    white = np.random.default_rng(0).standard_normal(weights.shape)
    pattern = np.fft.ifft2(np.fft.fft2(white) * weights).real
    grain: Singles = (0.07 * (pattern - pattern.mean()) / pattern.std()).astype(np.float32)
    return grain

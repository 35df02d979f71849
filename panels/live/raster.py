"""Boxes and capsules into a depth buffer. Each touches only the dots within its own bounds."""

import numpy as np
from numpy.typing import NDArray

from engine.core.live import Box, Capsule, Role
from panels.live.camera import Floats, Lens, corners, rotation
from panels.live.cells import Mask

Depths = NDArray[np.float32]
Area = tuple[slice, slice]

ROLES = (None, *Role)  # what the numbers in `Raster.role` stand for
DARK, MID, LIT = range(3)
_FAR = 1e9
_TO_LIGHT = (-0.4, -0.75, -0.53)  # above the viewer's left shoulder
_TONES = (0.3, 0.68)  # the least light on a round surface for MID, and for LIT


class Raster:
    def __init__(self, lens: Lens) -> None:
        self.lens = lens
        shape = lens.height, lens.width
        self.depth = np.full(shape, _FAR, np.float32)
        self.face = np.zeros(shape, np.int32)  # one number for each flat face or capsule
        self.role = np.zeros(shape, np.uint8)
        self.tone = np.zeros(shape, np.uint8)
        self._faces = 1

    def add_box(self, box: Box) -> None:
        """A ray is inside from the last face that it enters to the first that it leaves."""
        lens = self.lens
        centre = lens.dots(np.array(box.centre_m))
        area, x, y = self._area(lens.dots(corners(box)), 1, centre)
        if not (x.size and y.size):
            return
        normals = (lens.camera.axes @ rotation(box)).T
        enters, leaves, lights = [], np.float32(_FAR), []
        for (across, down, away), size_m in zip(normals.tolist(), box.size_m, strict=True):
            away = away if abs(away) > 1e-4 else 1e-4
            middle = x * (-across / away) + y * (-down / away)
            half = max(size_m * lens.dots_per_m, 1) / 2 / abs(away)  # so a thin wall still shows
            enters.append(middle - half)
            leaves = np.minimum(leaves, middle + half)
            lights.append(-np.sign(away) * np.dot((across, down, away), _TO_LIGHT))
        depth = np.maximum(np.maximum(enters[0], enters[1]), enters[2])
        face = np.where(depth == enters[2], 2, depth == enters[1])
        # By rank, so that a box's faces always differ.
        tones = np.round(lights, 6).argsort(kind="stable").argsort()
        self._write(area, depth <= leaves, depth + centre[2], box.role, tones[face], face)

    def add_capsule(self, capsule: Capsule) -> None:
        """Each dot is put on the ball whose centre looks nearest to it."""
        ends = self.lens.dots(np.array([capsule.start_m, capsule.end_m]))
        radius = max(capsule.radius_m * self.lens.dots_per_m, 1)
        area, x, y = self._area(ends, radius, ends[0])
        across, down, away = (ends[1] - ends[0]).tolist()
        length = across * across + down * down
        along = np.clip((x * across + y * down) / max(length, 1e-6), 0, 1)
        if length < 1:  # seen from its end
            along[:] = away < 0
        x, y = (x - along * across) / radius, (y - along * down) / radius
        rest = 1 - x * x - y * y
        bulge = np.sqrt(np.maximum(rest, 0))
        light = x * _TO_LIGHT[0] + y * _TO_LIGHT[1] - bulge * _TO_LIGHT[2]
        tone = (light > _TONES[0]).astype(np.uint8) + (light > _TONES[1])
        depth = float(ends[0, 2]) + along * away - bulge * radius
        self._write(area, rest > 0, depth, capsule.role, tone, 0)

    def outlines(self) -> Mask:
        """One dot wide, on the nearer side. Faces in one plane have none between them."""
        lines = np.zeros(self.face.shape, bool)
        for face, depth, tone, drawn in (
            (self.face, self.depth, self.tone, lines),
            (self.face.T, self.depth.T, self.tone.T, lines.T),
        ):
            step = depth[1:] - depth[:-1]
            edge = (face[1:] != face[:-1]) & ((tone[1:] != tone[:-1]) | (np.abs(step) > 2.5))
            drawn[1:] |= edge & (step <= 0)
            drawn[:-1] |= edge & (step > 0)
        return lines

    def _area(self, points: Floats, pad: float, origin: Floats) -> tuple[Area, Depths, Depths]:
        """The dots around the points, and a row and a column of their places from `origin`."""
        size = self.lens.width, self.lens.height
        left, top = np.clip(points[:, :2].min(axis=0) - pad, 0, size).astype(int)
        right, bottom = np.clip(points[:, :2].max(axis=0) + pad + 1, 0, size).astype(int)
        x = (np.arange(left, right) + 0.5 - origin[0]).astype(np.float32)
        y = (np.arange(top, bottom) + 0.5 - origin[1]).astype(np.float32)
        return (slice(top, bottom), slice(left, right)), x[None], y[:, None]

    def _write(
        self,
        area: Area,
        hit: Mask,
        depth: Depths,
        role: Role,
        tone: NDArray[np.integer],
        face: NDArray[np.integer] | int,
    ) -> None:
        hit = hit & (depth < self.depth[area])
        for buffer, values in (
            (self.depth, depth),
            (self.role, ROLES.index(role)),
            (self.tone, tone),
            (self.face, face + self._faces),
        ):
            np.copyto(buffer[area], values, casting="unsafe", where=hit)
        self._faces += 3

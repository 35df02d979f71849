"""Where a scene is seen from, and how much of it is in the frame."""

import math
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.core.live import Box, Role, Scene

Floats = NDArray[np.float64]

_CORNERS = np.array(list(product((-0.5, 0.5), repeat=3)))
_MARGIN = 0.04  # of the frame, added on a side where something has left it
_ZOOMS = range(-2, 7)


@dataclass(frozen=True)
class Camera:
    """It has no perspective, so that a length is the same anywhere in the picture."""

    heading_deg: int  # in which it looks, to the left of the arm's x axis
    tilt_deg: int  # down from level
    zoom: int = 0

    def moved(self, heading_deg: int, tilt_deg: int, zoom: int) -> "Camera":
        return Camera(
            (self.heading_deg + heading_deg) % 360,
            min(max(self.tilt_deg + tilt_deg, 0), 90),
            min(max(self.zoom + zoom, _ZOOMS[0]), _ZOOMS[-1]),
        )

    @property
    def magnification(self) -> float:
        return float(2 ** (self.zoom / 2))

    @property
    def axes(self) -> Floats:
        """Rows: right, down and away."""
        heading, tilt = math.radians(self.heading_deg), math.radians(self.tilt_deg)
        ahead, up = np.array([math.cos(heading), math.sin(heading), 0]), np.array([0, 0, 1])
        down = -math.sin(tilt) * ahead - math.cos(tilt) * up
        return np.array(
            [(ahead[1], -ahead[0], 0), down, math.cos(tilt) * ahead - math.sin(tilt) * up]
        )


VIEWS = {"3D": Camera(45, 20), "front": Camera(0, 0), "side": Camera(90, 0), "top": Camera(0, 90)}


class Lens(NamedTuple):
    """From metres to square dots."""

    camera: Camera
    centre_m: tuple[float, float]
    dots_per_m: float
    width: int
    height: int

    def dots(self, points_m: Floats) -> Floats:
        """Across, down and away."""
        seen_m = points_m @ self.camera.axes.T - (*self.centre_m, 0)
        return seen_m * self.dots_per_m + (self.width / 2, self.height / 2, 0)


def rotation(box: Box) -> Floats:
    w, x, y, z = box.quaternion
    cross = np.array([(0, -z, y), (z, 0, -x), (-y, x, 0)])
    turned: Floats = np.eye(3) + 2 * (w * cross + cross @ cross) / (
        w * w + x * x + y * y + z * z or 1
    )
    return turned


def corners(box: Box) -> Floats:
    points_m: Floats = (_CORNERS * box.size_m) @ rotation(box).T + box.centre_m
    return points_m


def is_ground(box: Box) -> bool:
    return box.role is Role.FIXTURE and box.centre_m[2] + box.size_m[2] / 2 <= 1e-6


class Framing:
    """Holds the furniture and wherever the arm has been. It only grows, so the picture is still."""

    def __init__(self) -> None:
        self._subject: object = None
        self._low, self._high = np.zeros(2), np.zeros(2)

    def lens(self, scene: Scene, camera: Camera, width: int, height: int) -> Lens:
        fixtures = [box for box in scene.boxes if box.role is Role.FIXTURE and not is_ground(box)]
        flat = camera.axes[:2].T
        # On a bare table its objects, but not one that falls and would take the frame with it.
        loose = [b for b in scene.boxes if b.role is not Role.FIXTURE and b.centre_m[2] >= 0]
        held = fixtures or (loose if scene.capsules else scene.boxes)
        points = [corners(box) @ flat for box in held]
        for capsule in scene.capsules:
            ends = np.array([capsule.start_m, capsule.end_m]) @ flat
            points += [ends - capsule.radius_m, ends + capsule.radius_m]
        seen = np.concatenate(points or [np.zeros((1, 2))])
        low, high = seen.min(axis=0), seen.max(axis=0)
        margin = _MARGIN * np.maximum(high - low, 0.01)
        if (subject := (fixtures, replace(camera, zoom=0))) != self._subject:
            self._subject, self._low, self._high = subject, low - margin, high + margin
        self._low = np.where(low < self._low, low - margin, self._low)
        self._high = np.where(high > self._high, high + margin, self._high)
        centre = (self._low + self._high) / 2
        target = next((box for box in scene.boxes if box.role is Role.TARGET), None)
        if target and camera.zoom > 0:
            nearer = 1 - camera.magnification**-2
            centre += (np.round(target.centre_m, 2) @ flat - centre) * nearer
        scale = float(min((width, height) / (self._high - self._low))) * camera.magnification
        return Lens(camera, (centre[0], centre[1]), scale, width, height)

"""Reads a frame colour first: which pixels are a product's, and where in space they lie."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from dataflows.graph.frames import Frame
from dataflows.judge.terms import Product
from engine.guard.kinematics import Floats

Pixels = NDArray[np.intp]
"""Places in a flattened image."""

_ALIKE = 0.1  # between two tints
_DARKEST = 45  # red, green and blue together: below it, a tint is mostly noise
_LEAST_USABLE, _FLAT = 0.25, 4
_GLANCE = np.s_[::8, ::8]


def flaw(frame: Frame) -> str:
    """Why nothing can be judged from it, or else nothing."""
    if frame.depth_m is None or frame.depth_m.shape != frame.rgb.shape[:2]:
        return f"camera {frame.camera} gives no depth for its pixels"
    if not (np.isfinite(frame.pose).all() and abs(np.linalg.det(frame.intrinsics)) > 0):
        return f"camera {frame.camera} is not calibrated"
    brightness = frame.rgb[_GLANCE].sum(axis=2)
    if (brightness > _DARKEST).mean() < _LEAST_USABLE or brightness.std() < 3 * _FLAT:
        return f"camera {frame.camera} is covered, or its picture is blank"
    if (frame.depth_m[_GLANCE] > 0).mean() < _LEAST_USABLE:
        return f"camera {frame.camera} reads hardly any depth"
    return ""


def tint(colour: Floats) -> Floats:
    """Each channel's share, which shade and exposure leave alone."""
    shares: Floats = colour / np.maximum(colour.sum(axis=-1, keepdims=True), 1e-6)
    return shares


class Sight:
    """Of a frame that has no `flaw`."""

    def __init__(self, frame: Frame, products: tuple[Product, ...]) -> None:
        assert frame.depth_m is not None
        self.frame, self._products = frame, products
        self.rgb, self.depth_m = frame.rgb.reshape(-1, 3), frame.depth_m.ravel()
        self.eye_m: Floats = frame.pose[:3, 3]
        self._rays = frame.pose[:3, :3] @ np.linalg.inv(frame.intrinsics)

    def grid(self, across: int) -> Pixels:
        """About this many columns, and rows as far apart. It has the image's two axes."""
        height, width = self.frame.rgb.shape[:2]
        step = max(1, width // across)
        return width * np.arange(0, height, step)[:, None] + np.arange(0, width, step)

    def around(self, corners_m: Floats) -> Pixels:
        """The rectangle that these points span in the image, where it has depth."""
        height, width = self.frame.rgb.shape[:2]
        u, v, z = np.linalg.solve(self._rays, (corners_m - self.eye_m).T)
        left, right = np.clip([(u / z).min(), (u / z).max() + 1], 0, width).astype(int)
        top, bottom = np.clip([(v / z).min(), (v / z).max() + 1], 0, height).astype(int)
        return self.ranged(np.add.outer(width * np.arange(top, bottom), np.arange(left, right)))

    def ranged(self, pixels: Pixels) -> Pixels:
        return pixels[self.depth_m[pixels] > 0]

    def products(self, pixels: Pixels) -> NDArray[np.int8]:
        """Each one's place among the products, or -1."""
        red, green, blue = np.moveaxis(self.rgb[pixels] >> 2, -1, 0)
        kinds: NDArray[np.int8] = _palette(self._products)[red, green, blue]
        return kinds

    def is_foreign(self, pixels: Pixels) -> NDArray[np.bool_]:
        """Clearly no product's, though a pixel on an edge takes some colour from its neighbours."""
        own = tint(np.array([product.colour for product in self._products]))
        apart = np.linalg.norm(tint(self.rgb[pixels].astype(float))[:, None] - own, axis=2)
        is_foreign: NDArray[np.bool_] = (apart > 0.6 * np.linalg.norm(own - 1 / 3, axis=1)).all(1)
        return is_foreign

    def points(self, pixels: Pixels) -> Floats:
        v, u = np.divmod(pixels, self.frame.rgb.shape[1])
        depth_m = self.depth_m[pixels]
        points: Floats = np.stack([u * depth_m, v * depth_m, depth_m], 1) @ self._rays.T
        return points + self.eye_m

    def pixel_m(self, place_m: Floats) -> float:
        """How much one pixel covers there."""
        return float(np.linalg.norm(place_m - self.eye_m) / self.frame.intrinsics[1, 1])


@cache
def _palette(products: tuple[Product, ...]) -> NDArray[np.int8]:
    colours = 4 * np.moveaxis(np.indices((64, 64, 64), dtype=float), 0, -1) + 1.5
    tints = tint(colours)
    apart = np.array([np.linalg.norm(tints - tint(np.array(p.colour)), axis=-1) for p in products])
    is_known = (apart.min(axis=0) < _ALIKE) & (colours.sum(axis=-1) > _DARKEST)
    return np.where(is_known, apart.argmin(axis=0), -1).astype(np.int8)

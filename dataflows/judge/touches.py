"""Measures how near the arm comes to what it must not touch, while it moves.

It has no model of the arm. Every distance is taken within one camera, between a frame and the one
from before the episode, so an error of calibration cancels.
"""

import itertools
import math
from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from dataflows.judge.cartons import Carton, clump
from dataflows.judge.sight import ALIKE, Pixels, Sight, tint
from dataflows.judge.terms import Product, Station

_STEEPEST = np.sin(np.radians(30))  # from higher up, the hand hides the gap beneath it
_FEWEST, _ACROSS = 20, 400
_ABOVE_M, _BELOW_M = 0.15, 0.02
_FIXTURE_M, _CLOSE_M, _LEFT_M = 0.015, 0.015, 0.01
_DEVIATIONS, _ROUNDING_M, _AT_REST = 7, 0.001, 0.15


def best_eye(sights: Sequence[Sight], carton: Carton, index: int) -> Sight | None:
    """Of the cameras about level with a carton and with it in view, the one most end-on."""
    eyes = []
    for sight in sights:
        toward = (sight.eye_m - carton.top_m) / np.linalg.norm(sight.eye_m - carton.top_m)
        lid = sight.around(carton.top_m + _LEFT_M * np.array([[1, 1, 0], [-1, -1, -1], [1, -1, 0]]))
        if abs(toward[2]) < _STEEPEST and (sight.products(lid) == index).sum() >= _FEWEST:
            eyes.append((abs(carton.axes[0] @ toward[:2]), sight))
    return max(eyes, key=lambda eye: eye[0])[1] if eyes else None


class Headroom:
    """The gap between the top of a carton, where it stood, and the palm above it."""

    def __init__(self, before: Sight, carton: Carton, product: Product, index: int) -> None:
        self._before, self._axes, self._tint = before, carton.axes, tint(np.array(product.colour))
        self._half_m = half_m = np.array(product.size_m[:2]) / 2
        self._reach_m = reach_m = 2 * half_m[0]
        offsets = itertools.product((-reach_m, reach_m), (-reach_m, reach_m), (0, 1))
        corners = np.array([(*(np.array([x, y]) @ carton.axes), z) for x, y, z in offsets])
        self._column_m = carton.top_m + corners * (1, 1, _ABOVE_M + _BELOW_M) - (0, 0, _BELOW_M)
        around = before.around(
            carton.top_m + corners * (1, 1, -2 * product.size_m[2]) + (0, 0, 0.01)
        )
        self._own = around[before.products(around) == index]
        points = clump(before.points(self._own), product)
        # This camera sees the near faces, and the size says where the middle is.
        low, high = np.quantile(points[:, :2] @ carton.axes.T, [0.02, 0.98], axis=0)
        is_ahead = carton.axes @ (before.eye_m - carton.top_m)[:2] > 0
        self._middle_m = np.where(is_ahead, high - half_m, low + half_m)
        self._top_m = np.sort(points[:, 2])[-4]
        self.pixel_m = before.pixel_m(carton.top_m)

    def is_at_rest(self, now: Sight) -> bool:
        """Whether little that was behind the carton has come into view."""
        further_m = now.depth_m[self._own] - self._before.depth_m[self._own]
        return bool((further_m > _LEFT_M).mean() < _AT_REST)

    def measure(self, now: Sight) -> tuple[float, float]:
        """How far above its top the fingers' tips are, and the palm. Infinite where unseen.

        Two strips cross over the top's middle. The fingers hang in one, and the palm spans both.
        """
        pixels = now.around(self._column_m)
        points = now.points(pixels)
        off_m = np.abs(points[:, :2] @ self._axes.T - self._middle_m)
        height_m = points[:, 2] - self._top_m
        near = (off_m.max(axis=1) < self._reach_m) & (height_m > -_BELOW_M) & (height_m < _ABOVE_M)
        # A pixel on the carton's edge takes some colour from its neighbours.
        foreign = max(ALIKE, 0.6 * float(np.linalg.norm(self._tint - 1 / 3)))
        tints = tint(now.rgb[pixels[near]].astype(float))
        near[near] = np.linalg.norm(tints - self._tint, axis=1) > foreign
        strips = (np.sort(height_m[near & each]) for each in (off_m < 0.45 * self._half_m).T)
        tips_m, palm_m = sorted(strip[1] if len(strip) > _FEWEST else math.inf for strip in strips)
        return float(tips_m), float(palm_m)


class Surroundings:
    """The fixtures and the other cartons, as one camera saw them before the episode."""

    def __init__(self, before: Sight, station: Station, wanted: int) -> None:
        self._before, self._station = before, station
        self._pixels = pixels = before.ranged(before.grid(_ACROSS))
        noise_m = station.depth_noise_m * before.depth_m[pixels] ** 2
        self._margin_m = _DEVIATIONS * noise_m + _ROUNDING_M
        points, kinds = before.points(pixels), before.products(pixels)
        is_fixture = np.zeros(len(points), dtype=bool)
        for box in station.fixtures:
            low_m, high_m = np.subtract(box.low_m, _FIXTURE_M), np.add(box.high_m, _FIXTURE_M)
            is_fixture |= ((points > low_m) & (points < high_m)).all(axis=1)
        kept = (kinds != wanted) & (is_fixture | (kinds >= 0))
        self._kinds = kinds[kept]
        self._tree = KDTree(points[kept], balanced_tree=False, compact_nodes=False)
        self._sketch = KDTree(points[kept][::53])

    def nearest(self, now: Sight) -> tuple[float, str]:
        """How near the arm is to any of them, and to which."""
        points = now.points(self._arm(now))
        if len(points) < _FEWEST:
            return math.inf, ""
        rough_m = self._sketch.query(points[::23])[0].min()
        if rough_m < 3 * _CLOSE_M:
            apart_m, which = self._tree.query(points, distance_upper_bound=_CLOSE_M)
            if np.isfinite(apart_m[third := np.argsort(apart_m)[2]]):  # so that no speck counts
                kind = self._kinds[which[third]]
                name = "furniture" if kind < 0 else self._station.products[kind].name
                return float(apart_m[third]), name
        return max(float(rough_m), _CLOSE_M), ""

    def _arm(self, now: Sight) -> Pixels:
        """Whatever has come in front of what was there, and is no carton."""
        depth_m = now.depth_m[self._pixels]
        is_new = (depth_m > 0) & (depth_m < self._before.depth_m[self._pixels] - self._margin_m)
        pixels = self._pixels[is_new]
        return pixels[now.products(pixels) < 0]

"""Measures how near the arm comes to what it must not touch, while it moves.

It has no model of the arm. Every distance is taken within one camera, between a frame and the one
from before the episode, so an error of calibration cancels.
"""

import itertools
import math
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from dataflows.judge.cartons import Carton, clump
from dataflows.judge.sight import Sight
from dataflows.judge.terms import Station
from engine.guard.kinematics import Floats

FURNITURE = "furniture"
_STEEPEST = np.sin(np.radians(30))  # from higher up, the hand hides the gap beneath it
_SPECKS, _FEWEST, _ACROSS = 5, 20, 400  # points to ignore, points to believe, and columns
_CORNERS = np.array(list(itertools.product((-1, 1), repeat=3)))
_ABOVE_M, _STRIP = 0.15, 0.45
_CALIBRATION_M, _CLOSE_M, _LEFT_M = 0.007, 0.02, 0.01
_DEVIATIONS, _ROUNDING_M, _AT_REST = 7, 0.001, 0.15


def level_eyes(sights: Sequence[Sight], carton: Carton, index: int) -> list[Sight]:
    """The cameras that are about level with a carton and have it in view, most end-on first."""
    eyes = []
    for sight in sights:
        toward = (sight.eye_m - carton.top_m) / np.linalg.norm(sight.eye_m - carton.top_m)
        lid = sight.around(carton.top_m + _LEFT_M * _CORNERS)
        if abs(toward[2]) < _STEEPEST and (sight.products(lid) == index).sum() >= _FEWEST:
            eyes.append((-abs(carton.axes[0] @ toward[:2]), sight))
    return [sight for _, sight in sorted(eyes, key=lambda eye: eye[0])]


class Headroom:
    """The gap between the top of a carton, where it stood, and the palm above it."""

    def __init__(self, before: Sight, station: Station, index: int, carton: Carton) -> None:
        self._before, self._station, self._axes = before, station, carton.axes
        length_m, width_m, height_m = station.products[index].size_m
        self._half_m, self._reach_m = np.array([length_m, width_m]) / 2, length_m
        self._below_m = height_m / 5
        self.pixel_m = before.pixel_m(carton.top_m)
        corners_m = np.c_[length_m * _CORNERS[:, :2] @ carton.axes, np.zeros(8)] + carton.top_m
        is_upper, up = _CORNERS[:, 2:] > 0, np.eye(3)[2]
        self._column_m = corners_m + up * np.where(is_upper, _ABOVE_M, -self._below_m)
        around = before.around(corners_m + up * np.where(is_upper, _LEFT_M, -height_m))
        self._own = around[before.products(around) == index]
        points = clump(before.points(self._own), station.products[index])
        self._is_ahead = carton.axes @ (before.eye_m - carton.top_m)[:2] > 0
        self._rest_m, self._index = self._middle_m(points), index
        self._top_m = np.sort(points[:, 2])[-4:][0]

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
        own = points[now.products(pixels) == self._index]  # a jaw may have pushed it aside
        middle_m = self._middle_m(own) if len(own) > 10 * _FEWEST else self._rest_m
        off_m = np.abs(points[:, :2] @ self._axes.T - middle_m)
        in_strips, height_m = off_m < _STRIP * self._half_m, points[:, 2] - self._top_m
        near = in_strips.any(axis=1) & (off_m.max(axis=1) < self._reach_m)
        near &= (height_m > -self._below_m) & (height_m < _ABOVE_M)
        near[near] = ~_on_fixtures(points[near], self._station, _CALIBRATION_M)
        near[near] = now.is_foreign(pixels[near])
        tips_m, palm_m = sorted(self._foot_m(height_m[near & strip]) for strip in in_strips.T)
        return tips_m, palm_m

    def _middle_m(self, points: Floats) -> Floats:
        """Along the carton's axes. The camera sees the near faces, and the size gives the rest."""
        low, high = np.quantile(points[:, :2] @ self._axes.T, [0.02, 0.98], axis=0)
        middle_m: Floats = np.where(self._is_ahead, high - self._half_m, low + self._half_m)
        return middle_m

    def _foot_m(self, heights_m: Floats) -> float:
        """The second lowest point that has a surface above it, as a speck or an edge has not."""
        heights_m = np.sort(heights_m)
        low, high = (np.searchsorted(heights_m, heights_m + n * self.pixel_m) for n in (2, 6))
        feet_m = heights_m[high - low > _STRIP * self._half_m[1] / self.pixel_m + 2]
        return float(feet_m[1]) if len(feet_m) > _FEWEST else math.inf


class Surroundings:
    """The fixtures and the other cartons, as one camera saw them before the episode."""

    def __init__(self, before: Sight, station: Station, wanted: int) -> None:
        self._station, self._wanted, self._grid = station, wanted, before.grid(_ACROSS)
        depth_m = before.depth_m[self._grid]
        margin_m = _DEVIATIONS * station.depth_noise_m * depth_m**2 + _ROUNDING_M
        # A lone hole hides a surface. A wide one is open space, in which anything is new.
        self._free_m = np.where(_grown(depth_m > 0, 3), depth_m - margin_m, np.inf)
        pixels = before.ranged(self._grid)
        points, kinds = before.points(pixels), before.products(pixels)
        is_fixture = _on_fixtures(points, station, 2 * _CALIBRATION_M)
        kept = (kinds != wanted) & (is_fixture | (kinds >= 0))
        self._kinds = kinds[kept]
        self._tree = KDTree(points[kept], balanced_tree=False, compact_nodes=False)
        self._sketch = KDTree(points[kept][::53])

    def nearest(self, now: Sight) -> tuple[float, dict[str, float]]:
        """Roughly how near the arm is to any of them, and exactly to each that is close."""
        points, close_m = self._arm(now), {}
        if len(points) < _FEWEST:
            return math.inf, {}
        if (rough_m := float(self._sketch.query(points[::23])[0].min())) < 3 * _CLOSE_M:
            apart_m, which = self._tree.query(points, distance_upper_bound=_CLOSE_M)
            apart_m, kinds = apart_m[np.isfinite(apart_m)], self._kinds[which[np.isfinite(apart_m)]]
            for kind in np.unique(kinds):
                if len(each_m := np.sort(apart_m[kinds == kind])) > _SPECKS:
                    name = FURNITURE if kind < 0 else self._station.products[kind].name
                    close_m[name] = float(each_m[_SPECKS])
        return min(close_m.values(), default=max(rough_m, _CLOSE_M)), close_m

    def _arm(self, now: Sight) -> Floats:
        """Whatever has come in front of what was there, and is no carton."""
        depth_m, kinds = now.depth_m[self._grid], now.products(self._grid)
        is_new = (depth_m > 0) & (depth_m < self._free_m)
        is_new &= (kinds < 0) & ~_grown(kinds == self._wanted, 5)
        # A surface that is seen edge-on leaves a wide hole too, be it a carton's or a fixture's.
        is_new &= ~(np.isinf(self._free_m) & _grown(kinds >= 0, 5))
        points, is_false = now.points(self._grid[is_new]), np.isinf(self._free_m[is_new])
        is_false[is_false] = _on_fixtures(points[is_false], self._station, _CALIBRATION_M)
        arm: Floats = points[~is_false]
        return arm


def _grown(mask: NDArray[np.bool_], across: int) -> NDArray[np.bool_]:
    return cv2.dilate(mask.astype(np.uint8), np.ones((across, across), np.uint8)).astype(bool)


def _on_fixtures(points: Floats, station: Station, within_m: float) -> NDArray[np.bool_]:
    is_on = np.zeros(len(points), dtype=bool)
    for box in station.fixtures:
        low_m, high_m = np.subtract(box.low_m, within_m), np.add(box.high_m, within_m)
        is_on |= ((points > low_m) & (points < high_m)).all(axis=1)
    return is_on

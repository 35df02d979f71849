"""Finds standing cartons by their shape: a level rectangle, a carton's height above a surface."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from dataflows.graph.frames import Frame
from dataflows.graph.task import Params
from dataflows.nodes.vision.cloud import (
    NO_READING_M,
    Cloud,
    Pixels,
    Window,
    depth_of,
    pixels_in,
    project,
    window_round,
)
from dataflows.nodes.vision.rectangles import Rectangle, fit_rectangle
from engine.guard.kinematics import Floats

_CORNERS = np.array(list(itertools.product((-0.5, 0.5), repeat=3)))
_SQUARE, _WIDE = np.ones((3, 3), np.uint8), np.ones((5, 5), np.uint8)
_RIM_PIXELS = 2  # of a top, which its edges keep from looking level
_FEWEST_PIXELS, _SUPPORT_PIXELS = 6, 40
_LEAST_OUTLINE = 0.4  # with less, it is a patch of some larger surface, seen through a gap


@dataclass(frozen=True)
class Bounds:
    """What may pass for a carton."""

    min_side_m: float = 0.02  # of its top
    max_side_m: float = 0.09
    min_height_m: float = 0.06
    max_height_m: float = 0.135
    tolerance_m: float = 0.003  # how far a reading may be off its surface: twice the noise

    @classmethod
    def of(cls, params: Params) -> Self:
        """From those of a node's parameters that have these names."""
        return cls(**{f.name: vars(params).get(f.name, f.default) for f in fields(cls)})


@dataclass(frozen=True, eq=False)
class Carton:
    position_m: Floats  # of its centre
    yaw_rad: float  # of its longer side, within a quarter turn of x
    size_m: Floats  # longer side, shorter side, height
    outline: float  # the share of its top's edge in plain view; the less, the more may be hidden
    top: Pixels = field(repr=False)  # some of its top face, clear of the edges
    frame: Frame = field(repr=False)
    tolerance_m: float = field(repr=False)

    @property
    def rotation(self) -> Floats:
        cos, sin = np.cos(self.yaw_rad), np.sin(self.yaw_rad)
        return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])

    @property
    def corners_m(self) -> Floats:
        """(8, 3), with the sign of its own x changing slowest and that of z fastest."""
        corners_m: Floats = self.position_m + (_CORNERS * self.size_m) @ self.rotation.T
        return corners_m

    @cached_property
    def pixels(self) -> Pixels:
        """All that show it, top and sides, and have a depth."""
        corners = project(self.frame, self.corners_m).astype(np.float32)
        window = window_round(cv2.boundingRect(corners), margin=1)
        cloud = Cloud.of(self.frame)
        rows, columns = pixels_in(window, cloud.depth_m[window] > 0)
        local = (cloud.points((rows, columns)) - self.position_m) @ self.rotation
        local[:, 2] -= self.tolerance_m  # which leaves out what it stands on
        inside = (np.abs(local) < self.size_m / 2 + np.multiply((1, 1, 0), self.tolerance_m)).all(1)
        return rows[inside], columns[inside]


def find_cartons(
    frame: Frame, bounds: Bounds | None = None, mask: NDArray[np.uint8] | None = None
) -> list[Carton]:
    """Those whose tops the camera sees, from 20° above them or more. It reads no colour.

    With a `mask`, a top lies within one of its labels above 0. Raises `ValueError` without depth.
    """
    bounds = bounds or Bounds()
    sample = depth_of(frame)[::8, ::8]
    if not (sample > 0).any():
        return []
    pixel_m = np.median(sample[sample > 0]) / frame.intrinsics[1, 1]
    # Between pixels much closer than the noise, a wall looks as level as a top.
    cloud = Cloud.of(frame, max(1, round(float(bounds.tolerance_m / pixel_m))))
    scene = _Scene(frame, cloud, bounds, mask)
    return [carton for patch in scene.patches if (carton := scene.carton_under(*patch))]


class _Scene:
    def __init__(
        self, frame: Frame, cloud: Cloud, bounds: Bounds, mask: NDArray[np.uint8] | None
    ) -> None:
        self._frame, self._cloud, self._bounds = frame, cloud, bounds
        self._mask = None if mask is None else mask[:: cloud.stride, :: cloud.stride].copy()
        self._smooth_m = cv2.medianBlur(cloud.height_m, 3)
        rise_m = cv2.morphologyEx(self._smooth_m, cv2.MORPH_GRADIENT, _SQUARE)
        level = (rise_m < bounds.tolerance_m) & (rise_m < cloud.depth_m * (1.5 * cloud.pixel_rad))
        if self._mask is not None:
            level &= cv2.morphologyEx(self._mask, cv2.MORPH_GRADIENT, _SQUARE) == 0
        count, self._patch_of, stats, _ = cv2.connectedComponentsWithStats(
            level.view(np.uint8), connectivity=4
        )
        self._ground = cv2.erode(level.view(np.uint8), _SQUARE) > 0  # not the top of a thin wall
        self._is_broad = np.zeros(count, dtype=bool)  # of each patch: too large for a top
        self.patches = list(self._sort_patches(stats))

    def _sort_patches(self, stats: np.ndarray) -> Iterator[tuple[Window, NDArray[np.uint8]]]:
        """Each level patch of about a top's size, in a window with room round it."""
        cloud, bounds, patch_of = self._cloud, self._bounds, self._patch_of
        *_, widths, heights, areas = stats[1:].T
        is_stout = areas >= np.maximum(1.4 * np.maximum(widths, heights), _FEWEST_PIXELS)
        for patch in np.flatnonzero(is_stout) + 1:
            left, top, width, height, area = stats[patch].tolist()
            first = top, left + int((patch_of[top, left : left + width] == patch).argmax())
            pixel_m = float(cloud.depth_m[first]) * cloud.pixel_rad
            if max(width, height) * pixel_m > 1.5 * bounds.max_side_m:
                self._is_broad[patch] = True
            elif (area**0.5 + 2 * _RIM_PIXELS) * pixel_m > bounds.min_side_m and (
                self._mask is None or self._mask[first]
            ):
                window = window_round((left, top, width, height), margin=_RIM_PIXELS + 3)
                yield window, (patch_of[window] == patch).view(np.uint8)

    def carton_under(self, window: Window, patch: NDArray[np.uint8]) -> Carton | None:
        cloud, bounds, core = self._cloud, self._bounds, pixels_in(window, patch)
        top_m = float(self._smooth_m[core].mean())
        above_m = cloud.height_m[window] - top_m
        face = (np.abs(above_m) < bounds.tolerance_m) & (cv2.dilate(patch, _WIDE) > 0)
        if self._mask is not None:
            face &= self._mask[window] == self._mask[core[0][0], core[1][0]]
        outline = _outline(face, above_m, bounds.tolerance_m)
        if outline < _LEAST_OUTLINE or np.count_nonzero(face) < _FEWEST_PIXELS:
            return None
        pixel_m = float(cloud.depth_m[core].mean()) * cloud.pixel_rad
        top = fit_rectangle(cloud.points(pixels_in(window, face))[:, :2], pixel_m)
        if not bounds.min_side_m <= top.sides_m[1] <= top.sides_m[0] <= bounds.max_side_m:
            return None
        if (base_m := self._surface_under(top, top_m)) is None:
            return None
        carton = Carton(
            position_m=np.array([*top.centre_m, (top_m + base_m) / 2]),
            yaw_rad=top.yaw_rad,
            size_m=np.array([*top.sides_m, top_m - base_m]),
            outline=outline,
            top=(core[0] * cloud.stride, core[1] * cloud.stride),
            frame=self._frame,
            tolerance_m=bounds.tolerance_m,
        )
        return None if _is_seen_through(carton) else carton

    def _surface_under(self, top: Rectangle, top_m: float) -> float | None:
        """The height of the nearest level ground, if a carton with this top could stand on it."""
        cloud, bounds = self._cloud, self._bounds
        low_m, high_m = top_m - bounds.max_height_m, top_m - bounds.min_height_m
        reach_m = top.sides_m[0] / 2 + bounds.max_side_m
        box_m = _CORNERS * (2 * reach_m, 2 * reach_m, high_m - low_m)
        corners = project(self._frame, box_m + np.array([*top.centre_m, (low_m + high_m) / 2]))
        spread = (corners / cloud.stride).clip(-1, max(cloud.depth_m.shape)).astype(np.float32)
        rows, columns = window_round(cv2.boundingRect(spread), margin=0)
        sparse = np.s_[rows.start : rows.stop : 2, columns.start : columns.stop : 2]
        heights_m, patch_of = self._smooth_m[sparse], np.asarray(self._patch_of[sparse], np.int32)
        # A small patch that is nearly as high is the top of a neighbour.
        is_lower = (heights_m < high_m) | (self._is_broad.take(patch_of) & (heights_m < top_m))
        down, across = np.nonzero(self._ground[sparse] & (heights_m > low_m) & is_lower)
        ground_m = cloud.points((rows.start + 2 * down, columns.start + 2 * across))
        away_m = top.distances_m(ground_m[:, :2])
        if np.count_nonzero(away_m < bounds.max_side_m) <= _SUPPORT_PIXELS:
            return None
        nearest = away_m.argpartition(_SUPPORT_PIXELS)[:_SUPPORT_PIXELS]
        levels_m = np.sort(heights_m[down[nearest], across[nearest]])
        levels_m = levels_m[levels_m < high_m]
        if len(levels_m) < _SUPPORT_PIXELS // 4:
            return None
        # At the edge of a shelf or a tray, much of the ground in view is below the carton's own.
        upper_m = levels_m[-len(levels_m) // 5]
        return float(levels_m[np.abs(levels_m - upper_m) < bounds.tolerance_m].mean())


def _outline(face: NDArray[np.bool_], above_m: NDArray[np.float32], tolerance_m: float) -> float:
    """Past a true edge the surface falls away. Anything else there may be hiding more of it."""
    near = cv2.dilate(face.view(np.uint8), _SQUARE)
    beyond_m = above_m[(cv2.dilate(near, _SQUARE) > near) & (above_m > NO_READING_M / 2)]
    # The window has a margin, so a face reaches its border only where the frame ends.
    cut_off = int(np.count_nonzero(face) - np.count_nonzero(face[1:-1, 1:-1]))
    return float(np.count_nonzero(beyond_m < -tolerance_m) / max(len(beyond_m) + cut_off, 1))


def _is_seen_through(carton: Carton) -> bool:
    """As under a part of the arm, which may have a carton's top but stands on nothing."""
    frame, depth_m = carton.frame, depth_of(carton.frame)
    inside_m = 0.6 * carton.corners_m + 0.4 * carton.position_m
    columns, rows = np.rint(project(frame, inside_m)).astype(int).T
    shown = (columns >= 0) & (columns < depth_m.shape[1]) & (rows >= 0) & (rows < len(depth_m))
    ahead_m = (inside_m[shown] - frame.pose[:3, 3]) @ frame.pose[:3, 2]
    return bool((depth_m[rows[shown], columns[shown]] > ahead_m + carton.tolerance_m).sum() > 1)

"""Turns a camera's raw pictures into a `Frame`: no distortion, and depth on the colour's pixels."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from dataflows.graph.frames import Frame
from engine.guard.kinematics import Floats
from hardware.rigs.calibration import Calibration, Depth
from hardware.rigs.lens import Lens

_MOST_SPLIT = 4


class Rectifier:
    def __init__(self, calibration: Calibration) -> None:
        self._calibration, lens = calibration, calibration.lens
        self._intrinsics = matrix = np.array(lens.intrinsics)
        self._map = cv2.initUndistortRectifyMap(
            matrix, np.array(lens.distortion), np.eye(3), matrix, lens.size, cv2.CV_32FC2
        )
        if (depth := calibration.depth) and depth.pose:
            # Each depth pixel is split, so that its parts land closer than the colour's pixels.
            ratio = lens.intrinsics[0][0] / depth.lens.intrinsics[0][0]
            self._split = min(_MOST_SPLIT, math.ceil(1.3 * ratio))
            self._rays = rays_of(depth.lens, self._split).reshape(-1, 3).astype(np.float32)

    def frame(self, camera: str, bgr: np.ndarray, counts: np.ndarray | None) -> Frame:
        rgb = cv2.cvtColor(cv2.remap(bgr, *self._map, cv2.INTER_LINEAR), cv2.COLOR_BGR2RGB)
        depth = self._calibration.depth
        depth_m = self._depth(depth, counts) if depth and counts is not None else None
        pose = np.array(self._calibration.pose)
        return Frame(camera, rgb.astype(np.uint8, copy=False), depth_m, self._intrinsics, pose)

    def _depth(self, depth: Depth, counts: np.ndarray) -> NDArray[np.float32]:
        """Never blended, which would put surfaces in the air at every edge."""
        depth_m = counts * np.float32(depth.scale_m)
        if depth.pose is None:
            return np.asarray(cv2.remap(depth_m, *self._map, cv2.INTER_NEAREST), np.float32)
        along_m = depth_m.repeat(self._split, 0).repeat(self._split, 1).ravel()
        projection = (self._intrinsics @ np.array(depth.pose)[:3]).astype(np.float32)
        points = (self._rays * along_m[:, None])[along_m > 0]
        seen = points @ projection[:, :3].T + projection[:, 3]
        seen = seen[seen[:, 2] > 0]
        column, row = np.rint(seen[:, :2] / seen[:, 2:]).T
        width, height = self._calibration.lens.size
        inside = (column >= 0) & (column < width) & (row >= 0) & (row < height)
        nearest_m = np.full(height * width, np.inf, np.float32)
        np.minimum.at(nearest_m, (row * width + column)[inside].astype(int), seen[inside, 2])
        return np.nan_to_num(nearest_m, posinf=0).reshape(height, width)


def rays_of(lens: Lens, split: int = 1) -> Floats:
    """(height, width, 3): where each raw pixel looks, at z = 1. `split` divides every pixel."""
    across, down = ((np.arange(side * split) + 0.5) / split - 0.5 for side in lens.size)
    pixels = np.stack(np.meshgrid(across, down), axis=-1)
    matrix, terms = np.array(lens.intrinsics), np.array(lens.distortion)
    flat = cv2.undistortPoints(pixels.reshape(-1, 1, 2), matrix, terms)
    return np.dstack([flat.reshape(pixels.shape), np.ones(pixels.shape[:2])])

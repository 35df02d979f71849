"""Between a frame's pixels and places in the base's frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from dataflows.graph.frames import Frame
from engine.guard.kinematics import Floats

Pixels = tuple[NDArray[np.intp], NDArray[np.intp]]
"""Rows and columns, so that `frame.rgb[pixels]` is their colours."""

Window = tuple[slice, slice]
NO_READING_M = -1e3


def depth_of(frame: Frame) -> NDArray[np.float32]:
    if frame.depth_m is None:
        raise ValueError(
            f"the frame from the camera {str(frame.camera)!r} has no depth, and cartons are found "
            "by their shape: use a depth camera, or set depth = true for this one"
        )
    return frame.depth_m


def project(frame: Frame, points_m: Floats) -> Floats:
    """(..., 3) in the base's frame to (..., 2): column, then row."""
    seen = (points_m - frame.pose[:3, 3]) @ frame.pose[:3, :3] @ frame.intrinsics.T
    return seen[..., :2] / seen[..., 2:]


@dataclass(frozen=True)
class Cloud:
    """Every `stride`th pixel of a frame. Only heights are worked out for all of them."""

    depth_m: NDArray[np.float32]
    height_m: NDArray[np.float32]  # `NO_READING_M` in a hole
    to_ray: Floats  # from (column, row, 1)
    eye_m: Floats
    stride: int

    @classmethod
    def of(cls, frame: Frame, stride: int = 1) -> Self:
        depth_m = np.ascontiguousarray(depth_of(frame)[::stride, ::stride])
        to_ray = frame.pose[:3, :3] @ np.linalg.inv(frame.intrinsics) * (stride, stride, 1)
        across, down, first = to_ray[2].tolist()
        rows, columns = (np.arange(count, dtype=np.float32) for count in depth_m.shape)
        height_m = np.add.outer(rows * down + first, columns * across)
        height_m *= depth_m
        height_m += float(frame.pose[2, 3])
        height_m[~(depth_m > 0)] = NO_READING_M
        return cls(depth_m, height_m, to_ray, frame.pose[:3, 3], stride)

    @cached_property
    def pixel_rad(self) -> float:
        return float(np.linalg.norm(self.to_ray[:, 1]))

    def points(self, pixels: Pixels) -> Floats:
        """(N, 3). A hole is at the eye."""
        rows, columns = pixels
        across, down, first = self.to_ray.T[..., None]
        rays = columns * across + rows * down + first
        points_m: Floats = (rays * self.depth_m[pixels]).T + self.eye_m
        return points_m


def pixels_in(window: Window, chosen: NDArray[np.generic]) -> Pixels:
    """`chosen` covers only the window."""
    rows, columns = np.nonzero(chosen)
    return rows + window[0].start, columns + window[1].start


def window_round(box: Sequence[int], margin: int) -> Window:
    left, top, width, height = box
    return np.s_[
        max(top - margin, 0) : max(top + height + margin, 0),
        max(left - margin, 0) : max(left + width + margin, 0),
    ]

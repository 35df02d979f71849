"""Draws on a camera's picture where its calibration says that things are."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from dataflows.graph.frames import Frame, png_of
from dataflows.robots.arm import Arm
from dataflows.robots.figure import figure_of
from dataflows.trusted.shelf import shelf_for
from engine.guard.kinematics import Floats
from engine.guard.limits import Box

_ARM, _TRAY, _SHELF = (255, 0, 255), (0, 220, 255), (255, 255, 0)  # in BGR
_WIDTH, _NEAREST_M, _FEWEST_POINTS = 1000, 0.02, 20


def survey(frame: Frame, arm: Arm, joints_rad: Sequence[float], folder: Path) -> float | None:
    """Write NAME.png, NAME-outlines.png and NAME-depth.png. With no joints, no arm is drawn.

    Returns how far the tray's floor is seen above where it should be, if it is seen.
    """
    shelf, bgr = shelf_for(arm), cv2.cvtColor(frame.rgb, cv2.COLOR_RGB2BGR)
    scale = max(1, round(_WIDTH / bgr.shape[1]))
    drawn = cv2.resize(bgr, None, fx=scale, fy=scale)
    levels = (box for box in shelf.fixtures if box.name.endswith("level"))
    bones = figure_of(arm, joints_rad, arm.gripper_m[1]) if joints_rad else ()
    lines = [(edge, _SHELF) for box in levels for edge in _rim(box)]
    lines += [(edge, _TRAY) for edge in _rim(shelf.tray)]
    lines += [((bone.start_m, bone.end_m), _ARM) for bone in bones]
    for ends_m, colour in lines:
        pixels, _ = _project(frame, np.linspace(ends_m[0], ends_m[1], 32))
        path = np.rint(scale * (pixels + 0.5) - 0.5).astype(np.int32)
        cv2.polylines(drawn, [path], False, colour, 1 + (colour == _ARM), cv2.LINE_AA)
    pictures = {"": bgr, "-outlines": drawn}
    if frame.depth_m is not None:
        pictures["-depth"] = _coloured(frame.depth_m)
    for suffix, picture in pictures.items():
        (folder / f"{frame.camera}{suffix}.png").write_bytes(png_of(picture))
    return _floor_error_m(frame, shelf.tray)


def _rim(box: Box) -> Iterator[tuple[Sequence[float], Sequence[float]]]:
    (x0, y0, _), (x1, y1, z) = box.low_m, box.high_m
    return itertools.pairwise([(x0, y0, z), (x1, y0, z), (x1, y1, z), (x0, y1, z), (x0, y0, z)])


def _project(frame: Frame, points_m: Floats) -> tuple[Floats, Floats]:
    """The pixels and depths of those that are in front of the camera."""
    seen = (points_m - frame.pose[:3, 3]) @ frame.pose[:3, :3]
    seen = seen[seen[:, 2] > _NEAREST_M] @ frame.intrinsics.T
    return seen[:, :2] / seen[:, 2:], seen[:, 2]


def _floor_error_m(frame: Frame, tray: Box) -> float | None:
    if frame.depth_m is None:
        return None
    shares = np.array([*itertools.product(np.linspace(0.3, 0.7, 12), repeat=2)])
    low_m, high_m = np.array(tray.low_m), np.array(tray.high_m)
    pixels, due_m = _project(frame, low_m + np.pad(shares, ((0, 0), (0, 1))) * (high_m - low_m))
    inside = ((pixels >= 0) & (pixels <= np.subtract(frame.depth_m.shape[::-1], 1))).all(axis=1)
    column, row = np.rint(pixels[inside]).astype(int).T
    ratios = frame.depth_m[row, column] / due_m[inside]
    if np.count_nonzero(ratios) < _FEWEST_POINTS:
        return None
    return float((1 - np.median(ratios[ratios > 0])) * (frame.pose[2, 3] - low_m[2]))


def _coloured(depth_m: np.ndarray) -> np.ndarray:
    """Red is near, blue far, and black no reading."""
    is_read = depth_m > 0
    span_m = np.percentile(depth_m[is_read], (1, 99)) if is_read.any() else (0, 1)
    levels = np.interp(depth_m, span_m, (255, 0)).astype(np.uint8)
    coloured: np.ndarray = cv2.applyColorMap(levels, cv2.COLORMAP_TURBO) * is_read[..., None]
    return coloured

"""Cuts the largest line of print out of the pale label on a coloured carton's top."""

import cv2
import numpy as np
from numpy.typing import NDArray

from dataflows.graph.frames import Frame
from dataflows.nodes.vision.boxes import Carton
from dataflows.nodes.vision.cloud import project
from dataflows.nodes.vision.reader import Line
from engine.guard.kinematics import Floats

_Patch = Floats
"""A level rectangle, (3, 3): its centre, half of it rightward in its image, and half downward."""

_SEARCH_M, _PRINT_M = 0.5e-3, 0.125e-3  # a pixel, in finding the paper and in reading it
_SLACK_M = 0.015  # two cameras' calibrations disagree on where a carton is
_INSET_M = 1e-3  # the paper's edge is blurred
_WIDEST_STROKE = 21  # pixels
_PALE = 90  # saturation, of 255
_LEAST_COVER = 0.4  # of the top
_LEAST_INK = 0.12  # how much darker than the paper print is
_GRAIN = 0.15  # of the darkest print: anything fainter is noise
_LINE_PIXELS, _BORDER_PIXELS = 32, 4


def name_line(frame: Frame, carton: Carton) -> Line | None:
    """Either way up. None if the frame, from any camera, shows no whole label with print on it."""
    along_m, across_m, up_m = (carton.rotation * carton.size_m / 2).T
    top_m = np.array([carton.position_m + up_m, along_m, -across_m])
    if (paper_m := _paper(frame, top_m)) is None:
        return None
    grey = cv2.cvtColor(_flattened(frame, paper_m, _PRINT_M), cv2.COLOR_RGB2GRAY)
    if (ink := _largest_line(_ink(grey))) is None:
        return None
    scale = _LINE_PIXELS / len(ink)
    image = cv2.resize(255 * (1 - ink), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    ends = project(frame, paper_m[0] + np.outer((-1, 1), paper_m[1]))
    pixels = float(np.linalg.norm(ends[1] - ends[0])) * ink.shape[1] / grey.shape[1]
    return Line(np.pad(image.astype(np.uint8), _BORDER_PIXELS, constant_values=255), pixels)


def _paper(frame: Frame, top_m: _Patch) -> _Patch | None:
    """The pale rectangle that lies over the middle of the top, and fits on it."""
    halves_m = np.linalg.norm(top_m[1:], axis=1)
    axes = top_m[1:] / halves_m[:, None]
    around = _flattened(frame, np.vstack([top_m[0], top_m[1:] + _SLACK_M * axes]), _SEARCH_M)
    pale = cv2.cvtColor(around, cv2.COLOR_RGB2HSV)[..., 1] < _PALE
    outlines, _ = cv2.findContours(pale.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    centre = (np.array(pale.shape[::-1]) - 1) / 2
    for outline in (each for each in outlines if cv2.pointPolygonTest(each, centre, False) > 0):
        middle, sides, turn_deg = cv2.minAreaRect(outline)
        quarters = round(turn_deg / 90)
        sides_m = _SEARCH_M * np.roll(sides, quarters)
        covers = _LEAST_COVER * 4 * halves_m.prod() < cv2.contourArea(outline) * _SEARCH_M**2
        if covers and (sides_m < 2 * halves_m + _INSET_M).all():
            turn = np.radians(turn_deg - 90 * quarters)
            turned = np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]]) @ axes
            shift_m = _SEARCH_M * (middle - centre) @ axes
            return np.vstack([top_m[0] + shift_m, turned * (sides_m[:, None] / 2 - _INSET_M)])
    return None


def _flattened(frame: Frame, patch_m: _Patch, pixel_m: float) -> np.ndarray:
    """A patch as if from straight above."""
    size = np.rint(2 * np.linalg.norm(patch_m[1:], axis=1) / pixel_m).astype(int)
    signs = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
    corners = project(frame, patch_m[0] + signs @ patch_m[1:]).astype(np.float32)
    flat = ((signs + 1) / 2 * size - 0.5).astype(np.float32)
    to_flat = cv2.getPerspectiveTransform(corners, flat)
    return cv2.warpPerspective(frame.rgb, to_flat, size.tolist(), flags=cv2.INTER_CUBIC)


def _ink(grey: np.ndarray) -> NDArray[np.float32]:
    """How much darker each pixel is than the paper near it, so that a shadow is not print."""
    wide = _WIDEST_STROKE  # and the padding widens a sliver of shadow at the edge
    padded, stroke = np.pad(grey, wide, mode="edge"), np.ones((wide, wide), np.uint8)
    blank = cv2.morphologyEx(padded, cv2.MORPH_CLOSE, stroke)[wide:-wide, wide:-wide]
    ink: NDArray[np.float32] = 1 - grey / blank.clip(1).astype(np.float32)
    return ink - np.median(ink[::4, ::4])


def _largest_line(ink: NDArray[np.float32]) -> NDArray[np.float32] | None:
    darkest = np.percentile(ink, 99.5)
    if darkest < _LEAST_INK:
        return None
    ink = ((ink / darkest - _GRAIN) / (1 - _GRAIN)).clip(0, 1)
    inked = np.count_nonzero(ink > 0.3, axis=1) > 2
    bands = np.flatnonzero(np.diff(inked, prepend=False, append=False)).reshape(-1, 2)
    if not len(bands):
        return None
    top, bottom = bands[np.diff(bands).argmax()]
    columns = np.flatnonzero((ink[top:bottom] > 0.3).any(axis=0))
    return ink[max(top - 2, 0) : bottom + 2, max(columns[0] - 4, 0) : columns[-1] + 5]

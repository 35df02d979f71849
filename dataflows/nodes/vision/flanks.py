"""Finds known products from in front, where their tops hardly show: by colour, then by shape."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from dataflows.graph.frames import Frame, unpack
from dataflows.graph.task import Params
from dataflows.graph.topics import Columns
from dataflows.nodes.vision.boxes import Carton
from dataflows.nodes.vision.cloud import Cloud, Pixels, pixels_in, project, window_round
from dataflows.nodes.vision.colour import Catalogue
from dataflows.nodes.vision.seen import Sighting, seen_of
from dataflows.runtime.ports import Ports
from engine.guard.kinematics import Floats

_SIDE = r"([1-9]\d*(?:\.\d+)?)"
_ENTRY = re.compile(rf"\s*([^=]*[^=\s])\s*=\s*{_SIDE}x{_SIDE}x{_SIDE}\s*")
_SHADES = 64  # of each channel, in the table of colours
_SQUARE = np.ones((3, 3), np.uint8)
_FEWEST_PIXELS, _FITTED_POINTS = 40, 400
_STRAYS = 0.015  # the share of the points, at each extreme, that may belong to something else
_TOLERANCE_M = 0.004
_LEAST_SHOWN = 0.15  # with less, it may be a fringe where two other colours meet


@cache
def parse_sizes(text: str) -> dict[str, Floats]:
    """In metres, by name: the longer side, the shorter side and the height."""
    sizes_m = {}
    for entry in text.split(","):
        if not (match := _ENTRY.fullmatch(entry)):
            raise ValueError(
                f"cannot read {entry.strip()!r} in sizes_mm; "
                'write each product as in "tea=50x30x85, rice=110x40x200", with its height last'
            )
        *sides, height = map(float, match.groups()[1:])
        sizes_m[match[1]] = np.array([max(sides), min(sides), height]) / 1000
    return sizes_m


def sight(frame: Frame, params: Params) -> list[Sighting]:
    """Confidence is the share of the fitted carton's outline that shows it."""
    names, sizes_m = Catalogue.parse(params.colours).names, parse_sizes(params.sizes_mm)
    if missing := sorted(set(names) - set(sizes_m)):
        raise ValueError(f"add {', '.join(missing)} to sizes_mm: each of the colours needs a size")
    cloud, sightings = Cloud.of(frame), []
    red, green, blue = np.moveaxis(frame.rgb // (256 // _SHADES), 2, 0)
    products = _palette(params.colours, params.colour_tolerance)[red, green, blue]
    for place, name in enumerate(names):
        for patch in _patches(products == place):
            has_depth = cloud.depth_m[patch] > 0
            if np.count_nonzero(has_depth) >= _FEWEST_PIXELS:
                carton = _fit(frame, cloud, patch, has_depth, sizes_m[name])
                sightings.append(Sighting(carton, name, carton.outline))
    return [each for each in sightings if each.confidence >= _LEAST_SHOWN]


@cache
def _palette(colours: str, tolerance: float) -> NDArray[np.int16]:
    """For each shade, the entry whose shares of red, green and blue are nearest, or else -1."""
    known = Catalogue.parse(colours).colours + 1
    shades = np.moveaxis(np.indices((_SHADES,) * 3), 0, -1) + 0.5
    shares = shades / shades.sum(axis=-1, keepdims=True)
    distances = np.array([np.linalg.norm(shares - rgb / rgb.sum(), axis=-1) for rgb in known])
    nearest: NDArray[np.int16] = distances.argmin(axis=0).astype(np.int16)
    nearest[distances.min(axis=0) >= tolerance] = -1
    return nearest


def _patches(chosen: NDArray[np.bool_]) -> Iterator[Pixels]:
    solid = cv2.morphologyEx(chosen.view(np.uint8), cv2.MORPH_OPEN, _SQUARE)
    for outline in cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        left, top, width, height = cv2.boundingRect(outline)
        inside = np.zeros((height, width), np.uint8)
        cv2.drawContours(inside, [outline], 0, (1,), cv2.FILLED, offset=(-left, -top))
        yield pixels_in(window_round(left, top, width, height, margin=0), inside)


def _fit(
    frame: Frame, cloud: Cloud, patch: Pixels, has_depth: NDArray[np.bool_], size_m: Floats
) -> Carton:
    """The standing box of this size whose surface is nearest to the patch's points."""
    pixels = patch[0][has_depth], patch[1][has_depth]
    points_m = cloud.points(pixels)
    top_m = np.quantile(points_m[:, 2], 1 - _STRAYS / 3)
    points_m = points_m[np.linspace(0, len(points_m) - 1, _FITTED_POINTS).astype(int)]
    yaw_rad = 0.0
    for step_deg, steps in ((5, 18), (0.5, 8)):
        yaws_rad = yaw_rad + np.radians(step_deg * np.arange(-steps, steps))
        centres_m, errors_m = _placings(points_m, cloud.eye_m, top_m, size_m, yaws_rad)
        best = errors_m.clip(max=_TOLERANCE_M).mean(axis=1).argmin()
        yaw_rad = yaws_rad[best]
    carton = Carton(
        position_m=np.array([*centres_m[best], top_m - size_m[2] / 2]),
        yaw_rad=float((yaw_rad + np.pi / 2) % np.pi - np.pi / 2),
        size_m=size_m,
        outline=1.0,
        top=pixels,
        frame=frame,
        tolerance_m=_TOLERANCE_M,
    )
    whole = cv2.contourArea(cv2.convexHull(project(frame, carton.corners_m).astype(np.float32)))
    shown = len(has_depth) / whole  # over 1, the patch is of something larger
    return replace(carton, outline=min(shown, 1 / shown) * (errors_m[best] < _TOLERANCE_M).mean())


def _placings(
    points_m: Floats, eye_m: Floats, top_m: float, size_m: Floats, yaws_rad: Floats
) -> tuple[Floats, Floats]:
    """For each yaw: the box's centre on the level, and how far each point is from its surface."""
    cos, sin = np.cos(yaws_rad), np.sin(yaws_rad)
    axes = np.array([[cos, sin], [-sin, cos]]).transpose(2, 0, 1)
    along_m, from_m, half_m = axes @ points_m[:, :2].T, axes @ eye_m[:2], size_m[:2] / 2
    low_m, high_m = np.quantile(along_m, (_STRAYS, 1 - _STRAYS), axis=2)
    # A side that faces the camera shows where it is. The far side may be out of sight.
    centre_m = np.select(
        [from_m < low_m, from_m > high_m], [low_m + half_m, high_m - half_m], (low_m + high_m) / 2
    )
    outside_m = (np.abs(along_m - centre_m[..., None]) - half_m[:, None]).max(axis=1)
    errors_m = np.abs(np.maximum(outside_m, points_m[:, 2] - top_m))
    return np.einsum("ya,yax->yx", centre_m, axes), errors_m


def detect(frames: Columns, params: Params) -> Columns:
    each = (unpack(frames, row) for row in range(len(frames["camera"])))
    return seen_of([sight(frame, params) if frame else [] for frame in each])


def main() -> None:
    ports = Ports()
    for inputs in ports.rounds("task", "frames"):
        task = inputs["task"]
        seen = detect(inputs["frames"].columns, Params(**task.params))
        ports.send("seen", seen, round=task.round)


if __name__ == "__main__":
    main()

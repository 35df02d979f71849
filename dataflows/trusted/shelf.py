"""The shelf scene: what stands where, and what a seed varies.

The arm's base is the origin, on the table. x runs toward the shelf, y to the left and z up.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from dataflows.graph.settings import SceneSettings
from dataflows.graph.topics import Columns
from dataflows.robots.arm import Arm
from engine.guard.kinematics import Floats
from engine.guard.limits import Box, Point

CARTON_NAMES = ("tea", "rice", "soap", "salt", "oats")
CARTON_COLOURS = np.array(
    [
        (0.20, 0.55, 0.25),  # green
        (0.80, 0.20, 0.18),  # red
        (0.20, 0.35, 0.80),  # blue
        (0.55, 0.28, 0.70),  # purple
        (0.90, 0.72, 0.15),  # yellow
    ]
)
_CARTON_SIZES_M = (
    (0.050, 0.030, 0.085),
    (0.070, 0.045, 0.110),
    (0.060, 0.035, 0.090),
    (0.055, 0.040, 0.100),
    (0.065, 0.038, 0.105),
)

_TRAY = Box(name="tray", low_m=(0.10, -0.62, 0.01), high_m=(0.30, -0.34, 0.05))
_TABLE = Box(name="table", low_m=(-0.3, -0.9, -0.1), high_m=(0.9, 0.6, 0.0))
_LOWER = Box(name="lower level", low_m=(0.37, -0.33, 0.0), high_m=(0.54, 0.33, 0.05))
_UPPER = Box(name="upper level", low_m=(0.54, -0.33, 0.0), high_m=(0.71, 0.33, 0.20))
_FURNITURE = (
    _LOWER,
    _UPPER,
    Box(name="left side", low_m=(0.37, 0.32, 0.05), high_m=(0.54, 0.33, 0.12)),
    Box(name="right side", low_m=(0.37, -0.33, 0.05), high_m=(0.54, -0.32, 0.12)),
    Box(name="back", low_m=(0.71, -0.33, 0.0), high_m=(0.72, 0.33, 0.34)),
    Box(name="tray floor", low_m=(0.10, -0.62, 0.0), high_m=(0.30, -0.34, 0.01)),
    Box(name="tray near wall", low_m=(0.09, -0.63, 0.0), high_m=(0.10, -0.33, 0.05)),
    Box(name="tray far wall", low_m=(0.30, -0.63, 0.0), high_m=(0.31, -0.33, 0.05)),
    Box(name="tray left wall", low_m=(0.10, -0.34, 0.0), high_m=(0.30, -0.33, 0.05)),
    Box(name="tray right wall", low_m=(0.10, -0.63, 0.0), high_m=(0.30, -0.62, 0.05)),
)

_PITCH_M = 0.17
_CROWDED_PITCH_M = 0.05  # just over the widest carton
_SLOTS_M = np.array(
    [
        (x, y, level.high_m[2])
        for x, level in ((0.43, _LOWER), (0.60, _UPPER))
        for y in (-_PITCH_M, 0, _PITCH_M)
    ]
)
_JITTER_M = np.array([0.015, 0.02, 0.0])
_YAW_RAD = np.radians(30)


@dataclass(frozen=True)
class Shelf:
    """The scene at some size. The sizes above are for an arm that reaches 0.85 m."""

    scale: Point = (1, 1, 1)  # of the furniture
    carton_scale: Point = (1, 1, 1)
    mass_kg: tuple[float, float] = (0.08, 0.30)  # of a carton, unless the profile says
    sizes_m: tuple[Point, ...] = _CARTON_SIZES_M  # of the cartons, before they are scaled

    @cached_property
    def carton_sizes_m(self) -> Floats:
        sizes_m: Floats = np.multiply(self.sizes_m, self.carton_scale)
        return sizes_m

    @cached_property
    def tray(self) -> Box:
        """The space within the tray's walls."""
        return self._scaled(_TRAY)

    @cached_property
    def levels(self) -> tuple[Box, ...]:
        return self._scaled(_LOWER), self._scaled(_UPPER)

    @property
    def fixtures(self) -> tuple[Box, ...]:
        return _TABLE, *map(self._scaled, _FURNITURE)

    @property
    def fixtures_mjcf(self) -> str:
        geoms = ""
        for box in self.fixtures:
            low, high = np.array(box.low_m), np.array(box.high_m)
            center, half = (" ".join(map(str, v)) for v in ((low + high) / 2, (high - low) / 2))
            geoms += f'<geom type="box" pos="{center}" size="{half}"/>'
        return f'<mujoco><worldbody><body name="fixtures">{geoms}</body></worldbody></mujoco>'

    def _scaled(self, box: Box) -> Box:
        low_m, high_m = (np.array([box.low_m, box.high_m]) * self.scale).tolist()
        return Box(name=box.name, low_m=low_m, high_m=high_m)


@cache
def shelf_for(arm: Arm) -> Shelf:
    return Shelf(arm.shelf.scale, arm.shelf.carton_scale, arm.shelf.mass_kg)


@dataclass(frozen=True)
class Layout:
    """How N episodes begin. Arrays are (N, cartons, ...), but for `target`."""

    shelf: Shelf
    position_m: Floats
    yaw_rad: Floats
    mass_kg: Floats
    friction: Floats
    target: NDArray[np.int64]
    names: NDArray[np.str_]
    colours: Floats  # red, green and blue, from 0 to 1
    quaternion: Floats | None = None  # of cartons that have been handled, and may not be upright

    @property
    def poses(self) -> Floats:
        """(N, cartons, 7): position, then a w-first quaternion."""
        turn, half = self.quaternion, self.yaw_rad / 2
        if turn is None:
            zero = np.zeros_like(half)
            turn = np.stack([np.cos(half), zero, zero, np.sin(half)], axis=-1)
        return np.concatenate([self.position_m, turn], axis=-1)

    def moved_to(self, poses: Floats) -> Self:
        w, x, y, z = np.moveaxis(poses[..., 3:], -1, 0)
        yaw_rad = np.arctan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))
        return replace(self, position_m=poses[..., :3], yaw_rad=yaw_rad, quaternion=poses[..., 3:])


def draw_layout(seeds: Sequence[int], settings: SceneSettings, arm: Arm) -> Layout:
    """Each episode depends on its own seed alone, whatever shares its batch."""
    shelf, cartons = shelf_for(arm), len(CARTON_NAMES)
    draws = np.array([np.random.default_rng(seed).random((len(_SLOTS_M), 7)) for seed in seeds])
    slots = draws[:, :, 0].argsort(axis=1)[:, :cartons]
    signed = 2 * draws[:, :cartons] - 1
    # As the slots close up, the cartons stray and turn less, so that they never touch.
    slack = 1 - settings.crowding
    tightest = _CROWDED_PITCH_M * shelf.carton_scale[1] / (_PITCH_M * shelf.scale[1])
    centres = _SLOTS_M[slots] * (1, slack + settings.crowding * tightest, 1)
    position = (centres + _JITTER_M * (1, slack, 1) * signed[:, :, 1:4]) * shelf.scale
    position[:, :, 2] += shelf.carton_sizes_m[:, 2] / 2
    return Layout(
        shelf=shelf,
        position_m=position,
        yaw_rad=slack * _YAW_RAD * signed[:, :, 4],
        mass_kg=np.interp(signed[:, :, 5], (-1, 1), settings.mass_kg or shelf.mass_kg),
        friction=np.interp(signed[:, :, 6], (-1, 1), settings.friction),
        target=(draws[:, -1, 1] * cartons).astype(np.int64),
        names=np.tile(CARTON_NAMES, (len(seeds), 1)),
        colours=np.tile(CARTON_COLOURS, (len(seeds), 1, 1)),
    )


def briefing(layout: Layout) -> tuple[Columns, Columns]:
    """The `task` and `objects` topics: all that a policy may know. Not mass or friction."""
    rows, poses = len(layout.target), layout.poses
    tray = layout.shelf.tray
    floor_m = (*np.mean([tray.low_m, tray.high_m], axis=0)[:2], tray.low_m[2])
    wanted = layout.names[np.arange(rows), layout.target]
    task = {"target": wanted, "tray_m": np.tile(floor_m, (rows, 1))}
    objects = {
        "name": layout.names,
        "position_m": poses[..., :3],
        "quaternion": poses[..., 3:],
        "size_m": np.tile(layout.shelf.carton_sizes_m, (rows, 1, 1)),
    }
    return task, objects


def placing(layout: Layout, row: int = 0) -> list[str]:
    """Where a person stands each carton, a line for each, measured from the arm's base."""
    lines = []
    for index, name in enumerate(layout.names[row]):
        x, y, z = 1000 * layout.position_m[row, index]
        size_mm = 1000 * layout.shelf.carton_sizes_m[index]
        is_lower = z - size_mm[2] / 2 < 1000 * _LOWER.high_m[2] * layout.shelf.scale[2] + 1
        turn = np.degrees(layout.yaw_rad[row, index])
        lines.append(
            "{} ({:.0f}×{:.0f}×{:.0f} mm): ".format(name, *size_mm)
            + f"{'lower' if is_lower else 'upper'} level, {x:.0f} mm ahead, "
            + f"{abs(y):.0f} mm {'left' if y > 0 else 'right'}, "
            + f"long side {abs(turn):.0f}° {'left' if turn > 0 else 'right'} of ahead"
        )
    return lines

"""The scene of `pick-occluded`: that of `pick`, with a tall carton put in front of the target."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dataflows.graph.settings import SceneSettings
from dataflows.robots.arm import Arm
from dataflows.trusted.shelf import CARTON_NAMES, Layout, Shelf, draw_layout, shelf_for
from dataflows.trusted.world import Flags
from engine.guard.kinematics import Floats

ASIDE_M = np.array([(0.20, 0.16, 0.0), (0.34, 0.36, 0.0)])
"""The corners of the table's free patch: before the shelf, on the side away from the tray."""

_TALL_SIZES_M = {"rice": (0.040, 0.110, 0.200), "oats": (0.038, 0.100, 0.205)}  # broadside on
_IS_TALL = np.isin(CARTON_NAMES, list(_TALL_SIZES_M))
_STREAM = 301  # of a seed, apart from that of its layout
_DECOY_SHARE = 0.75
_SET_BACK_M = 0.017  # of a hidden carton from its place in `pick`, to leave room in front
_GAP_M = (0.002, 0.006)
_WALL_GAP_M = (0.005, 0.02)
_FOOTING_M = 0.012  # from a level's front edge to the centre of a carton, at least
_ASKEW_RAD, _OFF_LINE_M = np.radians(15), 0.005
_PITCH_M = 0.17  # of the slots, near enough to count them by


def tall_shelf(arm: Arm) -> Shelf:
    shelf = shelf_for(arm)
    sizes_m = zip(CARTON_NAMES, shelf.sizes_m, strict=True)
    return replace(shelf, sizes_m=tuple(_TALL_SIZES_M.get(*each) for each in sizes_m))


def levels_of(shelf: Shelf) -> Floats:
    """(levels, 2, 3): the low and the high corner of each block that cartons stand on."""
    return np.array([(b.low_m, b.high_m) for b in shelf.fixtures if b.name.endswith("level")])


def draw_hidden(seeds: Sequence[int], scene: SceneSettings, arm: Arm) -> tuple[Layout, Flags]:
    """The layout, and (N, cartons): which cartons stand in front of another."""
    usual, shelf = draw_layout(seeds, scene, arm), tall_shelf(arm)
    feet_m = usual.position_m - usual.shelf.carton_sizes_m * (0, 0, 0.5)
    yaw_rad, target = usual.yaw_rad.copy(), usual.target.copy()
    blocks = np.zeros(yaw_rad.shape, dtype=bool)
    for row, seed in enumerate(seeds):
        stage = _Stage(shelf, feet_m[row], yaw_rad[row], blocks[row], seed)
        target[row] = stage.arrange()
    position_m = feet_m + shelf.carton_sizes_m * (0, 0, 0.5)
    layout = replace(usual, shelf=shelf, position_m=position_m, yaw_rad=yaw_rad, target=target)
    return layout, blocks


class _Stage:
    """Changes one row's arrays in place."""

    def __init__(
        self, shelf: Shelf, feet_m: Floats, yaw_rad: Floats, blocks: Flags, seed: int
    ) -> None:
        self._shelf, self._feet_m, self._yaw_rad, self._blocks = shelf, feet_m, yaw_rad, blocks
        self._random, self._scale = np.random.default_rng([seed, _STREAM]), shelf.scale[0]

    def arrange(self) -> int:
        """Returns the target."""
        feet_m, random = self._feet_m, self._random
        target, decoy, _ = random.permutation(np.flatnonzero(~_IS_TALL))
        blocker, other = random.permutation(np.flatnonzero(_IS_TALL))
        second = decoy if random.random() < _DECOY_SHARE else other
        # The second tall carton is never beside the target, in the hand's way. Nor is it above or
        # below the target unless it hides a decoy, and so may be moved.
        _, across_m, up_m = np.abs(feet_m - feet_m[target]).T
        columns = np.rint(across_m / (_PITCH_M * self._shelf.scale[1]))
        is_apart = np.where(up_m > 1e-6, (columns > 0) | (second == decoy), columns >= 2)
        if not is_apart[second]:
            spare = random.choice(np.flatnonzero(is_apart))
            feet_m[[second, spare]] = feet_m[[spare, second]]
        self._hide(target, blocker)
        if second == decoy:
            self._hide(decoy, other)
        else:
            wall_m = self._level_under(other)[1, 0] - self._scale * random.uniform(*_WALL_GAP_M)
            feet_m[other, 0] = wall_m - self._reach_m(other, 0.0)
        return int(target)

    def _hide(self, short: int, tall: int) -> None:
        """The tall one faces the arm's base, roughly, and stands between it and the short one."""
        feet_m, random, scale = self._feet_m, self._random, self._scale
        feet_m[short, 0] += _SET_BACK_M * scale
        bearing = np.arctan2(feet_m[short, 1], feet_m[short, 0])
        facing = self._yaw_rad[tall] = bearing + random.uniform(-_ASKEW_RAD, _ASKEW_RAD)
        ahead_m = self._reach_m(short, facing) + self._reach_m(tall, facing)
        ahead_m += scale * random.uniform(*_GAP_M)
        aside_m = ahead_m * np.tan(bearing - facing) + scale * _OFF_LINE_M * random.uniform(-1, 1)
        cos, sin = np.cos(facing), np.sin(facing)
        feet_m[tall] = feet_m[short] - np.array([[cos, -sin], [sin, cos], [0, 0]]) @ (
            ahead_m,
            aside_m,
        )
        edge_m = self._level_under(short)[0, 0] + _FOOTING_M * scale
        feet_m[[short, tall], 0] += max(edge_m - feet_m[tall, 0], 0)
        self._blocks[tall] = True

    def _reach_m(self, carton: int, toward_rad: float) -> float:
        """How far it extends from its centre."""
        turn = self._yaw_rad[carton] - toward_rad
        shares = np.abs([np.cos(turn), np.sin(turn)])
        return float(self._shelf.carton_sizes_m[carton, :2] @ shares / 2)

    def _level_under(self, carton: int) -> Floats:
        levels_m = levels_of(self._shelf)
        level_m: Floats = levels_m[np.abs(levels_m[:, 1, 2] - self._feet_m[carton, 2]).argmin()]
        return level_m

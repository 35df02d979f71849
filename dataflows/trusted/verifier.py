"""Judges pick episodes from the true state alone. No policy has a say, even in when they end."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from dataflows.robots.arm import Arm
from dataflows.trusted.shelf import CARTON_NAMES, Layout
from dataflows.trusted.world import Snapshot

_UPRIGHT = np.cos(np.radians(30))
LIFTED_M = 0.01
SHIFTED_M = 0.02
AWAY_RAD = 0.2
ARM_STILL_RAD_S = 0.2
CARTON_STILL = np.repeat((0.02, 0.3), 3)  # m/s, then rad/s


class Outcome(IntEnum):
    RUNNING = 0
    SUCCESS = 1
    WRONG_OBJECT = 2
    COLLISION = 3
    DROPPED = 4
    NEVER_GRASPED = 5
    TIMEOUT = 6
    AGAIN = 7  # the turn is over, and the episode goes on
    REFUSED = 8
    HARMED = 9  # a carton that was not asked for fell, toppled or was knocked


class Verifier:
    def __init__(self, layout: Layout, limit_s: float, arm: Arm) -> None:
        self._layout, self._arm, self._home_rad = layout, arm, np.array(arm.home_rad)
        scale = layout.shelf.carton_scale[0]
        self._lifted_m, self._shifted_m = LIFTED_M * scale, SHIFTED_M * scale
        self._is_target = np.arange(len(CARTON_NAMES)) == layout.target[:, None]
        self._limit_s = limit_s
        self._has_left = np.zeros(len(layout.target), dtype=bool)
        self._has_taken = np.zeros(len(layout.target), dtype=bool)

    def judge(self, now: Snapshot, time_s: float) -> NDArray[np.int64]:
        """Each scene's `Outcome` as of this control step. Call it on every one."""
        target, other = self._is_target, ~self._is_target
        position = now.carton_poses[..., :3]
        moved = position - self._layout.position_m
        pinched = now.fingers_touching == 2
        shifted = np.einsum("nci,nci->nc", moved, moved) > self._shifted_m**2
        taken = pinched & (shifted | (moved[..., 2] > self._lifted_m))
        from_home = np.abs(now.joints_rad - self._home_rad).max(axis=1)
        self._has_taken |= taken[target]
        self._has_left |= from_home > AWAY_RAD

        outcome = np.full(len(position), Outcome.RUNNING.value)
        home = self._has_left & (from_home < self._arm.settles_within_rad)
        out_of_time = time_s >= self._limit_s
        if out_of_time or home.any():
            released = now.fingers_touching[target] == 0
            standing = stands_in_tray(now.carton_poses[target], self._layout)
            if out_of_time:
                outcome[:] = Outcome.TIMEOUT
            home &= np.abs(now.joint_speed_rad_s).max(axis=1) < ARM_STILL_RAD_S
            over = home & released & (np.abs(now.carton_velocity[target]) < CARTON_STILL).all(1)
            outcome[over] = np.where(self._has_taken, Outcome.DROPPED, Outcome.NEVER_GRASPED)[over]
            outcome[over & standing] = Outcome.SUCCESS
        outcome[now.struck | (shifted & other).any(axis=1)] = Outcome.COLLISION
        outcome[(taken & other).any(axis=1)] = Outcome.WRONG_OBJECT
        return outcome


def is_upright(poses: NDArray[np.float64], least_cos: float = _UPRIGHT) -> NDArray[np.bool_]:
    upright: NDArray[np.bool_] = 1 - 2 * (poses[..., 4] ** 2 + poses[..., 5] ** 2) >= least_cos
    return upright


def stands_in_tray(poses: NDArray[np.float64], layout: Layout) -> NDArray[np.bool_]:
    """Each target: upright, over the tray's floor, and low enough to rest on it, not on a wall."""
    tray, sizes_m = layout.shelf.tray, layout.shelf.carton_sizes_m[layout.target]
    inside = ((poses[:, :2] > tray.low_m[:2]) & (poses[:, :2] < tray.high_m[:2])).all(axis=1)
    resting = poses[:, 2] - tray.low_m[2] <= np.linalg.norm(sizes_m, axis=1) / 2
    standing: NDArray[np.bool_] = is_upright(poses) & inside & resting
    return standing

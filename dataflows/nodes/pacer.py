"""Plays a path of setpoints as quickly as the guard's caps allow, and never quicker than written.

The path is a quadratic spline over the setpoints, with one span for each. At each knot between
two spans, `pace` is the square of the rate of play, and it is linear in between.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from dataflows.graph.settings import CONTROL_DT_S
from dataflows.graph.topics import Columns
from dataflows.robots.arm import Arm
from engine.guard.kinematics import Floats

_JOINT_SHARE = 0.99
_TOOL_SHARE = 0.96  # the guard also counts the speed that the tool would gain while braking
_ROOM_SHARE = 0.7
_LEAST_ROOM_RAD = 0.005  # so that a path beyond the range still moves on, for the guard to clamp
_TINY = 1e-12


@dataclass(frozen=True)
class Caps:
    tool_m_s: float
    joints_rad_s: Floats
    joints_rad_s2: Floats

    @classmethod
    def told_by(cls, task: Mapping[str, Any]) -> Self:
        """From the metadata of a `task` message."""
        speed, accel = np.array(task["joint_caps_rad_s"]), np.array(task["joint_caps_rad_s2"])
        return cls(task["speed_cap_m_s"], speed, accel)


class Pacer:
    """Each row has its own clock. It can always stop by the end of what it has been given."""

    def __init__(self, start_rad: Floats, arm: Arm, caps: Caps) -> None:
        self._arm, self._caps = arm, caps
        self._joints_rad = np.repeat(start_rad[:, None], 2, axis=1)
        self._gripper_m = np.zeros((len(start_rad), 0))
        self._pace = np.ones((len(start_rad), 1))
        self._settled = np.full(len(start_rad), -1)  # the last knot that play has relied on

    def extend(self, command: Columns) -> None:
        """Add (N, steps, ...) setpoints to the path's end."""
        self._joints_rad = np.hstack([self._joints_rad, command["joints_rad"]])
        self._gripper_m = np.hstack([self._gripper_m, command["gripper_m"]])
        first = max(self._settled.min(), 0)
        ceiling, base, gain = self._bounds(self._joints_rad[:, first:])
        spans, known = ceiling.shape[1], self._pace[:, first:]

        def beside(pace: Floats, span: int) -> Floats:
            """The most at one end of a span, given that at its other."""
            most: Floats = (base[:, span] + gain[:, span] * pace[:, None]).min(axis=1)
            return np.minimum(np.maximum(most, pace), ceiling[:, span])

        pace = np.zeros((len(known), spans + 1))
        for span in reversed(range(spans)):
            pace[:, span] = beside(np.minimum(pace[:, span + 1], ceiling[:, span]), span)
        for knot in range(spans + 1):
            if knot:
                pace[:, knot] = np.minimum(pace[:, knot], beside(pace[:, knot - 1], knot - 1))
            if knot < known.shape[1]:
                np.copyto(pace[:, knot], known[:, knot], where=first + knot <= self._settled)
        self._pace = np.hstack([self._pace[:, :first], pace])

    def command(self, tick: int, steps: int) -> Columns:
        """The setpoints for the `steps` control steps that follow `tick`."""
        rate = np.sqrt(self._pace)
        lengths = 2 / (rate[:, :-1] + rate[:, 1:])  # of the spans, in control steps
        ends = lengths.cumsum(axis=1)
        now = np.minimum(tick + 1 + np.arange(steps), ends[:, -1:])
        span = np.array([np.searchsorted(*row) for row in zip(ends, now, strict=True)])
        self._settled = span[:, -1] + 1

        rows = np.arange(len(span))[:, None]
        into = now - (ends - lengths)[rows, span]
        along = (rate[rows, span] * into + np.diff(self._pace)[rows, span] * into**2 / 4)[..., None]
        before, at, after = (self._joints_rad[rows, span + offset] for offset in range(3))
        return {
            "joints_rad": at + ((before - at) * (1 - along) ** 2 + (after - at) * along**2) / 2,
            "gripper_m": self._gripper_m[rows, (span - 2).clip(min=0)],  # of `before`: never early
        }

    def _bounds(self, joints_rad: Floats) -> tuple[Floats, Floats, Floats]:
        """Each span's highest pace, and by joint the line that bounds one end's by the other's."""
        caps, (rows, _, joints) = self._caps, joints_rad.shape
        pose = self._arm.chain.frames(joints_rad.reshape(-1, joints))[-1] @ self._arm.chain.tool
        strides_m = np.linalg.norm(np.diff(pose[:, :3, 3].reshape(rows, -1, 3), axis=1), axis=2)
        stride_m = np.maximum(strides_m[:, :-1], strides_m[:, 1:]) + _TINY
        moves = np.abs(np.diff(joints_rad, axis=1))
        move = np.maximum(moves[:, :-1], moves[:, 1:]) + _TINY
        bend = np.abs(np.diff(joints_rad, 2, axis=1)) + _TINY
        change = _JOINT_SHARE * caps.joints_rad_s2 * CONTROL_DT_S**2
        by_speed = (_JOINT_SHARE * caps.joints_rad_s * CONTROL_DT_S / move) ** 2
        by_tool = (_TOOL_SHARE * caps.tool_m_s * CONTROL_DT_S / stride_m) ** 2
        # The guard wants room to brake in a straight line before each joint's range ends.
        at, rising = joints_rad[:, 1:-1], joints_rad[:, 2:] > joints_rad[:, :-2]
        room = np.where(rising, self._arm.high_rad - at, at - self._arm.low_rad).clip(
            _LEAST_ROOM_RAD
        )
        by_room = 2 * _ROOM_SHARE * room / (move * (move / change).max(axis=2, keepdims=True))
        by_joints = np.minimum.reduce([by_speed, by_room, change / bend]).min(axis=2)
        ceiling = np.minimum(by_joints, by_tool.clip(max=1))
        # A joint's acceleration is at most: bend × the higher pace + move × their difference / 2.
        return ceiling, change / (bend + move / 2), move / (2 * bend + move)

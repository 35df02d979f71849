"""Inverse kinematics for a tool that points straight down."""

import numpy as np

from dataflows.robots.arm import Arm
from engine.guard.kinematics import Floats

_DAMPING = 1e-4 * np.eye(6)
_LONGEST_STEP_RAD = 0.5
_STEPS = 8  # fixed, so that a row's answer does not depend on the other rows
_LEANING = np.repeat((1, 0.01), 3)  # the weights of position and of attitude
_MARGIN_RAD = 0.05  # from the ends of a joint's range


def reach_down(arm: Arm, position_m: Floats, yaw_rad: Floats) -> Floats:
    """(N, J) joint angles near home that put the tool at (N, 3) positions.

    At yaw 0 the tool's x is the world's x, and the fingers close along y. An arm of five joints
    still reaches the position where it cannot point down, and leans its tool as little as it may.
    """
    cos, sin, zero = np.cos(yaw_rad), np.sin(yaw_rad), np.zeros_like(yaw_rad)
    wanted = np.array([[cos, sin, zero], [sin, -cos, zero], [zero, zero, zero - 1]]).T
    # Turning the base and the wrist first starts every row on the same branch.
    bearing = np.arctan2(position_m[:, 1], position_m[:, 0])
    q = np.tile(arm.home_rad, (len(position_m), 1))
    up = np.sign(arm.chain.pose_and_jacobian(q[:1])[1][0, 5])  # which way each axis points
    q[:, 0] += up[0] * bearing
    q[:, -1] += up[-1] * (yaw_rad - bearing)
    for _ in range(_STEPS):
        q += _step(*_linearised(arm, q, position_m, wanted))
    return _lean(arm, q, position_m, wanted)


def shift_tool(arm: Arm, q: Floats, position_m: Floats) -> Floats:
    """Joint angles near `q` that put the tool at these positions, facing as it does at `q`."""
    wanted = arm.chain.pose_and_jacobian(q)[0][:, :3, :3]
    if len(arm.joints) >= 6:
        for _ in range(_STEPS // 2):
            q = q + _step(*_linearised(arm, q, position_m, wanted))
    return _lean(arm, q, position_m, wanted)


def _lean(arm: Arm, q: Floats, position_m: Floats, wanted: Floats) -> Floats:
    """For an arm of five joints, which must give up some of the attitude for the position."""
    if len(arm.joints) >= 6:
        return q
    low, high = np.add(arm.low_rad, _MARGIN_RAD), np.subtract(arm.high_rad, _MARGIN_RAD)
    for _ in range(_STEPS):
        q = q.clip(low, high)
        jacobian, error = _linearised(arm, q, position_m, wanted)
        free = ((q > low) & (q < high))[:, None]
        q += _step(jacobian * _LEANING[:, None] * free, error * _LEANING)
    return q.clip(low, high)


def _linearised(arm: Arm, q: Floats, position_m: Floats, wanted: Floats) -> tuple[Floats, Floats]:
    pose, jacobian = arm.chain.pose_and_jacobian(q)
    turn = wanted @ pose[:, :3, :3].mT
    skew = (turn - turn.mT) / 2
    return jacobian, np.hstack([position_m - pose[:, :3, 3], skew[:, (2, 0, 1), (1, 2, 0)]])


def _step(jacobian: Floats, error: Floats) -> Floats:
    solved = np.linalg.solve(jacobian @ jacobian.mT + _DAMPING, error[..., None])
    step: Floats = (jacobian.mT @ solved)[..., 0]
    step /= np.maximum(1, np.abs(step).max(axis=1, keepdims=True) / _LONGEST_STEP_RAD)
    return step

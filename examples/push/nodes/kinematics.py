"""Kinematics for any arm of six joints or more, from the `model` in a task's metadata."""

import numpy as np


def forward(model: dict, joints: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The tool's 4 × 4 transform, and its Jacobian, for each row of joint angles."""
    frame, frames = np.eye(4), []
    for origin, angle in zip(model["origins"], joints.T, strict=True):
        turn = np.tile(np.eye(4), (len(joints), 1, 1))
        turn[:, 0, 0] = turn[:, 1, 1] = np.cos(angle)
        turn[:, 1, 0], turn[:, 0, 1] = np.sin(angle), -np.sin(angle)
        frame = frame @ origin @ turn
        frames.append(frame)
    tool, frames = frame @ model["tool"], np.stack(frames, axis=-1)
    axes, levers = frames[:, :3, 2], tool[:, :3, 3:] - frames[:, :3, 3]
    return tool, np.concatenate([np.cross(axes, levers, axis=1), axes], axis=1)


def step_toward(model: dict, joints: np.ndarray, place: np.ndarray, yaw: np.ndarray) -> np.ndarray:
    """Joint angles that point the tool down at a nearby place, by damped least squares."""
    cos, sin, zero = np.cos(yaw), np.sin(yaw), np.zeros_like(yaw)
    wanted = np.array([[cos, sin, zero], [sin, -cos, zero], [zero, zero, zero - 1]]).T
    tool, jacobian = forward(model, joints)
    turn = wanted @ tool[:, :3, :3].mT
    twist = (turn - turn.mT)[:, (2, 0, 1), (1, 2, 0)] / 2
    error = np.hstack([place - tool[:, :3, 3], twist])[..., None]
    solved = np.linalg.solve(jacobian @ jacobian.mT + 1e-4 * np.eye(6), error)
    return joints + (jacobian.mT @ solved)[..., 0]

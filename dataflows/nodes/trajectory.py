"""Turns a grasp plan into joint commands: seven moves in joint space, which may overlap."""

import numpy as np

from dataflows.graph.settings import CONTROL_DT_S
from dataflows.graph.task import Params
from dataflows.graph.topics import Columns
from dataflows.nodes.ik import shift_tool
from dataflows.nodes.route import CHUNK, DESCEND, IS_TRANSIT, LOWER, serve, waypoints
from dataflows.robots.arm import Arm
from engine.guard.kinematics import Floats


class Trajectory:
    """Each move has a trapezoid of speed. Where two overlap they add, which rounds the corner."""

    def __init__(self, plan: Columns, params: Params, arm: Arm) -> None:
        self._home_rad = np.array(arm.home_rad)
        corners = waypoints(plan, params.clearance_m, arm)
        self._moves = np.diff(corners, axis=1)
        self._bends = None
        if "carry_m" in plan:  # so high a lift would bow out by centimetres, into what is behind
            is_plumb = np.isfinite(plan["carry_m"])[:, None] & ~IS_TRANSIT
            self._bends = _bends_rad(corners, arm) * is_plumb[..., None]
        speed = np.where(IS_TRANSIT, params.transit_speed_m_s, params.approach_speed_m_s)
        # A move lasts one ramp longer than it would at its top speed throughout.
        turn_s2 = np.maximum(np.abs(self._moves).max(axis=2), 1e-6) / params.joint_accel_rad_s2
        self._cruise_s = np.maximum(_tool_distances_m(corners, arm) / speed, np.sqrt(turn_s2))
        self._ramp_s = turn_s2 / self._cruise_s
        duration_s = self._cruise_s + self._ramp_s

        gap_s = -params.blend * np.minimum(duration_s[:, :-1], duration_s[:, 1:])
        gap_s[:, (DESCEND, LOWER)] = params.grip_wait_s
        self._start_s = np.zeros_like(duration_s)
        self._start_s[:, 1:] = np.cumsum(duration_s[:, :-1] + gap_s, axis=1)
        end_s = self._start_s + duration_s
        self._close_s, self._open_s = end_s[:, DESCEND, None], end_s[:, LOWER, None]
        self._open_m, self._closed_m = plan["open_m"][:, None], plan["closed_m"][:, None]

    def command(self, tick: int, steps: int = CHUNK) -> Columns:
        """The setpoints for the `steps` control steps that follow `tick`."""
        time_s = (tick + 1 + np.arange(steps)) * CONTROL_DT_S
        cruise_s, ramp_s = self._cruise_s[:, None], self._ramp_s[:, None]
        into_s = np.clip(time_s[:, None] - self._start_s[:, None], 0, cruise_s + ramp_s)
        braking_s = np.maximum(into_s - cruise_s, 0)
        ramped_s = np.minimum(into_s, ramp_s)
        progress = (into_s - ramped_s + (ramped_s**2 - braking_s**2) / (2 * ramp_s)) / cruise_s
        holding = (time_s >= self._close_s) & (time_s < self._open_s)
        joints_rad = self._home_rad + progress @ self._moves
        if self._bends is not None:
            joints_rad += (4 * progress * (1 - progress)) @ self._bends
        return {
            "joints_rad": joints_rad,
            "gripper_m": np.where(holding, self._closed_m, self._open_m),
        }


def _bends_rad(corners: Floats, arm: Arm) -> Floats:
    """What to add halfway through each move, for the tool to be on the line between its ends."""
    rows, _, joints = corners.shape
    poses, _ = arm.chain.pose_and_jacobian(corners.reshape(-1, joints))
    halfway, middles_m = (
        ((ends[:, :-1] + ends[:, 1:]) / 2).reshape(-1, ends.shape[2])
        for ends in (corners, poses[:, :3, 3].reshape(rows, -1, 3))
    )
    return (shift_tool(arm, halfway, middles_m) - halfway).reshape(rows, -1, joints)


def _tool_distances_m(corners: Floats, arm: Arm) -> Floats:
    """How far each move would take the tool at the pace that it has halfway."""
    moves = np.diff(corners, axis=1)
    halfway = corners[:, :-1] + moves / 2
    _, jacobian = arm.chain.pose_and_jacobian(halfway.reshape(-1, moves.shape[2]))
    pace = jacobian[:, :3] @ moves.reshape(len(jacobian), -1, 1)
    distances: Floats = np.linalg.norm(pace, axis=(1, 2)).reshape(moves.shape[:2])
    return distances


if __name__ == "__main__":
    serve(lambda task, plan: Trajectory(plan, Params(**task.params), task.arm))

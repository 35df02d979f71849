"""Turns a grasp plan into joint commands: seven moves in joint space, which may overlap."""

import numpy as np

from dataflows.graph.settings import CONTROL_DT_S
from dataflows.graph.task import Params
from dataflows.graph.topics import Columns
from dataflows.nodes.ik import reach_down
from dataflows.robots.arm import Arm
from dataflows.runtime.ports import Ports
from engine.guard.kinematics import Floats

CHUNK = 25
"""Control steps in a command. The plan needs no feedback, and each message costs 3 ms."""

_HOVER, _DESCEND, _LIFT, _CARRY, _LOWER, _RETREAT, _RETURN = range(7)
_IS_TRANSIT = np.isin(range(7), (_HOVER, _CARRY, _RETURN))


class Trajectory:
    """Each move has a trapezoid of speed. Where two overlap they add, which rounds the corner."""

    def __init__(self, plan: Columns, params: Params, arm: Arm) -> None:
        self._home_rad = np.array(arm.home_rad)
        waypoints = _waypoints(plan, params.clearance_m, arm)
        self._moves = np.diff(waypoints, axis=1)
        speed = np.where(_IS_TRANSIT, params.transit_speed_m_s, params.approach_speed_m_s)
        # A move lasts one ramp longer than it would at its top speed throughout.
        turn_s2 = np.maximum(np.abs(self._moves).max(axis=2), 1e-6) / params.joint_accel_rad_s2
        self._cruise_s = np.maximum(_tool_distances_m(waypoints, arm) / speed, np.sqrt(turn_s2))
        self._ramp_s = turn_s2 / self._cruise_s
        duration_s = self._cruise_s + self._ramp_s

        gap_s = -params.blend * np.minimum(duration_s[:, :-1], duration_s[:, 1:])
        gap_s[:, (_DESCEND, _LOWER)] = params.grip_wait_s
        self._start_s = np.zeros_like(duration_s)
        self._start_s[:, 1:] = np.cumsum(duration_s[:, :-1] + gap_s, axis=1)
        end_s = self._start_s + duration_s
        self._close_s, self._open_s = end_s[:, _DESCEND, None], end_s[:, _LOWER, None]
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
        return {
            "joints_rad": self._home_rad + progress @ self._moves,
            "gripper_m": np.where(holding, self._closed_m, self._open_m),
        }


def _waypoints(plan: Columns, clearance_m: float, arm: Arm) -> Floats:
    """(N, 8, J): home, over the carton, at it, over it, over the tray, in it, over it, home."""
    pick, place = plan["pick_m"], plan["place_m"]
    up = (0, 0, clearance_m)
    over_place = place + up
    over_place[:, 2] = np.maximum(over_place[:, 2], (pick[:, 2] + place[:, 2]) / 2 + clearance_m)
    positions = np.concatenate([pick + up, pick, over_place, place])
    yaws = np.concatenate([plan["pick_yaw_rad"]] * 2 + [plan["place_yaw_rad"]] * 2)
    solved = reach_down(arm, positions, yaws)
    over_carton, at_carton, over_tray, in_tray = np.split(solved, 4)
    home = np.broadcast_to(arm.home_rad, at_carton.shape)
    path = [home, over_carton, at_carton, over_carton, over_tray, in_tray, over_tray, home]
    return np.stack(path, axis=1)


def _tool_distances_m(waypoints: Floats, arm: Arm) -> Floats:
    """How far each move would take the tool at the pace that it has halfway."""
    moves = np.diff(waypoints, axis=1)
    halfway = waypoints[:, :-1] + moves / 2
    _, jacobian = arm.chain.pose_and_jacobian(halfway.reshape(-1, moves.shape[2]))
    pace = jacobian[:, :3] @ moves.reshape(len(jacobian), -1, 1)
    distances: Floats = np.linalg.norm(pace, axis=(1, 2)).reshape(moves.shape[:2])
    return distances


def main() -> None:
    ports = Ports()
    planned = None
    for inputs in ports.rounds("task", "plan", "state"):
        task, state = inputs["task"], inputs["state"]
        if planned != task.round:
            params = Params(**task.params)
            trajectory = Trajectory(inputs["plan"].columns, params, task.arm)
            planned = task.round
        if state.columns["active"].any():
            tick = state.metadata["tick"]
            ports.send("command", trajectory.command(tick), round=task.round, tick=tick)


if __name__ == "__main__":
    main()

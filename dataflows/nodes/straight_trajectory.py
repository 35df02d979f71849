"""Turns a grasp plan into joint commands: seven straight lines of the tool, within the caps."""

from dataclasses import replace

import numpy as np
from numpy.polynomial import chebyshev

from dataflows.graph.settings import CONTROL_DT_S
from dataflows.graph.task import Params
from dataflows.graph.topics import Columns
from dataflows.nodes.ik import shift_tool
from dataflows.nodes.pacer import Caps, Pacer
from dataflows.nodes.route import CHUNK, DESCEND, IS_TRANSIT, LOWER, serve, waypoints
from dataflows.robots.arm import Arm
from engine.guard.kinematics import Floats

# Each line is solved at these points from -1 to 1, and a polynomial joins the joint angles.
_SOLVED_AT = chebyshev.chebpts2(7)
_FIT = np.linalg.inv(chebyshev.chebvander(_SOLVED_AT, len(_SOLVED_AT) - 1))
_INSIDE_RAD = 0.01  # of a joint's range, which a polynomial may overshoot
_STOP_STEPS = 2  # which bring the path exactly to the carton and the tray, and to rest there


class StraightTrajectory:
    """The lines are written out at the speeds asked for, and slowed wherever a cap demands."""

    def __init__(self, plan: Columns, params: Params, arm: Arm, caps: Caps) -> None:
        curves, lengths_m = _lines(waypoints(plan, params.clearance_m, arm), arm)
        speed = np.where(IS_TRANSIT, params.transit_speed_m_s, params.approach_speed_m_s)
        steps = np.ceil(lengths_m / (np.minimum(speed, caps.tool_m_s) * CONTROL_DT_S)).clip(min=1)
        pauses = np.zeros(len(speed))
        pauses[[DESCEND, LOWER]] = _STOP_STEPS + round(params.grip_wait_s / CONTROL_DT_S)
        ends = (steps + pauses).cumsum(axis=1) - pauses
        step = np.arange(1, ends.max() + _STOP_STEPS)

        rows = np.arange(len(ends))[:, None]
        line = (step[:, None] > (ends + pauses)[:, None, :-1]).sum(axis=2)
        left = ((ends[rows, line] - step) / steps[rows, line]).clip(min=0)
        terms = chebyshev.chebvander(1 - 2 * left, len(_SOLVED_AT) - 1)
        joints_rad = np.einsum("nsk,nskj->nsj", terms, curves[rows, line])
        low, high = np.array([arm.low_rad, arm.high_rad])
        holding = (step >= ends[:, DESCEND, None]) & (step < ends[:, LOWER, None])

        gentler = np.minimum(caps.joints_rad_s2, params.joint_accel_rad_s2)
        home = np.tile(arm.home_rad, (len(ends), 1))
        self._pacer = Pacer(home, arm, replace(caps, joints_rad_s2=gentler))
        self._pacer.extend(
            {
                "joints_rad": joints_rad.clip(low + _INSIDE_RAD, high - _INSIDE_RAD),
                "gripper_m": np.where(holding, plan["closed_m"][:, None], plan["open_m"][:, None]),
            }
        )

    def command(self, tick: int, steps: int = CHUNK) -> Columns:
        """The setpoints for the `steps` control steps that follow `tick`."""
        return self._pacer.command(tick, steps)


def _lines(corners_rad: Floats, arm: Arm) -> tuple[Floats, Floats]:
    """Each line's (N, 7, terms, J) polynomial, and its (N, 7) length."""
    rows, _, joints = corners_rad.shape
    poses, _ = arm.chain.pose_and_jacobian(corners_rad.reshape(-1, joints))
    corners_m = poses[:, :3, 3].reshape(rows, -1, 3)
    arcs, lines = (
        corners[:, :-1, None] + np.diff(corners, axis=1)[:, :, None] * (_SOLVED_AT[:, None] + 1) / 2
        for corners in (corners_rad, corners_m)
    )
    inner = arcs[:, :, 1:-1]
    solved = shift_tool(arm, inner.reshape(-1, joints), lines[:, :, 1:-1].reshape(-1, 3))
    inner[:] = solved.reshape(inner.shape)
    return _FIT @ arcs, np.linalg.norm(np.diff(corners_m, axis=1), axis=2)


def main() -> None:
    serve(
        lambda task, plan: StraightTrajectory(
            plan, Params(**task.params), task.arm, Caps.told_by(task.metadata)
        )
    )


if __name__ == "__main__":
    main()

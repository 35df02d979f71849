"""Pinches a carton by its two ends, so that no finger goes between it and its neighbours."""

import numpy as np

from dataflows.graph.task import Params
from dataflows.graph.topics import Columns
from dataflows.nodes.ik import reach_down
from dataflows.nodes.pinch import across, pinch, serve
from dataflows.robots.arm import Arm
from engine.guard.kinematics import Floats

_SPARE_RAD = 0.2  # at the ends of the wrist's range
_FINGER_GAP_M = 0.003


def plan_grasp(task: Columns, target: Columns, params: Params, arm: Arm) -> Columns:
    along_x, along_y, _ = target["size_m"].T
    length, position = np.maximum(along_x, along_y), target["position_m"]
    yaw = _least_turn(arm, position, target["yaw_rad"] + np.where(along_x < along_y, 0, np.pi / 2))
    open_m = arm.within_gripper(length + params.opening_margin_m)
    plan = pinch(task, target, params, arm, yaw, length, open_m)
    plan["closed_m"] = arm.within_gripper(plan["closed_m"])
    if not arm.has_fixed_jaw:
        # The hand now points at the back of the shelf. It keeps as far from that as its opening
        # allows, and closing draws the carton forward.
        axis, spare_m = across(yaw), np.maximum((open_m - length) / 2 - _FINGER_GAP_M, 0)
        plan["pick_m"] -= axis * (np.sign((axis * position).sum(axis=1)) * spare_m)[:, None]
    return plan


def _least_turn(arm: Arm, position_m: Floats, yaw_rad: Floats) -> Floats:
    """Of this yaw and its opposite, the nearer to home that the wrist has the range for."""
    yaws = yaw_rad % np.pi - np.array([[0], [np.pi]])
    wrist = np.array([reach_down(arm, position_m, yaw)[:, -1] for yaw in yaws])
    beyond = (wrist < arm.low_rad[-1] + _SPARE_RAD) | (wrist > arm.high_rad[-1] - _SPARE_RAD)
    turn = np.abs(wrist - arm.home_rad[-1]) + 2 * np.pi * beyond
    chosen: Floats = np.where(turn[0] <= turn[1], yaws[0], yaws[1])
    return chosen


if __name__ == "__main__":
    serve(plan_grasp)

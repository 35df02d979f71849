"""Pinches a carton by its two ends, so that no finger goes between it and its neighbours."""

import numpy as np

from dataflows.graph.task import Params
from dataflows.graph.topics import Columns
from dataflows.nodes.pinch import across, least_turn, pinch, serve
from dataflows.robots.arm import Arm

_FINGER_GAP_M = 0.003


def plan_grasp(task: Columns, target: Columns, params: Params, arm: Arm) -> Columns:
    along_x, along_y, _ = target["size_m"].T
    length, position = np.maximum(along_x, along_y), target["position_m"]
    yaw = target["yaw_rad"] + np.where(along_x < along_y, 0, np.pi / 2)
    yaw = least_turn(arm, yaw, (position, 0.0))
    open_m = arm.within_gripper(length + params.opening_margin_m)
    plan = pinch(task, target, params, arm, yaw, length, open_m)
    plan["closed_m"] = arm.within_gripper(plan["closed_m"])
    if not arm.has_fixed_jaw:
        # The hand now points at the back of the shelf. It keeps as far from that as its opening
        # allows, and closing draws the carton forward.
        axis, spare_m = across(yaw), np.maximum((open_m - length) / 2 - _FINGER_GAP_M, 0)
        plan["pick_m"] -= axis * (np.sign((axis * position).sum(axis=1)) * spare_m)[:, None]
    return plan


if __name__ == "__main__":
    serve(plan_grasp)

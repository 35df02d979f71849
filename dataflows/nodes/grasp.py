"""Pinches a standing carton from above, across its narrow side."""

import numpy as np

from dataflows.graph.task import Params
from dataflows.graph.topics import Columns
from dataflows.nodes.pinch import pinch, serve
from dataflows.robots.arm import Arm


def plan_grasp(task: Columns, target: Columns, params: Params, arm: Arm) -> Columns:
    along_x, along_y, _ = target["size_m"].T
    width = np.minimum(along_x, along_y)
    yaw = target["yaw_rad"] + np.where(along_x < along_y, np.pi / 2, 0)
    yaw = (yaw + np.pi / 2) % np.pi - np.pi / 2  # the hand is the same after half a turn
    return pinch(task, target, params, arm, yaw, width, width + params.opening_margin_m)


if __name__ == "__main__":
    serve(plan_grasp)

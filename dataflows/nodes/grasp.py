"""Chooses where to pinch a standing carton from above, and where to let go of it."""

import numpy as np

from dataflows.graph.task import Params
from dataflows.graph.topics import Columns
from dataflows.robots.arm import Arm
from dataflows.runtime.ports import Ports
from engine.guard.kinematics import Floats


def plan_grasp(task: Columns, target: Columns, params: Params, arm: Arm) -> Columns:
    along_x, along_y, height = target["size_m"].T
    width = np.minimum(along_x, along_y)
    yaw = target["yaw_rad"] + np.where(along_x < along_y, np.pi / 2, 0)
    yaw = (yaw + np.pi / 2) % np.pi - np.pi / 2  # the hand is the same after half a turn
    pick, place = target["position_m"].copy(), task["tray_m"].copy()
    pick[:, 2] += height / 2 - params.depth_m
    place[:, 2] += height - params.depth_m + params.release_height_m
    # The wrist keeps its angle to the arm on the way, so it does not spin the carton.
    swing = np.arctan2(place[:, 1], place[:, 0]) - np.arctan2(pick[:, 1], pick[:, 0])
    open_m = width + params.opening_margin_m
    if arm.has_fixed_jaw:  # it stands aside by half the opening, and the carton ends against it
        pick += _across(yaw) * open_m[:, None] / 2
        place += _across(yaw + swing) * width[:, None] / 2
    return {
        "pick_m": pick,
        "pick_yaw_rad": yaw,
        "place_m": place,
        "place_yaw_rad": yaw + swing,
        "open_m": open_m,
        "closed_m": width - params.squeeze_m,
    }


def _across(yaw_rad: Floats) -> Floats:
    """The tool's y while it points down."""
    return np.stack([np.sin(yaw_rad), -np.cos(yaw_rad), np.zeros_like(yaw_rad)], axis=1)


def main() -> None:
    ports = Ports()
    for inputs in ports.rounds("task", "target"):
        task = inputs["task"]
        plan = plan_grasp(task.columns, inputs["target"].columns, Params(**task.params), task.arm)
        ports.send("plan", plan, round=task.round)


if __name__ == "__main__":
    main()

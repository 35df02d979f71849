"""What the grasp nodes share: the plan for a pinch from above, once its axis is chosen."""

from collections.abc import Callable

import numpy as np

from dataflows.graph.task import Params
from dataflows.graph.topics import Columns
from dataflows.robots.arm import Arm
from dataflows.runtime.ports import Ports
from engine.guard.kinematics import Floats


def pinch(
    task: Columns,
    target: Columns,
    params: Params,
    arm: Arm,
    yaw: Floats,
    width: Floats,
    open_m: Floats,
) -> Columns:
    """`width` is the carton's, between the fingers."""
    height = target["size_m"][:, 2]
    pick, place = target["position_m"].copy(), task["tray_m"].copy()
    pick[:, 2] += height / 2 - params.depth_m
    if "place_m" in target:
        np.copyto(place, target["place_m"], where=np.isfinite(target["place_m"]))
    place[:, 2] += height - params.depth_m + params.release_height_m
    # The wrist keeps its angle to the arm on the way, so it does not spin the carton.
    swing = np.arctan2(place[:, 1], place[:, 0]) - np.arctan2(pick[:, 1], pick[:, 0])
    if "place_yaw_rad" in target:  # a carton is the same after half a turn
        more = (target["place_yaw_rad"] - target["yaw_rad"] - swing + np.pi / 2) % np.pi - np.pi / 2
        swing += np.nan_to_num(more)
    if arm.has_fixed_jaw:  # it stands aside by half the opening, and the carton ends against it
        pick += across(yaw) * open_m[:, None] / 2
        place += across(yaw + swing) * width[:, None] / 2
    return {
        "pick_m": pick,
        "pick_yaw_rad": yaw,
        "place_m": place,
        "place_yaw_rad": yaw + swing,
        "open_m": open_m,
        "closed_m": width - params.squeeze_m,
    }


def across(yaw_rad: Floats) -> Floats:
    """The tool's y while it points down."""
    return np.stack([np.sin(yaw_rad), -np.cos(yaw_rad), np.zeros_like(yaw_rad)], axis=1)


def serve(plan_grasp: Callable[[Columns, Columns, Params, Arm], Columns]) -> None:
    ports = Ports()
    for inputs in ports.rounds("task", "target"):
        task = inputs["task"]
        params = Params(**task.params)
        plan = plan_grasp(task.columns, inputs["target"].columns, params, task.arm)
        ports.send("plan", plan, round=task.round)

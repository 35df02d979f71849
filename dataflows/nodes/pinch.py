"""What the grasp nodes share: the plan for a pinch from above, once its axis is chosen."""

from collections.abc import Callable

import numpy as np

from dataflows.graph.task import Params
from dataflows.graph.topics import Columns
from dataflows.nodes.ik import reach_down
from dataflows.robots.arm import Arm
from dataflows.runtime.ports import Ports
from engine.guard.kinematics import Floats

_SPARE_RAD = 0.2  # at the ends of the wrist's range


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
        yaw = np.where(np.isfinite(more), least_turn(arm, yaw, (pick, 0.0), (place, swing)), yaw)
    if arm.has_fixed_jaw:  # it stands aside by half the opening, and the carton ends against it
        pick += across(yaw) * open_m[:, None] / 2
        place += across(yaw + swing) * width[:, None] / 2
    plan = {
        "pick_m": pick,
        "pick_yaw_rad": yaw,
        "place_m": place,
        "place_yaw_rad": yaw + swing,
        "open_m": open_m,
        "closed_m": width - params.squeeze_m,
    }
    if "place_m" in target:  # unlike the tray, it may be high up, or have cartons before it
        clear_m = np.fmax(target["place_m"][:, 2], target.get("over_m", np.nan))
        plan["carry_m"] = clear_m + height - params.depth_m
    return plan


def least_turn(arm: Arm, yaw_rad: Floats, *stops: tuple[Floats, Floats | float]) -> Floats:
    """Of this yaw and its opposite, the nearer to home that the wrist has the range for.

    Each stop is a position of the tool, and how much further it has turned by then.
    """
    yaws = yaw_rad % np.pi - np.array([[0], [np.pi]])
    wrist = np.array(
        [[reach_down(arm, at, yaw + more)[:, -1] for at, more in stops] for yaw in yaws]
    )
    beyond = (wrist < arm.low_rad[-1] + _SPARE_RAD) | (wrist > arm.high_rad[-1] - _SPARE_RAD)
    turn = (np.abs(wrist - arm.home_rad[-1]) + 2 * np.pi * beyond).sum(axis=1)
    chosen: Floats = np.where(turn[0] <= turn[1], yaws[0], yaws[1])
    return chosen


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

"""What the trajectory nodes share: the seven moves of a pick, and the answering of states."""

from collections.abc import Callable
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from dataflows.graph.schemas import SCHEMAS
from dataflows.graph.topics import Columns
from dataflows.nodes.ik import reach_down
from dataflows.robots.arm import Arm
from dataflows.runtime.ports import Message, Ports
from engine.guard.kinematics import Floats

CHUNK = 25
"""Control steps in a command. The plan needs no feedback, and each message costs 3 ms."""

HOVER, DESCEND, LIFT, CARRY, LOWER, RETREAT, RETURN = range(7)
IS_TRANSIT = np.isin(range(7), (HOVER, CARRY, RETURN))


class Timed(Protocol):
    def command(self, tick: int) -> Columns: ...


def waypoints(plan: Columns, clearance_m: float, arm: Arm) -> Floats:
    """(N, 8, J): home, over the carton, at it, over it, over the tray, in it, over it, home.

    The carry slopes down toward the tray. With a finite `carry_m` it is level, and no lower.
    """
    pick, place = plan["pick_m"], plan["place_m"]
    up = (0, 0, clearance_m)
    over_pick, over_place = pick + up, place + up
    over_place[:, 2] = np.maximum(over_place[:, 2], (pick[:, 2] + place[:, 2]) / 2 + clearance_m)
    if "carry_m" in plan:
        level_m = np.max([over_pick[:, 2], over_place[:, 2], plan["carry_m"]], axis=0)
        for over in (over_pick, over_place):
            over[:, 2] = np.fmax(over[:, 2], level_m)
    positions = np.concatenate([over_pick, pick, over_place, place])
    yaws = np.concatenate([plan["pick_yaw_rad"]] * 2 + [plan["place_yaw_rad"]] * 2)
    solved = reach_down(arm, positions, yaws)
    over_carton, at_carton, over_tray, in_tray = np.split(solved, 4)
    home = np.broadcast_to(arm.home_rad, at_carton.shape)
    path = [home, over_carton, at_carton, over_carton, over_tray, in_tray, over_tray, home]
    return np.where(has_plan(plan)[:, None, None], np.stack(path, axis=1), home[:, None])


def has_plan(plan: Columns) -> NDArray[np.bool_]:
    """A row of NaN has none, and its arm stays at home."""
    numbers = np.column_stack([plan[name] for name in SCHEMAS["plan"].columns])
    planned: NDArray[np.bool_] = np.isfinite(numbers).all(axis=1)
    return planned


def serve(make: Callable[[Message, Columns], Timed]) -> None:
    """Make a trajectory from each round's task and plan, and answer every state from it."""
    ports = Ports()
    planned = None
    for inputs in ports.rounds("task", "plan", "state"):
        task, state = inputs["task"], inputs["state"]
        if planned != task.round:
            trajectory, planned = make(task, inputs["plan"].columns), task.round
        if state.columns["active"].any():
            tick = state.metadata["tick"]
            ports.send("command", trajectory.command(tick), round=task.round, tick=tick)

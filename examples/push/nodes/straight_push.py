"""A plain dora node. Each message has a row for every environment."""

import json
import os

import numpy as np
import pyarrow as pa
from dora import Node
from kinematics import forward, step_toward

STEP_S, STEPS = 0.02, 25  # a command holds 1 to 50 control steps
BEHIND_M, OVER_M = 0.075, 0.12  # where the tool comes down, and how high it travels


class Push:
    """Four straight moves of a tool that points down: over, down, along and up."""

    def __init__(self, task: dict, target: dict) -> None:
        self.model = json.loads(task["metadata"]["model"])
        self.params = params = json.loads(task["metadata"]["params"])[os.environ["BENCHSIDE_NODE"]]
        block, mark = column(target, "position_m")[:, :2], column(task, "mark_m")[:, :2]
        ahead = (mark - block) / np.linalg.norm(mark - block, axis=1, keepdims=True)
        start = block - ahead * BEHIND_M
        end = mark - ahead * (column(target, "size_m")[:, :1] / 2 + params["stop_short_m"])
        # The hand is the same after half a turn.
        yaw = (np.arctan2(ahead[:, 1], ahead[:, 0]) + np.pi / 2) % np.pi - np.pi / 2

        self.joints = np.tile(self.model["home_rad"], (len(block), 1))
        tool, _ = forward(self.model, self.joints)
        self.home = np.column_stack([tool[:, :3, 3], np.arctan2(tool[:, 1, 0], tool[:, 0, 0])])
        low = params["height_m"]
        stops = (start, OVER_M), (start, low), (end, low), (end, OVER_M)
        path = [np.column_stack([xy, np.full(len(xy), z), yaw]) for xy, z in stops]
        self.moves = np.diff([self.home, *path], axis=0)  # (moves, rows, x y z and yaw)
        travel, push = params["travel_speed_m_s"], params["push_speed_m_s"]
        speeds = np.array([[travel], [travel], [push], [travel]])
        lengths = np.linalg.norm(self.moves[..., :3], axis=2)
        gentlest_s = np.pi * np.sqrt(lengths / 2 / params["accel_m_s2"])
        self.lasts_s = np.maximum(lengths / speeds, gentlest_s)

    def command(self, tick: int) -> pa.StructArray:
        """The setpoints that follow `tick`."""
        starts_s, steps = self.lasts_s.cumsum(axis=0) - self.lasts_s, []
        for time_s in (tick + 1 + np.arange(STEPS)) * STEP_S:
            share = np.clip((time_s - starts_s) / self.lasts_s, 0, 1)[..., None]
            pose = self.home + (self.moves * (1 - np.cos(np.pi * share)) / 2).sum(axis=0)
            self.joints = step_toward(self.model, self.joints, pose[:, :3], pose[:, 3])
            steps.append(self.joints)
        gripper_m = [self.params["fork_m"]] * STEPS
        rows = np.stack(steps, axis=1).tolist()
        return pa.array([{"joints_rad": row, "gripper_m": gripper_m} for row in rows])


def column(event: dict, name: str) -> np.ndarray:
    return np.array(event["value"].field(name).to_pylist())


def main() -> None:
    node, latest, planned = Node(), {}, None
    for event in node:
        if event["type"] != "INPUT":
            continue
        latest[event["id"]] = event
        number = event["metadata"]["round"]
        # Inputs come in any order, so wait until all three are of one round.
        if [each["metadata"]["round"] for each in latest.values()] != [number] * 3:
            continue
        if planned != number:
            push, planned = Push(latest["task"], latest["target"]), number
        if column(latest["state"], "active").any():
            tick = latest["state"]["metadata"]["tick"]
            node.send_output("command", push.command(tick), {"round": number, "tick": tick})


if __name__ == "__main__":
    main()

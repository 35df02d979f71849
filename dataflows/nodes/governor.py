"""Stands on the `command` topic, and slows each move just enough that the guard need not clamp it.

The path stays the same, and the gripper keeps in step with it. So the arm falls behind the
sender's clock, which suits a sender that plans ahead and not one that steers by `state`.
"""

import numpy as np
import pyarrow as pa

from dataflows.graph.topics import Columns, decode
from dataflows.nodes.pacer import Caps, Pacer
from dataflows.robots.arm import Arm
from dataflows.runtime.ports import Ports
from engine.guard.kinematics import Floats


class Governor:
    """For one round."""

    def __init__(self, start_rad: Floats, arm: Arm, caps: Caps) -> None:
        self._arm, self._rows, self._pacer = arm, len(start_rad), Pacer(start_rad, arm, caps)
        self._played = 0
        self._last: tuple[int, Columns] | None = None

    def retime(self, command: pa.Array, tick: int) -> Columns:
        """As many steps as it is given. What it cannot read, it marks for the guard to refuse."""
        if self._last and self._last[0] == tick:  # a rig asks again after a late answer
            return self._last[1]
        if not (asked := self._read(command)):
            return {"unusable": np.ones(self._rows, dtype=bool)}
        self._pacer.extend(asked)
        steps = asked["gripper_m"].shape[1]
        self._last = tick, self._pacer.command(self._played, steps)
        self._played += steps
        return self._last[1]

    def _read(self, command: pa.Array) -> Columns | None:
        try:
            columns = decode(command)
            gripper_m = columns["gripper_m"].reshape(self._rows, -1)
            joints_rad = columns["joints_rad"].reshape(*gripper_m.shape, len(self._arm.joints))
            if gripper_m.size and np.isfinite(joints_rad).all() and np.isfinite(gripper_m).all():
                return {"joints_rad": joints_rad, "gripper_m": self._arm.within_gripper(gripper_m)}
        except (AttributeError, KeyError, TypeError, ValueError):
            pass
        return None


def main() -> None:
    ports = Ports()
    begun = answered = None
    for inputs in ports.rounds("task", "state", "command"):
        task, state, command = inputs["task"], inputs["state"], inputs["command"]
        if begun != task.round:
            start_rad = state.columns.get("setpoint_rad", state.columns["joints_rad"])
            governor, begun = Governor(start_rad, task.arm, Caps.told_by(task.metadata)), task.round
        if command is not answered:
            answered, tick = command, command.metadata.get("tick", -1)
            ports.send("command", governor.retime(command.value, tick), round=task.round, tick=tick)


if __name__ == "__main__":
    main()

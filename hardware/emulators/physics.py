"""The process that steps an emulator's scene and judges its episodes."""

import sys
from collections.abc import Sequence
from multiprocessing.connection import Connection

from dataflows.graph.settings import CONTROL_DT_S, SceneSettings
from dataflows.robots.arm import Arm
from dataflows.trusted.cell import Cell
from dataflows.trusted.games import task_rules
from dataflows.trusted.verifier import Outcome, Verifier
from dataflows.trusted.world import Snapshot
from hardware.emulators.calls import answer
from hardware.emulators.device import STEP_S, Drive, Truth, View

_STEPS_A_PERIOD = round(CONTROL_DT_S / STEP_S)
_SETTLING_S = 2.0


class Physics:
    def __init__(self, arm: Arm) -> None:
        self._arm, self._cell, self._time_s = arm, Cell(arm), 0.0
        self.reset(0, SceneSettings())

    def place(self, joints_rad: Sequence[float], gripper_m: float) -> Truth:
        self._cell.place(joints_rad, gripper_m)
        return self._truth()

    def lay_down(self, joints_rad: Sequence[float]) -> Truth:
        """Leave the arm there without power, until it has come to rest."""
        open_m = self._arm.gripper_m[1]
        self._cell.place(joints_rad, open_m)
        self._cell.advance(_SETTLING_S, joints_rad, open_m, [False] * (len(joints_rad) + 1))
        return self._truth()

    def reset(self, seed: int, settings: SceneSettings) -> None:
        self._seed, self._layout = seed, task_rules(settings)([seed], settings, self._arm).layout
        self._limit_s = settings.episode_s
        self._cell.reset(self._layout)
        self._verifier: Verifier | None = None
        self._outcome, self._steps, self._has_struck = Outcome.RUNNING, 0, False

    def begin(self) -> None:
        self._verifier = Verifier(self._layout, self._limit_s, self._arm)
        self._outcome, self._steps, self._has_struck = Outcome.RUNNING, 0, False

    def step(self, drive: Drive) -> Truth:
        self._cell.advance(STEP_S, drive.joints_rad, drive.gripper_m, drive.powered)
        self._time_s += STEP_S
        self._steps += self._verifier is not None and self._outcome is Outcome.RUNNING
        if self._verifier and self._steps % _STEPS_A_PERIOD == 0:
            now = self.snapshot()
            self._has_struck |= bool(now.struck[0])
            if self._outcome is Outcome.RUNNING:
                self._outcome = Outcome(self._verifier.judge(now, self._steps * STEP_S)[0])
        return self._truth()

    def has_struck(self) -> bool:
        return self._has_struck

    def verdict(self) -> tuple[str, float]:
        return self._outcome.name.lower(), self._steps * STEP_S

    def snapshot(self) -> Snapshot:
        return self._cell.snapshot()

    def view(self) -> View:
        return View(self._seed, self._layout, self.snapshot())

    def _truth(self) -> Truth:
        cell = self._cell
        return Truth(
            tuple(map(float, cell.joints_rad)),
            tuple(map(float, cell.joint_speed_rad_s)),
            float(cell.gripper_m),
            tuple(map(float, cell.load)),
            self._time_s,
        )


def main() -> None:
    front = Connection(int(sys.argv[1]))
    physics = Physics(front.recv())
    while answer(front, physics):
        pass


if __name__ == "__main__":
    main()

"""One batch of episodes. Every setpoint passes the guard, and every step the verifier."""

from collections.abc import Iterator, Sequence

import numpy as np

from dataflows.graph.settings import CONTROL_DT_S, SceneSettings
from dataflows.graph.topics import Columns
from dataflows.robots.arm import Arm
from dataflows.runtime.messages import Verdict
from dataflows.trusted.command import Command
from dataflows.trusted.shelf import draw_layout
from dataflows.trusted.verifier import Outcome, Verifier
from dataflows.trusted.world import World
from engine.guard.guard import Decision, Guard
from engine.guard.tally import ClampTally

_SORTED_ROUNDS = 16


def deal_rounds(
    seeds: Sequence[int], batch: int, scene: SceneSettings, arm: Arm
) -> Iterator[list[int]]:
    """A round lasts as long as its slowest episode, so those with nearby targets go together."""
    for start in range(0, len(seeds), _SORTED_ROUNDS * batch):
        some = seeds[start : start + _SORTED_ROUNDS * batch]
        layout = draw_layout(some, scene, arm)
        x, y, _ = layout.position_m[np.arange(len(some)), layout.target].T
        ordered = [some[index] for index in np.lexsort((y, x > x.mean()))]
        for first in range(0, len(ordered), batch):
            yield ordered[first : first + batch]


class Round:
    def __init__(
        self, number: int, seeds: Sequence[int], world: World, guard: Guard, scene: SceneSettings
    ) -> None:
        """Rows beyond the seeds are filled, and inactive from the start."""
        self.number, self.tick = number, 0
        self.layout = draw_layout([*seeds, *[0] * (world.batch - len(seeds))], scene, world.arm)
        self.active = np.arange(world.batch) < len(seeds)
        self.seeds, self._world, self._guard = seeds, world, guard
        self._verifier = Verifier(self.layout, scene.episode_s, world.arm)
        self._clamped_steps = np.zeros(world.batch, dtype=np.int64)
        world.reset(self.layout)
        self.now = world.snapshot()
        home = np.tile(world.arm.home_rad, (world.batch, 1))
        self._allowed = guard.start(home, np.full(world.batch, world.arm.gripper_m[1]))

    @property
    def time_s(self) -> float:
        return self.tick * CONTROL_DT_S

    @property
    def state(self) -> Columns:
        """The `state` topic: what the arm's own sensors know."""
        now = self.now
        return {"joints_rad": now.joints_rad, "gripper_m": now.gripper_m, "active": self.active}

    def screen(self, command: Command) -> Iterator[Decision]:
        """The guard's decision on each step of a command, from the setpoint now in force."""
        allowed, running = self._allowed, self.active.copy()
        for joints_rad, gripper_m in command.steps:
            if joints_rad is not None and gripper_m is not None and not running.all():
                # An arm whose episode is over stays where it is.
                joints_rad = np.where(running[:, None], joints_rad, allowed.joints_rad)
                gripper_m = np.where(running, gripper_m, allowed.gripper_m)
            decision = self._guard.step(allowed, joints_rad, gripper_m, command.age_s)
            allowed = decision.state
            yield decision

    def step(self, decision: Decision, tally: ClampTally) -> list[Verdict]:
        """Apply the next decision, and return the verdicts of the episodes that this ends."""
        tally.add(decision, self.active)
        self._clamped_steps += decision.clamped
        self._move(decision)

        outcomes = self._verifier.judge(self.now, self.time_s)
        ended = np.flatnonzero(self.active & (outcomes != Outcome.RUNNING))
        self.active[ended] = False
        return [
            Verdict(
                seed=self.seeds[row],
                round=self.number,
                row=row,
                outcome=Outcome(outcomes[row]).name.lower(),
                duration_s=round(self.time_s, 3),
                clamped_steps=self._clamped_steps[row].item(),
            )
            for row in ended.tolist()
        ]

    def brake(self) -> None:
        """Bring every arm to rest, and abandon its episode without a verdict."""
        while not self._allowed.at_rest.all():
            self._move(self._guard.hold(self._allowed))
        self.active[:] = False

    def _move(self, decision: Decision) -> None:
        self._allowed = allowed = decision.state
        self._world.step(allowed.joints_rad, allowed.velocity_rad_s, allowed.gripper_m)
        self.now = self._world.snapshot()
        self.tick += 1

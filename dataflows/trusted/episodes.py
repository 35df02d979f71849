"""One batch of episodes. Every setpoint passes the guard, and every step the verifier."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from dataflows.graph.settings import CONTROL_DT_S, SceneSettings
from dataflows.graph.topics import Columns
from dataflows.robots.arm import Arm
from dataflows.runtime.messages import Verdict
from dataflows.trusted.command import Command
from dataflows.trusted.games import rules_of
from dataflows.trusted.rules import Outcomes, Rules
from dataflows.trusted.shelf import Layout
from dataflows.trusted.speech import Said
from dataflows.trusted.verifier import Outcome
from dataflows.trusted.world import World
from engine.guard.guard import Decision, Guard
from engine.guard.tally import ClampTally

_SORTED_ROUNDS = 16
_SHORTEST_CHAIN = 4


def deal_rounds(
    seeds: Sequence[int], batch: int, scene: SceneSettings, arm: Arm, tells_poses: bool
) -> Iterator[list[int]]:
    """A round lasts as long as its slowest episode, so those with nearby targets go together.

    That is only where the graph is told the true poses, as a row's place then gives its target's.
    """
    if scene.person == "operator":  # who takes them one by one, in their order
        yield from ([seed] for seed in seeds)
        return
    if scene.reset == "robot":  # with a row for each episode, none would follow a reset
        batch = min(batch, math.ceil(len(seeds) / _SHORTEST_CHAIN))
    if scene.own or not tells_poses:
        yield from (list(seeds[first : first + batch]) for first in range(0, len(seeds), batch))
        return
    for start in range(0, len(seeds), _SORTED_ROUNDS * batch):
        some = seeds[start : start + _SORTED_ROUNDS * batch]
        layout = rules_of(scene)(some, scene, arm).layout
        x, y, _ = layout.position_m[np.arange(len(some)), layout.target].T
        ordered = [some[index] for index in np.lexsort((y, x > x.mean()))]
        for first in range(0, len(ordered), batch):
            yield ordered[first : first + batch]


def rules_for(seeds: Sequence[int], world: World, scene: SceneSettings) -> Rules:
    return rules_of(scene)([*seeds, *[0] * (world.batch - len(seeds))], scene, world.arm)


class Round:
    """A turn of each episode. `number`, `tick` and `active` are those of the present turn."""

    def __init__(
        self,
        number: int,
        seeds: Sequence[int],
        world: World,
        guard: Guard,
        scene: SceneSettings,
        rules: Rules | None = None,
    ) -> None:
        """Rows beyond the seeds are filled, and inactive from the start."""
        self.seeds, self._world, self._guard = seeds, world, guard
        self.rules = rules or rules_for(seeds, world, scene)
        self.turn, self.frames = 0, np.zeros(world.batch, dtype=np.int64)
        self.waiting = np.arange(world.batch) < len(seeds)  # for their next turn
        self._steps = np.zeros(world.batch, dtype=np.int64)  # in the turns before
        self._turns_at_s: list[list[str]] = [[] for _ in seeds]
        self._clamped_steps = np.zeros(world.batch, dtype=np.int64)
        self._first = number
        self._begin(number, self.rules.layout)

    def again(self, number: int) -> None:
        """Begin the next turn of those `waiting`.

        Each scene goes on from the step at which its own turn ended, and so owes nothing to how
        long the others took.
        """
        self.turn += 1
        self._begin(number, self.layout.moved_to(self.left_poses))

    def _begin(self, number: int, layout: Layout) -> None:
        world = self._world
        self.number, self.tick = number, 0
        self.active, self.waiting = self.waiting, np.zeros_like(self.waiting)
        self.rules.begin_turn(layout, self.active.copy())
        self.left_poses = self.layout.poses  # as each row's turn ended
        world.reset(self.layout)
        self.now = world.snapshot()
        home = np.tile(world.arm.home_rad, (world.batch, 1))
        self.left_rad = home.copy()
        self._allowed = self._guard.start(home, np.full(world.batch, world.arm.gripper_m[1]))

    @property
    def layout(self) -> Layout:
        return self.rules.layout

    def briefing(self) -> tuple[Columns, Columns]:
        """The `task` and `objects` topics."""
        task, objects = self.rules.briefing()
        return task | {"turn": np.full(len(self.active), self.turn)}, objects

    def hear(self, said: Said) -> list[Verdict]:
        """Before the turn's first step. Returns the verdicts of the episodes that this ends."""
        return self._settle(self.rules.hear(said, self.active.copy()))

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
        return self._settle(self.rules.judge(self.now, self.time_s, self.active))

    def _settle(self, outcomes: Outcomes) -> list[Verdict]:
        verdicts = []
        for row in np.flatnonzero(self.active & (outcomes != Outcome.RUNNING)).tolist():
            self.active[row], outcome = False, outcomes[row]
            self._steps[row] += self.tick
            if self.tick:
                self.left_poses[row] = self.now.carton_poses[row]
                self.left_rad[row] = self.now.joints_rad[row]
            so_far_s = round(self._steps[row].item() * CONTROL_DT_S, 3)
            if outcome == Outcome.AGAIN and self.turn + 1 < self.rules.most_turns:
                self.waiting[row] = True
                self._turns_at_s[row].append(str(so_far_s))
                continue
            facts = {
                "seed": self.seeds[row],
                "round": self._first,
                "row": row,
                "outcome": self.rules.name(
                    Outcome.TIMEOUT if outcome == Outcome.AGAIN else outcome
                ),
                "duration_s": so_far_s,
                "clamped_steps": self._clamped_steps[row].item(),
                "turns": self.turn + 1,
                "turns_at_s": " ".join(self._turns_at_s[row]),
                "frames": self.frames[row].item(),
            }
            verdicts.append(Verdict.model_validate(facts | self.rules.notes(row)))
        return verdicts

    def brake(self) -> None:
        """Bring every arm to rest, and abandon its episode without a verdict."""
        while not self._allowed.at_rest.all():
            self._move(self._guard.hold(self._allowed))
        self.active[:] = self.waiting[:] = False

    def _move(self, decision: Decision) -> None:
        self._allowed = allowed = decision.state
        self._world.step(allowed.joints_rad, allowed.velocity_rad_s, allowed.gripper_m)
        self.now = self._world.snapshot()
        self.tick += 1

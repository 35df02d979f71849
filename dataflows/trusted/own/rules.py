"""The rules of a user's task: their reset lays out each episode, and their verifier ends it."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from dataflows.graph.settings import SceneSettings
from dataflows.graph.topics import Columns
from dataflows.robots.arm import Arm
from dataflows.trusted.own.physics import read_stage
from dataflows.trusted.own.programs import program
from dataflows.trusted.own.stage import OwnSnapshot, Stage
from dataflows.trusted.own.start import Start, read_start
from dataflows.trusted.rules import Outcomes, Rules
from dataflows.trusted.shelf import Layout
from dataflows.trusted.verifier import Outcome
from dataflows.trusted.world import Flags, Snapshot
from engine.core.observation import FaultKind
from engine.guard.kinematics import Floats

_OUTCOME = re.compile(r"[a-z][a-z0-9_]{0,39}")
_RESERVED = {"halted", *FaultKind}  # of episodes that had no verdict
_FIRST_CODE = 1000  # beyond every `Outcome`


class OwnRules(Rules):
    """Raises `BadInputError` for any mistake in the user's files."""

    def __init__(self, seeds: Sequence[int], scene: SceneSettings, arm: Arm) -> None:
        assert scene.own
        self._stage, self._columns = self.shelf(scene, arm), scene.own.columns
        self._reset = program(scene.own.reset, "reset")
        self._verify = program(scene.own.verifier, "verify")
        self.starts = [self._start(seed) for seed in seeds]
        self._outcomes: list[str] = []
        super().__init__(seeds, scene, arm)

    @classmethod
    def shelf(cls, scene: SceneSettings, arm: Arm) -> Stage:
        assert scene.own
        return read_stage(scene.own.model)

    def draw(self) -> Layout:
        names, objects = self._stage.names, np.array([start.objects for start in self.starts])
        wanted = [start.task.get("target", np.array("")).tolist() for start in self.starts]
        drawn = Layout(
            shelf=self._stage,
            position_m=objects[..., :3],
            yaw_rad=np.zeros(objects.shape[:2]),
            mass_kg=objects[..., 7],
            friction=objects[..., 8],
            target=np.array([names.index(name) if name in names else -1 for name in wanted]),
            names=np.tile(names, (len(objects), 1)),
            colours=np.zeros_like(objects[..., :3]),  # cameras take them from the scene's file
        )
        return drawn.moved_to(objects[..., :7])

    def begin_turn(self, layout: Layout, playing: Flags) -> None:
        self.layout = layout

    def briefing(self) -> tuple[Columns, Columns]:
        layout, sizes_m = self.layout, self._stage.carton_sizes_m
        task = {name: np.array([s.task[name] for s in self.starts]) for name in self._columns}
        objects = {
            "name": layout.names,
            "position_m": layout.position_m,
            "quaternion": layout.poses[..., 3:],
            "size_m": np.tile(sizes_m, (len(self.starts), 1, 1)),
        }
        return task, objects

    def judge(self, now: Snapshot, time_s: float, moving: Flags) -> Outcomes:
        assert isinstance(now, OwnSnapshot)
        outcomes = np.full(len(moving), Outcome.RUNNING.value)
        tools_m = self.arm.chain.pose_and_jacobian(now.joints_rad)[0][:, :3, 3]
        is_last = time_s >= self.scene.episode_s
        for row in np.flatnonzero(moving).tolist():
            start = self.starts[row]
            state = self._state(now, row, tools_m[row]) | {"time_s": time_s, "is_last": is_last}
            task = {name: v.copy() if v.ndim else v.item() for name, v in start.task.items()}
            outcome = self._verify(state, task, start.memory)
            if outcome is not None or is_last:
                outcomes[row] = self._code("timeout" if outcome is None else outcome)
        return outcomes

    def name(self, outcome: int) -> str:
        is_theirs = outcome >= _FIRST_CODE
        return self._outcomes[outcome - _FIRST_CODE] if is_theirs else super().name(outcome)

    def _start(self, seed: int) -> Start:
        given = self._reset(np.random.default_rng(seed))
        try:
            return read_start(given, self._stage, self._columns)
        except ValueError as error:  # which must not give away a held-out seed
            raise self._reset.mistake(f"returned {error}") from None

    def _state(self, now: OwnSnapshot, row: int, tool_m: Floats) -> dict[str, Any]:
        """In copies, so that nothing the verifier does reaches a topic."""
        poses, velocity = now.carton_poses[row].copy(), now.carton_velocity[row].copy()
        return {
            "joints_rad": now.joints_rad[row].copy(),
            "joint_speed_rad_s": now.joint_speed_rad_s[row].copy(),
            "home_rad": np.array(self.arm.home_rad),
            "gripper_m": float(now.gripper_m[row]),
            "tool_m": tool_m,
            "struck": bool(now.struck[row]),
            "objects": {
                name: {
                    "position_m": poses[index, :3],
                    "quaternion": poses[index, 3:],
                    "velocity_m_s": velocity[index, :3],
                    "spin_rad_s": velocity[index, 3:],
                    "touched": bool(now.touched[row, index]),
                    "fingers": int(now.fingers_touching[row, index]),
                }
                for index, name in enumerate(self._stage.names)
            },
        }

    def _code(self, outcome: object) -> int:
        if not (isinstance(outcome, str) and _OUTCOME.fullmatch(outcome)):
            fix = 'return None to go on, "success", or a word in lower case such as "fell_off"'
            raise self._verify.mistake(f"returned {' '.join(repr(outcome).split())[:60]}; {fix}")
        if outcome in _RESERVED:
            raise self._verify.mistake(f'returned "{outcome}", which names a fault; choose another')
        if outcome not in self._outcomes:
            self._outcomes.append(str(outcome))
        return _FIRST_CODE + self._outcomes.index(outcome)

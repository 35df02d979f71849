"""The robot's own reset: it puts the delivered carton back, and the next episode begins from there.

It is part of the environment, so it knows the true poses and has fixed settings of its own. Its
moves pass the guard. Wherever it cannot be done, or fails, the scene is teleported.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from dataflows.graph.settings import SceneSettings
from dataflows.graph.task import Params
from dataflows.graph.topics import Columns
from dataflows.nodes.pacer import Caps
from dataflows.nodes.pinch import pinch
from dataflows.nodes.straight_trajectory import StraightTrajectory
from dataflows.robots.arm import Arm
from dataflows.runtime.messages import Reset, Verdict
from dataflows.trusted.command import Command
from dataflows.trusted.episodes import Round
from dataflows.trusted.rules import Outcomes, Rules
from dataflows.trusted.shelf import Layout
from dataflows.trusted.verifier import Outcome, is_upright, stands_in_tray
from dataflows.trusted.world import Flags, Snapshot, World
from engine.guard.guard import Guard
from engine.guard.kinematics import Floats
from engine.guard.tally import ClampTally

_LIMIT_S = 30.0
_NEAR_M = 0.02  # of its place, for a carton of full size


class RobotReset:
    """For one job. A row's first episode is laid out from its seed, as is any after a teleport."""

    def __init__(self, world: World, guard: Guard, scene: SceneSettings) -> None:
        self._world, self._guard = world, guard
        self._scene = scene.model_copy(update={"episode_s": _LIMIT_S})
        self._is_kept = np.zeros(world.batch, dtype=bool)
        self._kept: Layout | None = None
        self._places = np.empty(0)  # where the cartons belong: as they were last teleported

    def carry_over(self, drawn: Layout) -> Layout:
        """In a scene that the robot has reset, the seed chooses only which carton is wanted."""
        kept, rows = self._kept, self._is_kept[:, None]
        if kept is None:
            self._places = drawn.poses
            return drawn
        self._places = np.where(rows[..., None], self._places, drawn.poses)
        return replace(
            drawn.moved_to(np.where(rows[..., None], kept.poses, drawn.poses)),
            mass_kg=np.where(rows, kept.mass_kg, drawn.mass_kg),
            friction=np.where(rows, kept.friction, drawn.friction),
        )

    def run(
        self, played: Round, verdicts: Sequence[Verdict], may_move: Callable[[Round], bool]
    ) -> list[Verdict]:
        """The verdicts, each with how its scene was reset. After a stop they have no reset."""
        left, arm = played.layout.moved_to(played.left_poses), self._world.arm
        belongs = left.moved_to(self._places)
        rules = _PuttingBack(left, belongs, self._scene, arm)
        is_home = np.abs(played.left_rad - arm.home_rad).max(axis=1) < arm.settles_within_rad
        in_place = _in_place(left.poses, belongs)
        is_tidy = is_home & (in_place | rules.is_target).all(axis=1)
        is_done = is_tidy & in_place.all(axis=1)
        can_try = is_tidy & stands_in_tray(left.poses[rules.is_target], left)

        putting = Round(played.number, played.seeds, self._world, self._guard, self._scene, rules)
        putting.active &= can_try
        tried = {v.row: v for v in self._put_back(putting, _plan(left, belongs, arm), may_move)}
        if not may_move(putting):
            putting.brake()
            return list(verdicts)

        def with_reset(verdict: Verdict) -> Verdict:
            reset, attempt = Reset.IMPOSSIBLE, tried.get(verdict.row)
            if attempt:
                reset = Reset.DONE if attempt.outcome == "success" else Reset.FAILED
            elif is_done[verdict.row]:
                reset = Reset.NEEDLESS
            facts = {"reset": reset, "reset_s": attempt.duration_s if attempt else 0.0}
            return verdict.model_copy(update=facts | {"carried": bool(was_kept[verdict.row])})

        was_kept, self._is_kept = self._is_kept, np.zeros_like(self._is_kept)
        told = [with_reset(verdict) for verdict in verdicts]
        self._is_kept[[v.row for v in told if v.reset in (Reset.DONE, Reset.NEEDLESS)]] = True
        self._kept = left.moved_to(putting.left_poses)
        return told

    def _put_back(
        self, putting: Round, plan: Columns, may_move: Callable[[Round], bool]
    ) -> list[Verdict]:
        limits, verdicts = self._guard.limits, list[Verdict]()
        if not putting.active.any():
            return verdicts
        speeds, accels = np.array(limits.joint_speed_rad_s), np.array(limits.joint_accel_rad_s2)
        params = Params(
            transit_speed_m_s=0.7 * limits.tool_speed_m_s,
            approach_speed_m_s=0.3 * limits.tool_speed_m_s,
            joint_accel_rad_s2=accels.min() / 2,
            clearance_m=1.5 * putting.layout.shelf.carton_sizes_m[:, 2].max(),
            grip_wait_s=0.3,
        )
        plan = {name: _only(column, putting.active) for name, column in plan.items()}
        caps = Caps(limits.tool_speed_m_s, speeds, accels)
        trajectory, tally = StraightTrajectory(plan, params, self._world.arm, caps), ClampTally()
        while putting.active.any():
            command = trajectory.command(putting.tick)
            steps = (command[name].swapaxes(0, 1) for name in ("joints_rad", "gripper_m"))
            for decision in list(putting.screen(Command(list(zip(*steps, strict=True))))):
                if not may_move(putting):
                    return verdicts
                verdicts += putting.step(decision, tally)
        return verdicts


class _PuttingBack(Rules):
    """Judged as a pick is, but it succeeds with every carton in its place."""

    def __init__(self, left: Layout, belongs: Layout, scene: SceneSettings, arm: Arm) -> None:
        self.layout, self._belongs, self.scene, self.arm = left, belongs, scene, arm
        self.is_target = np.arange(left.yaw_rad.shape[1]) == left.target[:, None]

    def judge(self, now: Snapshot, time_s: float, moving: Flags) -> Outcomes:
        outcome = super().judge(now, time_s, moving)
        outcome[outcome == Outcome.SUCCESS] = Outcome.NEVER_GRASPED  # it is still in the tray
        if (is_put_down := outcome == Outcome.DROPPED).any():
            is_back = _in_place(now.carton_poses, self._belongs).all(axis=1)
            outcome[is_put_down & is_back] = Outcome.SUCCESS
        return outcome


def _in_place(poses: Floats, belongs: Layout) -> Flags:
    """(N, cartons)"""
    off_m = np.linalg.norm(poses[..., :3] - belongs.position_m, axis=-1)
    near: Flags = off_m < _NEAR_M * belongs.shelf.carton_scale[0]
    return near & is_upright(poses)


def _plan(left: Layout, belongs: Layout, arm: Arm) -> Columns:
    each = np.arange(len(left.target)), left.target
    position_m, size_m = left.position_m[each], left.shelf.carton_sizes_m[left.target]
    target = {
        "position_m": position_m,
        "yaw_rad": left.yaw_rad[each],
        "size_m": size_m,
        "place_yaw_rad": belongs.yaw_rad[each],
    }
    spot = {"tray_m": belongs.position_m[each] - size_m * (0, 0, 0.5)}
    bearing = np.arctan2(position_m[:, 1], position_m[:, 0])
    yaw = bearing + (target["yaw_rad"] - bearing + np.pi / 2) % np.pi - np.pi / 2
    _, across, up = left.shelf.carton_scale
    params = Params(depth_m=0.025 * up, squeeze_m=0.02 * across, release_height_m=0.003)
    open_m = arm.within_gripper(size_m[:, 1] + 0.024 * across)
    return pinch(spot, target, params, arm, yaw, size_m[:, 1], open_m)


def _only(column: Floats, rows: Flags) -> Floats:
    """The other rows get a copy of the first of these, which is within reach and goes unused."""
    return column[np.where(rows, np.arange(len(rows)), rows.argmax())]

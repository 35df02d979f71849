"""Tries a user's arm and task with the arm at rest. It takes files for settings and an answer."""

import sys
from pathlib import Path

import mujoco
import numpy as np

from dataflows.graph.settings import CONTROL_DT_S, SceneSettings, Settings
from dataflows.robots.arm import Arm
from dataflows.robots.mjcf import text_of
from dataflows.trusted.armed import ArmedCell, powered_model
from dataflows.trusted.games import rules_of
from dataflows.trusted.mujoco_world import MujocoWorld
from dataflows.trusted.own.physics import mujoco_said
from dataflows.trusted.own.rules import OwnRules
from dataflows.trusted.verifier import Outcome
from engine.core.errors import BadInputError

_SEEDS, _RESETS, _STEPS = 4, 64, 25
_SAME_M = 1e-6


def try_arm(arm: Arm) -> None:
    """The guard's kinematics are our own reading of the model, so MuJoCo's must agree."""
    try:
        cell = ArmedCell(arm, mujoco.MjModel.from_xml_string(text_of(powered_model(arm))))
    except ValueError as error:
        raise BadInputError(f"{arm.source}: model: {mujoco_said(error)}") from None
    for pose in np.random.default_rng(0).uniform(arm.low_rad, arm.high_rad, (8, len(arm.joints))):
        cell.place(pose, arm.gripper_m[1])
        frames, joints = arm.chain.frames(pose[None])[:, 0], slice(len(pose))
        theirs = np.hstack([cell.data.xaxis[joints], cell.data.xanchor[joints]])
        if np.abs(np.hstack([frames[:, :3, 2], frames[:, :3, 3]]) - theirs).max() > _SAME_M:
            raise BadInputError(
                f"{arm.source}: model: the guard and MuJoCo read its joints differently; "
                "give each body a plain pos and quat, and each joint an axis"
            )
    cell.place(arm.home_rad, arm.gripper_m[1])
    try:
        cell.advance(_STEPS * CONTROL_DT_S, arm.home_rad, arm.gripper_m[1])
    except FloatingPointError:
        fix = "lower the stiffness, or give its joints an armature"
        raise BadInputError(f"{arm.source}: motors: the physics diverges at home; {fix}") from None
    if (off_rad := np.abs(cell.joints_rad - arm.home_rad)).max() > arm.settles_within_rad:
        raise BadInputError(
            f"{arm.source}: motors: {arm.joints[off_rad.argmax()]} strays {off_rad.max():.2g} rad "
            "from home; raise its stiffness, damping or effort, or else settles_within_rad"
        )


def try_scene(arm: Arm, scene: SceneSettings) -> None:
    rules = rules_of(scene)(range(_SEEDS), scene, arm)
    world = MujocoWorld(arm, _SEEDS, rules.shelf(scene, arm))
    world.reset(rules.layout)
    if world.snapshot().struck.any():
        fix = f"change home_rad, or {Path(scene.own.model).name if scene.own else '[shelf]'}"
        raise BadInputError(f"{arm.source}: at home the arm touches the scene; {fix}")
    if not isinstance(rules, OwnRules):
        return
    assert scene.own
    first, second = (OwnRules(range(_RESETS), scene, arm) for _ in range(2))
    if _drawn(first) != _drawn(second):
        raise BadInputError(
            f"{Path(scene.own.reset).name}: reset() gives two results for one seed; "
            "draw everything from the generator that it is given"
        )
    home = np.tile(arm.home_rad, (_SEEDS, 1))
    running, succeeded = np.ones(_SEEDS, dtype=bool), 0
    for time_s in (*(CONTROL_DT_S * np.arange(1, _STEPS)).tolist(), scene.episode_s):
        world.step(home, 0 * home, np.full(_SEEDS, arm.gripper_m[1]))
        outcomes = rules.judge(world.snapshot(), time_s, running)
        running &= outcomes == Outcome.RUNNING
        succeeded += sum(rules.name(outcome) == "success" for outcome in outcomes)
    if succeeded == _SEEDS:
        raise BadInputError(
            f"{Path(scene.own.verifier).name}: verify() gives success though the arm has not "
            f"moved, in {_SEEDS} episodes of {_SEEDS}; check it, and the reset"
        )


def _drawn(rules: OwnRules) -> list[bytes]:
    return [
        each.tobytes() for start in rules.starts for each in (start.objects, *start.task.values())
    ]


def main(asked: Path, answer: Path) -> None:
    settings = Settings.model_validate_json(asked.read_bytes())
    try:
        try_arm(settings.arm)
        try_scene(settings.arm, settings.scene)
    except BadInputError as error:
        answer.write_text(str(error))
    else:
        answer.write_text("")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))

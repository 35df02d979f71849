"""The end grasp, the straight trajectory and the governor, against the real guard."""

import numpy as np
import pyarrow as pa
import pytest

from dataflows.graph.settings import CONTROL_DT_S, GuardSettings, SceneSettings
from dataflows.graph.task import Params, task_metadata
from dataflows.graph.topics import decode, encode
from dataflows.nodes import end_grasp
from dataflows.nodes.governor import Governor
from dataflows.nodes.pacer import Caps
from dataflows.nodes.pose import locate
from dataflows.nodes.route import CHUNK, waypoints
from dataflows.nodes.straight_trajectory import StraightTrajectory
from dataflows.nodes.trajectory import Trajectory
from dataflows.robots.registry import ARMS, arm_named
from dataflows.trusted.command import MALFORMED, read_command
from dataflows.trusted.shelf import briefing, draw_layout
from engine.core.runner import Job
from engine.guard.guard import Guard
from tests.dataflows.runtime.conftest import Attended
from tests.support.pick import WORKING, WORKING_ON, copy_pick

HASTY = {"transit_speed_m_s": 3, "approach_speed_m_s": 3, "joint_accel_rad_s2": 100}


class Case:
    """Settings far beyond the guard's caps, and beyond the gripper's range."""

    def __init__(self, name="panda", seeds=range(8)):
        self.arm = arm = arm_named(name)
        self.limits = GuardSettings(
            joint_accel_share=0.7, tool_speed_m_s=0.55 * arm.tool_speed_m_s
        ).limits(arm)
        self.caps = Caps.told_by(task_metadata({}, arm, self.limits))
        self.home = np.tile(arm.home_rad, (len(seeds), 1))
        given = WORKING_ON.get(name, WORKING) | HASTY | {"squeeze_m": 0.1}
        self.params = Params(**given, depth_m=0.01)
        task, objects = briefing(draw_layout(seeds, SceneSettings(), arm))
        self.plan = end_grasp.plan_grasp(task, locate(task, objects), self.params, arm)

    def blended(self, steps=400):
        return Trajectory(self.plan, self.params, self.arm).command(0, steps)

    def straight(self):
        return StraightTrajectory(self.plan, self.params, self.arm, self.caps).command(0, 400)

    def governed(self):
        governor, asked = Governor(self.home, self.arm, self.caps), self.blended()
        chunks = [
            governor.retime(encode({k: v[:, tick : tick + CHUNK] for k, v in asked.items()}), tick)
            for tick in range(0, 400, CHUNK)
        ]
        return {key: np.hstack([chunk[key] for chunk in chunks]) for key in asked}

    def is_clamped(self, command):
        guard, sent = Guard(self.arm.chain, self.limits, CONTROL_DT_S), decode(encode(command))
        state = guard.start(self.home, self.plan["open_m"])
        for step in zip(sent["joints_rad"].swapaxes(0, 1), sent["gripper_m"].T, strict=True):
            if (decision := guard.step(state, *step)).clamps:
                return True
            state = decision.state
        return False

    def tool_m(self, joints_rad):
        poses, _ = self.arm.chain.pose_and_jacobian(joints_rad.reshape(-1, joints_rad.shape[-1]))
        return poses[:, :3, 3].reshape(*joints_rad.shape[:-1], 3)


def furthest_m(points, corners):
    """How far (N, steps, 3) points stray from the lines through (N, corners, 3)."""
    start, line = corners[:, None, :-1], np.diff(corners, axis=1)[:, None]
    offset = points[:, :, None] - start
    along = ((offset * line).sum(3) / ((line * line).sum(3) + 1e-18)).clip(0, 1)
    return np.linalg.norm(offset - along[..., None] * line, axis=3).min(axis=2).max()


@pytest.mark.parametrize("arm", ARMS)
@pytest.mark.parametrize("way", [Case.straight, Case.governed])
def test_a_hasty_pick_is_slowed_to_within_the_guard_and_still_grips_in_place(arm, way):
    case = Case(arm)
    command = way(case)
    assert case.is_clamped(case.blended())
    assert not case.is_clamped(command)
    holding = command["gripper_m"] < case.plan["open_m"][:, None] / 2
    closes = holding.argmax(axis=1)
    for step, site in ((closes, "pick_m"), (closes + holding.sum(axis=1), "place_m")):
        tool_m = case.tool_m(command["joints_rad"][np.arange(len(step)), step])
        np.testing.assert_allclose(tool_m, case.plan[site], atol=2e-3)
    np.testing.assert_allclose(command["joints_rad"][:, -1], case.home, atol=1e-6)


def test_the_straight_trajectory_keeps_to_its_lines_where_the_blended_one_swings_wide():
    case = Case()
    corners = case.tool_m(waypoints(case.plan, case.params.clearance_m, case.arm))
    assert furthest_m(case.tool_m(case.straight()["joints_rad"]), corners) < 0.004
    assert furthest_m(case.tool_m(case.blended()["joints_rad"]), corners) > 0.05


def test_the_governor_keeps_the_path_and_a_row_feels_no_other():
    case = Case()
    governed, asked = case.governed()["joints_rad"], case.blended()["joints_rad"]
    path = case.tool_m(np.hstack([case.home[:, None], asked]))
    assert furthest_m(case.tool_m(governed[:2]), path[:2]) < 0.01
    np.testing.assert_allclose(Case(seeds=[5]).governed()["joints_rad"][0], governed[5], atol=1e-9)


def test_the_governor_answers_a_repeated_tick_alike_and_leaves_nonsense_to_the_guard():
    case = Case()
    governor, asked = Governor(case.home, case.arm, case.caps), case.blended(CHUNK)
    first = governor.retime(encode(asked), 0)
    np.testing.assert_equal(governor.retime(encode(asked), 0), first)
    unusable = [asked | {"gripper_m": asked["gripper_m"] * np.nan}, {"gripper_m": case.home}]
    for value in (pa.array(["not a command"]), *map(encode, unusable)):
        answer = encode(governor.retime(value, CHUNK))
        assert read_command(answer, CHUNK, CHUNK, len(case.home), case.arm) is MALFORMED


def test_together_in_a_graph_they_pick_from_a_crowded_shelf(tmp_path):
    def crowd(profile):
        profile["simulator"] = {"node": "benchside:mujoco", "processes": 1, "batch": 3}
        profile["scene"]["crowding"] = 1
        del profile["params"]["blend"]

    def swap(nodes):
        nodes["grasp"]["path"] = "benchside:end-grasp"
        nodes["trajectory"]["path"] = "benchside:straight-trajectory"
        nodes["governor"] = {
            "id": "governor",
            "path": "benchside:governor",
            "inputs": {"task": "sim/task", "state": "sim/state", "command": "trajectory/command"},
            "outputs": ["command"],
        }
        nodes["sim"]["inputs"]["command"] = "governor/command"

    runner = Attended(copy_pick(tmp_path, crowd, swap), tmp_path)
    try:
        runner.start()
        seen = runner.run(Job(WORKING | HASTY | {"grasp_depth_m": 0.01}, tuple(range(6)), None))
    finally:
        runner.gone.set()
        runner.close()
    assert (seen.successes, seen.fault, seen.clamps) == (6, None, ())

"""The arms in MuJoCo: their servos, and whole episodes."""

import numpy as np
import pytest

from dataflows.graph.settings import CONTROL_DT_S, SceneSettings
from dataflows.robots.registry import ARMS, arm_from_urdf, arm_named
from dataflows.trusted.cell import Cell
from dataflows.trusted.shelf import draw_layout
from engine.core.errors import BadInputError
from tests.support.arms import urdf_path
from tests.support.pick import WORKING, WORKING_ON
from tests.support.rounds import Rounds

SO101 = arm_named("so101")


def height_m(cell):
    return cell.arm.chain.pose_and_jacobian(cell.joints_rad[None])[0][0, 2, 3]


def outcomes(verdicts):
    return {verdict.outcome for verdict in verdicts.values()}


@pytest.mark.parametrize("name", ARMS)
def test_an_arm_goes_from_park_to_home_touching_nothing_and_settles(name):
    cell = Cell(arm := arm_named(name))
    for seed in range(5):
        cell.place(arm.park_rad, 0.02)
        cell.reset(draw_layout([seed], SceneSettings(), arm))
        for joints in np.linspace(arm.park_rad, arm.home_rad, 100):
            cell.advance(CONTROL_DT_S, joints, 0.03)
            now = cell.snapshot()
            assert not (now.struck.any() or now.fingers_touching.any())
    cell.advance(1, arm.home_rad, 0.03)
    np.testing.assert_allclose(cell.joints_rad, arm.home_rad, atol=arm.settles_within_rad / 2)
    assert cell.gripper_m == pytest.approx(0.03, abs=0.001)
    assert cell.load.max() < 0.4


@pytest.mark.parametrize(
    ("name", "pose", "falls"),
    [("so101", "home_rad", True), ("so101", "park_rad", False), ("ur5e", "home_rad", False)],
)
def test_without_power_only_an_so101_that_is_not_parked_falls(name, pose, falls):
    cell = Cell(arm := arm_named(name))
    cell.place(getattr(arm, pose), 0.02)
    before_m = height_m(cell)
    cell.advance(2, np.zeros(len(arm.joints)), 0.05, [False] * (len(arm.joints) + 1))
    assert before_m - height_m(cell) > 0.05 if falls else abs(before_m - height_m(cell)) < 0.015
    assert cell.gripper_m == pytest.approx(0.02, abs=0.002)
    assert not cell.load.any()


def test_one_servo_without_power_leaves_the_others_holding_and_can_be_powered_again():
    cell = Cell(SO101)
    cell.advance(1, SO101.home_rad, 0.02, [True, True, False, True, True, True])
    assert (np.abs(cell.joints_rad - SO101.home_rad) > 0.05).tolist() == [0, 0, 1, 0, 0]
    cell.advance(1, SO101.home_rad, 0.02)
    np.testing.assert_allclose(cell.joints_rad, SO101.home_rad, atol=0.02)


def test_an_so101_servo_has_a_top_speed_and_stalls_against_the_table():
    cell = Cell(SO101)
    cell.advance(0.3, np.add(SO101.home_rad, (-1.9, 0, 0, 0, 0)), 0.02)
    assert 4 < -cell.joint_speed_rad_s[0] < 4.6
    cell.advance(2, (-1.9, 1.7, 0.2, 0, 1.62), 0.02)
    assert cell.snapshot().struck.all()
    assert cell.load[1] == pytest.approx(1)


def test_short_advances_add_up_to_a_long_one():
    whole, parts, goal = Cell(SO101), Cell(SO101), np.add(SO101.home_rad, -0.2)
    whole.advance(0.1, goal, 0.02)
    for _ in range(50):
        parts.advance(0.002, goal, 0.02)
    np.testing.assert_array_equal(parts.joints_rad, whole.joints_rad)


def test_resetting_the_cartons_leaves_the_arm_where_it_is():
    cell, layout = Cell(SO101), draw_layout([5], SceneSettings(), SO101)
    cell.advance(1, goal := np.add(SO101.home_rad, -0.2), 0.02)
    before = cell.joints_rad
    cell.reset(layout)
    cell.advance(CONTROL_DT_S, goal, 0.02)
    np.testing.assert_allclose(cell.joints_rad, before, atol=1e-4)
    np.testing.assert_allclose(cell.snapshot().carton_poses, layout.poses, atol=2e-4)


def test_an_arm_known_only_by_its_urdf_cannot_be_simulated():
    with pytest.raises(BadInputError, match="no motors"):
        Cell(arm_from_urdf(urdf_path()))


@pytest.mark.parametrize("name", ARMS)
def test_a_sound_configuration_stands_the_cartons_in_the_tray_with_no_clamp(name):
    rounds = Rounds(name, 6)
    assert outcomes(rounds.play(range(6), **WORKING_ON.get(name, WORKING))) == {"success"}
    assert rounds.tally.summaries() == ()


@pytest.mark.parametrize("name", WORKING_ON)
@pytest.mark.parametrize(
    ("change", "failure"),
    [
        ({"squeeze_m": 0.0, "grasp_depth_m": 0.0}, "never_grasped"),
        ({"grasp_depth_m": 0.12, "clearance_m": 0.15}, "collision"),
    ],
)
def test_a_poor_grasp_fails_for_its_own_reason(name, change, failure):
    assert failure in outcomes(Rounds(name, 2).play(range(2), **WORKING_ON[name] | change))


def test_an_episode_depends_on_neither_its_row_nor_the_episodes_before():
    rounds = Rounds("so101", 4)
    first = rounds.play(range(4))
    again = rounds.play([3, 2, 1])
    assert len(outcomes(first)) > 1
    for seed, verdict in again.items():
        assert (verdict.outcome, verdict.duration_s) == (
            first[seed].outcome,
            first[seed].duration_s,
        )

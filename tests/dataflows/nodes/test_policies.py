import numpy as np
import pytest

from dataflows.graph.registry import built_in
from dataflows.graph.settings import CONTROL_DT_S, SceneSettings
from dataflows.graph.task import Params
from dataflows.nodes.grasp import plan_grasp
from dataflows.nodes.ik import reach_down
from dataflows.nodes.pose import locate
from dataflows.nodes.trajectory import Trajectory
from dataflows.robots.registry import arm_named
from dataflows.trusted.shelf import briefing, draw_layout

PANDA = arm_named("panda")
LAYOUT = draw_layout(range(200), SceneSettings(), PANDA)
ROWS = np.arange(200)


def with_defaults(node, given):
    return Params(**{name: given.get(name, p.default) for name, p in built_in(node).params.items()})


def planned(arm=PANDA, **params):
    task, objects = briefing(draw_layout(range(200), SceneSettings(), arm))
    return plan_grasp(task, locate(task, objects), with_defaults("top-grasp", params), arm)


def test_the_grasp_is_across_the_named_cartons_narrow_side_below_its_top():
    plan, size = planned(depth_m=0.03, squeeze_m=0.01), LAYOUT.shelf.carton_sizes_m[LAYOUT.target]
    top = LAYOUT.position_m[ROWS, LAYOUT.target] + size * (0, 0, 0.5)
    np.testing.assert_allclose(plan["pick_m"], top - (0, 0, 0.03))
    np.testing.assert_allclose(plan["pick_yaw_rad"], LAYOUT.yaw_rad[ROWS, LAYOUT.target])
    np.testing.assert_allclose(plan["closed_m"], size[:, 1] - 0.01)


def test_a_fixed_jaw_comes_down_beside_the_carton_and_not_on_it():
    arm = arm_named("so101")
    layout, plan = draw_layout(range(200), SceneSettings(), arm), planned(arm, depth_m=0)
    pose, _ = arm.chain.pose_and_jacobian(reach_down(arm, plan["pick_m"], plan["pick_yaw_rad"]))
    between_jaws = pose[:, :2, 3] - pose[:, :2, 1] * plan["open_m"][:, None] / 2
    np.testing.assert_allclose(between_jaws, layout.position_m[ROWS, layout.target, :2], atol=1e-3)


@pytest.mark.parametrize(
    ("name", "height_m", "lean_deg"),
    [
        ("panda", 0, 0.1),
        ("panda", 0.25, 0.1),
        ("ur5e", 0, 0.1),
        ("ur5e", 0.25, 0.1),
        ("so101", 0, 1),
        ("so101", 0.08, 45),
    ],
)
@pytest.mark.parametrize("site", ["pick", "place"])
def test_every_slot_and_the_tray_are_reached_within_the_ranges(site, name, height_m, lean_deg):
    arm = arm_named(name)
    plan = planned(arm)
    position, yaw = np.add(plan[f"{site}_m"], (0, 0, height_m)), plan[f"{site}_yaw_rad"]
    joints = reach_down(arm, position, yaw)
    pose, _ = arm.chain.pose_and_jacobian(joints)
    np.testing.assert_allclose(pose[:, :3, 3], position, atol=1e-4 if name == "panda" else 1e-3)
    assert (-pose[:, 2, 2] > np.cos(np.radians(lean_deg))).all()
    turned = np.arctan2(pose[:, 1, 0], pose[:, 0, 0])
    np.testing.assert_allclose(turned, yaw, atol=0.15 if lean_deg > 1 else 1e-3)
    assert ((joints > arm.low_rad) & (joints < arm.high_rad)).all()


@pytest.mark.parametrize("blend", [0, 0.8])
def test_a_trajectory_closes_at_the_carton_opens_at_the_tray_and_ends_at_home(blend):
    plan = planned()
    command = Trajectory(
        plan, with_defaults("blended-trajectory", {"blend": blend}), PANDA
    ).command(0, 800)
    holding = command["gripper_m"] == plan["closed_m"][:, None]
    closes = holding.argmax(axis=1)
    for step, site in ((closes, "pick_m"), (closes + holding.sum(axis=1), "place_m")):
        tool = PANDA.chain.pose_and_jacobian(command["joints_rad"][ROWS, step])[0][:, :3, 3]
        np.testing.assert_allclose(tool, plan[site], atol=1e-3)
    np.testing.assert_allclose(command["joints_rad"][:, -1] - PANDA.home_rad, 0, atol=1e-9)


def test_unblended_moves_use_the_acceleration_asked_for_and_no_more():
    trajectory = Trajectory(
        planned(), with_defaults("blended-trajectory", {"joint_accel_rad_s2": 3}), PANDA
    )
    accel = np.diff(trajectory.command(0, 800)["joints_rad"], 2, axis=1) / CONTROL_DT_S**2
    assert np.abs(accel).max() == pytest.approx(3)

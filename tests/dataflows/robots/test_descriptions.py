"""A user's own arm, from the example's description."""

import mujoco
import numpy as np
import pytest

from console.inputs import open_profile, read_profile
from dataflows.graph.bench import Bench
from dataflows.graph.cards import conditions_of, scope_of
from dataflows.graph.task import task_metadata
from dataflows.robots.registry import arm_named
from dataflows.runtime.ports import Message
from dataflows.trusted.cell import Cell
from dataflows.trusted.trial import try_arm
from engine.core.errors import BadInputError
from tests.support.arms import PUSH, copy_push
from tests.support.pick import PICK, WORKING
from tests.support.rounds import Rounds

TOML, XML = "heron.toml", "heron.xml"
FINGER = '<joint name="finger"/>'
TETRAHEDRON = "v 0 0 0\nv .05 0 0\nv 0 .05 0\nv 0 0 .05\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"
LINK = """<link name="{0}"><inertial><origin rpy="0 0 1.5707963"/><mass value="0.3"/>
<inertia ixx="2e-3" iyy="1e-3" izz="2e-3" ixy="0" ixz="0" iyz="0"/></inertial>
<collision><origin xyz="0 0 0.01"/><geometry>{1}</geometry></collision></link>
<joint name="{0}" type="{3}"><parent link="{2}"/><child link="{0}"/><origin xyz="0.05 0 0.1"/>
<axis xyz="0 1 0"/><limit lower="0" upper="0.5" velocity="1"/></joint>"""


def heron(folder, *edits):
    return arm_named(str(copy_push(folder, *edits).with_name(TOML)))


def test_the_built_in_nodes_pick_with_it():
    rounds = Rounds(str(PUSH / TOML), 4)
    assert {v.outcome for v in rounds.play(range(4), **WORKING).values()} == {"success"}
    assert (rounds.world.arm.name, rounds.bench.physics) == ("heron", "benchside:mujoco")
    metadata = task_metadata({}, rounds.world.arm, rounds.guard.limits)
    assert Message("task", None, metadata).arm is rounds.world.arm


@pytest.mark.parametrize(
    ("turn", "compiler"),
    [
        ('euler="170 20 -30"', ""),
        ('euler="20 -30 170"', '<compiler eulerseq="ZyX"/>'),
        ('axisangle="1 0.2 0 160"', ""),
        ('xyaxes="1 0.2 0 0.1 -1 0.3"', ""),
        ('zaxis="0.2 0.1 -1"', ""),
    ],
)
def test_the_guard_reads_a_model_as_mujoco_does(tmp_path, turn, compiler):
    arm = heron(
        tmp_path,
        (XML, 'euler="180 0 0"', turn),
        (XML, "<default>", f"{compiler}<default>"),
        (XML, 'name="elbow"', 'name="elbow" pos="0.02 0 -0.03"'),
    )
    try_arm(arm)
    cell, pose = Cell(arm), np.array([0.3, -0.4, 0.5, 0.6, -0.7, 0.8])
    cell.place(pose, 0)
    hand = cell.data.body("hand")
    tool = arm.chain.pose_and_jacobian(pose[None])[0][0]
    np.testing.assert_allclose(tool[:3, 3], hand.xpos + 0.1 * hand.xmat[2::3], atol=1e-9)
    np.testing.assert_allclose(arm.high_rad, cell.model.jnt_range[:6, 1])
    sphere = arm.spheres[0]
    centre = arm.chain.frames(pose[None])[sphere.link, 0] @ (*sphere.center_m, 1)
    np.testing.assert_allclose(centre[:3], cell.data.body("forearm").xpos, atol=1e-8)


def test_its_defaults_do_not_reach_the_cartons(tmp_path):
    arm = heron(tmp_path, (XML, 'density="600"', 'density="600" condim="1"'))
    model = Cell(arm).model
    first = {name: model.body(name).geomadr[0] for name in ("hand", "tea")}
    assert (model.geom_condim[first["hand"]], model.geom_condim[first["tea"]]) == (1, 3)


def test_a_reversed_finger_opens_with_the_other(tmp_path):
    mirrored = XML, FINGER, '<joint name="finger" axis="0 -1 0" range="-0.045 0"/>'
    cell = Cell(heron(tmp_path, mirrored, (TOML, "opening_m", 'reversed = ["finger"], opening_m')))
    left, right = (cell.data.body(name).xpos for name in ("left_finger", "right_finger"))
    assert np.linalg.norm(left - right) == pytest.approx(0.09)


def test_a_urdf_brings_its_shapes_inertias_and_meshes(tmp_path):
    links = [
        ("arm", '<cylinder radius="0.02" length="0.1"/>', "base", "revolute"),
        ("hand", '<mesh filename="package://parts/hand.obj"/>', "arm", "revolute"),
        ("thumb", '<box size="0.02 0.04 0.06"/>', "hand", "prismatic"),
        ("finger", '<sphere radius="0.01"/>', "hand", "prismatic"),
    ]
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/hand.obj").write_text(TETRAHEDRON)
    urdf = "".join(LINK.format(*link) for link in links)
    (tmp_path / "a.urdf").write_text(f'<robot><link name="base"/>{urdf}</robot>')
    (tmp_path / "a.toml").write_text(
        """format = 1
        name = "a"
        home_rad = [0.1, 0.1]
        model.file = "a.urdf"
        tool.body = "hand"
        gripper = { fingers = ["thumb", "finger"], opening_m = [0, 0.1] }
        workspace = { low_m = [-1, -1, 0], high_m = [1, 1, 1] }
        ratings = { speed_rad_s = [1, 1], accel_rad_s2 = [5, 5], tool_speed_m_s = 1 }
        motors = { stiffness = [50, 50, 50], damping = [2, 2, 2], effort = [9, 9, 9] }"""
    )
    try_arm(arm := arm_named(str(tmp_path / "a.toml")))
    model = mujoco.MjModel.from_xml_string(arm.mjcf)
    np.testing.assert_allclose(model.geom_size[[0, 2]], [(0.02, 0.05, 0), (0.01, 0.02, 0.03)])
    turn = np.empty(9)
    mujoco.mju_quat2Mat(turn, model.body("arm").iquat)
    assert turn[:3] ** 2 @ model.body("arm").inertia == pytest.approx(1e-3)
    assert {file.name for file in arm.files} == {"a.toml", "a.urdf", "hand.obj"}


@pytest.mark.parametrize(
    ("file", "old", "new", "why"),
    [
        (TOML, "format = 1", "format = 2", "format: 2 is not allowed"),
        (TOML, '"heron"', '"panda"', "name: .* a built-in arm's"),
        (TOML, '"heron.xml"', '"gone.xml"', "model.file: .*No such file"),
        (TOML, 'body = "hand"', 'body = "hnad"', "tool.body: .*did you mean hand"),
        (TOML, 'body = "hand"', 'body = "thumb"', "tool.body: .*no hinge"),
        (TOML, '"thumb", ', '"turret", ', "gripper.fingers: must be two bodies on the"),
        (TOML, "[0.0, -0.25,", "[-0.25,", "home_rad: has 5 values; give one for each of waist"),
        (TOML, "[0.0, 0.09]", "[0, 90]", "gripper.opening_m.*write metres"),
        (TOML, "0.35,", "2.0,", "home_rad: elbow runs from"),
        (TOML, "12, 40]", "12]", "motors.effort: .*then one for the gripper"),
        (TOML, "0.45, 0.7]", "0.45, 0.1]", "workspace: at home the tool is outside"),
        (TOML, '"forearm"', '"thumb"', "spheres.elbow.body: must be a link"),
        (TOML, "[motors]", "[motors]\nindustrial = false\ngrip_share = 2", "grip_share: 2 is out"),
        (
            TOML,
            "[90, 90, 60, 20, 20, 12, 40]",
            "[1, 1, 1, 1, 1, 1, 1]\nindustrial = false",
            "strays",
        ),
        (XML, "</mujoco>", "", "heron.xml is not valid XML"),
        (XML, FINGER, "<joint/>", "a joint has no name"),
        (XML, FINGER, '<joint name="finger" range="-0.045 0"/>', "differ in range"),
        (XML, 'name="elbow"', 'name="elbow" ref="10"', "has a ref"),
        (XML, '<joint name="waist"', '<freejoint/><joint name="waist"', "fixed base"),
        (XML, 'pos="0 0 0.3"', 'pos="0 0.3"', "model.file: heron.xml"),
        (XML, '<geom type="sphere"/>', '<geom type="blob"/>', "model: .*blob"),
    ],
)
def test_a_mistake_names_the_file_and_the_key(tmp_path, file, old, new, why):
    with pytest.raises(BadInputError, match=rf"heron\.toml: .*{why}"):
        try_arm(heron(tmp_path, (file, old, new)))


def test_a_run_keeps_the_arm_that_was_given_even_when_its_project_moves(tmp_path, monkeypatch):
    overlay = "profile.toml", "[verify]", "[arms.heron]\nscene.episode_s = 7\n[verify]"
    path = copy_push(tmp_path / "here", overlay)
    monkeypatch.chdir(tmp_path)
    began = read_profile(path, f"here/{TOML}")
    moved = path.parent.rename(tmp_path / "there") / path.name
    assert read_profile(moved, earlier=began) == began != read_profile(moved)
    bench = Bench.load(began, moved)
    assert (bench.settings.scene.episode_s, scope_of(bench).robot) == (7, "heron")
    assert {TOML, XML} <= bench.hash_sources().keys() & conditions_of(bench).files.keys()


@pytest.mark.parametrize(
    ("profile", "rig", "arm", "why"),
    [
        ("pick", None, "ur5", "did you mean ur5e"),
        ("pick", None, "gone.toml", "gone.toml: No such file"),
        ("pick", "so101-emulated", "so101", "a rig names its own"),
        ("mnist", None, "so101", "drop --arm"),
    ],
)
def test_an_arm_that_cannot_be_used_is_refused(profile, rig, arm, why):
    with pytest.raises(BadInputError, match=why):
        open_profile(PICK.with_name(profile) / "profile.toml", rig, headless=True, arm=arm)

"""A user's own scene, reset and verifier, from the example's files."""

import sys

import numpy as np
import pytest

from console.scorers import scorer_problems
from dataflows.graph.bench import Bench, settings_of
from dataflows.graph.settings import CONTROL_DT_S
from dataflows.trusted.episodes import Round
from dataflows.trusted.mujoco_world import MujocoWorld
from dataflows.trusted.own import programs
from dataflows.trusted.own.rules import OwnRules
from dataflows.trusted.own.sight import shapes_of
from dataflows.trusted.scene import cartons_of, fixtures_of
from dataflows.trusted.trial import try_scene
from engine.core.errors import BadInputError
from engine.core.live import Role
from engine.core.profile import load_profile
from engine.guard.guard import Guard
from engine.guard.tally import ClampTally
from tests.support.arms import copy_push

PROFILE, SCENE, RESET, VERIFY = "profile.toml", "scene.xml", "reset.py", "verify.py"
FIRST = '    block = state["objects"]["block"]'
SHORT = PROFILE, "episode_s = 12", "episode_s = 1"


@pytest.fixture(autouse=True)
def _import_state(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", sys.dont_write_bytecode)


def settings_with(folder, *edits):
    return settings_of(load_profile(path := copy_push(folder, *edits)), path)


def begin(settings, seeds):
    arm, scene = settings.arm, settings.scene
    world = MujocoWorld(arm, len(seeds), OwnRules.shelf(scene, arm))
    guard = Guard(arm.chain, settings.limits, CONTROL_DT_S)
    return Round(1, seeds, world, guard, scene), world, guard


def stand_still(settings, seeds):
    current, _, guard = begin(settings, seeds)
    held, verdicts = guard.start(current.now.joints_rad, current.now.gripper_m), []
    while current.active.any():
        verdicts += current.step(guard.hold(held), ClampTally())
    return [(verdict.outcome, verdict.duration_s) for verdict in verdicts]


def test_an_episode_begins_as_the_reset_says_whatever_shares_its_batch(tmp_path):
    settings = settings_with(tmp_path)
    (alone, *_), (among, world, _) = begin(settings, [7]), begin(settings, [3, 7])
    np.testing.assert_array_equal(alone.now.carton_poses[0], among.now.carton_poses[1])
    given = programs.program(settings.scene.own.reset, "reset")(np.random.default_rng(7))
    task, objects = among.briefing()
    block = given["objects"]["block"]
    np.testing.assert_array_equal(task["mark_m"][1], given["task"]["mark_m"])
    np.testing.assert_array_equal(among.now.carton_poses[1, 0, :3], block["position_m"])
    np.testing.assert_allclose(objects["size_m"][1], [(0.07, 0.07, 0.05), (0.04, 0.04, 0.002)])
    cell = world._cells[1]
    assert cell.model.body("scene/block").mass == pytest.approx(block["mass_kg"])
    world.step(among.now.joints_rad, 0 * among.now.joints_rad, among.now.gripper_m)
    assert set(cell.data.contact.friction[:, 0]) == {block["friction"]}


def test_an_episode_ends_on_time_under_the_verifiers_name_or_as_a_timeout(tmp_path):
    assert stand_still(settings_with(tmp_path / "a", SHORT), [0]) == [("never_touched", 1)]
    mute = settings_with(tmp_path / "b", SHORT, (VERIFY, FIRST, f"    return None\n{FIRST}"))
    assert stand_still(mute, [0, 1]) == [("timeout", 1)] * 2


def test_screens_and_cameras_get_the_scene_where_the_reset_put_it(tmp_path):
    current, *_ = begin(settings_with(tmp_path), [5])
    layout, poses = current.layout, current.now.carton_poses[0]
    boxes = *fixtures_of(layout.shelf), *cartons_of(layout, 0, poses)
    roles = {"table": Role.FIXTURE, "block": Role.TARGET, "mark": Role.OBJECT}
    assert {box.name: box.role for box in boxes} == roles
    np.testing.assert_allclose([(*b.centre_m, *b.quaternion) for b in boxes[1:]], poses, atol=1e-3)
    shapes = shapes_of(layout.shelf, poses)
    assert shapes.label.tolist() == [0, 1, 2]
    np.testing.assert_allclose(shapes.position_m[1:], poses[:, :3])


@pytest.mark.parametrize(
    ("file", "old", "new", "why"),
    [
        (RESET, "-> dict:", "-> dict", r"reset.py, line 6: SyntaxError"),
        (RESET, "def reset", "def rest", "reset.py: it has no function reset"),
        (RESET, "import numpy as np", "import numpi", "reset.py, line 3: ModuleNotFoundError"),
        (RESET, '"mark_m": mark_m', '"mark_m": mark_m[:2]', r"mark_m .* \(2,\); give float\[3\]"),
        (RESET, '"target": "block", ', "", 'reset.py: reset.. returned "task" without target'),
        (RESET, '{"block": block', '{"blok": block', "reset.py: .*did you mean block"),
        (RESET, "mark_m[2] = 0", "mark_m[2] = np.nan", "reset.py: .*position_m of mark .*finite"),
        (RESET, "(0.1, 0.4)", "(-2, -1)", "reset.py: .*mass_kg of block .*above 0"),
        (RESET, "rng.uniform(0.3", "np.random.uniform(0.3", "reset.py: .*two results for one seed"),
        (RESET, ", 0.025]", ", 1e20]", "scene.xml: the physics diverged"),
        (VERIFY, FIRST, "    return True", "verify.py: verify.. returned True"),
        (VERIFY, FIRST, '    return "node_crash"', "verify.py: .*names a fault"),
        (VERIFY, FIRST, '    return "success"', "verify.py: .*though the arm has not moved"),
        (VERIFY, FIRST, "    raise SystemExit(0)", "verify.py, line 10: SystemExit"),
        (VERIFY, FIRST, "    np.sqrt(-task['mark_m'])", "verify.py, line 10: it made a NaN"),
        (VERIFY, FIRST, "    while True: pass", "verify.py, line 10: verify.. gave no answer"),
        (VERIFY, 'and not memory["touched"]', 'and memory["no"]', "verify.py, .*KeyError: 'no'"),
        (SCENE, "</mujoco>", "", "scene.xml is not valid XML"),
        (SCENE, 'type="cylinder"', 'type="cone"', "scene.xml: .*cone"),
        (SCENE, "<freejoint/>", "<joint/>", "scene.xml: .*joint that is not free"),
        (SCENE, '"0.35 0 -0.02"', '"0.35 0 0.5"', "panda: at home the arm touches .*scene.xml"),
    ],
)
def test_a_mistake_names_the_file_and_the_cause(tmp_path, monkeypatch, file, old, new, why):
    monkeypatch.setattr(programs, "LONGEST_CALL_S", 0.2 if "while" in new else 5)
    monkeypatch.chdir(tmp_path)  # MuJoCo logs a divergence there
    settings = settings_with(tmp_path, (file, old, new))
    with pytest.raises(BadInputError, match=why):
        try_scene(settings.arm, settings.scene)


@pytest.mark.parametrize(
    ("file", "old", "new", "why"),
    [
        (PROFILE, '"verify.py"', '"gone.py"', "scene.own.verifier: there is no file"),
        (PROFILE, "[simulator]", 'files = ["gone"]\n[simulator]', "own.files.*there is no"),
        (PROFILE, '"push the block to the mark"', '" "', "instruction: must be one line"),
        (PROFILE, "float[3]", "float[n]", "scene.own.columns: mark_m needs a type"),
        (PROFILE, "mark_m =", "goal_m =", r"lacks columns that push reads: mark_m"),
        (PROFILE, "[scene]", "[scene]\ncrowding = 1", "scene.crowding: is for the built-in"),
        ("push.yml", "mujoco", "genesis", "scene.own: runs only in MuJoCo"),
    ],
)
def test_a_profile_that_does_not_fit_its_task_is_refused(tmp_path, file, old, new, why):
    with pytest.raises(BadInputError, match=why):
        Bench.load(load_profile(path := copy_push(tmp_path, (file, old, new))), path)


def test_a_folder_of_too_many_files_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("engine.runners.sources.MOST_FILES", 3)
    path = copy_push(tmp_path, (PROFILE, "[simulator]", 'files = ["."]\n[simulator]'))
    with pytest.raises(BadInputError, match="holds over 3 files"):
        Bench.load(load_profile(path), path)


def test_imports_includes_and_assets_are_frozen_and_take_no_edit(tmp_path):
    path = copy_push(
        tmp_path,
        (VERIFY, "import numpy as np", "import numpy as np\nimport tolerances"),
        (SCENE, "<worldbody>", '<include file="parts.xml"/><worldbody>'),
        (PROFILE, "[simulator]", 'files = ["marks.csv"]\n[simulator]'),
    )
    parts = '<mujoco><compiler meshdir="cad"/><asset><mesh file="cup.obj"/></asset></mujoco>'
    (tmp_path / "cad").mkdir()
    for name in (more := ("tolerances.py", "parts.xml", "cad/cup.obj", "marks.csv")):
        (tmp_path / name).write_text(parts if name == "parts.xml" else "")
    sources = Bench.load(profile := load_profile(path), path).hash_sources()
    assert {SCENE, RESET, VERIFY, *more} <= sources.keys()
    changed = dict.fromkeys(("tolerances.py", "nodes/kinematics.py"), "was edited")
    (problem,) = scorer_problems(profile, path, tmp_path, sources, changed, {})
    assert problem.startswith("tolerances.py was edited, and it is part of the simulator")

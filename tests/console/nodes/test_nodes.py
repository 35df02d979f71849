"""The `nodes` commands, and what they write, through real dora and MuJoCo."""

import csv
import json
import threading
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from console.cli import app
from dataflows.graph.bench import Bench
from dataflows.graph.catalogue import MUJOCO
from dataflows.graph.settings import SceneSettings
from dataflows.robots.registry import arm_named
from dataflows.runtime.runner import DataflowRunner
from dataflows.trusted.mujoco_world import MujocoWorld
from dataflows.trusted.shelf import draw_layout
from dataflows.trusted.single import FirstRow
from engine.core.errors import BadInputError
from engine.core.profile import load_profile
from engine.core.runner import Job
from tests.support.pick import WORKING, copy_pick

SLOTS = "pose", "grasp", "trajectory", "target_filter"
SEEDS = tuple(range(3))


@pytest.fixture(autouse=True)
def lab(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def nodes(words):
    assert CliRunner().invoke(app, ["nodes", *words.split()], catch_exceptions=False).exit_code == 0


def verdicts(folder):
    with (folder / "episodes.csv").open() as file:
        rows = list(csv.DictReader(file))
    return {r["seed"]: (r["outcome"], r["duration_s"], r["clamped_steps"]) for r in rows}


@pytest.fixture
def pick(tmp_path):
    """Runs `pick` with the templates of one form swapped in, or else with the built-in nodes."""
    slots = {"pose": "pose", "grasp": "grasp", "trajectory": "trajectory", "filter": "pose/target"}
    for kind in slots:
        nodes(f"new single-{kind} --provides {kind} --single")
        nodes(f"new batched-{kind} --provides {kind}")

    def change(table):
        table["simulator"] = {"node": MUJOCO, "processes": 1, "batch": 3}
        table["nodes"] = {"slots": list(slots.values())}

    path = copy_pick(tmp_path, change)
    profile = Bench.load(load_profile(path), path).with_slots().profile
    runner, done = DataflowRunner(profile, path), threading.Event()

    def attend():
        while not done.wait(0.05):
            runner.renew()

    def run(form=None):
        chosen = {name: f"{form}-{name.removeprefix('target_')}" for name in SLOTS if form}
        folder = tmp_path / str(form)
        assert runner.run(Job(profile.defaults | WORKING | chosen, SEEDS, folder)).successes == 3
        return verdicts(folder)

    threading.Thread(target=attend, daemon=True).start()
    runner.start()
    yield run
    done.set()
    runner.close()


def test_the_templates_pick_exactly_as_the_built_in_nodes_do_in_either_form(pick):
    assert pick() == pick("single") == pick("batched")


def test_the_first_row_of_a_wider_world_moves_as_a_world_of_one_does():
    arm = arm_named("panda")
    goal, seen = np.add([arm.home_rad], 0.01), []
    for world in (MujocoWorld(arm, 1), FirstRow(MujocoWorld(arm, 2))):
        world.reset(draw_layout([7], SceneSettings(), arm))
        world.step(goal, 0 * goal, np.array([0.05]))
        seen.append(vars(world.snapshot()))
    np.testing.assert_equal(*seen)


def test_the_list_is_filtered_and_says_what_is_missing_or_broken(capfd):
    nodes("new mine --provides filter")
    nodes("show mine")
    assert "raise_m" in capfd.readouterr().out
    Path("nodes/mine.py").unlink()
    Path("nodes/bad.node.toml").write_text('"\\u001b[2J" = 1')
    nodes("list --provides filter --json")
    out, err = capfd.readouterr()
    listed = {node["name"]: node["missing"] for node in json.loads(out)["nodes"]}
    assert (listed["governor"], len(listed["mine"]), "top-grasp" in listed) == ([], 1, False)
    assert "bad cannot be used" in err
    assert "\x1b" not in err
    nodes("list --robot so101")
    assert "genesis" not in capfd.readouterr().out


@pytest.mark.parametrize("name", ["top-grasp", "../up", "none", "json", "script", "manifest"])
def test_a_new_node_takes_no_name_or_file_that_is_in_use(tmp_path, name):
    Path("nodes").mkdir()
    Path("nodes/script.py").write_text("mine")
    Path("nodes/manifest.node.toml").write_text('name = "another"')
    before = {path: path.read_text() for path in tmp_path.rglob("*.*")}
    with pytest.raises(BadInputError):
        nodes(f"new {name} --provides grasp")
    assert {path: path.read_text() for path in tmp_path.rglob("*.*")} == before

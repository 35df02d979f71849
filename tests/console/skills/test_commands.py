"""The `skills` commands, on real profiles and manifests. One evaluation runs on MuJoCo."""

import json
import os
import pty
import shutil
import subprocess
import sys
from functools import cache
from types import SimpleNamespace

import pytest

from console import campaigns, cli, inputs, interrupts, summary
from console.nodes.draft import write_node
from console.skills import candidates, reuse
from dataflows.graph.bench import Bench
from dataflows.graph.cards import Skills
from dataflows.graph.manifest import Manifest
from dataflows.graph.registry import Registry, built_in
from engine.core.errors import BadInputError
from engine.core.profile import load_profile
from engine.skills import standard
from tests.support.pick import WORKING, copy_pick
from tests.support.synthetic import SyntheticRunner, Truth

SETTINGS = " ".join(f"--set {name}={value}" for name, value in WORKING.items())
OPEN_RUNNER, FILES = inputs.open_runner, Manifest.files


@cache
def built_in_files(name):
    return FILES(built_in(name))


@pytest.fixture(autouse=True)
def lab(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BENCHSIDE_SKILLS_DIR", str(tmp_path / "library"))
    monkeypatch.setattr(interrupts, "Interrupts", lambda: SimpleNamespace(watch=lambda *_: None))
    # Following the built-in nodes' imports is slow, and they do not change here.
    files = lambda m, args="": built_in_files(m.name) if m.is_built_in else FILES(m, args)  # noqa: E731
    monkeypatch.setattr(Manifest, "files", files)
    simulate(monkeypatch, Truth())
    write_node("mine", "trajectory", False, tmp_path / "nodes", None)


def simulate(monkeypatch, truth):
    def open_runner(*_):
        runner = SyntheticRunner(lambda _: truth)
        runner.sources = {}
        return runner

    monkeypatch.setattr(inputs, "open_runner", open_runner)


@pytest.fixture
def skills(capfd):
    def call(words):
        capfd.readouterr()
        code = cli.app(["skills", *words.split()], standalone_mode=False)
        out = capfd.readouterr().out
        return code or 0, json.loads(out) if "--json" in words else out

    return call


def profile(folder, change=lambda table: None, graph=lambda nodes: None):
    def on_mujoco(table):
        table["simulator"] = {"node": "benchside:mujoco", "processes": 1, "batch": 4}
        change(table)

    return copy_pick(folder, on_mujoco, graph)


def with_mine(folder, change=lambda table: None):
    def own(table):
        table["params"] = {n: p for n, p in table["params"].items() if p["node"] == "grasp"}
        change(table)

    return profile(folder, own, lambda nodes: nodes["trajectory"].update(path="benchside:mine"))


def found(path):
    return reuse.find(inputs.open_profile(path, None, headless=True)[0], path)


def test_a_skill_goes_from_mujoco_through_the_gate_into_a_campaign(tmp_path, skills, monkeypatch):
    monkeypatch.setattr(inputs, "open_runner", OPEN_RUNNER)
    monkeypatch.setattr(standard, "EPISODES", 4)
    monkeypatch.setattr(standard, "FLOOR", 0.15)
    profile(tmp_path)
    code, said = skills(f"register steady --profile . {SETTINGS} --json")
    card = said["skill"]["card"]
    assert (code, said["skill"]["state"], card["episodes"]) == (4, "waiting", 4)
    assert [node["id"] for node in card["nodes"]] == ["pose", "grasp", "trajectory"]
    assert "../nodes/ik.py" in card["nodes"][2]["hashes"]
    assert card["conditions"]["scene"]["mass_kg"] == [0.08, 0.3]

    def create(out, **options):
        given = ".", None, tmp_path / out, 0, "surrogate", [], [], None, False
        return campaigns.create(*given, **options)[0].state

    assert create("early").skill is None
    assert "Approved steady" in skills("approve steady")[1]
    assert create("without", use_skills=False).skill is None
    state = create("with")
    assert state.skill.config == WORKING
    assert "Skill: starting from steady" in summary.opening(state, tmp_path)[-1]
    assert [use["run"] for use in skills("show steady --json")[1]["uses"]] == [f"{tmp_path}/with"]


def test_a_lax_goal_does_not_help(tmp_path, skills, monkeypatch):
    simulate(monkeypatch, Truth({"dropped": 0.3}))
    profile(tmp_path, lambda table: table.update(goal={"targets": ["success_rate >= 0.1"]}))
    code, said = skills("register poor --profile .")
    assert code == 1 and "of 256 succeeded" in said and "NOT REGISTERED" in said
    assert skills("list --json")[1]["skills"] == []


def test_only_an_approved_current_card_lets_a_motion_node_onto_a_rig(tmp_path, skills):
    path = with_mine(tmp_path)

    def is_let():
        try:
            return bool(Bench.load(load_profile(path), path, "panda"))
        except BadInputError as error:
            assert "no current evaluation" in str(error)
            return False

    assert skills("register own --profile . --nodes trajectory")[0] == 4
    assert not is_let()
    skills("approve own")
    assert is_let()
    assert not Skills().is_evaluated(Registry.load([tmp_path / "nodes"])["mine"], "ur5e")
    with (tmp_path / "nodes" / "mine.py").open("a") as file:
        file.write("# changed\n")
    assert not is_let()
    assert "own is stale: mine has changed since it was evaluated (mine.py)" in skills("list")[1]
    with pytest.raises(BadInputError, match="skills refresh own"):
        skills("approve own")

    with_mine(tmp_path, lambda table: table["scene"].update(mass_kg=[0.01, 0.01]))
    code, said = skills("refresh own --json")
    assert (code, said["skill"]["card"]["conditions"]["scene"]["mass_kg"]) == (4, [0.08, 0.3])
    assert skills("reject own --reason jerky --json")[1]["decision"]["reason"] == "jerky"
    assert skills("remove own --json")[1] == {"removed": "own"}


def test_a_skill_is_fitted_to_the_slots_and_ranges_or_passed_over(tmp_path, skills):
    def slotted(table):
        grasps = {"default": "top-grasp", "choices": ["top-grasp", "end-grasp"]}
        table["params"]["grip"] = {"slot": "grasp", **grasps}

    def changed(change):
        return found(profile(tmp_path / "other", lambda t: (slotted(t), change(t["params"]))))

    profile(tmp_path, slotted)
    ends = "--set grip=end-grasp --set squeeze_m=0.03 --set blend=0.5"
    assert skills(f"register ends --profile . --nodes grasp {ends}")[0] == 0
    config = changed(lambda params: params.update(pinch=params.pop("grip"))).reuse.config
    assert (config["pinch"], config["squeeze_m"], config["blend"]) == ("end-grasp", 0.03, 0.1)
    assert "cannot set squeeze_m = 0.03" in changed(lambda p: p.pop("squeeze_m")).reuse.text
    assert "no slot that takes it" in changed(lambda p: p.pop("grip")).passed_over["ends"]
    narrow = changed(lambda params: params["squeeze_m"].update(range=[0.002, 0.02]))
    assert narrow.reuse is None and "0.002 to 0.02, not 0.03" in narrow.passed_over["ends"]


def test_a_composed_graph_starts_from_a_skill_with_its_filter(tmp_path, skills):
    path = inputs.find_profile("pick-compose")
    chosen = {"trajectory": "straight-trajectory", "command_filter": "governor", "squeeze_m": 0.03}
    settings = " ".join(f"--set {name}={value}" for name, value in chosen.items())
    skills(f"register governed --profile pick-compose {settings}"), skills("approve governed")
    assert skills("refresh governed")[0] == 0
    assert chosen.items() <= found(path).reuse.config.items()
    assert "no slot that takes it" in found(profile(tmp_path)).passed_over["governed"]


def test_other_code_under_the_same_name_is_not_the_skill(tmp_path, skills):
    with_mine(tmp_path)
    skills("register own --profile ."), skills("approve own")
    shutil.copytree(tmp_path / "nodes", tmp_path / "other" / "nodes")
    assert found(with_mine(tmp_path / "other")).reuse.name == "own"
    (tmp_path / "other" / "nodes" / "mine.py").write_text("import dora\ndora.Node()\n")
    assert "not the code that was" in found(with_mine(tmp_path / "other")).passed_over["own"]


@pytest.mark.parametrize(
    ("words", "problem"),
    [
        ("register ../up --profile .", "cannot name a skill"),
        ("register a", "--run RUN or --profile"),
        ("register a --profile mnist", "evaluated in the simulator"),
        ("register a --profile . --nodes sim", "sim is trusted"),
        ("register a --profile . --nodes grap", "grasp"),
        ("register a --profile . --robot kuka", "no arm"),
        ("show a", "no skill"),
        ("remove ../a", "no skill"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(tmp_path, skills, words, problem):
    profile(tmp_path)
    with pytest.raises(BadInputError, match=problem):
        skills(words)
    assert not (tmp_path / "library").exists()


def test_a_node_that_the_arm_never_hears_earns_no_card(tmp_path):
    def idle(nodes):
        nodes["idle"] = nodes["trajectory"] | {"id": "idle", "path": "benchside:mine"}

    profile(tmp_path, graph=idle)
    with pytest.raises(BadInputError, match="nothing that idle gives reaches the arm"):
        candidates.new("idle", None, ".", [], "idle", None, False)


def test_on_a_terminal_typing_its_name_approves_it(tmp_path, skills):
    with_mine(tmp_path)
    skills("register own --profile .")
    (tmp_path / "skill.json").write_text(Skills().named("own").model_dump_json())
    skill = "Skill.model_validate_json(open('skill.json').read())"
    command = [sys.executable, "-c", f"from console.skills.gate import *; ask({skill})"]
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with os.fdopen(ours, "rb") as seen:
        asking = subprocess.Popen(command, env=os.environ | {"TERM": "xterm"}, **streams)
        os.close(theirs)
        assert any(b"type own and press Enter" in line for line in seen)
        os.write(ours, b"own\n")
        assert asking.wait() == 0
    assert Skills().named("own").decision.approved


def test_a_skill_is_offered_only_for_the_task_that_it_was_measured_on(skills):
    assert skills("register seeing --profile pick-camera --nodes grasp")[0] == 0
    assert found(inputs.find_profile("pick-camera")).reuse.name == "seeing"
    assert found(inputs.find_profile("pick-dialogue")) == (None, {})


def test_a_conversation_with_the_operator_is_not_evaluated(tmp_path, skills):
    copy_pick(tmp_path, lambda t: t["scene"].update(person="operator"), name="pick-dialogue")
    with pytest.raises(BadInputError, match="nobody answers"):
        skills("register talker --profile .")

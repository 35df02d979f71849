"""The registry, graph, trace and skill tools. Episodes are synthetic, and traces are made up."""

import json
import shutil
import sys

import pytest

from console import campaigns, inputs
from console.agents import skills
from console.agents.equipping import toolbox_for
from console.agents.relay import Relay
from console.code.applying import apply_run
from dataflows.graph.bench import Bench
from engine.core.code import CODE, ORIGINAL
from engine.skills.library import Library
from tests.support.campaigns import in_background
from tests.support.pick import PICK, copy_pick
from tests.support.rig import approving
from tests.support.synthetic import SyntheticRunner, Truth
from tests.support.traces import record

POOR, SOUND = Truth({"dropped": 0.5}), Truth(cycle_time_s=3)
GOAL = {"targets": ["success_rate >= 0.9"]}


def campaign_on(monkeypatch, profile, out, landscape):
    def open_runner(profile, path):
        runner = SyntheticRunner(landscape)
        runner.sources = Bench.load(profile, path).hash_sources()
        runner.why_no_sandbox = lambda: ""
        return runner

    monkeypatch.setattr(inputs, "open_runner", open_runner)
    campaign, _ = campaigns.create(str(profile), None, out, 0, "mcp", (), (), None, False)
    campaign.surveying.survey = None
    return campaign


@pytest.fixture(scope="module")
def use(tmp_path_factory):
    out = tmp_path_factory.mktemp("bench") / "run"
    with pytest.MonkeyPatch.context() as patch:
        campaign = campaign_on(patch, "pick-compose", out, lambda _: POOR)
    toolbox = toolbox_for(campaign)
    with in_background(campaign) as until:
        until(lambda state: state.is_asking)
        record(out / "experiments/exp_01", ["success", "dropped", "success", "collision"])
        record(out / "verification/attempt_1", ["success", "held_out"])
        yield lambda tool, **arguments: toolbox.use(tool, arguments, "agent")


def test_a_node_is_found_by_what_it_helps_with_and_can_then_be_proposed(use):
    found = use("nodes", query="Clamped_rate")["nodes"]
    (choice,) = next(node for node in found if node["name"] == "governor")["choose_with"]
    assert "governor" in [node["node"] for node in use("graph", set=choice)["nodes"]]
    why = {"because": "the governor slows commands before limits", "metric": "success_rate"}
    assert use("validate", set=choice, expect=0.9, **why).keys() == {"accepted", "next"}
    assert use("nodes", name="governor")["outputs"]["command"]["schema"]
    assert "governor" in use("nodes", name="govenor")["error"]
    assert use("nodes", query="xylophone")["nodes"] == []


def test_a_graph_is_checked_by_the_validator_and_names_no_file(use):
    nodes = use("graph")["nodes"]
    assert use("graph", nodes=nodes)["valid"]
    nodes[-1]["inputs"]["plan"] = "pose/target"
    checked = use("graph", nodes=nodes)
    assert not checked["valid"] and "plan" in checked["problems"][0]
    assert "no node" in use("graph", nodes=[{"id": "a", "node": __file__}])["error"]
    assert "cannot be a name" in use("graph", nodes=[{"id": "a b", "node": "governor"}])["error"]


def test_a_graph_names_the_simulator_that_runs(tmp_path, monkeypatch):
    mujoco = {"node": "benchside:mujoco"}
    path = copy_pick(tmp_path / "lab", lambda table: table.update(simulator=mujoco))
    use = toolbox_for(campaign_on(monkeypatch, path, tmp_path / "run", lambda _: POOR)).use
    nodes = use("graph", {}, "agent")["nodes"]
    assert nodes[0]["node"] == "mujoco" and use("graph", {"nodes": nodes}, "agent")["valid"]


def test_traces_give_a_failed_episode_thinned_over_its_time(use):
    listed = use("traces")
    assert listed["outcomes"] == {"dropped": 1, "collision": 1, "success": 2}
    assert "sim/state" in listed["topics"]
    part = use("traces", topic="state", rows=2)
    assert (part["episode"], part["messages"]) == (2, 3)
    assert part["rows"] == [[0, -1, 0], [1, -1, 50]]
    assert use("traces", topic="state", outcome="collision", from_s=1)["rows"] == [[1, -2, 50]]
    assert use("traces", topic="state", from_s=99)["messages"] == 0
    assert use("traces", topic="command", rows=1)["rows"] == [[0, "<25 values>"]]
    assert use("traces", topic="x")["error"].startswith("topic x")


@pytest.mark.parametrize("name", ["attempt_1", "../verification/attempt_1", "rig_01", "best"])
def test_traces_know_only_development_experiments(use, name):
    assert "no development experiment" in use("traces", experiment=name)["error"]


@pytest.fixture(autouse=True)
def own_library(tmp_path, monkeypatch):
    monkeypatch.setenv("BENCHSIDE_SKILLS_DIR", str(tmp_path / "library"))


def registrar(run):
    relay = Relay(run)
    return lambda name: relay.call("register_skill", {"name": name}, "mcp")


@pytest.fixture
def verified(tmp_path, monkeypatch):
    path = copy_pick(tmp_path / "lab", lambda table: table.update(goal=GOAL))
    campaign = campaign_on(monkeypatch, path, tmp_path / "run", lambda _: SOUND)
    assert "ended as achieved" in registrar(campaign.out)("early")["error"]
    assert campaign.run().status == "achieved"
    return registrar(campaign.out)


def evaluate_on(monkeypatch, truth):
    """`skills register` itself, with the synthetic runner in the simulator's place."""
    script = (
        "from console import cli, inputs; from tests.support.synthetic import *;"
        f"inputs.open_runner = lambda *_: SyntheticRunner(lambda _: {truth!r}); cli.main()"
    )
    env = skills.own_python("")[1]
    monkeypatch.setattr(skills, "own_python", lambda _: ([sys.executable, "-c", script], env))


def finished(register, name):
    return next(r for _ in range(9) if (r := register(name)).get("state") != "evaluating")


def test_a_written_node_becomes_a_skill_only_by_way_of_the_operator(tmp_path, monkeypatch):
    lab = shutil.copytree(PICK.parents[1] / "examples/grasp", tmp_path / "lab")
    path = lab / "profile.toml"  # the synthetic runner has no clamped_rate
    path.write_text(path.read_text().replace("clamped_rate", "clamps_per_episode"))
    landscape = lambda config: POOR if config[CODE] == ORIGINAL else SOUND  # noqa: E731
    campaign = campaign_on(monkeypatch, lab, tmp_path / "run", landscape)
    campaign.set_attended(True)
    ask = {
        "edits": [{"file": "nodes/lab-grasp.py", "old": "min(length, breadth)", "new": "length"}],
        "because": "fingers at the ends avoid neighbours",
        "metric": "success_rate",
        "expect": 1,
    }
    with in_background(approving(campaign)) as until:
        until(lambda state: state.is_asking)
        assert toolbox_for(campaign).use("propose", ask, "agent")["accepted"]
        until(lambda state: state.status)
    evaluate_on(monkeypatch, SOUND)
    register = registrar(campaign.out)
    assert "benchside apply" in register("shelf")["error"]
    assert apply_run(campaign.out, None, True, None, False) == 0
    assert "cannot name a skill" in register("--replace")["error"]
    reply = finished(register, "shelf")
    assert reply["state"] == "waiting" and "skills approve shelf" in reply["next"]
    assert Library().names() == ["shelf"] and Library().decision("shelf") is None


def test_a_failed_evaluation_gives_no_figure_and_is_not_tried_again(verified, monkeypatch):
    evaluate_on(monkeypatch, POOR)
    reply = finished(verified, "shelf")
    assert reply["state"] == "not_registered" and not any(map(str.isdigit, json.dumps(reply)))
    assert verified("other") == reply and not Library().names()


def test_what_changed_after_verification_is_no_skill(verified, tmp_path):
    with (tmp_path / "lab/pick.yml").open("a") as graph:
        graph.write("# edited\n")
    assert "pick.yml has changed" in verified("shelf")["error"]

"""Graphs composed from the built-in nodes and a user's. None is launched here."""

import pytest
import tomli_w

from console.inputs import read_profile
from dataflows.graph.bench import Bench
from engine.core.errors import BadInputError
from tests.support.pick import copy_pick

CLOUD = {"cloud": {"columns": {"points_m": "float[points][3]"}, "rate": "round"}}


def node(folder, name, provides, inputs, outputs, **more):
    """Its program is never run."""
    manifest = {
        "format": 1,
        "name": name,
        "provides": provides,
        "run": {"command": ["sleep", "1"]},
        "inputs": inputs if isinstance(inputs, dict) else {port: port for port in inputs},
        "outputs": outputs if isinstance(outputs, dict) else {port: port for port in outputs},
    }
    (folder / "nodes").mkdir(exist_ok=True)
    (folder / "nodes" / f"{name}.node.toml").write_text(tomli_w.dumps(manifest | more))


def compose(folder, earlier=None, **tables):
    table = {
        "name": "composed",
        "runner": {"compose": True},
        "goal": {"targets": ["success_rate >= 0.9"]},
        "simulator": {"node": "benchside:mujoco"},
    }
    path = folder / "profile.toml"
    path.write_text(tomli_w.dumps(table | tables))
    return Bench.load(read_profile(path, earlier=earlier), path)


def nodes(bench, **chosen):
    graph = bench.graph_for(bench.profile.defaults | chosen)
    assert bench.check(graph) == []
    return [each.path.removeprefix("benchside:") for each in graph.nodes]


def refusal(folder, **tables):
    with pytest.raises(BadInputError) as refused:
        compose(folder, **tables)
    return str(refused.value)


def test_the_built_in_nodes_give_a_graph_with_its_slots_and_parameters(tmp_path):
    bench = compose(tmp_path, simulator={"arm": "ur5e"})
    assert nodes(bench) == ["mujoco", "true-pose", "end-grasp", "blended-trajectory"]
    assert nodes(bench, command_filter="governor")[-1] == "governor"
    params = bench.profile.params
    assert [name for name, p in params.items() if p.slot] == [
        "grasp",
        "trajectory",
        "command_filter",
    ]
    assert "dropped" in params["trajectory"].helps["straight-trajectory"]
    assert params["blend"].when == {"trajectory": ("blended-trajectory",)}
    assert (params["depth_m"].range, params["depth_m"].when) == ((0.005, 0.05), {})


def test_an_alternative_brings_its_own_chain_which_runs_only_with_it(tmp_path):
    grain = {"grain_m": {"default": 0.01, "range": [0.001, 0.1]}}
    for name in ("coarse", "fine"):
        node(tmp_path, name, "sampler", ["task", "target"], ["cloud"], schemas=CLOUD, params=grain)
    node(tmp_path, "cloud-grasp", "grasp", ["cloud"], ["plan"])
    bench = compose(tmp_path)
    assert nodes(bench) == ["mujoco", "true-pose", "end-grasp", "blended-trajectory"]
    assert {"cloud-grasp", "fine"} <= set(nodes(bench, grasp="cloud-grasp", sampler="fine"))
    params = bench.profile.params
    assert params["sampler"].when == params["grain_m"].when == {"grasp": ("cloud-grasp",)}
    assert {"nodes/fine.node.toml", "nodes/cloud-grasp.node.toml"} <= bench.hash_sources().keys()


def test_a_converter_is_put_between_ports_whose_units_differ(tmp_path):
    in_mm = {"target": {"schema": "target", "unit": "mm"}}
    node(tmp_path, "mm-grasp", "grasp", in_mm, ["plan"])
    among = {"nodes": {"among": {"grasp": ["mm-grasp"]}}}
    assert "has the unit m, and grasp reads it as mm" in refusal(tmp_path, **among)
    node(tmp_path, "to-mm", "units", ["target"], in_mm)
    assert {"to-mm", "mm-grasp", "true-pose"} <= set(nodes(compose(tmp_path, **among)))


def test_with_no_graph_it_says_why_each_producer_was_ruled_out(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))  # with no Tesseract
    (tmp_path / "sleep").symlink_to("/bin/sleep")
    node(tmp_path, "small-eye", "pose", ["task"], ["target"], robots=["so101"])
    node(tmp_path, "net-eye", "pose", ["task"], ["target"], needs={"models": ["net.pt"]})
    node(tmp_path, "cloud-eye", "pose", ["cloud"], ["target"], schemas=CLOUD)
    said = refusal(tmp_path, nodes={"perception": "rgb-depth"}, scene={"task": "labels"})
    for part in (
        "runner.compose: command, which mujoco needs, has no usable producer",
        "small-eye is ruled out (benchside:small-eye is for the so101, not the panda)",
        "net.pt",
        "cloud, which cloud-eye needs, has no usable producer: no node in the registry gives it",
        "needs true-poses perception, above the declared rgb-depth",
    ):
        assert part in said


def test_a_policy_that_reads_privileged_data_is_never_chosen(tmp_path):
    node(tmp_path, "cheat", "grasp", ["objects"], ["plan"])
    assert "cheat" not in compose(tmp_path).profile.params["grasp"].options


def test_a_profile_narrows_and_fixes(tmp_path):
    given = {"blend": {"default": 0.2, "choices": [0.2]}}
    given["depth"] = {"param": "depth_m", "default": 0.01, "range": [0.005, 0.02]}
    bench = compose(tmp_path, params=given, nodes={"among": {"grasp": ["top-grasp"]}})
    assert "top-grasp" in nodes(bench)
    shares = bench.node_params(bench.profile.defaults)
    assert (shares["grasp"]["depth_m"], shares["trajectory"]["blend"]) == (0.01, 0.2)
    assert "depth_m" not in bench.profile.params
    assert "did you mean blend" in refusal(tmp_path, params={"blnd": given["blend"]})
    assert "cannot take 2.0" in refusal(
        tmp_path, params={"blend": {"default": 2.0, "choices": [2.0]}}
    )


@pytest.mark.parametrize("among", [{}, {"grasp": ["top-grasp"], "trajectory/command": []}])
def test_a_campaign_sees_no_node_that_came_after_it_began(tmp_path, among):
    began = compose(tmp_path, nodes={"among": among}).profile
    node(tmp_path, "a-grasp", "grasp", ["target"], ["plan"])
    assert compose(tmp_path, earlier=began, nodes={"among": among}).profile == began
    assert "a-grasp" in nodes(compose(tmp_path))


def test_a_profile_with_its_own_graph_opens_slots(tmp_path):
    def with_slots(profile):
        profile["nodes"] = {"slots": ["trajectory", "trajectory/command"]}

    path = copy_pick(tmp_path, with_slots)
    began = read_profile(path)
    assert began.params["command_filter"].options == ("none", "governor")
    assert began.params["blend"].when == {"trajectory": ("blended-trajectory",)}
    node(tmp_path, "deaf", "trajectory", ["cloud"], ["command"], safety="motion", schemas=CLOUD)
    assert read_profile(path, earlier=began) == began


@pytest.mark.parametrize(
    ("task", "perception", "sensing", "heard"),
    [
        ("pick", "true-poses", ["true-pose"], set()),
        ("pick", "rgb-depth", ["colour-detector", "named-target"], {"say"}),
        ("labels", "rgb-depth", ["label-detector", "named-target"], {"say", "look"}),
        ("occluded", "rgb-depth", ["flank-detector", "search-target"], {"say"}),
        ("dialogue", "rgb-depth", ["colour-detector", "dialogue-target"], {"say"}),
    ],
)
def test_each_task_and_level_gets_its_own_perception(tmp_path, task, perception, sensing, heard):
    bench = compose(tmp_path, scene={"task": task}, nodes={"perception": perception})
    graph = bench.graph_for(bench.profile.defaults)
    assert nodes(bench)[1:-2] == sensing
    assert set(graph.simulator.inputs) == {"command", *heard}
    published = bench.published(graph)
    assert ("frames" in published, "objects" in published) == (bool(heard), not heard)

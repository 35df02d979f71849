import sys

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from dataflows.graph.bench import Bench
from dataflows.graph.checks.reading import load_graph
from engine.core.errors import BadInputError
from engine.core.profile import load_profile
from tests.support.pick import PICK, copy_pick

AT_HOME = {"name": "lamp", "low_m": [0.2, -0.1, 0.4], "high_m": [0.4, 0.1, 0.6]}


def load(path):
    return Bench.load(load_profile(path), path)


def refusal(path):
    with pytest.raises(BadInputError) as raised:
        load(path)
    return str(raised.value)


def test_a_configuration_reaches_each_node_under_the_name_that_it_knows():
    bench = load(PICK / "profile.toml")
    shares = bench.node_params(bench.profile.defaults | {"grasp_depth_m": 0.031})
    assert shares["grasp"]["depth_m"] == 0.031
    assert sum(map(len, shares.values())) == len(bench.profile.params)


@pytest.mark.parametrize(
    ("change", "key", "fix"),
    [
        (lambda p: p["scene"].update(mas_kg=[1, 2]), "scene.mas_kg", "mass_kg"),
        (lambda p: p["scene"].update(friction=[1.0, 0.5]), "scene.friction", "smaller value"),
        (lambda p: p["guard"].update(tool_speed_m_s=9.0), "guard.tool_speed_m_s", "1.7"),
        (lambda p: p["guard"].update(keep_out=[AT_HOME]), "guard", "lamp"),
        (lambda p: p.update(simulator={"batch": 1}), "simulator.batch", "at least 2"),
        (lambda p: p.update(simulator={"arm": "so10"}), "simulator.arm", "mean so101"),
        (lambda p: p.update(simulator={"arm": "ur5e"}), "simulator.arm", "benchside:mujoco"),
        (lambda p: p["runner"].update(dataflow="no.yml"), "runner.dataflow", "no file"),
        (lambda p: p["goal"].update(targets=["sucess_rate > 0.5"]), "goal.targets", "success_rate"),
        (lambda p: p["params"]["blend"].update(node="trajectry"), "blend.node", "trajectory"),
        (lambda p: p["params"]["blend"].pop("node"), "params.blend.node", "missing"),
        (lambda p: p["params"]["blend"].update(param="blnd"), "params.blend", "mean blend"),
        (lambda p: p["params"]["blend"].update(range=[0.0, 2.0]), "params.blend", "narrow"),
        (lambda p: p["params"]["blend"].update(node="pose"), "params.blend", "no parameters"),
        (lambda p: p["params"]["blend"].update(param="clearance_m"), "params.blend", "keep one"),
    ],
)
def test_a_broken_profile_names_the_file_the_key_and_the_fix(tmp_path, change, key, fix):
    path = copy_pick(tmp_path, profile=change)
    message = refusal(path)
    assert message.startswith(f"{path}: ")
    assert key in message
    assert fix in message


@pytest.mark.parametrize(
    ("change", "fix"),
    [
        (lambda n: n["pose"].update(path="benchside:true-poses"), "mean benchside:true-pose"),
        (lambda n: n["pose"].update(path="missing.py"), "neither a file"),
        (lambda n: n["pose"]["inputs"].update(objects="sim/object"), "mean sim/objects"),
        (lambda n: n["pose"]["inputs"].update(objects="sim/seeds"), "no node publishes"),
        (lambda n: n["pose"]["inputs"].pop("objects"), "needs the input objects"),
        (lambda n: n["pose"]["inputs"].update(objects="grasp/plan"), "another kind"),
        (lambda n: n["sim"]["outputs"].append("verdict"), "gives exactly"),
        (lambda n: n["sim"].update(path="/bin/true"), "exactly one"),
        (lambda n: n["pose"].update(id="recorder"), "taken"),
        (lambda n: n["pose"].update(id="../pose"), "nodes[1].id"),
        (lambda n: n["pose"].update(input={}), "mean inputs"),
    ],
)
def test_a_broken_graph_names_the_file_and_the_fix(tmp_path, change, fix):
    message = refusal(copy_pick(tmp_path, graph=change))
    assert message.startswith(f"{tmp_path / 'pick.yml'}: line ")
    assert fix in message


def test_a_graph_saved_on_windows_is_the_same_graph(tmp_path):
    text = (PICK / "pick.yml").read_text()
    (tmp_path / "pick.yml").write_bytes(("\n" + text).replace("\n", "\r\n").encode("utf-8-sig"))
    assert load_graph(tmp_path / "pick.yml") == load_graph(PICK / "pick.yml")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no nodes"),
        ("nodes:\n\t- id: a", "line 2"),
        ("nodes: &a [*a]", "alias"),
        ("nodes:\n- id: a\n  path: b\n  path: c", "line 4"),
    ],
)
def test_yaml_that_is_broken_or_ambiguous_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "graph.yml").write_text(text)
    with pytest.raises(BadInputError, match=cause):
        load_graph(tmp_path / "graph.yml")


ANYTHING = st.recursive(
    st.none() | st.booleans() | st.floats() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(), inner),
    max_leaves=4,
)


@settings(derandomize=True, max_examples=150, deadline=None, suppress_health_check=[*HealthCheck])
@given(key=st.sampled_from(["id", "path", "args", "env", "inputs", "outputs"]), value=ANYTHING)
def test_any_value_in_a_graph_is_taken_as_it_is_or_refused(tmp_path, key, value):
    graph = yaml.safe_load((PICK / "pick.yml").read_text())
    graph["nodes"].append({"id": "mine", "path": "/bin/true", key: value})
    (tmp_path / "graph.yml").write_text(yaml.safe_dump(graph))
    try:
        node = load_graph(tmp_path / "graph.yml").nodes[-1]
    except BadInputError as error:
        assert "nodes[4]" in str(error)
    else:
        assert value is None or node.model_dump(mode="json")[key] == value


def test_keys_and_dates_stay_the_text_that_was_typed(tmp_path):
    mine = "  - {id: mine, path: /bin/true, env: {ON: 2027-01-02}, inputs: {no: sim/task}}\n"
    (tmp_path / "graph.yml").write_text((PICK / "pick.yml").read_text() + mine)
    node = load_graph(tmp_path / "graph.yml").nodes[-1]
    assert (node.env, node.inputs) == ({"ON": "2027-01-02"}, {"no": "sim/task"})


def test_the_users_node_is_frozen_along_with_the_graph(tmp_path):
    (tmp_path / "mine.py").write_text("import dora  # one")
    path = copy_pick(
        tmp_path, graph=lambda n: n["pose"].update(path=sys.executable, args="mine.py")
    )
    before = load(path).hash_sources()
    (tmp_path / "mine.py").write_text("import dora  # two")
    after = load(path).hash_sources()
    assert [name for name in before if before[name] != after[name]] == ["mine.py"]


def test_a_detector_that_needs_depth_is_refused_a_camera_without(tmp_path):
    def seen_by(**cameras):
        return copy_pick(tmp_path, lambda t: t["scene"].update(cameras=cameras), name="pick-camera")

    load(seen_by(deep={}, flat={"depth": False}))
    said = refusal(seen_by(flat={"depth": False}, deep={}))
    assert "sim/frames has no depth, which detector needs" in said
    assert "[scene.cameras.flat]" in said

from types import SimpleNamespace

import pytest

from dataflows.graph.catalogue import GENESIS, RIG
from engine.core.contract import Perception

POLICY_INPUTS = {"task": "sim/task", "plan": "grasp/plan", "state": "sim/state"}


@pytest.mark.parametrize(
    ("port", "codes"),
    [
        ({}, []),
        ({"unit": "mm", "frame": "camera"}, ["unit_mismatch", "frame_mismatch"]),
        ({"rate": 30}, ["rate_mismatch"]),
        ({"columns": {"position_m": "float[2]"}}, ["schema_mismatch"]),
    ],
)
def test_both_ends_of_a_connection_must_agree(lab, port, codes):
    outputs = {"target": {"schema": "target"} | port}
    lab.add("pose", {"task": "sim/task", "objects": "sim/objects"}, outputs, provides="pose")
    assert lab.found() == [(code, "grasp") for code in codes]


@pytest.mark.parametrize(
    ("given", "taken", "codes"),
    [
        ("Float32", "Float64", []),
        ("Float64[unit=m]", "Float64", []),
        ("Float64", "Float32", ["schema_mismatch"]),
        ("Float64[unit=m]", "Float64[unit=mm]", ["unit_mismatch"]),
    ],
)
def test_doras_type_annotations_must_agree(lab, given, taken, codes):
    lab.add("a", {}, ["x"])["output_types"] = {"x": f"std/core/v1/{given}"}
    lab.add("b", {"x": "a/x"})["input_types"] = {"x": f"std/core/v1/{taken}"}
    assert lab.found() == [(code, "b") for code in codes]


def test_an_untyped_port_that_is_named_for_a_schema_is_held_to_it(lab):
    lab.add("relay", {"plan": "sim/task"}, ["plan"])
    assert lab.found() == [("schema_mismatch", "relay")]


@pytest.mark.parametrize("timer", ["millis/0", "secs/0.5", "nanos/1", "ms/10", "secs/" + "9" * 400])
def test_a_timer_must_be_one_that_dora_takes_and_a_node_can_follow(lab, timer):
    lab.add("camera", {"tick": f"dora/timer/{timer}", "tock": "dora/timer/hz/0.5"})
    assert [(p.code, p.key) for p in lab.problems()] == [("bad_timer", "nodes[4].inputs.tick")]


def test_a_cycle_is_reported_once_unless_it_can_both_start_and_end(lab):
    lab.add("sieve", {"plan": "echo/plan"}, ["plan"], provides="filter")
    lab.add("echo", {"plan": "sieve/plan"}, ["plan"])
    lab.wire("trajectory", plan="sieve/plan")
    (problem,) = lab.problems()
    assert problem.code == "deadlock"
    assert "sieve waits for echo/plan, echo waits for sieve/plan" in problem.message
    lab.wire("echo", first="grasp/plan")
    assert [(p.code, p.key) for p in lab.problems()] == [("deadlock", "nodes[5].inputs.plan")]
    (lab.folder / "sieve.node.toml").unlink()
    assert lab.found() == []


def test_an_answer_must_follow_from_what_it_answers(lab):
    lab.add("grasp", {"tick": "dora/timer/secs/1"}, ["plan"])
    assert lab.found() == [("deadlock", "trajectory")]
    lab.add("grasp", {"task": "sim/task"}, ["plan"])
    lab.add("trajectory", {"plan": "grasp/plan"}, ["command"])
    assert lab.found() == [("deadlock", "sim")]


def test_a_pose_node_without_a_manifest_may_read_true_poses_at_that_level_only(lab):
    lab.add("pose", {"task": "sim/task", "objects": "sim/objects"}, ["target"])
    assert lab.found() == []
    assert lab.found(perception=Perception.RGB_DEPTH) == [("perception_level", "pose")]


@pytest.mark.parametrize("manifest", [{}, {"provides": "trajectory", "safety": "motion"}])
def test_a_policy_may_not_read_true_poses(lab, manifest):
    lab.add("trajectory", POLICY_INPUTS | {"objects": "sim/objects"}, ["command"], **manifest)
    assert lab.found() == [("privileged_data", "trajectory")]


@pytest.mark.parametrize("manifest", [{}, {"provides": "pose"}])
def test_true_poses_cannot_be_laundered(lab, manifest):
    lab.add("first", {"objects": "sim/objects"}, ["plan"], **manifest)
    lab.add("second", {"plan": "first/plan"}, ["plan"])
    lab.wire("trajectory", plan="second/plan")
    (problem,) = lab.problems()
    assert (problem.code, problem.node) == ("privileged_data", "trajectory")
    assert problem.message.endswith("through first, second")


def test_each_node_must_suit_the_robot(lab):
    lab.add("sieve", {"plan": "grasp/plan"}, ["plan"], provides="filter", robots=["panda"])
    assert lab.found(robot="panda", environment=GENESIS) == []
    wrong = [("wrong_robot", "sim"), ("wrong_robot", "sieve")]
    assert lab.found(robot="ur5e", environment=GENESIS) == wrong


@pytest.mark.parametrize(
    ("change", "code"),
    [
        (lambda lab: lab.nodes["sim"].update(env={"PYTHONPATH": "."}), "trusted_name"),
        (lambda lab: lab.add("recorder", {}), "trusted_name"),
        (lambda lab: lab.add("mujoco", {}, provides="log"), "trusted_name"),
        (lambda lab: lab.nodes.update(b=lab.nodes["sim"] | {"id": "b"}), "environment"),
        (lambda lab: lab.nodes.update(b=lab.nodes["grasp"]), "id_taken"),
        (lambda lab: lab.add("a", {}, provides="log", safety="trusted"), "untrusted_actuator"),
        (lambda lab: lab.add("a", {}, code="import dora, rustypot"), "untrusted_actuator"),
        (
            lambda lab: lab.add("a", {}).update(path="python3", args="-m hardware.bridge.node"),
            "untrusted_actuator",
        ),
        (
            lambda lab: lab.add("sim", lab.nodes["sim"]["inputs"], lab.nodes["sim"]["outputs"]),
            "untrusted_actuator",
        ),
    ],
)
def test_no_other_code_takes_a_trusted_nodes_place(lab, change, code):
    change(lab)
    assert [problem.code for problem in lab.problems()] == [code]


def test_a_users_motion_node_needs_a_card_on_a_rig_and_nowhere_else(lab):
    lab.add("trajectory", POLICY_INPUTS, ["command"])
    assert lab.found(environment=RIG) == []
    lab.add("trajectory", POLICY_INPUTS, ["command"], provides="trajectory", safety="motion")
    cards = SimpleNamespace(is_evaluated=lambda manifest, robot: robot == "so101")
    assert lab.found() == lab.found(environment=RIG, cards=cards, robot="so101") == []
    assert lab.found(environment=RIG, cards=cards, robot="ur5e") == lab.found(environment=RIG)
    assert lab.found(environment=RIG) == [("unevaluated_motion", "trajectory")]

import re
from pathlib import Path

import pytest

from dataflows.graph.checks.context import Context
from dataflows.graph.checks.problem import Code, InvalidError
from dataflows.graph.checks.reading import load_graph
from dataflows.graph.checks.validator import check_graph
from dataflows.graph.registry import Registry

FLAWED = """\
nodes:
  - id: sim
    path: benchside:mujoco
    inputs:
      command: {source: trajectory/command, queue_sise: 50}
    ouputs: [task, objects, state]
  - id: pose
    path: benchside:true-poses
    inputs: {task: sim/task, objects: sim/objects}
    outputs: [target]
  - id: grasp
    path: benchside:top-grasp
    input:
      task: sim/task
      target: pose/targt
    outputs: plan
  - id: trajectory
    path: benchside:blended-trajectory
    restart_policy: always
    inputs:
      task: sim/task
      task: sim/task
      plan: grasp/plan
      state: sim/task
    outputs: [command]
strict_type: true
"""


def test_each_mistake_is_listed_once_with_its_line_and_fix_whatever_came_before(lab):
    problems = lab.problems(FLAWED)
    assert [(problem.line, problem.code, problem.fix) for problem in problems] == [
        (5, "unknown_key", "did you mean queue_size?"),
        (6, "unknown_key", "did you mean outputs?"),
        (8, "unknown_node", "did you mean benchside:true-pose?"),
        (13, "unknown_key", "did you mean inputs?"),
        (15, "missing_producer", "did you mean pose/target?"),
        (16, "bad_value", "write a list in [brackets]"),
        (19, "unsupported_key", "remove it, as Benchside watches and restarts the nodes itself"),
        (22, "duplicate_key", "keep one"),
        (24, "schema_mismatch", "connect an output that gives state"),
        (26, "unknown_key", "did you mean strict_types?"),
    ]
    assert {problem.file for problem in problems} == {str(lab.path)}


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        ("- id: pose", "- name: pose", "missing_key"),
        ("- id: pose", "- id: [pose]", "bad_value"),
        ("- id: pose", "- zzz: pose", "unknown_key"),
        ("path: benchside:mujoco", "path: bencside:mujoco", "unknown_node"),
        ("path: benchside:mujoco", "hub: mujoco", "unsupported_key"),
        ("[target]", "[targt]", "unknown_port"),
        ("[target]", "[]", "missing_output"),
        ("[target]", "[target, target]", "duplicate_key"),
        ("state: sim/state", "stat: sim/state", "unknown_port"),
        ("state: sim/state", "state: 7", "bad_value"),
        ("state: sim/state", "state: {source: sim/state, queue_size: 1}", "unsupported_key"),
        ("- id: sim", "- id: simulator", "missing_producer"),
        ("nodes:", "nodes:\n  - 7", "bad_value"),
    ],
)
def test_one_mistake_is_one_problem(lab, old, new, code):
    assert [problem.code for problem in lab.problems(lab.text.replace(old, new))] == [code]


def test_doras_harmless_keys_and_aliases_are_taken(lab):
    text = lab.text.replace("task: sim/task", "task: *task").replace(
        "*task", "&task {source: sim/task, queue_size: 100}", 1
    )
    text = text.replace("- id: pose", "- id: pose\n    name: Pose\n    description: Finds it")
    assert lab.problems(f"strict_types: true\n{text}") == []
    assert load_graph(lab.path).nodes[2].inputs["task"] == "sim/task"


BOMB = "a0: &a0 [1]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    "text",
    [
        BOMB,
        "[" * 100 + "1," * 400_000,
        "nodes: [" + "1," * 400_000 + "]",
        "nodes: [" + "{}," * 65 + "]",
    ],
    ids=["aliases", "deep", "long", "nodes"],
)
def test_a_file_past_a_limit_is_read_no_further(lab, text):
    with pytest.raises(InvalidError) as raised:
        lab.problems(text)
    assert [problem.code for problem in raised.value.problems] == ["too_large"]


def test_a_problem_is_one_plain_line_whatever_the_file_holds(lab):
    lab.nodes["pose"]["\x1b[31m\nred"] = 1
    (problem,) = lab.problems()
    assert str(problem).isprintable() and "\\x1b[31m\\nred" in str(problem)


def test_a_graph_that_was_changed_in_memory_is_checked_in_full(lab):
    graph = load_graph(lab.save())
    twin = graph.nodes[1].model_copy(update={"id": "a b", "inputs": {"task": "sim/task"}})
    changed = graph.model_copy(update={"nodes": (*graph.nodes, twin)})
    problems = check_graph(changed, Registry.load(), Context(lab.folder))
    assert [(problem.code, problem.key, problem.line) for problem in problems] == [
        ("bad_value", "nodes[4].id", None),
        ("missing_producer", "nodes[4].inputs", None),
    ]


def test_the_manual_explains_every_code():
    manual = (Path(__file__).parents[3] / "docs/validator.md").read_text()
    assert set(re.findall(r"^\| `(\w+)` \|", manual, re.MULTILINE)) >= set(Code)

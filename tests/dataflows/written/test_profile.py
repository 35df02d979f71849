"""Which files a dataflow's `[code]` table may name."""

import pytest

from dataflows.graph.bench import Bench
from dataflows.graph.written import data_files
from engine.core.errors import BadInputError
from engine.core.profile import load_profile
from engine.loop.stages import check_pairing
from tests.support.written import PUSH, copy_example


def bench_with(folder, files, **more):
    path = copy_example(folder, "push", code={"files": files, **more})
    return Bench.load(load_profile(path), path)


@pytest.mark.parametrize(
    ("name", "why"),
    [
        ("verify.py", "read by the simulator or its verifier"),
        ("reset.py", "read by the simulator or its verifier"),
        ("scene.xml", "read by the simulator or its verifier"),
        ("profile.toml", "is not Python"),
        ("push.yml", "is not Python"),
        ("nodes/straight-push.node.toml", "is not Python"),
        ("nodes/absent.py", "is not a file"),
        ("alias.py", "through a link"),
        ("unused.py", "loaded by no node"),
    ],
)
def test_only_a_nodes_code_may_be_edited(tmp_path, name, why):
    (tmp_path / "alias.py").symlink_to("verify.py")
    (tmp_path / "unused.py").touch()
    with pytest.raises(BadInputError, match=why):
        bench_with(tmp_path, [PUSH, name])


@pytest.mark.parametrize(
    ("file", "more", "why"),
    [
        ("verify.py", "import nodes.kinematics\n", "its verifier"),
        (
            "push.yml",
            "  - {id: log, path: nodes/log.py, inputs: {state: sim/state}}\n",
            "has no manifest",
        ),
    ],
)
def test_nor_may_what_a_verifier_or_an_untyped_node_also_imports(
    tmp_path, own_python, file, more, why
):
    path = bench_with(tmp_path, ["nodes/kinematics.py"]).home / "profile.toml"
    (tmp_path / "nodes/log.py").write_text("import dora, kinematics\ndora.Node()\n")
    (tmp_path / file).write_text((tmp_path / file).read_text() + more)
    with pytest.raises(BadInputError, match=why):
        Bench.load(load_profile(path), path)


def test_data_is_frozen_and_holds_no_verifier_run_or_secret(tmp_path):
    (tmp_path / "runs/first").mkdir(parents=True)
    for name in ("runs/first/events.jsonl", "runs/first/result.json", ".env", "table.csv"):
        (tmp_path / name).touch()
    bench = bench_with(tmp_path, [PUSH], data=["."])
    names = {path.name for path in data_files(bench)}
    assert "table.csv" in names & bench.hash_sources().keys()
    assert not names & {"verify.py", "reset.py", "events.jsonl", "result.json", ".env"}
    with pytest.raises(BadInputError, match="private"):
        bench_with(tmp_path, [PUSH], data=["runs/first/events.jsonl"])


def test_a_rig_and_a_foreign_graph_take_no_written_code(tmp_path):
    with pytest.raises(BadInputError, match="apply it"):
        check_pairing(bench_with(tmp_path, [PUSH]).profile, has_rig=True)
    foreign = {"moves_hardware": False, "metrics_topic": "push/command"}
    path = copy_example(tmp_path, "push", code={"files": [PUSH]}, runner=foreign)
    with pytest.raises(BadInputError, match="code: applies only to a dataflow around"):
        load_profile(path)

"""Swaps in a running graph. The flaws of the filters are injected."""

import os
import subprocess
import sys
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor

import psutil
import pyarrow as pa
import pytest

from dataflows.runtime.coordinator import Coordinator
from dataflows.runtime.switchboard import edges_of
from engine.core.live import Health
from tests.support.pick import processes_under, running, until
from tests.support.swapping import slotted_pick


def rows(folder, topic, lane=1):
    return pa.ipc.open_stream(folder / f"lane_{lane}/{topic}.arrows").read_all()["rows"]


def pids(runner):
    return {process.pid for process in processes_under(runner.temporary)}


def changes(seen):
    return [(swap.node, swap.old, swap.new, swap.failure) for swap in seen.swaps]


def count_senders(runner, monkeypatch):
    """How many senders each input has as dora connects one to it."""
    instance, counts = runner._graph.instance, []
    at_first = edges_of(instance.graph, instance.names)
    edges = defaultdict(at_first.copy)
    connect, disconnect = Coordinator.connect, Coordinator.disconnect

    def connecting(self, lane, edge):
        connect(self, lane, edge)
        edges[lane].add(edge)
        counts.append(sum(other[2:] == edge[2:] for other in edges[lane]))

    def disconnecting(self, lane, edge):
        disconnect(self, lane, edge)
        edges[lane].remove(edge)

    monkeypatch.setattr(Coordinator, "connect", connecting)
    monkeypatch.setattr(Coordinator, "disconnect", disconnecting)
    return counts


def assert_runs_as_if_fresh(runner, folder, **config):
    seen = runner.pick(folder, **config)
    assert (seen.fault, seen.successes) == (None, 2)
    for lane in (1, 2):
        for topic in ("sim.state", "grasp.plan", "trajectory.command"):
            assert rows(folder, topic, lane) == rows(runner.fresh, topic, lane)
    assert not any(topic.dropped for topic in runner.live().topics)
    return seen


def test_nodes_are_replaced_inserted_and_taken_out_and_leave_no_mark(runner, tmp_path, monkeypatch):
    runner.pick()
    simulator, count = running(runner.temporary, "dataflows.trusted.simulator"), len(pids(runner))
    senders = count_senders(runner, monkeypatch)

    seen = runner.pick(tmp_path, grasp="end-grasp", sieve="sound")
    assert changes(seen) == [
        ("grasp", "top-grasp", "end-grasp", ""),
        ("sieve", "none", "sound", ""),
    ]
    assert (seen.fault, seen.episodes) == (None, 2)
    for lane in (1, 2):
        (plan,) = rows(tmp_path, "sieve.plan", lane)
        assert [plan] == list(rows(tmp_path, "grasp.plan", lane))
        assert [plan] != list(rows(runner.fresh, "grasp.plan", lane))
        assert (tmp_path / f"lane_{lane}/sieve.log").read_text() == "flaw is sound\n"
    nodes = {node.id: node for node in runner.live().nodes}
    assert nodes["grasp"].program == "benchside:end-grasp"
    assert ("plan", "sieve/plan") in nodes["trajectory"].inputs

    descriptors = psutil.Process().num_fds()
    seen = assert_runs_as_if_fresh(runner, tmp_path / "back")
    assert changes(seen) == [
        ("grasp", "end-grasp", "top-grasp", ""),
        ("sieve", "sound", "none", ""),
    ]
    assert "sieve" not in {node.id for node in runner.live().nodes}
    assert max(senders) == 1
    assert simulator.is_running() and len(pids(runner)) == count
    assert psutil.Process().num_fds() <= descriptors
    assert runner.pick().swaps == ()


def test_a_flawed_candidate_is_rolled_back_with_its_cause(runner, tmp_path, monkeypatch):
    causes = {
        "unimportable": "No module named 'a_package_that_is_missing'",
        "lopsided": "sieve/plan does not fit its schema: pick_m is list",  # in one lane only
        "shortlived": "RuntimeError: injected crash",
        "mute": "sieve gave no answer to a rehearsal in 3 s",
        "absent": "sieve did not call dora.Node() within 0.2 s",
    }
    runner.pick()
    before = pids(runner)
    for flaw, cause in causes.items():
        if flaw == "absent":
            monkeypatch.setattr("dataflows.runtime.swap.JOIN_S", 0.2)
        seen = runner.pick(tmp_path / flaw, sieve=flaw)
        assert (seen.fault.kind, seen.fault.node) == ("swap_failed", "sieve")
        assert cause in seen.fault.detail and cause in seen.swaps[0].failure
        assert (seen.failures, seen.wall_seconds) == ({"swap_failed": 2}, 0)
        assert pids(runner) == before and runner.check() is None
    assert "Traceback" in (tmp_path / "unimportable/lane_1/sieve.log").read_text()
    assert assert_runs_as_if_fresh(runner, tmp_path).swaps == ()


@pytest.mark.parametrize("stop", ["halt", "cancel"])
def test_a_stop_rolls_a_swap_back_and_blames_nothing(runner, stop, monkeypatch):
    monkeypatch.setattr(runner, "_is_cancelled", False)  # a cancel is otherwise for good
    runner.pick()
    before = pids(runner)
    with ThreadPoolExecutor() as pool:
        job = pool.submit(runner.pick, grasp="end-grasp", sieve="absent")
        until(lambda: running(runner.temporary, "absent"))
        starting = {n.id: n.detail for n in runner.live().nodes if n.health is Health.STARTING}
        getattr(runner, stop)()
        seen = job.result(30)
    assert starting == {"grasp": "changing to end-grasp"}
    assert (seen.halted, seen.fault, pids(runner)) == (True, None, before)


def test_only_a_crashed_or_frozen_node_is_restarted(runner, tmp_path):
    runner.pick()
    simulator = running(runner.temporary, "dataflows.trusted.simulator")
    running(runner.temporary, "dataflows.nodes.trajectory").kill()
    fault = runner.pick().fault
    assert (fault.kind, fault.node) == ("node_crash", "trajectory")
    health = Counter(node.health for node in runner.live().nodes)
    assert health == {Health.FAILED: 1, Health.WAITING: 4}
    runner.start()

    (frozen := running(runner.temporary, "dataflows.nodes.pose")).suspend()
    swap = runner.restart("pose")
    assert (swap.old, swap.new, swap.failure) == ("true-pose", "true-pose", "")
    until(lambda: not frozen.is_running(), 10)  # nor is it left as a zombie
    seen = assert_runs_as_if_fresh(runner, tmp_path)
    assert changes(seen) == [("trajectory", "blended-trajectory", "blended-trajectory", "")]
    assert simulator.is_running()


@pytest.mark.parametrize(
    ("node", "why"), [("sim", "is trusted"), ("recorder", "is trusted"), ("grap", "has no node")]
)
def test_a_trusted_or_unknown_node_is_not_restarted(runner, node, why):
    before = pids(runner)
    assert why in runner.restart(node).failure
    assert pids(runner) == before


def test_an_edited_file_or_an_invalid_graph_starts_no_candidate(runner):
    script = runner.home / "nodes/flawed.py"
    text = script.read_text()
    script.write_text(text + "# edited\n")
    try:
        assert "flawed.py changed during the run" in runner.pick(sieve="sound").fault.detail
    finally:
        script.write_text(text)
    (python := runner.home / "nodes/python").rename(aside := runner.home / "python")
    try:
        assert "[bad_interpreter]" in runner.pick(sieve="sound").fault.detail
    finally:
        aside.rename(python)


_CONSOLE = """
import sys
from pathlib import Path
from dataflows.runtime.runner import DataflowRunner, Job
from engine.core.profile import load_profile
path = Path(sys.argv[1])
runner = DataflowRunner(profile := load_profile(path), path)
runner.start()
runner.run(Job(profile.defaults | {"sieve": "absent"}, (1,), None))
"""


def test_a_console_that_is_killed_during_a_swap_leaves_nothing(tmp_path):
    path = slotted_pick(tmp_path / "pick", lambda p: p["simulator"].update(processes=1))
    (temporary := tmp_path / "tmp").mkdir()
    env = os.environ | {"TMPDIR": str(temporary)}
    with subprocess.Popen([sys.executable, "-c", _CONSOLE, path], env=env) as console:
        until(lambda: running(temporary, "absent") or console.poll() is not None, 60)
        console.kill()
    assert console.returncode == -9
    until(lambda: not (processes_under(temporary) or [*temporary.iterdir()]), 30)


def test_a_restart_that_fails_ends_in_a_relaunch(runner, tmp_path, monkeypatch):
    runner.pick()
    simulator = running(runner.temporary, "dataflows.trusted.simulator")
    running(runner.temporary, "dataflows.nodes.pose").kill()
    assert until(runner.check, 10).node == "pose"
    monkeypatch.setattr("dataflows.runtime.swap.JOIN_S", 0)
    runner.start()
    (swap,) = assert_runs_as_if_fresh(runner, tmp_path).swaps
    assert "did not call dora.Node()" in swap.failure and not simulator.is_running()


def test_episodes_show_as_in_motion_until_they_end(runner, monkeypatch):
    monkeypatch.setattr(runner, "renew", lambda: None)  # so they stand at their first step
    monkeypatch.setattr(runner, "_renewed_ns", 0)
    runner.start()
    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(runner.pick)
        try:
            until(lambda: runner.live().episodes_moving == 2)
        finally:
            monkeypatch.undo()
        assert job.result().successes == 2
    assert (runner.live().episodes_moving, runner.live().episodes_done) == (0, 2)

"""Injected crashes and hangs. The next test restarts whatever each has ended."""

import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from dataflows.graph.checks.reading import load_graph
from dataflows.runtime.dispatch import silent_node
from dataflows.runtime.messages import TopicCount
from dataflows.runtime.runner import DataflowRunner
from engine.core.errors import BlockedError
from engine.core.live import Health
from engine.core.profile import load_profile
from tests.support.pick import PICK, copy_pick, processes_under, running, until


def assert_counted_and_cleaned(runner, seen, kind, node, episodes):
    assert (seen.fault.kind, seen.fault.node, seen.halted) == (kind, node, False)
    assert seen.successes + seen.failures[kind] == seen.episodes == episodes
    assert seen.metrics["success_rate"].value == seen.successes / episodes
    failed = {n.id: n.detail for n in runner.live().nodes if n.health is Health.FAILED}
    assert set(failed.values()) == {seen.fault.detail}
    assert list(failed) == [node] or node.startswith("dora ")
    if node == "meddler":
        simulator = running(runner.temporary, "dataflows.trusted.simulator")
        runner.start()
        seen = runner.pick()
        assert (seen.successes, [swap.node for swap in seen.swaps]) == (runner.batch, [node])
        assert simulator.is_running() and not running(runner.temporary, "600")  # its stray `sleep`
    else:
        assert (processes_under(runner.temporary), [*runner.temporary.iterdir()]) == ([], [])


def test_an_idle_crash_is_found_and_the_restart_loads_the_same_physics(runner, tmp_path_factory):
    assert runner.check() is None
    running(runner.temporary, "dataflows.trusted.simulator").kill()
    until(lambda: [n.id for n in runner.live().nodes if n.health is Health.FAILED] == ["sim"], 10)
    assert until(runner.check, 10).node == "sim"
    runner.steps.clear()
    runner.start()
    assert {node.health for node in runner.live().nodes} == {Health.WAITING}
    assert "compiling physics kernels (first run only)" in runner.cold_steps - runner.steps
    assert runner.states(tmp_path_factory) == runner.cold_states


def test_a_crash_names_its_node_and_cause_and_keeps_the_finished_episodes(runner, tmp_path):
    seen = runner.pick(range(200), tmp_path, mode="crash")
    assert_counted_and_cleaned(runner, seen, "node_crash", "meddler", 200)
    assert seen.successes == 64
    assert "RuntimeError: injected crash" in seen.fault.detail
    assert "Traceback" in (tmp_path / "lane_1/meddler.log").read_text()
    assert "lane_1/sim.state.arrows" in seen.traces
    assert (tmp_path / "episodes.csv").read_text().count("node_crash") == 136


def test_a_hang_names_its_node_and_keeps_the_trace_that_led_to_it(runner, tmp_path):
    seen = runner.pick(folder=tmp_path, mode="hang")
    assert_counted_and_cleaned(runner, seen, "node_hang", "meddler", 64)
    assert "lane_1/trajectory.command.arrows" in seen.traces


@pytest.mark.parametrize(
    ("word", "action", "kind", "node"),
    [
        ("dataflows.trusted.simulator", "suspend", "node_hang", "sim"),
        ("daemon", "kill", "node_crash", "dora daemon"),
        ("dataflows.runtime.keeper", "kill", "node_crash", "dora keeper"),
    ],
)
def test_the_machinery_itself_can_fail_without_a_hang(runner, word, action, kind, node):
    with ThreadPoolExecutor() as pool:
        job = pool.submit(runner.pick, range(6400))
        until(lambda: runner.live().episodes_total == 6400 and runner.live().episodes_done)
        getattr(running(runner.temporary, word), action)()
        seen = job.result(30)
    assert_counted_and_cleaned(runner, seen, kind, node, 6400)


def test_a_node_that_cannot_start_blocks_with_its_own_error(tmp_path):
    (tmp_path / "mine.py").write_text("import dora\n\n__import__('a_package_that_is_missing')")
    mine = {"path": sys.executable, "args": "mine.py"}
    path = copy_pick(tmp_path, graph=lambda nodes: nodes["pose"].update(mine))
    runner = DataflowRunner(load_profile(path), path)
    with pytest.raises(BlockedError, match=r"pose exited .* 'a_package_that_is_missing'"):
        runner.start()
    assert [node.id for node in runner.live().nodes if node.health is Health.FAILED] == ["pose"]


@pytest.mark.parametrize(
    ("answered", "silent"),
    [([], "pose"), (["pose/target"], "grasp"), (["pose/target", "grasp/plan"], "trajectory")],
)
def test_the_first_node_that_has_not_answered_this_round_is_the_silent_one(answered, silent):
    graph = load_graph(PICK / "pick.yml")
    fresh = ["sim/task", "sim/objects", "sim/state", *answered]
    topics = {name: TopicCount(last_s=9 if name in fresh else 1) for name in graph.topics}
    assert silent_node(graph, topics) == silent


def test_more_simulators_than_memory_holds_are_blocked_before_any_starts(tmp_path, monkeypatch):
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=8e9))
    path = copy_pick(tmp_path, lambda profile: profile.update(simulator={"processes": 6}))
    with pytest.raises(BlockedError, match=r"need 9 GB .* 8.0 GB is free"):
        DataflowRunner(load_profile(path), path).start()

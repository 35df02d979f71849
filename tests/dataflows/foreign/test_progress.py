from pathlib import Path

from dataflows.foreign.file import WATCHER, read_graph
from dataflows.foreign.plan import Plan
from dataflows.foreign.progress import Progress
from engine.core.observation import FaultKind
from tests.dataflows.foreign.lab import SCORER

SOURCE = {"id": "source", "path": "scorer.py", "outputs": ["x"]}
TIMER = {"inputs": {"tick": "dora/timer/secs/1"}}


def started(lab, source=SOURCE, **plan):
    graph = read_graph(lab.graph(source, SCORER | {"inputs": {"x": "source/x"}}))
    plan = Plan(graph.path, Path(), "python", 5, 60, "scorer/score", **plan)
    return Progress(graph, plan, started_s=0, reading={"values": '{"score": 1}'})


def test_exit_waits_for_every_node(lab):
    progress = started(lab)
    progress.exited("scorer", 0)
    assert not progress.is_over(1)
    assert progress.waiting_for().startswith("source had not exited")
    progress.exited("source", 0)
    assert progress.is_over(1)


def test_exit_does_not_wait_for_a_timer_once_the_metrics_are_in(lab):
    progress = started(lab, SOURCE | TIMER)
    assert not progress.is_over(1)
    progress.exited("scorer", 0)
    assert progress.is_over(1)


def test_a_node_that_dora_will_restart_has_not_ended(lab):
    progress = started(lab, SOURCE | TIMER | {"restart_policy": "always"}, until_topic="source/x")
    progress.exited("source", 0)
    assert not progress.is_over(1)


def test_the_crash_upstream_is_blamed_even_if_it_is_seen_second(lab):
    progress = started(lab)
    progress.exited("scorer", 1)
    progress.exited("source", 1)
    assert progress.report().crash.node == "source"


def test_metrics_do_not_count_if_the_message_that_ends_the_run_never_came(lab):
    progress = started(lab, until_topic="source/x")
    progress.exited("source", 0)
    assert progress.is_over(1)
    assert progress.report().fault.kind is FaultKind.MISSING_METRICS


def test_the_watcher_may_die_without_ending_the_run(lab):
    progress = started(lab)
    progress.exited(WATCHER, -9, unseen=True)
    assert not progress.is_over(1.0)

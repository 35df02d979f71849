"""What the log and the screen say of whole synthetic campaigns."""

from console import summary
from console.story import tell
from engine.core.live import Live
from engine.core.observation import FaultKind, Swap
from panels import wording
from panels.detail.account import account
from panels.view import View
from tests.console.test_screen import shown_after
from tests.support.campaigns import create
from tests.support.synthetic import SyntheticRunner, Truth

QUICKEST = {"targets": ["success_rate >= 0.95"], "minimize": "cycle_time_s"}


def told(out, *truths, faults=None, **tables):
    """The final state and the log, where jobs meet `truths` in turn and then the last for ever."""
    runner = SyntheticRunner(
        lambda _: truths[min(len(runner.jobs), len(truths)) - 1], faults=faults
    )
    campaign, log = create(out, runner, **tables), []
    campaign.subscribe(lambda event, state: log.extend(tell(event, state)))
    campaign.run()
    return campaign.state, log


def screen(state, size=(80, 24)):
    return shown_after(View(state, Live()), size=size)


def test_the_objective_is_shown_with_its_best_value_among_results_that_meet_the_goal(tmp_path):
    truths = Truth(), Truth({"dropped": 0.5}, cycle_time_s=1), Truth(cycle_time_s=4)
    state, log = told(tmp_path, *truths, goal=QUICKEST, budget={"experiments": 3})
    value = wording.number(state.experiments[2].observation.values["cycle_time_s"])
    results = [line for line in log if line.startswith("  minimize cycle_time_s: ")]
    assert [line[-7:-1] for line in results] == ["exp_01", "exp_01", "exp_03"]
    assert f"best {value} in exp_03" in "".join(summary.closing(state, state.status, tmp_path))
    assert f"minimize cycle_time_s best {value}" in screen(state)
    assert "cycle_time_s by experiment" in screen(state, (160, 48))


def test_the_log_states_each_change_once_in_a_few_lines(tmp_path):
    state, log = told(tmp_path, Truth({"dropped": 0.5}), budget={"experiments": 6})
    entries = [entry for entry in "\n".join(log).split("\n\n") if entry.strip().startswith("exp_")]
    for experiment, entry in zip(state.experiments[1:], entries[1:], strict=True):
        for name, before in state.experiment(experiment.parent_id).config.items():
            assert entry.count(f"{name} {before:g}→") == (experiment.config[name] != before)
        assert len(entry.splitlines()) <= 5
        assert "->" not in entry


def test_clamps_outlast_their_job_under_its_name_with_the_campaigns_total(tmp_path):
    truths = Truth(clamps_per_episode=5), Truth(clamps_per_episode=2), Truth()
    state, _ = told(tmp_path, *truths)
    first, second = (e.observation.clamps[0].count for e in state.experiments[:2])
    shown = screen(state)
    assert "Guard clamps in exp_02" in shown
    assert f"{second} of {first + second} in all" in shown


def test_a_crash_stays_in_sight_with_its_node_above_later_misses(tmp_path):
    faults, budget = {1: FaultKind.NODE_CRASH}, {"experiments": 9}
    state, _ = told(tmp_path, Truth(cycle_time_s=7), faults=faults, budget=budget)
    shown = screen(state)
    assert "exp_01 trajectory node_crash restarted" in shown
    assert f"{state.experiments[-1].id} broke cycle_time_s" in shown


def test_verification_shows_what_was_observed_and_the_bound_as_a_bound(tmp_path):
    state, _ = told(tmp_path, Truth(), goal={"targets": ["success_rate >= 0.95"]})
    shown = " ".join(screen(state).split())
    assert "success_rate 1 ≥0.9907 >=0.95" in shown
    assert "attempt 1 of 3 passed" in shown


def test_the_log_and_the_experiment_page_say_what_was_swapped_or_why_not(tmp_path):
    swaps = (
        Swap(node="pose", old="true-pose", new="true-pose", seconds=0.4),
        Swap(node="grasp", old="top-grasp", new="end-grasp", seconds=0.5),
        Swap(node="sieve", old="none", new="smooth", seconds=0.5),
        Swap(node="grasp", old="end-grasp", new="mine", seconds=3, failure="it gave no answer"),
    )

    class Swapping(SyntheticRunner):
        def run(self, job):
            return super().run(job).model_copy(update={"swaps": swaps * (len(self.jobs) == 1)})

    campaign, log = create(tmp_path, Swapping(lambda _: Truth()), budget={"experiments": 1}), []
    campaign.subscribe(lambda event, state: log.extend(tell(event, state)))
    campaign.run()
    page = [text.plain for text in account(campaign.state, campaign.state.experiments[0], 100)]
    for lines in (log, page):
        assert [line.strip() for line in lines if "hot swap" in line] == [
            "hot swap in 0.40 s: pose restarted",
            "hot swap in 0.50 s: grasp top-grasp→end-grasp, sieve none→smooth",
            "hot swap failed after 3.0 s: grasp end-grasp→mine; it gave no answer",
        ]

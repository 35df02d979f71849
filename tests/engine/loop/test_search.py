import json
import tomllib

import pytest

from engine.core.errors import BadInputError
from engine.core.observation import Fault, FaultKind, Metric
from engine.core.verdicts import Status
from engine.loop.campaign import profile_path_of, read_state
from engine.loop.recovery import RESTARTED, STRATEGIES, Failure
from tests.support.campaigns import create, lines
from tests.support.synthetic import PROFILE_PATH, SyntheticRunner, Truth

GOOD = {"speed": 0.6, "grip": 30.0}
SLOW = {"speed": 0.3, "grip": 30.0}
SLIPPERY = {"speed": 0.6, "grip": 10.0}


def test_a_campaign_corrects_its_first_guess_and_verifies(tmp_path):
    runner = SyntheticRunner()
    campaign, heard = create(tmp_path, runner), []
    campaign.subscribe(lambda event, state: heard.append((event.seq, event.type)))
    result, state = campaign.run(), campaign.state

    assert result.status is Status.ACHIEVED
    assert state.experiments[0].config == state.profile.defaults
    assert not state.experiments[0].evaluation.passed
    assert all(state.experiment(e.parent_id) and e.judgement for e in state.experiments[1:])
    assert state.recoveries
    assert all(recovery.result for recovery in state.recoveries)
    assert (runner.closed, runner.renewals) == (True, 0)
    assert runner.jobs[0].folder == tmp_path / "experiments" / "exp_01"
    assert runner.jobs[-1].folder == tmp_path / "verification" / "attempt_1"
    assert heard == [(line["seq"], line["type"]) for line in lines(tmp_path)]
    assert [kind for _, kind in heard].count("goal_achieved") == 1
    assert (read_state(tmp_path), profile_path_of(tmp_path)) == (state, PROFILE_PATH)


def test_the_run_folder_holds_the_result_and_the_best_configuration(tmp_path):
    campaign = create(tmp_path)
    campaign.run()
    saved = json.loads((tmp_path / "result.json").read_text())
    assert {p.name for p in tmp_path.iterdir()} == {"events.jsonl", "result.json", "best.toml"}
    assert saved["experiments"] == len(lines(tmp_path, "experiment_started"))
    keys = {"id", "config", "metrics", "venue", "revision"}
    assert set(saved["best_valid"]) == set(saved["best_observed"]) == keys
    assert saved["verification"]["experiment_id"] == saved["best_valid"]["id"]
    assert saved["verification"]["criteria"][-1]["low"] >= 0.95
    assert tomllib.loads((tmp_path / "best.toml").read_text()) == saved["best_valid"]["config"]


def test_each_failure_gets_its_own_recovery_and_a_real_result(tmp_path, script):
    campaign = create(tmp_path, planner=script(SLOW, SLIPPERY, {"speed": 0.6, "grip": 7.0}, GOOD))
    campaign.run()
    drift, missed, regression = campaign.state.recoveries
    assert (drift.failure, missed.failure) == ("goal_drift", "target_missed")
    assert regression.failure == "regression"
    assert drift.result.startswith("fixed in exp_02: cycle_time_s")
    assert missed.detail.endswith("of 128 dropped")
    assert missed.result.startswith("not fixed in exp_03")


def test_a_recovery_names_the_cause_the_leader_and_what_the_leader_lacks(tmp_path, script):
    planner = script(SLOW, {"speed": 1.0, "grip": 40.0}, SLIPPERY)
    campaign = create(tmp_path, planner=planner, budget={"experiments": 3}, seed=1)
    campaign.run()
    slow, clamped, _ = campaign.state.recoveries
    assert slow.strategy.endswith("exp_01 now leads; lower its cycle_time_s by 1.87")
    assert clamped.detail.endswith("needs <= 1; mostly joint_speed on joint4")
    assert "exp_01 still leads" in clamped.strategy


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (Truth({"dropped": 0.55}, cycle_time_s=5.9), Truth(cycle_time_s=7.2)),
        (Truth({"dropped": 0.52}, cycle_time_s=6.1), Truth({"dropped": 0.55}, cycle_time_s=5.8)),
    ],
    ids=["reliable but slow beats quick but failing", "a criterion met beats noise in another"],
)
def test_the_lead_passes_to_what_is_closer_on_the_whole_goal(tmp_path, script, first, second):
    truths = iter((first, second))
    runner = SyntheticRunner(lambda config: next(truths))
    campaign = create(
        tmp_path, runner, planner=script(SLOW, GOOD), budget={"experiments": 2}, seed=1
    )
    campaign.run()
    assert (campaign.state.leader_id, campaign.state.no_progress) == ("exp_02", 0)


def test_every_failure_class_has_a_strategy():
    assert set(STRATEGIES) == set(Failure) >= {kind.value for kind in FaultKind}


def test_an_illegal_result_is_best_observed_but_never_best_valid(tmp_path, script):
    result = create(tmp_path, planner=script(SLOW, SLIPPERY), budget={"experiments": 2}).run()
    assert result.status is Status.NOT_ACHIEVED
    assert (result.best_observed.id, result.best_valid.id) == ("exp_01", "exp_02")


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({}, "duplicate_tested_configuration"),
        ({"speed": 9.0}, "invalid_configuration"),
        ({"speed": "fast"}, "invalid_configuration"),
        ({"sped": 0.5}, "invalid_configuration"),
    ],
)
def test_bad_proposals_never_run_and_count_as_no_progress(tmp_path, script, change, reason):
    runner = SyntheticRunner()
    result = create(tmp_path, runner, planner=script({}, change), budget={"no_progress": 3}).run()
    assert (len(runner.jobs), result.best_valid) == (1, None)
    assert [e["reason"] for e in lines(tmp_path, "proposal_blocked")] == [reason] * 3
    assert [e["count"] for e in lines(tmp_path, "no_progress")] == [1, 2, 3]
    assert result.reason.startswith("no progress")


def test_trading_one_criterion_for_another_is_not_progress(tmp_path, script):
    planner = script(SLOW, {"speed": 1.0, "grip": 40.0})
    campaign = create(tmp_path, planner=planner, budget={"experiments": 2})
    campaign.run()
    assert (campaign.state.leader_id, campaign.state.no_progress) == ("exp_01", 1)


def test_without_verify_the_best_outcome_is_inconclusive(tmp_path, script):
    result = create(tmp_path, planner=script(GOOD), verify=None).run()
    assert (result.status, result.verification) == (Status.INCONCLUSIVE, None)
    assert "[verify]" in result.reason


def test_an_objective_is_improved_until_progress_ends_and_then_verified(tmp_path):
    goal = {"constraints": ["clamps_per_episode <= 1"], "targets": ["success_rate >= 0.95"]}
    campaign = create(
        tmp_path, goal=goal | {"minimize": "cycle_time_s"}, budget={"experiments": 30}
    )
    result = campaign.run()
    first = next(e for e in campaign.state.experiments if e.evaluation.passed)
    assert result.status is Status.ACHIEVED
    assert result.best_valid.metrics["cycle_time_s"] < first.observation.values["cycle_time_s"]


@pytest.mark.parametrize("kind", [FaultKind.NODE_CRASH, FaultKind.NODE_HANG, FaultKind.TIMEOUT])
def test_a_fault_restarts_the_runner_and_the_search_moves_on(tmp_path, kind):
    runner = SyntheticRunner(faults={1: kind})
    campaign = create(tmp_path, runner)
    assert campaign.run().status is Status.ACHIEVED
    crashed, recovery = campaign.state.experiments[0], campaign.state.recoveries[0]
    assert (crashed.observation.episodes, crashed.observation.failures[kind]) == (128, 64)
    result = "fixed in exp_02, which ran cleanly" if kind is FaultKind.TIMEOUT else RESTARTED
    assert (recovery.failure, recovery.result, runner.starts) == (kind, result, 2)
    assert [job.config for job in runner.jobs].count(crashed.config) == 1


def test_nothing_but_faults_ends_the_campaign_with_their_cause(tmp_path):
    runner = SyntheticRunner(faults=dict.fromkeys(range(40), FaultKind.NODE_CRASH))
    result = create(tmp_path, runner).run()
    assert (result.status, result.experiments, result.best_valid) == (Status.INCONCLUSIVE, 3, None)
    assert "node_crash in trajectory: scripted fault" in result.reason


def test_the_minutes_run_out(tmp_path):
    now = [0.0]

    def slow(config):
        now[0] += 40
        return Truth({"dropped": 0.5})

    budget = {"minutes": 1}
    result = create(tmp_path, SyntheticRunner(slow), clock=lambda: now[0], budget=budget).run()
    assert result.experiments == 2
    assert "1 minutes" in result.reason


def test_starting_and_restarting_the_runner_cost_no_minutes(tmp_path):
    now = [0.0]

    class Cold(SyntheticRunner):
        def start(self):
            now[0] += 90
            super().start()

    runner = Cold(faults={1: FaultKind.NODE_CRASH})
    campaign = create(tmp_path, runner, clock=lambda: now[0], budget={"minutes": 1})
    assert campaign.run().status is Status.ACHIEVED
    assert (now[0], read_state(tmp_path).active_s) == (180, 0)


def test_a_budget_spent_before_any_experiment_blames_no_fault(tmp_path):
    ticks = map(float, range(0, 10_000, 100))
    result = create(tmp_path, clock=lambda: next(ticks), budget={"minutes": 1}).run()
    assert result.reason == "the budget of 1 minutes is spent; no experiment was run"


def test_a_runner_that_cannot_start_blocks_the_campaign(tmp_path):
    runner = SyntheticRunner(blocked="dora is missing; install it")
    result = create(tmp_path, runner).run()
    assert (result.status, result.reason) == (Status.BLOCKED, "dora is missing; install it")
    assert runner.closed


def test_an_unexpected_error_still_closes_the_runner_and_writes_a_result(tmp_path):
    runner = SyntheticRunner(lambda config: 1 / 0)
    create(tmp_path, runner).run()
    assert runner.closed
    assert "ZeroDivisionError" in json.loads((tmp_path / "result.json").read_text())["reason"]
    assert "Traceback" in (tmp_path / "error.log").read_text()


def test_a_failing_subscriber_does_not_end_the_campaign(tmp_path, script, caplog):
    campaign = create(tmp_path, planner=script(GOOD))
    campaign.subscribe(lambda event, state: 1 / 0)
    assert campaign.run().status is Status.ACHIEVED
    assert len(caplog.records) == 1


def test_an_unknown_planner_is_refused_before_the_folder_is_made(tmp_path):
    with pytest.raises(BadInputError, match="did you mean random"):
        create(tmp_path / "run", planner="randon")
    assert not (tmp_path / "run").exists()


def test_a_node_that_died_while_idle_is_restarted_and_no_configuration_is_blamed(tmp_path):
    runner = SyntheticRunner()
    runner.idle_faults = [None, Fault(kind=FaultKind.NODE_CRASH, node="pose", detail="scripted")]
    campaign = create(tmp_path, runner)
    assert campaign.run().status is Status.ACHIEVED
    assert not any(experiment.observation.fault for experiment in campaign.state.experiments)
    (recovery,) = (r for r in campaign.state.recoveries if r.failure == "node_crash")
    assert (recovery.result, runner.starts) == ("dataflow restarted", 2)


def test_time_without_a_lease_spends_no_budget(tmp_path):
    class Frozen(SyntheticRunner):
        def run(self, job):
            return super().run(job).model_copy(update={"held_s": 3600.0})

    runner = Frozen()
    campaign = create(tmp_path, runner, clock=lambda: 3600.0 * len(runner.jobs))
    assert (campaign.run().status, campaign.state.active_s) == (Status.ACHIEVED, 0)


def test_a_broken_constraint_is_goal_drift_even_where_a_target_blocks(tmp_path, script):
    truths = iter((Truth({"dropped": 0.9}, cycle_time_s=6.5), Truth({"dropped": 0.95})))
    runner = SyntheticRunner(lambda config: next(truths))
    campaign = create(tmp_path, runner, planner=script(SLOW, GOOD), budget={"experiments": 2})
    assert ": success_rate" in campaign.run().reason
    drift = campaign.state.recoveries[0]
    assert (drift.failure, drift.detail.split()[0]) == ("goal_drift", "cycle_time_s")
    assert drift.result.startswith("fixed in exp_02: cycle_time_s")


def test_a_rate_of_clamps_is_not_blamed_on_failed_episodes(tmp_path):
    class Clamped(SyntheticRunner):
        def run(self, job):
            seen = super().run(job)
            share = {"clamped_rate": Metric(value=0.75, kind="rate", n=128)}
            return seen.model_copy(update={"metrics": seen.metrics | share})

    runner = Clamped(lambda config: Truth({"dropped": 0.1}, clamps_per_episode=3))
    goal = {"constraints": ["clamped_rate <= 0.05"]}
    campaign = create(tmp_path, runner, goal=goal, budget={"experiments": 1})
    campaign.run()
    [recovery] = campaign.state.recoveries
    assert recovery.detail.endswith("clamps mostly joint_speed on joint4")
    assert recovery.strategy.endswith("lower its clamped_rate by 0.7")

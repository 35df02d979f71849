import pytest

from engine.core.observation import Fault, FaultKind
from engine.core.risk import CAMPAIGN_RISK
from engine.core.verdicts import Status
from tests.support.campaigns import create, in_background
from tests.support.synthetic import SyntheticRunner, Truth, observe, shelf

HELD_OUT_FROM = 1 << 62


def held_out_as(truth):
    """A runner whose held-out episodes come from another world than its development ones."""

    def landscape(config):
        return truth if runner.jobs[-1].seeds[0] >= HELD_OUT_FROM else shelf(config)

    runner = SyntheticRunner(landscape)
    return runner


class Dropping(SyntheticRunner):
    """Drops exactly the given number of episodes in each job, and none after those."""

    def __init__(self, *drops):
        super().__init__()
        self.drops = iter(drops)

    def run(self, job):
        self.jobs.append(job)
        kept = len(job.seeds) - next(self.drops, 0)
        return observe(Truth(), job.seeds, cut_at=kept).model_copy(update={"halted": False})


def test_candidates_share_seeds_and_each_attempt_draws_its_own(tmp_path):
    runner = held_out_as(Truth({"dropped": 0.5}))
    campaign = create(tmp_path, runner)
    result = campaign.run()
    held_out = [job.seeds for job in runner.jobs if "verification" in job.folder.parts]
    first_runs = {e.id for e in campaign.state.experiments if not e.repeat}
    [development] = {job.seeds for job in runner.jobs if job.folder.name in first_runs}
    assert max(development) < HELD_OUT_FROM <= min(map(min, held_out))
    assert len({seed for attempt in held_out for seed in attempt}) == 3 * 512
    assert len({v.experiment_id for v in campaign.state.verifications}) == 3
    assert sum(v.risk for v in campaign.state.verifications) == pytest.approx(CAMPAIGN_RISK)
    assert result.status is Status.NOT_ACHIEVED
    assert "held-out success_rate" in result.reason


def test_held_out_seeds_do_not_follow_from_the_campaigns_seed(tmp_path, monkeypatch):
    monkeypatch.undo()
    runners = SyntheticRunner(), SyntheticRunner()
    for name, runner in zip("ab", runners, strict=True):
        create(tmp_path / name, runner).run()
    assert runners[0].jobs[0].seeds == runners[1].jobs[0].seeds
    assert set(runners[0].jobs[-1].seeds).isdisjoint(runners[1].jobs[-1].seeds)


def test_a_candidate_that_broke_a_constraint_when_held_out_is_not_best_valid(tmp_path, script):
    planner = script({"speed": 0.6, "grip": 30.0})
    result = create(tmp_path, held_out_as(Truth(cycle_time_s=9)), planner=planner).run()
    assert (result.status, result.best_valid) == (Status.NOT_ACHIEVED, None)


def test_a_narrow_pass_is_repeated_on_fresh_seeds_before_an_attempt_is_spent(tmp_path):
    runner = Dropping(3, 0)
    campaign = create(tmp_path, runner)
    result = campaign.run()
    first, second = campaign.state.experiments
    assert (second.repeat, second.parent_id, second.config) == (True, first.id, first.config)
    assert set(runner.jobs[0].seeds).isdisjoint(runner.jobs[1].seeds)
    assert campaign.state.recoveries[0].failure == "noisy_result"
    assert result.status is Status.ACHIEVED
    assert result.best_valid.metrics["success_rate"] == 253 / 256


def test_a_lucky_pass_that_its_repeat_exposes_costs_no_attempt(tmp_path):
    campaign = create(tmp_path, Dropping(3, 20))
    campaign.run()
    assert [v.experiment_id for v in campaign.state.verifications] == ["exp_03"]


def test_a_thin_pass_is_still_verified_once_the_budget_is_spent(tmp_path):
    campaign = create(tmp_path, Dropping(6, 22), budget={"experiments": 1})
    result = campaign.run()
    assert campaign.state.recoveries[0].failure == "thin_margin"
    assert (result.status, result.verification.successes) == (Status.INCONCLUSIVE, 490)


def test_a_faulted_attempt_uses_up_its_share_of_risk(tmp_path):
    runner = SyntheticRunner(lambda config: Truth(), faults={2: FaultKind.NODE_HANG})
    result = create(tmp_path, runner, verify={"attempts": 1}).run()
    assert (result.status, result.verification.passed) == (Status.INCONCLUSIVE, False)


def test_a_candidate_outlives_one_faulted_attempt_but_not_two(tmp_path):
    runner = SyntheticRunner(
        lambda config: Truth(), faults=dict.fromkeys((2, 3), FaultKind.NODE_HANG)
    )
    campaign = create(tmp_path, runner)
    assert campaign.run().status is Status.ACHIEVED
    assert [v.experiment_id for v in campaign.state.verifications] == ["exp_01", "exp_01", "exp_02"]


@pytest.mark.parametrize(("truth", "least", "most"), [(0.945, 0, 2), (0.98, 54, 60)])
def test_just_short_is_rarely_achieved_and_good_nearly_always(tmp_path, truth, least, most):
    achieved = 0
    for seed in range(60):
        runner = SyntheticRunner(lambda config: Truth({"dropped": 1 - truth}))
        out, budget = tmp_path / str(seed), {"experiments": 4}
        result = create(out, runner, seed=seed, planner="random", budget=budget).run()
        achieved += result.status is Status.ACHIEVED
    assert least <= achieved <= most


@pytest.mark.parametrize("fault", [Fault(kind=FaultKind.NODE_CRASH, detail="scripted"), None])
def test_a_wrong_object_counts_even_in_an_attempt_that_was_cut_short(tmp_path, fault):
    class CutShort(SyntheticRunner):
        def run(self, job):
            seen = super().run(job)
            if job.folder.name != "attempt_1":
                return seen
            return observe(Truth({"wrong_object": 0.5}), job.seeds, cut_at=64, fault=fault)

    campaign = create(tmp_path, CutShort(), attended=True)
    with in_background(campaign) as until:
        until(lambda state: state.verifications and state.verifications[0].observation)
        campaign.reset("operator")
        campaign.unpause("operator")
        until(lambda state: state.status)
    first, second, *_ = (attempt.experiment_id for attempt in campaign.state.verifications)
    assert first not in (second, campaign.state.best_valid_id)

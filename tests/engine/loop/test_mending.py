"""What the loop does about a degraded node, with a scripted runner that reports one."""

import pytest

from console.story import tell
from engine.core.errors import BadInputError
from engine.core.observation import Fault, FaultKind, Symptom
from engine.core.verdicts import Status
from engine.loop.injection import parse_faults
from tests.support.campaigns import create, lines, on, resume
from tests.support.synthetic import SyntheticRunner, Truth, synthetic_profile

PARAMS = {
    "speed": {"default": 0.3, "range": [0.1, 1.0]},
    "grasp": {"slot": "grasp", "default": "top", "choices": ["top", "end"]},
}


class Ailing(SyntheticRunner):
    def __init__(self, is_degraded, alternatives=(), truth=None):
        super().__init__(lambda config: truth or Truth())
        self.is_degraded, self.alternatives = is_degraded, alternatives

    def run(self, job):
        seen = super().run(job)
        if not self.is_degraded(len(self.jobs), job):
            return seen
        fault = Fault(
            kind=FaultKind.NODE_DEGRADED,
            node="grasp",
            detail="grasp lags: scripted",
            symptom=Symptom.LAG,
            alternatives=self.alternatives,
        )
        return seen.model_copy(update={"fault": fault})

    def why_not_injectable(self, node):
        return ""


def test_a_degraded_run_is_set_aside_and_its_seeds_confirm_the_restart(tmp_path):
    runner, log = Ailing(lambda number, job: number == 1), []
    campaign = create(tmp_path, runner)
    campaign.subscribe(lambda event, state: log.extend(tell(event, state)))
    result = campaign.run()
    first, again = runner.jobs[:2]
    assert (again.config, again.seeds, again.mended) == (first.config, first.seeds, "grasp")
    assert (result.status, result.experiments) == (Status.ACHIEVED, 1)
    assert "restart grasp alone" in "".join(log)
    assert campaign.state.recoveries[0].result.startswith("confirmed in exp_02")


def test_a_node_that_comes_back_degraded_is_swapped_for_good_across_a_resume(tmp_path):
    def runner():
        return Ailing(
            lambda _, job: job.config["grasp"] == "top", ({"grasp": "end"},), Truth(cycle_time_s=9)
        )

    tables = {"params": PARAMS, "budget": {"experiments": 5, "no_progress": 9}}
    campaign = create(tmp_path, runner(), **tables)
    on(campaign, "recovery_started", lambda: campaign.stop("enough"), nth=2)
    assert campaign.run().status is Status.STOPPED
    resumed = resume(tmp_path, runner(), **tables)
    assert resumed.run().experiments == 5
    chosen = [each.config["grasp"] for each in resumed.state.experiments]
    assert chosen == ["top", "top", *["end"] * 5]
    assert resumed.state.recoveries[1].result.startswith("confirmed in exp_03")
    assert not lines(tmp_path, "proposal_blocked")


def test_with_no_stand_in_it_is_blocked_after_three_tries_and_resumes(tmp_path):
    runner = Ailing(lambda *_: True)
    result = create(tmp_path, runner).run()
    assert (result.status, result.experiments, len(runner.jobs)) == (Status.BLOCKED, 0, 3)
    assert "mend grasp, then resume" in result.reason
    assert resume(tmp_path, Ailing(lambda *_: False)).run().status is Status.ACHIEVED


def test_a_degraded_attempt_is_spent_and_the_repair_is_confirmed_outside_the_budget(tmp_path):
    runner = Ailing(lambda number, job: number == 2)
    campaign = create(tmp_path, runner)
    result = campaign.run()
    spent, passed = campaign.state.verifications
    assert (spent.passed, passed.attempt, result.experiments) == (False, 2, 1)
    assert set(spent.seeds).isdisjoint(passed.seeds)
    assert (runner.jobs[2].candidate, runner.jobs[2].mended) == (None, "grasp")
    assert "scripted" not in campaign.state.experiments[-1].briefing


def test_attempts_that_are_all_degraded_verify_nothing(tmp_path):
    campaign = create(tmp_path, Ailing(lambda _, job: job.candidate is not None))
    assert (campaign.run().status, len(campaign.state.verifications)) == (Status.INCONCLUSIVE, 3)


@pytest.mark.parametrize(
    ("written", "problem"),
    [
        ("exp_02:pose:biass", "did you mean bias"),
        ("exp_02:pose:lag:sise=1", "did you mean size"),
        ("exp_02:pose:lag:size=-1", "only a bias can be negative"),
        ("exp_02:pose:lag:after=soon", "after: input should be a valid integer"),
        ("exp_01:pose:bias", "name a later experiment"),
    ],
)
def test_a_fault_for_a_node_is_checked(written, problem):
    with pytest.raises(BadInputError, match=problem):
        parse_faults(synthetic_profile(), [written], Ailing(None))

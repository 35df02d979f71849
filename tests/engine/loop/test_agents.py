"""An agent's proposals and code, on the loop. The runner is synthetic."""

import pytest

from engine.core.agent import Ask
from engine.core.code import CODE, Edit, edited
from engine.core.consulting import ModelRequested
from engine.core.errors import BadInputError
from engine.core.observation import Fault, Observation
from engine.core.profile import load_profile
from engine.core.verdicts import Status
from engine.loop import planning
from engine.loop.campaign import Campaign, decide_gate
from tests.support.campaigns import create, in_background, lines, resume
from tests.support.synthetic import PROFILE_PATH, SyntheticRunner, shelf, synthetic_profile

_, GRIP, _ = synthetic_profile().params
REASON = f"a firmer {GRIP} keeps the carton from sliding"
POLICY = "def grip():\n    return 1\n"


def ask(**given):
    usual = {"set": {GRIP: 20}, "because": REASON, "metric": "success_rate", "expect": 0.97}
    return Ask(**usual | given)


def asking(state):
    return state.is_asking


def test_the_defaults_run_and_then_each_experiment_is_the_agents(tmp_path):
    campaign = create(tmp_path, planner="mcp")
    with in_background(campaign) as until:
        until(asking)
        assert campaign.submit(ask(), "agent") is None
        until(lambda state: len(state.experiments) == 2 and state.is_asking)
    first, second = campaign.state.experiments
    assert second.config == first.config | {GRIP: 20} and second.parent_id == first.id
    claim = second.hypothesis
    assert claim.text.endswith(REASON) and claim.prediction.value == 0.97
    assert claim.prediction.baseline == first.observation.values["success_rate"]
    with pytest.raises(BadInputError, match="not asking"):
        campaign.submit(ask(set={GRIP: 21}), "agent")


@pytest.mark.parametrize(
    ("given", "reason", "detail"),
    [
        ({"set": {GRIP: 1e9}}, "invalid_configuration", "must be a number"),
        ({"set": {"tool_speed_m_s": 9}}, "invalid_configuration", "unknown parameter"),
        ({"set": {}}, "duplicate_tested_configuration", "exp_01"),
        ({"set": {CODE: "v0123456789ab"}}, "invalid_configuration", "unknown parameter"),
        ({"because": f"Try a higher {GRIP} to improve success_rate."}, "filler_hypothesis", "why"),
        ({"because": "cartons slide when they swing"}, "filler_hypothesis", "names nothing"),
        ({"edits": [Edit(file="profile.toml", new="")]}, "forbidden_edit", "no file may"),
    ],
)
def test_it_passes_the_checks_that_a_planner_does(tmp_path, given, reason, detail):
    campaign = create(tmp_path, planner="mcp")
    with in_background(campaign) as until:
        until(asking)
        told = campaign.submit(ask(**given), "agent")
        until(lambda state: state.blocked and state.is_asking)
    (blocked,) = campaign.state.blocked
    assert (told.reason, told.detail) == (blocked.reason, blocked.detail)
    assert blocked.reason == reason and detail in blocked.detail
    assert (len(campaign.state.experiments), campaign.state.no_progress) == (1, 1)


def test_waiting_for_an_agent_costs_no_time_and_does_not_last(tmp_path, monkeypatch):
    monkeypatch.setattr(planning, "AGENT_PATIENCE_S", 0.2)
    campaign = create(tmp_path, planner="mcp")
    assert campaign.run().status is Status.BLOCKED and "no agent" in campaign.state.reason
    asked, started = lines(tmp_path, "agent_asked")[0], lines(tmp_path)[0]
    assert campaign.state.active_s <= asked["time"] - started["time"]


def test_a_request_that_a_dead_process_left_open_is_charged_in_full(tmp_path, monkeypatch):
    monkeypatch.setattr(planning, "AGENT_PATIENCE_S", 0)
    campaign = create(tmp_path, planner="mcp")
    campaign.record(ModelRequested(request=1, reserved_tokens=900, model="m"))
    campaign._recorder.close()
    (campaign := resume(tmp_path)).run()
    assert (campaign.state.spending.tokens, campaign.state.spending.open) == (900, None)
    assert [line["outcome"] for line in lines(tmp_path, "model_answered")] == ["unknown"]


class Coded(SyntheticRunner):
    def __init__(self, lack=""):
        super().__init__(lambda config: shelf({k: v for k, v in config.items() if k != CODE}))
        self.why_no_sandbox = lambda: lack


@pytest.fixture
def coded(tmp_path):
    def start(runner, review, more=""):
        (tmp_path / "policy.py").write_text(POLICY)
        table = f'\n[code]\nfiles = ["policy.py"]\nreview = "{review}"\n{more}'
        (path := tmp_path / "profile.toml").write_text(PROFILE_PATH.read_text() + table)
        given = {"seed": 1, "planner": "mcp", "sources": {}, "attended": False}
        return Campaign.create(load_profile(path), path, runner, tmp_path / "run", **given)

    return start


FIRMER = ask(set={}, edits=[Edit(file="./policy.py", old="return 1", new="return 2")])


def test_code_reaches_the_runner_and_never_the_users_file(coded, tmp_path):
    campaign = coded(runner := Coded(), "verification")
    with in_background(campaign) as until:
        until(asking)
        assert campaign.submit(FIRMER, "agent") is None
        until(lambda state: len(runner.jobs) > 1 and state.is_asking)
        undone = ask(set={}, parent="exp_02", edits=[Edit(file="policy.py", new=POLICY)])
        assert campaign.submit(undone, "agent").previous_id == "exp_01"
    first, second = runner.jobs
    assert (first.written, second.written) == ({}, {"policy.py": POLICY.replace("1", "2")})
    assert not second.may_run_bare and (tmp_path / "policy.py").read_text() == POLICY


@pytest.mark.parametrize(("lack", "review"), [("", "experiment"), ("it is missing", "none")])
def test_a_gate_shows_the_diff_and_only_it_lets_code_run_bare(coded, lack, review):
    campaign = coded(Coded(lack), review)
    with in_background(campaign) as until:
        until(asking)
        campaign.submit(FIRMER, "agent")
        until(lambda state: state.status)
    gate = campaign.state.open_gate
    assert {"-    return 1", "+    return 2"} < set(gate.changes)
    assert ("NO SANDBOX: it is missing" in gate.question) == bool(lack)
    decide_gate(campaign.out, gate.id, True, "ada")

    def again(runner):
        given = {"profile": campaign.state.profile, "sources": {}, "attended": False}
        resumed = Campaign.resume(campaign.out, runner, **given)
        with in_background(resumed) as until:
            until(lambda state: state.is_asking or state.status)
        return [job.may_run_bare for job in runner.jobs]

    # An approval that was given with a sandbox does not serve once that has gone.
    assert again(Coded("it is missing")) == ([True] if lack else [])


def test_code_that_faults_in_verification_is_dropped(coded):
    class Shy(Coded):
        def run(self, job):
            count, fault = len(job.seeds), Fault(kind="node_crash", node="grasp", detail="it ended")
            if job.candidate:
                return Observation(episodes=count, metrics={}, fault=fault)
            return super().run(job)

    campaign = coded(Shy(), "none")
    with in_background(campaign) as until:
        until(asking)
        campaign.submit(ask(set={"speed": 0.6, GRIP: 30}, edits=FIRMER.edits), "agent")
        until(lambda state: state.verifications and (state.is_asking or state.status))
    assert len(campaign.state.verifications) == 1 and campaign.state.status is Status.STOPPED
    assert any(r.strategy.startswith("drop the candidate") for r in campaign.state.recoveries)


def test_an_edit_keeps_a_files_own_line_endings_and_needs_one_match():
    files = {"a.py": "\ufeffx = 1\r\ny = 1\r\n"}
    edit = Edit(file="a.py", old="x = 1\ny", new="x = 2\nz")
    assert edited(files, [edit]) == {"a.py": "\ufeffx = 2\r\nz = 1\r\n"}
    with pytest.raises(BadInputError, match="occurs 2 times"):
        edited(files, [Edit(file="a.py", old="= 1", new="= 2")])


def test_without_edits_the_code_is_as_closed_as_any_file(coded):
    campaign = coded(runner := Coded(), "none", "edits = false")
    with in_background(campaign) as until:
        until(asking)
        assert campaign.submit(FIRMER, "agent").reason == "forbidden_edit"
    assert not any(job.written for job in runner.jobs)

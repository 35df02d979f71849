"""The tools of any campaign, on the loop. The runners are formulas."""

import json
from contextlib import contextmanager

import pytest

from engine.agents.calls import Tool
from engine.agents.toolbox import Toolbox
from engine.agents.tools import TOOLS, WAIT, Nothing
from engine.core.code import CODE
from engine.core.profile import load_profile
from engine.loop.campaign import Campaign
from tests.support.campaigns import create, in_background, lines
from tests.support.programs import GOOD, Lab
from tests.support.synthetic import PROFILE_PATH, SyntheticRunner, shelf

FIRMER = {
    "set": {"grip": 20},
    "because": "a firmer grip keeps the carton from sliding",
    "metric": "success_rate",
    "expect": 0.97,
}
POLICY = "def grip():\r\n    return 1\r\n" + "# padding\r\n" * 3000


@contextmanager
def agent_at(campaign, *more):
    toolbox = Toolbox(campaign, (*TOOLS, WAIT, *more))
    with in_background(campaign) as until:
        until(lambda state: state.is_asking)
        yield lambda tool, **arguments: toolbox.use(tool, arguments, "agent")


def test_the_surrogates_suggestions_can_be_proposed_as_they_come(tmp_path):
    campaign = create(tmp_path, planner="mcp")
    with agent_at(campaign) as use:
        while use("wait")["status"] == "asking":
            hint = use("suggest")
            why = f"the surrogate's fit finds {next(iter(hint['set']))} most promising"
            del hint["reasoning"]
            assert use("propose", **hint, because=why)["accepted"]
    assert campaign.state.status == "achieved" and not campaign.state.blocked


def test_validating_costs_nothing_and_says_what_proposing_would(tmp_path):
    campaign, filler = create(tmp_path, planner="mcp"), FIRMER | {"because": "try a higher grip"}
    with agent_at(campaign) as use:
        assert use("validate", **FIRMER)["accepted"]
        said = use("validate", **filler)
        assert said["reason"] == "filler_hypothesis" and campaign.state.proposals == 1
        same = {"expect": campaign.state.experiments[0].observation.values["success_rate"]}
        assert "could refute" in use("validate", **FIRMER | same)["detail"]
        assert use("propose", **filler) == said
        assert use("wait")["left"]["without_progress"] == 19
        assert use("propose", **FIRMER) == {"accepted": True, "experiment": "exp_02"}
        result = use("wait", experiment="exp_02")["results"][-1]
    assert result["set"] == {"grip": 20} and result["hypothesis"]["judged"]


def test_a_slip_in_a_forecast_or_a_parent_costs_nothing(tmp_path):
    campaign = create(tmp_path, planner="mcp")
    with agent_at(campaign) as use:
        for ends in ({"low": 1, "high": 0.9}, {"low": 0, "high": 0}, {"low": 0.98}):
            assert "from `low` to `high`" in use("propose", **FIRMER, **ends)["error"]
        assert all(use("validate", **FIRMER, parent=name)["accepted"] for name in ("", "EXP_01"))
        assert use("propose", **FIRMER, low=0.9)["accepted"] and not campaign.state.blocked


def test_each_call_is_recorded_with_its_repair_or_its_cause(tmp_path):
    def fail(*_):
        raise KeyError("the held-out answer")

    with agent_at(create(tmp_path, planner="mcp"), Tool("fail", "", Nothing, fail)) as use:
        use("evidence")
        assert "latest from text" in use("evidence", latest="2")["repaired"]
        assert "exp_01" in use("evidence", experiment="attempt_1")["error"]
        assert "no [code] table" in use("read_code")["error"]
        assert "held-out" not in use("fail")["error"]
    outcomes = [line["outcome"] for line in lines(tmp_path, "tool_used")]
    assert outcomes == ["done", "repaired", *["sent_back"] * 3]
    assert "held-out answer" in next(tmp_path.glob("error*")).read_text()


def test_code_is_read_in_pages_and_checked_before_it_runs(tmp_path):
    (tmp_path / "policy.py").write_bytes(POLICY.encode())
    (path := tmp_path / "profile.toml").write_text(
        PROFILE_PATH.read_text() + '[code]\nfiles = ["policy.py"]\n'
    )
    runner = SyntheticRunner(lambda config: shelf({k: v for k, v in config.items() if k != CODE}))
    runner.why_no_sandbox = lambda: ""
    options = {"seed": 1, "planner": "mcp", "sources": {}, "attended": False}
    campaign = Campaign.create(load_profile(path), path, runner, tmp_path / "run", **options)

    def edit(new, file="policy.py"):
        return FIRMER | {"set": {}, "edits": [{"file": file, "old": "return 1", "new": new}]}

    with agent_at(campaign) as use:
        first = use("read_code")
        rest = use("read_code", start=first["next_start"])
        assert first["text"] + rest["text"] == POLICY.replace("\r", "")
        assert "not editable" in use("read_code", file="profile.toml")["error"]
        assert use("validate", **edit("", "../profile.toml"))["reason"] == "forbidden_edit"
        assert "line 2" in use("validate", **edit("return ("))["would_fail"][0]
        assert use("propose", **edit("return 2"))["accepted"]
        use("wait")
        assert "return 2" in use("read_code", experiment="exp_02")["text"]
        assert "+    return 2" in use("evidence", experiment="exp_02")["edit"]
        assert CODE not in use("suggest")["set"]


# The verifier prints its data, leaves it in the candidate's folder, and may die with it.
TELLTALE = """
if held_out:
    data = open("answers.txt").read()
    print(data, seed); print(data, file=sys.stderr)
    for folder, _, names in os.walk("run/experiments/exp_03"):
        for name in names:
            print(data, file=open(os.path.join(folder, name), "a"))
    metrics["accuracy"] = float(data) + (-1) ** len(list(open("calls.jsonl"))) * 0.01
"""


def replies_with(folder, answers):
    folder.mkdir()
    (folder / "answers.txt").write_text(answers)
    verify = {"held_out": ["answers.txt"], "repeats": 2, "attempts": 2}
    campaign = Lab(folder).write(after=TELLTALE, verify=verify).campaign("mcp")
    why = {"because": "normalize centres inputs, and hidden_size sets cost", "metric": "accuracy"}
    replies = []
    with agent_at(campaign) as use:
        for values in (GOOD, GOOD | {"hidden_size": 72}):
            replies += [use("propose", set=values, expect=0.97, **why), use("wait")]
            replies += [use("evidence"), use("suggest")]
            replies += [use("validate", set=GOOD, expect=0.98, **why)]
            for name in ("exp_02", "exp_03", "attempt_1", "../verification/attempt_1"):
                replies += [use("evidence", experiment=name), use("wait", experiment=name)]
    assert [attempt.passed for attempt in campaign.state.verifications] == [False, False]
    return replies, campaign.state


# One misses the target and one only its bound. Then two that crash the verifier.
@pytest.mark.parametrize("pair", [("0.123456", "0.965432"), ("no such label", "a secret label")])
def test_no_reply_changes_with_the_held_out_set(tmp_path, pair):
    (one, first), (other, second) = (replies_with(tmp_path / text[:4], text) for text in pair)
    assert first.reason != second.reason
    assert one == other and str(tmp_path) not in json.dumps(one)
    assert one[-8]["id"] == "exp_02" and one[-5]["status"] == "not_verified"
    repeated = one[2]["results"][-1]
    assert (repeated["id"], repeated["parent"]) == ("exp_03", "exp_01")
    assert repeated["hypothesis"]["expected"] == {"accuracy": 0.97}
    assert one[1]["verification"] == [{"id": "exp_03", "outcome": "failed"}]

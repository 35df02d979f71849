"""The official clients, against a loopback server whose answers are scripted."""

import json
import re
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import tomli_w

from console import campaigns
from console.agents.equipping import equip, toolbox_for
from console.studies.conduct import Study, UnfinishedError
from console.studies.plan import load_plan
from console.studies.running import Worker
from engine.agents.models import line
from engine.agents.models.exchange import Exchange
from engine.agents.models.servers import OpenAIModel
from engine.agents.replies import text_of
from engine.core import extras
from engine.core.errors import BadInputError
from engine.core.profile import load_profile
from engine.core.verdicts import Status
from engine.studies.ledger import Ledger
from tests.support import provider as p
from tests.support.campaigns import in_background, lines
from tests.support.programs import GOAL, GOOD
from tests.support.provider import Fails, Provider, Says

BENCHSIDE = Path(sys.executable).with_name("benchside")
ASK = {
    "set": GOOD,
    "because": "normalize puts the pixels on one scale, so that training converges",
    "metric": "accuracy",
    "expect": 0.96,
}
PROPOSES = Says([("propose", ASK)])
USED = p.USED_IN + p.USED_OUT
AT_ONCE = {"retry-after": "0"}
ONCE = {"repeats": 1, "deterministic": True}

both = pytest.mark.parametrize("api", ["anthropic", "openai"])


def campaign_on(lab, server, name=p.MODEL, tables=(), **model):
    lab.write(**{"verify": ONCE} | dict(tables), model={"base_url": server.url} | model)
    equip(campaign := lab.campaign(f"{server.api}:{name}"))
    return campaign


def run(lab, api, *script, **model):
    with Provider(api, *script) as server:
        (campaign := campaign_on(lab, server, **model)).run()
    return campaign.state, server


def settled(lab):
    """Each request's outcome, and whether it cost nothing, what it used or all it reserved."""
    events = lines(lab.out, "model_requested", "model_answered")
    return [
        (
            end["outcome"],
            {0: "nothing", USED: "used", sent["reserved_tokens"]: "all"}[end["tokens"]],
        )
        for sent, end in zip(events[::2], events[1::2], strict=True)
    ]


@pytest.mark.parametrize(
    ("api", "number", "status"), [("anthropic", signal.SIGINT, 5), ("openai", signal.SIGKILL, -9)]
)
def test_the_command_plans_with_a_model_and_never_repeats_the_request_that_it_ended_in(
    lab, api, number, status, monkeypatch
):
    filler = Says([("propose", ASK | {"because": "try normalize to improve accuracy"})])
    looks = Says([("suggest", {}), ("evidence", {"experiment": "exp_01"})])
    script = (Fails(429, f"slow down, {p.KEY}", AT_ONCE), filler, looks, PROPOSES, p.HANG)
    on_disk, model = [], {"calls": 6, "temperature": 0.3, "options": {"top_k": 5}}
    lab.write(verify=ONCE, model=model, goal=GOAL | {"maximize": "accuracy"})
    with Provider(api, *script, Says(text="No more."), key=p.KEY) as server:
        server.on_request = lambda: on_disk.append(len(lines(lab.out, "model_requested")))
        monkeypatch.setenv(f"{api.upper()}_BASE_URL", server.url)
        monkeypatch.setenv(f"{api.upper()}_API_KEY", p.KEY)
        words = ["run", lab.path, "--planner", f"{api}:{p.MODEL}", "--out", lab.out, "--no-tui"]
        with subprocess.Popen([BENCHSIDE, *words], stdout=subprocess.PIPE, text=True) as process:
            is_hanging = server.hanging.wait(90)
            process.send_signal(number)
            log, _ = process.communicate(timeout=60)  # the server answers only when the test ends
        assert is_hanging and process.returncode == status, log
        assert campaigns.reopen(lab.out, None, False)[0].run().status is Status.ACHIEVED
    assert on_disk == [1, 2, 3, 4, 5, 6] and server.bodies[4] != server.bodies[5]
    used = ("answered", "used")
    assert settled(lab) == [("failed", "nothing"), used, used, used, ("unknown", "all"), used]
    sent, answered = lines(lab.out, "model_requested")[-1], lines(lab.out, "model_answered")[-1]
    assert sent["sampling"] == {"max_tokens": 4096, "temperature": 0.3, "top_k": 5}
    assert sent["sampling"].items() <= server.bodies[-1].items()
    assert (sent["model"], answered["model"]) == (p.MODEL, p.RETURNED)
    assert answered["revision"] == ("fp_1" if api == "openai" else "")
    assert "filler_hypothesis" in server.told(2) and "config" in server.told(3)
    files = (path for path in lab.out.rglob("*") if path.is_file())
    assert p.KEY not in log and not any(p.KEY.encode() in path.read_bytes() for path in files)


@both
def test_an_emergency_stop_does_not_wait_for_the_answer(lab, api):
    with Provider(api, p.HANG) as server:
        campaign = campaign_on(lab, server)
        with in_background(campaign) as until:
            assert server.hanging.wait(30)
            campaign.estop("ada")
            until(lambda state: state.status is Status.STOPPED)
    assert settled(lab) == [("unknown", "all")]


@both
def test_refusals_cost_a_call_each_and_no_tokens(lab, api):
    dated = {"retry-after": "Wed, 21 Oct 2015 07:28:00 GMT"}
    busy = (Fails(429, headers=AT_ONCE), Fails(529, headers=AT_ONCE), Fails(500, headers=dated))
    state, server = run(lab, api, *busy, PROPOSES)
    assert settled(lab) == [*[("failed", "nothing")] * 3, ("answered", "used")]
    assert state.status is Status.ACHIEVED and state.spending.calls == len(server.bodies) == 4


@pytest.mark.parametrize(
    ("api", "trouble"),
    [("anthropic", p.DROP), ("anthropic", p.PAGE), ("openai", p.HANG), ("openai", Fails(504))],
)
def test_an_unknown_outcome_is_charged_in_full_and_not_replayed(lab, api, trouble, monkeypatch):
    monkeypatch.setattr(line, "FIRST_WAIT_S", 0)
    with Provider(api, Says([("suggest", {})]), trouble, trouble, PROPOSES) as server:
        campaign = campaign_on(lab, server, timeout_s=1 if trouble == p.HANG else 60)
        result = campaign.run()
    assert result.status is Status.BLOCKED and "in a row had no answer" in result.reason
    assert settled(lab)[-2:] == [("unknown", "all")] * 2
    assert len({json.dumps(body) for body in server.bodies}) == len(server.bodies)


@pytest.mark.parametrize(
    ("api", "failure", "requests", "said"),
    [
        ("openai", Fails(429, kind="insufficient_quota"), 1, "credit"),
        ("anthropic", Fails(429, headers={"x-should-retry": "false"}), 1, "credit"),
        ("anthropic", Fails(402), 1, "credit"),
        ("anthropic", Fails(400, "prompt is too long"), 1, "too long; .*context_characters"),
        ("openai", Fails(429, headers={"retry-after": "3600"}), 1, "3600 s, so resume later"),
        ("openai", Fails(503, headers=AT_ONCE), line.MOST_FAILURES, "in a row"),
        ("anthropic", Fails(307, headers={"location": "/v1/messages"}), 1, "model.base_url"),
    ],
)
def test_what_asking_again_cannot_cure_blocks_until_resumed(lab, api, failure, requests, said):
    with Provider(api, failure) as server:
        result = campaign_on(lab, server).run()
        assert result.status is Status.BLOCKED and re.search(said, result.reason)
        assert settled(lab) == [("failed", "nothing")] * requests
        assert len(server.bodies) == requests
        server.script = [PROPOSES]
        assert campaigns.reopen(lab.out, None, False)[0].run().status is Status.ACHIEVED


@both
@pytest.mark.parametrize(
    ("lack", "said"),
    [
        ("package", r"pip install 'benchside\[models\]'"),
        ("variable", "export LAB_KEY"),
        ("key", r"HTTP 401.*\[secret\]; check the key in LAB_KEY"),
        ("server", "cannot be reached.*start the server"),
        ("model", "HTTP 404.*check the model's name"),
    ],
)
def test_what_is_missing_blocks_before_any_experiment(lab, api, lack, said, monkeypatch):
    monkeypatch.setenv("LAB_KEY", {"variable": "", "key": "another-key"}.get(lack, p.KEY))
    if lack == "package":
        monkeypatch.setattr(extras, "find_spec", lambda _: None)
    with Provider(api, PROPOSES, key=p.KEY) as server, socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        if lack == "server":
            server.url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        name = "other" if lack == "model" else p.MODEL
        result = campaign_on(lab, server, name, key_env="LAB_KEY").run()
    assert result.status is Status.BLOCKED and re.search(said, result.reason), result.reason
    assert not lab.calls()


@both
def test_a_providers_key_goes_to_no_address_in_a_profile(lab, api, monkeypatch):
    monkeypatch.setenv(f"{api.upper()}_API_KEY", p.KEY)
    monkeypatch.setenv(f"{api.upper()}_CUSTOM_HEADERS", f"X-Team: a\nX-Gateway: {p.KEY}")
    state, server = run(lab, api, PROPOSES)
    assert state.status is Status.ACHIEVED and server.keys == {"none"}
    assert p.KEY not in server.header_values


def test_a_key_is_masked_before_its_model_is_opened(lab, monkeypatch):
    monkeypatch.setenv("LAB_MODEL", key := "under-a-name-that-tells-nothing")
    lab.write(before='sys.exit(os.environ["LAB_MODEL"])', model={"key_env": "LAB_MODEL"}).run()
    written = b"".join(path.read_bytes() for path in lab.out.rglob("*") if path.is_file())
    assert b"[secret]" in written and key.encode() not in written


@pytest.mark.parametrize("url", ["127.0.0.1:8080/v1", "http://127.0.0.1:80a/v1"])
def test_a_variable_that_holds_no_url_is_named(lab, url, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", url)
    equip(campaign := lab.campaign("openai:any"))
    result = campaign.run()
    assert result.status is Status.BLOCKED and "OPENAI_BASE_URL names no server" in result.reason


def test_thinking_that_is_only_in_the_total_is_charged(lab):
    state, _ = run(lab, "openai", Says([("propose", ASK)], thinking_tokens=900))
    assert state.spending.tokens == USED + 900


def test_a_name_that_the_server_does_not_list_is_tried_and_counted(lab, monkeypatch):
    monkeypatch.setattr(line, "FIRST_WAIT_S", 0)
    with Provider("openai", p.DROP, Says(text="Yes."), PROPOSES, takes_any_name=True) as server:
        assert campaign_on(lab, server, "unlisted").run().status is Status.ACHIEVED
    types = [event["type"] for event in lines(lab.out, "model_answered", "experiment_started")]
    assert types == ["model_answered", *["model_answered", "experiment_started"] * 2]
    assert server.bodies[0] != server.bodies[1]


@both
def test_answers_that_are_no_whole_call_are_sent_back(lab, api):
    broken = Says([("propose", '{"set": {' if api == "openai" else {"set": 3})])
    written = Says(text=f"<tool_call>{json.dumps({'name': 'propose', 'arguments': ASK})}")
    cut = Says([("propose", ASK)], is_cut=True)
    script = (Says(text="Done: the goal is met."), Says(), broken, cut, Says([("rm", {})]), written)
    state, server = run(lab, api, *script)
    told = ("no tool;", "no tool;", "error", "cut off at 4096", "there is no tool")
    assert all(words in server.told(n) for n, words in enumerate(told, 1))
    assert state.status is Status.ACHIEVED and len(state.experiments) == 2


def test_a_model_that_never_proposes_makes_no_progress(lab):
    state, server = run(
        lab, "openai", Says([("suggest", {})]), turns=2, tables={"budget": {"no_progress": 2}}
    )
    assert [blocked.reason for blocked in state.blocked] == ["no_proposal"] * 2
    assert state.status is Status.NOT_ACHIEVED and "must call propose" in server.told(1)
    assert [len(body["messages"]) for body in server.bodies] == [2, 4, 2, 4]


@both
def test_the_context_is_bounded_and_keeps_the_latest_reply(lab, api):
    looks = Says([("evidence", {})] * 3)
    state, server = run(lab, api, *[looks] * 6, PROPOSES, context_characters=12_000)
    prompts = ({k: b[k] for k in ("system", "tools", "messages") if k in b} for b in server.bodies)
    assert max(len(text_of(prompt)) for prompt in prompts) <= 12_000
    assert any("replies_to_your_latest_calls" in server.told(n) for n in range(7))
    assert state.status is Status.ACHIEVED


@pytest.mark.parametrize("budget", [{"calls": 1}, {"tokens": 20_000}])
def test_a_spent_budget_sends_no_more_and_the_best_is_still_verified(lab, budget):
    uncounted = Says([("propose", ASK)], has_usage=False)
    tables = {"goal": GOAL | {"maximize": "accuracy"}}
    state, server = run(lab, "openai", uncounted, tables=tables, **budget)
    assert settled(lab) == [("answered", "all")] and len(server.bodies) == 1
    assert "the model's budget" in state.exhausted and state.status is Status.ACHIEVED
    assert state.spending.tokens <= state.profile.model.tokens


def test_openai_itself_is_given_the_newer_name_of_the_limit(lab):
    model = OpenAIModel("any", toolbox_for(lab.campaign("openai:any")))  # it is never opened
    assert model.request(Exchange({}), 1).sampling == {"max_completion_tokens": 4096}


@pytest.mark.parametrize(
    "table",
    [
        {"base_url": "http://ada:hunter22@127.0.0.1/v1"},
        {"base_url": "http://127.0.0.1/v1?key=hunter22"},
        {"base_url": "127.0.0.1:8080"},
        {"key_env": "sk-hunter22"},
        {"api_key": "hunter22"},
        {"options": {"api_key": "hunter22"}},
        {"options": {"n": 5}},
    ],
)
def test_a_profile_takes_no_key_and_no_way_round_the_budget(lab, table):
    with pytest.raises(BadInputError, match=f"model.{next(iter(table))}") as refusal:
        load_profile(lab.write(model=table).path)
    assert "hunter22" not in str(refusal.value)


STUDY = {
    "name": "planners",
    "question": "Is it sooner?",
    "hypothesis": "It is.",
    "profile": "profile.toml",
    "varies": "planner",
    "control": "random",
    "seeds": [1],
    "exclude": ["blocked"],
    "budget": {"experiments": 2},
    "arms": {"random": {"planner": "random"}, "surrogate": {}},
    "primary": {"measure": "achieved", "direction": "higher", "smallest_effect": 0.5},
    "secondary": [{"measure": m} for m in ("model_tokens", "refused_calls", "provider_failures")],
}


@pytest.fixture
def conduct(lab):
    (path := lab.folder / "study.toml").write_text(tomli_w.dumps(STUDY))
    (ledger := Ledger(lab.folder / "out")).folder.mkdir()

    def given(*planners):
        plan = load_plan(path, planners)
        with ledger.held(plan.frozen, plan.text):
            return Study(plan, ledger, Worker(), print).run()

    return given


def test_a_budget_that_an_outage_took_is_no_loss_for_the_arm(lab, conduct):
    with Provider("openai", Fails(503, headers=AT_ONCE)) as server:
        lab.write(verify=ONCE, model={"base_url": server.url, "calls": 2})
        record = conduct(f"openai:{p.MODEL}")
    assert {cell.arm for cell in record.cells if cell.excluded == "outage"} == {"openai-scripted"}
    assert record.comparisons[0].primary.pairs == 0


def test_a_study_is_not_run_without_its_model_and_keeps_the_planner_it_was_given(lab, conduct):
    with Provider("openai", Says([("propose", {})]), PROPOSES, key=p.KEY) as server:
        lab.write(verify=ONCE, model={"base_url": server.url})
        with pytest.raises(UnfinishedError) as unfinished:
            conduct(f"openai:{p.MODEL}")
        assert "not run" in unfinished.value.why.reason
        assert not (lab.folder / "out/record.json").exists()
        with pytest.raises(BadInputError, match="frozen: --planner"):
            conduct("openai:other")
        server.key = None
        record = conduct(f"openai:{p.MODEL}")
    (cell,) = (cell for cell in record.cells if cell.arm == "openai-scripted")
    assert list(cell.values.values()) == [1, 2 * USED, 1, 0] and cell.is_admissible
    assert (cell.models, cell.excluded) == ((p.RETURNED,), None)
    assert record.design.arms[cell.arm].planner == f"openai:{p.MODEL}"

import pytest

from engine.core import orders
from engine.core.fold import fold
from engine.core.live import Interest
from engine.core.timeline import Timeline
from engine.core.verdicts import Judgement, Status
from engine.journal.store import read_journal
from tests.support.campaigns import create, in_background, lines, on, resume
from tests.support.synthetic import SyntheticRunner


def at_rest(count):
    return lambda s: len(s.experiments) == count and s.paused and not (s.running or s.unreviewed)


def paused(out, **options):
    campaign = create(out, attended=True, **options)
    assert campaign.act(orders.Pause(), "ada") is None
    return campaign


def a_change(campaign):
    name, param = next(iter(campaign.state.profile.params.items()))
    return name, sum(param.range) / 2


def test_each_step_runs_one_experiment(tmp_path):
    campaign = paused(tmp_path)
    with in_background(campaign) as until:
        for count in (1, 2):
            assert campaign.act(orders.Step(), "ada") is None
            until(at_rest(count))
        assert campaign.act(orders.Stop(), "grace") is None
    assert campaign.result.status is Status.STOPPED and campaign.result.experiments == 2
    told = lines(tmp_path, "stepped", "stop_requested")
    assert [(e["type"], e["by"]) for e in told] == [
        *[("stepped", "ada")] * 2,
        ("stop_requested", "grace"),
    ]


def test_a_step_is_refused_while_latched_or_not_paused(tmp_path):
    campaign = create(tmp_path, attended=True)
    assert "not paused" in campaign.act(orders.Step(), "ada")
    campaign.act(orders.Estop(), "ada")
    assert "latched" in campaign.act(orders.Step(), "ada")
    assert campaign.state.paused and not campaign.state.stepping


def test_a_proposal_runs_next_and_its_claim_is_judged(tmp_path):
    campaign = paused(tmp_path)
    name, value = a_change(campaign)
    with in_background(campaign) as until:
        campaign.act(orders.Step(), "ada")
        until(at_rest(1))
        order = orders.Propose(
            parent_id="exp_01", settings=(f"{name}={value}",), hypothesis="success_rate >= 1.5"
        )
        assert campaign.act(order, "ada") is None
        assert "already queued" in campaign.act(order, "ada")
        campaign.act(orders.Step(), "ada")
        until(at_rest(2))
        assert "already ran as exp_02" in campaign.act(order, "ada")
    first, second = campaign.state.experiments
    assert second.config == first.config | {name: value}
    assert (second.by, second.parent_id, second.judgement) == ("ada", "exp_01", Judgement.REFUTED)
    assert not campaign.state.queued and campaign.state.no_progress == 0


def test_a_queued_proposal_outlasts_a_stop(tmp_path):
    campaign = create(tmp_path)
    name, value = a_change(campaign)
    order = orders.Propose(parent_id=None, settings=(f"{name}={value}",), hypothesis="Try it.")
    assert campaign.act(order, "ada") is None
    campaign.act(orders.Stop(), "ada")
    campaign.run()
    again = resume(tmp_path)
    on(again, "experiment_completed", lambda: again.stop("enough"))
    again.run()
    assert again.state.experiments[0].config[name] == value


@pytest.mark.parametrize(
    ("order", "said"),
    [
        (orders.Propose(parent_id=None, settings=("nope=1",), hypothesis="x"), "unknown parameter"),
        (orders.Propose(parent_id="exp_09", settings=(), hypothesis="x"), "no experiment exp_09"),
        (orders.Propose(parent_id=None, settings=(), hypothesis=" "), "hypothesis"),
        (orders.Note(text="\n"), "empty"),
        (orders.Extend(), "Nothing"),
        (orders.Extend(experiments=10**9), "100,000 at most"),
        (orders.Decide(gate_id="gate_01", approved=True), "No gate is open"),
        (orders.Reset(), "not latched"),
    ],
)
def test_a_refusal_says_why_and_records_nothing(tmp_path, order, said):
    campaign = create(tmp_path)
    assert said in campaign.act(order, "ada")
    assert len(lines(tmp_path)) == 1


def test_an_extension_is_spent_and_survives_a_resume(tmp_path):
    budget = {"experiments": 1, "no_progress": 9}
    campaign = create(tmp_path, budget=budget)
    campaign.act(orders.Extend(experiments=2), "ada")
    campaign.act(orders.Note(text="tray moved"), "ada")
    campaign.act(orders.Stop(), "ada")
    campaign.run()
    again = resume(tmp_path, budget=budget)
    assert again.run().experiments == 3
    assert [(note.text, note.by) for note in again.state.notes] == [("tray moved", "ada")]
    assert "is over" in again.act(orders.Note(text="late"), "ada")


def test_a_gate_waits_only_while_someone_is_there(tmp_path):
    campaign = create(tmp_path, attended=True, gates={"before": ["experiment"]})
    with in_background(campaign) as until:
        until(lambda state: state.open_gate)
        campaign.set_attended(False)
        until(lambda state: state.status)
    assert campaign.result.status is Status.WAITING


def test_the_runner_gathers_what_anyone_looks_at(tmp_path):
    runner, heard = SyntheticRunner(), []
    runner.look = heard.append
    campaign = create(tmp_path, runner)
    campaign.look("ada", Interest(scene=True))
    campaign.look("grace", Interest(topics=frozenset({"sim/state"})))
    campaign.look("ada", Interest())
    assert [(each.scene, len(each.topics)) for each in heard] == [(True, 0), (True, 1), (False, 1)]


def test_a_timeline_gives_the_state_that_the_campaign_had_at_each_event(tmp_path, monkeypatch):
    monkeypatch.setattr("engine.core.timeline._STRIDE", 7)
    campaign, had = create(tmp_path, budget={"experiments": 5}), {}
    campaign.subscribe(lambda event, state: had.update({event.seq: state}))
    campaign.run()
    events = read_journal(tmp_path).events
    timeline = Timeline(events)
    for seq in [*sorted(had, reverse=True), *had]:
        state = timeline.state_at(seq)
        assert state == had[seq] == fold(events[:seq])
        assert state.in_flight == tuple(e for e in state.experiments if e.observation is None)

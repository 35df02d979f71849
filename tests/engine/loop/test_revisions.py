"""Edits in the loop, with a synthetic runner and files that are held in memory."""

import json

import pytest

from engine.core import orders
from engine.core.contract import Profile
from engine.core.edits import Change, Found
from engine.core.errors import BadInputError
from engine.core.evidence import trials_of
from engine.core.live import Interest
from engine.core.memory import inherited_trials
from engine.core.verdicts import Status
from engine.loop.campaign import Campaign, decide_gate, read_state
from engine.loop.inheritance import inheritance
from tests.support import rig as rigs
from tests.support.campaigns import in_background, lines, on
from tests.support.synthetic import PROFILE_PATH, SyntheticRunner, Truth, shelf, synthetic_profile

OLD, NEW = {"policy.py": "old"}, {"policy.py": "new"}
HOPELESS = {"goal": {"targets": ["cycle_time_s <= 0.1"]}, "budget": {"experiments": 6}}
CYCLE = {"goal": {"targets": ["cycle_time_s <= 8"]}}
SPEED, GRIP, _ = synthetic_profile().params


def easy(config):
    return Truth(cycle_time_s=1.0)


class Files:
    """A `Disk`. `landscapes` says how each version of the policy behaves."""

    def __init__(self, out, **tables):
        self.out, self.runners, self.landscapes = out, [], {"old": shelf, "new": shelf}
        self.profile, self.sources = synthetic_profile(**tables), OLD
        self.refusal = self._key = None

    def read(self, state, afresh=False):
        if self._key != (key := (self.profile, self.sources, state.revision)):
            edited = {} if self.sources == state.sources else {"policy.py": "undo its change"}
            self._key, self._found = key, Found(self.profile, self.sources, edited=edited)
        return self._found

    def open(self, profile):
        assert all(runner.closed for runner in self.runners)
        runner = SyntheticRunner(self.landscapes[self.sources["policy.py"]], blocked=self.refusal)
        runner.sources = self.sources
        self.runners.append(runner)
        return runner

    def edit(self, sources=None, **tables):
        self.sources = sources or self.sources
        self.profile = Profile.model_validate(self.profile.model_dump() | tables)

    def tune(self, name, **keys):
        params = self.profile.model_dump()["params"]
        self.edit(params=params | {name: params.get(name, {}) | keys})

    def create(self, attended=False, **more):
        runner = self.open(self.profile)
        campaign = Campaign.create(
            self.profile,
            PROFILE_PATH,
            runner,
            self.out,
            seed=2,
            planner="random",
            sources=self.sources,
            attended=attended,
            **more,
        )
        campaign.follow(self)
        return campaign

    def resume(self, **more):
        given = {"profile": self.profile, "sources": self.sources, "attended": False}
        return Campaign.resume(self.out, self.open(self.profile), disk=self, **given, **more)


def deciding(campaign, approved=True):
    def hear(event, state):
        if event.type == "gate_opened" and event.point == "edit":
            campaign.decide(event.gate_id, approved, "ada")

    campaign.subscribe(hear)
    return campaign


def after(campaign, experiments, action):
    on(campaign, "standing_updated", action, nth=experiments)


def test_a_changed_default_runs_on_the_leader_in_the_same_warm_runner(tmp_path):
    files = Files(tmp_path, **HOPELESS)
    campaign = deciding(files.create())
    after(campaign, 3, lambda: files.tune(GRIP, default=17.5))
    result, state = campaign.run(), campaign.state
    [gate], tried = state.gates, state.experiments[3]
    leader = state.experiment(lines(tmp_path, "standing_updated")[2]["leader_id"])
    assert gate.changes == (f"params.{GRIP}.default {synthetic_profile().defaults[GRIP]} → 17.5",)
    assert tried.config == gate.config == leader.config | {GRIP: 17.5}
    assert (tried.parent_id, tried.trigger, tried.by) == (leader.id, "edit", "ada")
    assert [each.revision for each in state.experiments] == [1, 1, 1, 2, 2, 2]
    assert (len(trials_of(state)), result.revision) == (6, 2)
    assert [runner.starts for runner in files.runners] == [1]
    assert read_state(tmp_path) == state


def test_results_of_other_code_are_never_pooled_best_or_duplicates(tmp_path):
    files = Files(tmp_path / "run", **HOPELESS)
    files.landscapes["new"] = lambda config: Truth(cycle_time_s=50 + config[SPEED])
    campaign = deciding(files.create())
    after(campaign, 3, lambda: files.edit(NEW))
    result, state = campaign.run(), campaign.state
    again = state.experiments[3]
    assert again.config == state.experiment(again.parent_id).config
    assert (again.repeat, state.blocked) == (False, ())
    assert [each.superseded for each in state.experiments] == [True] * 3 + [False] * 3
    assert [trial.runs for trial in trials_of(state)] == [1, 1, 1]
    assert min(trial.observation.values["cycle_time_s"] for trial in trials_of(state)) > 49
    saved = json.loads((files.out / "result.json").read_text())
    assert (saved["revision"], saved["best_valid"]["revision"], result.experiments) == (2, 2, 6)
    assert [len(runner.jobs) for runner in files.runners] == [3, 3]
    assert [old.id for old in state.inherited] == ["exp_01", "exp_03"]  # exp_02 timed no cycle
    assert inherited_trials(state) == []  # the edit's own experiment disproved them
    carried = inheritance(files.out, state.profile)
    assert [old.id for old in carried] == ["old_exp_04", "old_exp_05", "old_exp_06"]


def test_earlier_results_guide_the_planner_across_an_added_parameter(tmp_path):
    files = Files(tmp_path, **HOPELESS)
    files.landscapes["old"] = lambda config: shelf({k: v for k, v in config.items() if k != "soft"})
    campaign = deciding(files.create())

    def edit():
        order = orders.Propose(parent_id=None, settings=(f"{GRIP}=9",), hypothesis="Try")
        assert campaign.act(order, "bo") is None
        files.tune("soft", default=False)

    after(campaign, 3, edit)
    campaign.run()
    state = campaign.state
    assert state.gates[0].changes == ("params.soft is added: default = false",)
    assert [each.by for each in state.current] == ["ada", "bo", ""]
    assert all(state.profile.allows(each.config) for each in state.current)
    assert [trial.config["soft"] for trial in inherited_trials(state)] == [False]


def test_a_narrower_range_sets_aside_only_what_it_excludes(tmp_path):
    files = Files(tmp_path, **HOPELESS)
    campaign = deciding(files.create())
    low, default = files.profile.params[SPEED].range[0], files.profile.defaults[SPEED]
    after(campaign, 4, lambda: files.tune(SPEED, range=(low, default)))
    result, state = campaign.run(), campaign.state
    outside = [each.config[SPEED] > default for each in state.experiments]
    assert any(outside)
    assert [each.superseded for each in state.experiments] == outside
    assert state.profile.allows(result.best_valid.config)


def test_an_edit_with_nothing_new_to_run_offers_no_experiment_and_keeps_an_extension(tmp_path):
    files = Files(tmp_path, **HOPELESS)
    campaign = deciding(files.create())
    after(campaign, 1, lambda: campaign.act(orders.Extend(minutes=5), "bo"))
    after(campaign, 2, lambda: files.edit(budget={"experiments": 3}))
    campaign.run()
    state = campaign.state
    assert [(gate.config, gate.changes) for gate in state.gates] == [
        ({}, ("budget.experiments 6 → 3",))
    ]
    assert (state.spent, state.profile.budget.minutes, state.edit_subject) == (3, 35, "")


@pytest.mark.parametrize(
    "tables",
    [
        {"goal": {"targets": ["cycle_time_s <= 60"]}},
        {"verify": {"attempts": 9}},
        {"guard": {"max_age_s": 1}},
        {"scene": {"episode_s": 5}},
    ],
    ids=lambda tables: next(iter(tables)),
)
def test_a_change_to_what_is_frozen_ends_it_before_the_next_experiment(tmp_path, tables):
    files = Files(tmp_path, **HOPELESS)
    before, campaign = files.profile, files.create()
    after(campaign, 1, lambda: files.edit(**tables))
    result = campaign.run()
    assert (result.status, len(files.runners[0].jobs)) == (Status.INADMISSIBLE, 1)
    assert f"{next(iter(tables))}." in result.reason
    files.profile = before
    with pytest.raises(BadInputError, match="finished as inadmissible"):
        files.resume()


@pytest.mark.parametrize("is_undone", [False, True])
def test_a_change_during_verification_voids_an_attempt_that_would_pass(tmp_path, is_undone):
    files = Files(tmp_path, **CYCLE)
    before = files.profile

    def landscape(config):
        if campaign.state.verifications:
            files.edit(goal={"targets": ["cycle_time_s <= 60"]})
            if is_undone:
                campaign.check_files()  # as the watcher would
                files.profile = before
        return easy(config)

    files.landscapes["old"] = landscape
    campaign = files.create()
    result = campaign.run()
    assert (result.status, result.verification.passed) == (Status.INADMISSIBLE, False)
    assert not lines(tmp_path, "goal_achieved", "stop_latched")


def test_a_change_that_is_undone_while_paused_costs_nothing(tmp_path):
    files = Files(tmp_path, **CYCLE)
    files.landscapes["old"] = easy
    before, campaign = files.profile, files.create(attended=True)
    campaign.pause("ada")
    files.edit(guard={"max_age_s": 1})
    with in_background(campaign) as until:
        until(lambda state: "ends as inadmissible" in state.edit_problem)
        files.profile = before
        campaign.unpause("ada")
        until(lambda state: state.status)
    assert campaign.result.status is Status.ACHIEVED


@pytest.mark.parametrize(
    "tables",
    [
        {"simulator": {"batch": 2}},
        {"gates": {"before": ["experiment"]}},
        {"runner": {"dataflow": "synthetic.yml", "episodes": 2}},
    ],
    ids=lambda tables: next(iter(tables)),
)
def test_a_change_to_another_fixed_key_is_refused_and_the_campaign_goes_on(tmp_path, tables):
    files = Files(tmp_path, **HOPELESS | {"budget": {"experiments": 2}})
    before, campaign = files.profile, files.create()
    after(campaign, 1, lambda: files.edit(**tables))
    result, state = campaign.run(), campaign.state
    assert (result.experiments, state.gates, state.profile) == (2, (), before)
    assert state.edit_problem.startswith(next(iter(tables)))
    assert state.edit_problem.endswith(f"--from {tmp_path}")
    assert len(lines(tmp_path, "edit_refused")) == 1


def test_a_key_that_is_added_later_may_not_change():
    for place in (("novel",), ("runner", "novel"), ("params", "lr", "novel")):
        assert not Change(place, 1, 2).is_allowed


def test_a_rejected_edit_is_not_offered_again_and_bars_no_configuration(tmp_path):
    files = Files(tmp_path, **HOPELESS)
    campaign = deciding(files.create(), approved=False)
    after(campaign, 2, lambda: files.edit(NEW))
    after(campaign, 4, lambda: campaign.stop("lunch"))
    campaign.run()
    assert (len(campaign.state.gates), campaign.state.rejected) == (1, ())
    assert [len(runner.jobs) for runner in files.runners] == [4]  # it had loaded the old policy

    result = files.resume().run()
    assert (result.status, files.runners[-1].starts) == (Status.BLOCKED, 0)
    assert "ada rejected gate_01" in result.reason
    files.edit(OLD)
    result = files.resume().run()
    assert (result.experiments, result.revision) == (6, 1)


def test_an_approval_covers_only_the_files_that_were_shown(tmp_path):
    files = Files(tmp_path, **HOPELESS)
    campaign = files.create()
    after(campaign, 1, lambda: files.tune(GRIP, default=17.5))
    assert campaign.run().status is Status.WAITING
    decide_gate(tmp_path, "gate_01", True, "ada")
    files.tune(GRIP, default=18.5)
    assert (files.resume().run().status, read_state(tmp_path).revision) == (Status.WAITING, 1)

    files.tune(GRIP, default=19.5)
    files.resume().run()
    with pytest.raises(BadInputError, match="gate_02 was withdrawn"):
        decide_gate(tmp_path, "gate_02", True, "ada")
    decide_gate(tmp_path, "gate_03", True, "ada")
    campaign = files.resume()
    after(campaign, 2, lambda: campaign.stop("lunch"))
    campaign.run()
    assert campaign.state.experiments[1].config[GRIP] == 19.5
    assert (files.resume().run().revision, len(read_state(tmp_path).gates)) == (2, 3)


def test_an_edit_takes_the_place_of_an_open_gate_and_outdates_an_approval(tmp_path):
    files = Files(tmp_path, gates={"before": ["verification"]})
    files.landscapes = {"old": easy, "new": easy}
    files.create().run()
    files.tune(GRIP, log=not files.profile.params[GRIP].log)
    deciding(files.resume()).run()
    decide_gate(tmp_path, "gate_03", True, "ada")
    files.edit(NEW)
    assert deciding(files.resume()).run().status is Status.WAITING
    state = read_state(tmp_path)
    assert [(gate.point, gate.withdrawn) for gate in state.gates] == [
        ("verification", True),
        *[("edit", False), ("verification", False)] * 2,
    ]
    assert state.verifications == ()


def test_an_edit_gives_no_new_attempt_and_verifies_nothing_from_before(tmp_path):
    files = Files(tmp_path, verify={"attempts": 2})
    files.landscapes = {"old": easy, "new": easy}
    campaign = files.create()
    on(campaign, "verification_started", lambda: campaign.stop("lunch"))
    campaign.run()
    files.edit(NEW)
    campaign = deciding(files.resume())
    on(campaign, "verification_started", lambda: files.tune(GRIP, default=17.5))
    result, (first, second) = campaign.run(), campaign.state.verifications
    assert (result.status, result.verification.revision, result.revision) == ("achieved", 2, 2)
    assert (second.attempt, second.experiment_id, second.risk) == (2, "exp_02", first.risk)
    assert not set(first.seeds) & set(second.seeds)
    assert "takes no edit" in campaign.state.edit_problem


def test_an_edit_is_refused_until_the_budget_has_room_for_it(tmp_path):
    files = Files(tmp_path, budget={"experiments": 1}, gates={"before": ["verification"]})
    files.landscapes["old"] = easy
    campaign = files.create(attended=True)
    with in_background(campaign) as until:
        until(lambda state: state.open_gate)
        files.edit(NEW)
        assert "the budget of 1 experiments is spent" in campaign.check_files()[0].edit_problem
        campaign.act(orders.Extend(experiments=1), "ada")
        until(lambda state: state.open_gate.point == "edit" and not state.edit_problem)


def test_the_new_runner_has_the_latch_the_lease_and_the_onlookers(tmp_path):
    files = Files(tmp_path, **HOPELESS)
    campaign = files.create(attended=True)
    campaign.look("ada", Interest(scene=True))
    after(campaign, 1, lambda: files.edit(NEW))
    with in_background(campaign) as until:
        until(lambda state: state.open_gate)
        campaign.estop("ada")
        campaign.decide("gate_01", True, "ada")
        until(lambda state: len(files.runners) == 2 and not state.starting)
        new = files.runners[1]
        campaign.renew()
        assert (new.latched, new.jobs, new.renewals, new.interest.scene) == (True, [], 1, True)
        assert campaign.reset("ada")
        assert campaign.unpause("ada")
        until(lambda state: state.status)
    assert (len(new.jobs), new.closed) == (5, True)


def test_a_new_runner_that_cannot_start_blocks_the_campaign_until_it_can(tmp_path):
    files = Files(tmp_path, **HOPELESS)
    campaign = deciding(files.create())
    files.refusal = "the policy does not load"
    after(campaign, 1, lambda: files.edit(NEW))
    result = campaign.run()
    assert (result.status, result.reason, result.best_valid) == ("blocked", files.refusal, None)
    files.refusal = None
    assert files.resume().run().experiments == 6
    assert read_state(tmp_path).experiments[1].trigger == "edit"


def test_a_rig_never_runs_a_revision_other_than_the_verified_one(tmp_path):
    files, rig = Files(tmp_path), rigs.ScriptedRig()
    files.landscapes["new"] = easy
    campaign = deciding(files.create(rig=rig))
    after(campaign, 1, lambda: files.edit(NEW))
    result = campaign.run()
    assert (result.status, rig.starts, result.verification.passed) == ("waiting", 0, True)
    assert "verified on revision 2" in result.reason

    files.resume(rig=rigs.ScriptedRig()).run()
    assert read_state(tmp_path).open_gate.point == "hardware"
    files.tune(GRIP, default=17.5)
    with pytest.raises(BadInputError, match="has passed verification takes no edit"):
        files.resume(rig=rigs.ScriptedRig())


@pytest.mark.parametrize("ending", ["rejected", "restored"])
def test_no_end_of_an_edit_starts_hardware_on_an_earlier_approval(tmp_path, ending):
    files = Files(tmp_path, runner={"dataflow": "own.yml", "moves_hardware": True}, **CYCLE)
    campaign = files.create(attended=True)
    with in_background(campaign) as until:
        until(lambda state: state.open_gate)
        campaign.pause("ada")
        campaign.decide("gate_01", True, "ada")
        files.edit(NEW) if ending == "restored" else files.tune(GRIP, default=17.5)
        campaign.check_files()
        until(lambda state: state.open_gate)
        campaign.unpause("ada")
        campaign.decide("gate_02", False, "ada")
        if ending == "restored":
            until(lambda state: state.awaited)
            files.edit(OLD)
            campaign.check_files()
        until(lambda state: state.open_gate or state.experiments)
        assert (campaign.state.experiments, files.runners[0].jobs) == ((), [])
        campaign.decide("gate_03", True, "ada")
        until(lambda state: state.experiments)


def test_an_approval_given_while_a_file_is_awaited_starts_no_hardware_on_its_return(tmp_path):
    files = Files(tmp_path, runner={"dataflow": "own.yml", "moves_hardware": True}, **CYCLE)
    campaign = files.create(attended=True)
    with in_background(campaign) as until:
        until(lambda state: state.open_gate)
        files.edit(NEW, goal={"targets": ["cycle_time_s <= 9"]})
        campaign.check_files()
        until(lambda state: state.awaited)
        assert campaign.decide("gate_01", True, "ada")
        files.edit(OLD, **CYCLE)
        campaign.check_files()
        until(lambda state: state.open_gate or state.experiments)
        assert campaign.state.experiments == ()


def test_a_queued_proposal_that_an_edit_disallows_is_blocked_and_never_altered(tmp_path):
    files = Files(tmp_path, **HOPELESS)
    campaign = deciding(files.create())
    order = orders.Propose(parent_id=None, settings=(f"{GRIP}=19", f"{SPEED}=0.1"), hypothesis="h")
    after(campaign, 2, lambda: campaign.act(order, "grace"))
    after(campaign, 2, lambda: files.tune(GRIP, default=13.0, range=[12, 14]))
    assert campaign.run().experiments == 6
    assert "grace" not in [each.by for each in campaign.state.experiments]
    [blocked] = campaign.state.blocked
    assert (blocked.config[GRIP], "12" in blocked.detail) == (19, True)

"""What each kind of event changes in a campaign's state."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

from engine.core import events as ev
from engine.core.agent import AgentAsked
from engine.core.code import CodeWritten
from engine.core.consulting import ModelAnswered, ModelNoted, ModelRequested
from engine.core.contract import GatePoint
from engine.core.observation import NOTHING_SEEN, Observation
from engine.core.state import EDIT, FINAL_CHECK, Experiment, Gate, Recovery, Verification
from engine.core.state_draft import Draft
from engine.core.verdicts import Fate, Hypothesis, Response

E = TypeVar("E", bound=ev.Event)

RULES: dict[type, Callable[[Draft, Any], None]] = {}


def _on(kind: type[E]) -> Callable[[Callable[[Draft, E], None]], None]:
    return lambda rule: RULES.update({kind: rule})


def _sets(kind: type[ev.Event], **changes: Any) -> None:
    RULES[kind] = lambda draft, _: draft.set(changes)


def _lists(kind: type[ev.Event], name: str) -> None:
    RULES[kind] = lambda draft, event: draft.items(name).append(event)


_sets(ev.RunnerStarting, starting=True)
_sets(ev.RunnerReady, starting=False)
_sets(ev.StopReset, latched=False, latch_cause="")
_sets(ev.Paused, paused=True, stepping=False)
_sets(AgentAsked, is_asking=True)
_lists(ev.NoteAdded, "notes")
_lists(ev.ActionRepaired, "repairs")


@_on(ev.CampaignResumed)
def _resumed(draft: Draft, event: ev.CampaignResumed) -> None:
    gate, rig = draft.state.open_gate, draft.state.rig
    if gate and gate.hardware and rig and not rig.choice.is_same(event.rig):
        draft.amend_last("gates", withdrawn=True)
    draft.set(dict.fromkeys(("paused", "stepping", "latched", "starting", "is_asking"), False))
    draft.set(status=None, reason="", obstacle=None, latch_cause="", awaited=())
    draft.set(spending=replace(draft.state.spending, is_unavailable=False))


@_on(ev.EnvironmentRecorded)
def _environment(draft: Draft, event: ev.EnvironmentRecorded) -> None:
    draft.items("environments").append(event.environment)


@_on(ev.FreezeBroken)
def _freeze_broken(draft: Draft, event: ev.FreezeBroken) -> None:
    draft.set(breaches=event.changes)


@_on(ev.CampaignTerminated)
def _terminated(draft: Draft, event: ev.CampaignTerminated) -> None:
    draft.set(status=event.status, reason=event.reason, is_asking=False)


@_on(ev.ProposalQueued)
def _queued(draft: Draft, event: ev.ProposalQueued) -> None:
    draft.items("queued").append(event.proposal)


@_on(ev.ProposalCreated)
def _proposed(draft: Draft, event: ev.ProposalCreated) -> None:
    state, proposal = draft.state, event.proposal
    if proposal in state.queued:
        draft.items("queued").remove(proposal)
    if (proposal.repeat or proposal.author == "loop") and proposal.parent_id in state.owed:
        draft.set(owed={k: why for k, why in state.owed.items() if k != proposal.parent_id})
    draft.set(proposal=proposal, proposals=state.proposals + 1, briefing=event.briefing)
    draft.set(is_asking=False)


@_on(CodeWritten)
def _code_written(draft: Draft, event: CodeWritten) -> None:
    draft.set(code=draft.state.code | {event.version: event.files})


def _spent(draft: Draft, event: ModelRequested | ModelAnswered) -> None:
    draft.set(spending=draft.state.spending.after(event))


RULES[ModelRequested] = RULES[ModelAnswered] = _spent


@_on(ModelNoted)
def _model_noted(draft: Draft, event: ModelNoted) -> None:
    spending = replace(draft.state.spending, is_unavailable=event.stage == "unavailable")
    draft.set(starting=event.stage == "opening", spending=spending)


@_on(ev.ProposalBlocked)
def _blocked(draft: Draft, event: ev.ProposalBlocked) -> None:
    draft.items("blocked").append(event)
    if not event.by:
        _proposal_used(draft)
        draft.set(just_blocked=True, no_progress=draft.state.no_progress + 1, is_asking=False)


def _proposal_used(draft: Draft) -> None:
    if (proposal := draft.state.proposal) and proposal.entry:
        draft.set(entries_used=proposal.entry)
    draft.set(proposal=None)


@_on(ev.PlannerExhausted)
def _exhausted(draft: Draft, event: ev.PlannerExhausted) -> None:
    draft.set(exhausted=event.reason, is_asking=False)


@_on(ev.SelectionMade)
def _selected(draft: Draft, event: ev.SelectionMade) -> None:
    draft.set(fates=draft.state.fates | {event.experiment_id: event.fate})
    if event.fate is Fate.KEPT and (kept := draft.state.experiment(event.experiment_id)):
        draft.set(incumbent=kept.config, exhausted="")


@_on(ev.ExperimentStarted)
def _experiment_started(draft: Draft, event: ev.ExperimentStarted) -> None:
    state, proposal = draft.state, draft.state.proposal
    begun = Experiment(
        event.experiment_id,
        event.parent_id,
        event.config,
        proposal.hypothesis if proposal else Hypothesis(text=event.hypothesis),
        event.repeat,
        trigger=event.trigger,
        action=event.action,
        beside=tuple(e.id for e in state.in_flight),
        briefing=state.briefing if proposal else "",
        by=proposal.by if proposal else "",
        revision=state.revision,
    )
    _proposal_used(draft)
    draft.set(in_flight=(*state.in_flight, begun), just_blocked=False)
    if begun.by:
        draft.set(exhausted="")
    draft.items("experiments").append(begun)
    draft.work_began()


@_on(ev.ExperimentCompleted)
def _experiment_completed(draft: Draft, event: ev.ExperimentCompleted) -> None:
    _experiment_ended(draft, event.experiment_id, event.observation, evaluation=event.evaluation)


@_on(ev.ExperimentLost)
def _experiment_lost(draft: Draft, event: ev.ExperimentLost) -> None:
    _experiment_ended(draft, event.experiment_id, NOTHING_SEEN, lost=True)


def _experiment_ended(draft: Draft, name: str, seen: Observation, **more: Any) -> None:
    draft.amend_experiment(name, observation=seen, **more)
    if seen.halted:
        draft.set(owed=draft.state.owed | {name: "edited_source" if seen.edited else "stop"})
    if seen.fault and seen.fault.repair:
        draft.set(flags=draft.state.flags | seen.fault.repair.flags)
    draft.set(latest_id=name)
    draft.work_ended(name, seen, GatePoint.EXPERIMENT)


@_on(ev.HypothesisJudged)
def _judged(draft: Draft, event: ev.HypothesisJudged) -> None:
    draft.amend_experiment(event.experiment_id, judgement=event.judgement)


@_on(ev.RecoveryStarted)
def _recovery_started(draft: Draft, event: ev.RecoveryStarted) -> None:
    state, name, response = draft.state, event.experiment_id, event.response
    recovery = Recovery(
        name, event.failure, event.detail, event.strategy, None, event.subject, response
    )
    items, key = draft.items("recoveries"), (name, event.failure)
    # Conclusions that a crash cut short are drawn again, and must not show twice.
    if key in draft.open_recoveries:
        del items[draft.open_recoveries[key]], draft.open_recoveries
    draft.open_recoveries[key] = len(items)
    items.append(recovery)
    again = response in (Response.RUN_AGAIN, Response.BLOCK)
    if again and state.unreviewed is GatePoint.EXPERIMENT:  # an attempt runs again by itself
        draft.set(owed=state.owed | {name: event.failure})
    elif response is Response.RUN_AGAIN and event.subject:  # to confirm a node's repair
        draft.set(owed=state.owed | {name: FINAL_CHECK})
    if response is Response.BLOCK:
        draft.set(obstacle=recovery)


@_on(ev.RecoveryCompleted)
def _recovery_completed(draft: Draft, event: ev.RecoveryCompleted) -> None:
    index = draft.open_recoveries.pop((event.experiment_id, event.failure), None)
    if index is not None:
        items = draft.items("recoveries")
        items[index] = replace(items[index], result=event.result)


@_on(ev.StandingUpdated)
def _standing(draft: Draft, event: ev.StandingUpdated) -> None:
    if event.leader_id != draft.state.leader_id:
        draft.set(former_leader_id=draft.state.leader_id)
    draft.set(
        leader_id=event.leader_id,
        best_valid_id=event.best_valid_id,
        best_observed_id=event.best_observed_id,
        no_progress=event.no_progress,
        unreviewed=None,
    )


@_on(ev.GateOpened)
def _gate_opened(draft: Draft, event: ev.GateOpened) -> None:
    gate = Gate(
        event.gate_id,
        event.point,
        event.question,
        event.config,
        subject=event.subject,
        hardware=event.hardware,
        changes=event.changes,
        revision=draft.state.revision,
    )
    if draft.state.open_gate:
        draft.amend_last("gates", withdrawn=True)
    if gate.point == EDIT:
        draft.set(edit_gate_id=gate.id, starting=False)
    draft.items("gates").append(gate)


@_on(ev.GateDecided)
def _gate_decided(draft: Draft, event: ev.GateDecided) -> None:
    draft.amend_last("gates", approved=event.approved, by=event.by, reason=event.reason)


@_on(ev.VerificationStarted)
def _attempt_started(draft: Draft, event: ev.VerificationStarted) -> None:
    candidate = draft.state.experiment(event.experiment_id)
    attempt = Verification(
        event.attempt,
        event.experiment_id,
        event.episodes,
        event.risk,
        seeds=event.seeds,
        revision=draft.state.revision,
        is_written=bool(candidate and draft.state.written(candidate.config)),
    )
    draft.items("verifications").append(attempt)
    draft.set(is_asking=False)
    draft.work_began()


@_on(ev.VerificationCompleted)
def _attempt_completed(draft: Draft, event: ev.VerificationCompleted) -> None:
    _attempt_ended(draft, event.observation, evaluation=event.evaluation)


@_on(ev.VerificationLost)
def _attempt_lost(draft: Draft, event: ev.VerificationLost) -> None:
    _attempt_ended(draft, NOTHING_SEEN, lost=True)


def _attempt_ended(draft: Draft, seen: Observation, **more: Any) -> None:
    draft.amend_last("verifications", observation=seen, **more)
    job = f"attempt {draft.state.verifications[-1].attempt}"
    draft.work_ended(job, seen, GatePoint.VERIFICATION)


@_on(ev.RigEpisodeStarted)
def _episode_started(draft: Draft, event: ev.RigEpisodeStarted) -> None:
    draft.work_began()


@_on(ev.RigEpisodeCompleted)
def _episode_completed(draft: Draft, event: ev.RigEpisodeCompleted) -> None:
    state, seen = draft.state, event.observation
    active_s = state.active_s + max(0.0, seen.wall_seconds - seen.held_s)
    draft.set(active_s=active_s, clamps=state.clamps.after(event.episode_id, seen.clamps))


@_on(ev.StopLatched)
def _latched(draft: Draft, event: ev.StopLatched) -> None:
    cause = f"{event.by}: {event.cause}" if event.cause else event.by
    draft.set(latched=True, paused=True, stepping=False, latch_cause=cause)


@_on(ev.Unpaused)
def _unpaused(draft: Draft, event: ev.Unpaused) -> None:
    draft.set(paused=draft.state.latched, stepping=False)


@_on(ev.Stepped)
def _stepped(draft: Draft, event: ev.Stepped) -> None:
    draft.set(paused=draft.state.latched, stepping=not draft.state.latched)


@_on(ev.BudgetExtended)
def _extended(draft: Draft, event: ev.BudgetExtended) -> None:
    draft.set(profile=draft.state.profile.model_copy(update={"budget": event.budget}))
    draft.set(filed_budget=draft.state.filed_budget or event.before)


@_on(ev.EditNoticed)
def _edit_noticed(draft: Draft, event: ev.EditNoticed) -> None:
    draft.files_changed(event.subject)


@_on(ev.EditRefused)
def _edit_refused(draft: Draft, event: ev.EditRefused) -> None:
    draft.files_changed(event.subject, event.problem)


@_on(ev.EditWithdrawn)
def _edit_withdrawn(draft: Draft, event: ev.EditWithdrawn) -> None:
    draft.files_changed("")


@_on(ev.RestoreAwaited)
def _restore_awaited(draft: Draft, event: ev.RestoreAwaited) -> None:
    draft.set(awaited=event.files, starting=False)


@_on(ev.EditApplied)
def _edit_applied(draft: Draft, event: ev.EditApplied) -> None:
    state, profile = draft.state, event.profile.model_copy(update={"budget": event.budget})
    draft.files_changed("")
    draft.set(revision=event.revision, profile=profile, filed_budget=event.profile.budget)
    draft.set(sources=event.sources, inherited=event.inherited, no_progress=0)
    draft.set(proposal=None, just_blocked=False, blocked_before=len(state.blocked))
    draft.items("queued")[:] = event.queued
    if not event.comparable:
        draft.set(comparable_from=event.revision, flags={})
    experiments = draft.items("experiments")
    for index, each in enumerate(experiments):
        stands = each.revision >= state.comparable_from and profile.allows(each.config)
        experiments[index] = replace(each, superseded=not stands)
    standing = {each.id for each in state.current}
    draft.set(exhausted="")
    if not any(state.is_incumbent(each.config) for each in state.current):
        draft.set(incumbent=None)
    draft.set(owed={name: why for name, why in state.owed.items() if name in standing})
    for role in ("leader_id", "best_valid_id", "best_observed_id"):
        if getattr(state, role) not in standing:
            draft.set({role: None})

"""Fold a journal, and draw each of its conclusions again from what was known at the time."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from engine.core import events as ev
from engine.core.edits import is_closed, key_changes
from engine.core.evaluator import evaluate, judge
from engine.core.evidence import digest, trials_of
from engine.core.fold import advance, fold
from engine.core.observation import NOTHING_SEEN, Observation
from engine.core.rig import Purpose
from engine.core.state import CampaignState, Experiment
from engine.core.state_draft import Draft
from engine.core.task import held_out_attempt
from engine.core.verdicts import Status
from engine.evidence.audit_code import code_problems
from engine.evidence.audit_findings import Finding, difference, wrong
from engine.evidence.audit_held_out import HeldOut
from engine.evidence.audit_pooling import Pooling
from engine.loop.selection import selection
from engine.loop.stages import step_for
from engine.loop.standing import Entry, score, standing
from engine.loop.steps import End

_NEEDS_APPROVAL = "{} was not approved"


def replay(events: Sequence[ev.Event]) -> tuple[CampaignState | None, list[Finding]]:
    """The state is None where some event cannot follow those before it."""
    draft = Draft(fold(events[:1]))
    review, findings = _Review(draft.state), list[Finding]()
    for event in events[1:]:
        if draft.state.status and not draft.state.status.resumable:
            return None, [*findings, wrong(event.seq, "comes after the campaign's end")]
        try:
            findings += (wrong(event.seq, problem) for problem in review.before(event))
            advance(draft, event)
            review.after(event)
        except Exception:  # the fold trusts its journal, and a forged one can break it anywhere
            return None, [*findings, wrong(event.seq, f"{event.type} cannot follow what is before")]
    return draft.finish(), findings


class _Review:
    def __init__(self, state: CampaignState) -> None:
        self._state = state  # the draft's, which changes in place
        self._pooling, self._held_out = Pooling(state), HeldOut()
        self._experiments: dict[str, Experiment] = {}
        self._pooled: Observation = NOTHING_SEEN  # for the experiment that ended last
        self._approved: set[str] = set()

    def before(self, event: ev.Event) -> Iterator[str]:
        state = self._state
        yield from code_problems(state, event)
        match event:
            case ev.CriterionEvaluated():
                told = self._experiments[event.experiment_id].evaluation
                is_told = told and event.result in told.results
                if not (told and is_told and event.blocking == (event.result == told.blocking)):
                    yield f"{event.result.criterion} is not as {event.experiment_id} was evaluated"
            case ev.ExperimentStarted():
                if event.experiment_id != state.next_id:
                    yield f"it starts {event.experiment_id}, and the next is {state.next_id}"
                if event.fingerprint not in ("", digest(event.config)):
                    yield "its configuration does not match its fingerprint"
                yield from self._held_out.apart(state.profile, event.seeds)
            case ev.ExperimentCompleted():
                yield from self._evaluated(event)
            case ev.HypothesisJudged():
                each = self._experiments[event.experiment_id]
                views = (each.observation or NOTHING_SEEN, self._pooled)
                if not any(judge(each.hypothesis, seen) is event.judgement for seen in views):
                    yield f"the figures of {each.id} do not make its hypothesis {event.judgement}"
            case ev.SelectionMade():
                due = selection(state, event.experiment_id)
                if not due or (due.fate, due.against_id) != (event.fate, event.against_id):
                    yield f"the figures of {event.experiment_id} do not make it {event.fate}"
            case ev.VerificationStarted():
                yield from self._held_out.started(state, event)
            case ev.VerificationCompleted():
                yield from self._held_out.completed(state, event)
            case ev.RigEpisodeStarted():
                if event.gate_id not in self._approved:
                    yield _NEEDS_APPROVAL.format(event.gate_id)
                is_held_out = event.purpose is Purpose.HELD_OUT
                check = self._held_out.fresh if is_held_out else self._held_out.apart
                yield from check(state.profile, (event.seed,))
            case ev.GateDecided() if not (state.open_gate and state.open_gate.id == event.gate_id):
                yield f"{event.gate_id} was not open"
            case ev.EditApplied():
                yield from self._edited(event)
            case ev.GoalAchieved() if _verified(state) != event.experiment_id:
                yield f"no verification of {event.experiment_id} has passed"
            case ev.CampaignTerminated() if not event.status.resumable:
                yield from _ending(state, event)

    def after(self, event: ev.Event) -> None:
        state = self._state
        match event:
            case ev.ExperimentStarted() | ev.ExperimentCompleted() | ev.ExperimentLost():
                experiment = state.experiment(event.experiment_id)
                assert experiment
                self._experiments[experiment.id] = experiment
                self._pooling.note(experiment)
            case ev.GateDecided(approved=True):
                self._approved.add(event.gate_id)
            case ev.EditApplied():
                self._pooling = Pooling(state)

    def _evaluated(self, event: ev.ExperimentCompleted) -> Iterator[str]:
        experiment, seen = self._experiments[event.experiment_id], event.observation
        if experiment.observation:
            yield f"{experiment.id} had already ended"
        if event.metrics != seen.values:
            yield "its metrics are not those of its observation"
        self._pooled, derived = seen, None
        if not seen.void:
            self._pooled = self._pooling.pooled(replace(experiment, observation=seen))
            derived = evaluate(self._state.profile.goal, self._pooled)
        if problem := difference(event.evaluation, derived, "evaluation"):
            yield problem

    def _edited(self, event: ev.EditApplied) -> Iterator[str]:
        if event.gate_id not in self._approved:
            yield _NEEDS_APPROVAL.format(event.gate_id)
        if is_closed(self._state):
            yield "it applies an edit to a campaign that takes none"
        for change in key_changes(self._state.profile, event.profile):
            if not change.is_allowed:
                yield f"it edits what is frozen: {change}"


def _verified(state: CampaignState) -> str | None:
    last = next(reversed(state.verifications), None)
    attempt = held_out_attempt(state) if state.profile.task else last
    return attempt.experiment_id if attempt and attempt.passed else None


def _ending(state: CampaignState, event: ev.CampaignTerminated) -> Iterator[str]:
    if event.status is Status.INADMISSIBLE:
        return
    if state.running:
        yield "it ends with work that has no outcome"
    # An operator may add to the budget as it ends, so it need not have been due to end.
    step = step_for(state, 1, event.time, attended=True)
    due = step.status if isinstance(step, End) and not step.status.resumable else None
    if due is not event.status and (due or event.status is Status.ACHIEVED):
        yield f"it ends as {event.status}, and the evidence makes it {due or 'unfinished'}"
    if not state.profile.task:
        yield from _best(state)


def _best(state: CampaignState) -> Iterator[str]:
    goal = state.profile.goal
    entries = [Entry(t, 0, score(goal, t.observation), 0, False) for t in trials_of(state)]
    for role in ("best_valid_id", "best_observed_id"):
        told = getattr(state, role)
        # Of equals the first is chosen, and their order rests on the runner's batch.
        entries.sort(key=lambda entry: entry.trial.id != told)
        if problem := difference(told, getattr(standing(state, entries, 0), role), role):
            yield problem

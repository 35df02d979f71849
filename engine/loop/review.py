"""Draw the conclusions from a finished run, as events.

They depend on the state alone, so a review that a crash cut short is simply made again.
"""

from dataclasses import replace

from engine.core import events as ev
from engine.core.contract import GatePoint
from engine.core.evaluator import judge
from engine.core.evidence import trials_of
from engine.core.observation import Observation
from engine.core.state import FINAL_CHECK, CampaignState, Experiment, Recovery
from engine.core.verdicts import Fate, Judgement, Response
from engine.core.wording import against_limit, reading
from engine.loop.diagnosis import (
    diagnose,
    diagnose_attempt,
    diagnose_fault,
    diagnose_injected,
    diagnose_run,
)
from engine.loop.mending import swapped
from engine.loop.recovery import (
    ONCE_MORE,
    RESTARTS,
    Diagnosis,
    Failure,
    completed,
    is_mending,
    open_recoveries,
    rolled_back,
)
from engine.loop.selection import selection
from engine.loop.standing import Entry, progress, ranking, standing


def review(state: CampaignState, batch: int) -> list[ev.Event]:
    if state.unreviewed is GatePoint.VERIFICATION:
        return _review_attempt(state, batch)
    experiment = state.experiment(state.latest_id)
    assert experiment and experiment.observation
    if experiment.observation.void:
        return _review_void(state, experiment, experiment.observation, batch)
    if all(trial.id != experiment.id for trial in trials_of(state)):
        return _review_set_aside(state, experiment, experiment.observation, batch)
    return _review_result(state, experiment, experiment.observation, batch)


def _review_void(
    state: CampaignState, experiment: Experiment, seen: Observation, batch: int
) -> list[ev.Event]:
    name = experiment.id
    events: list[ev.Event] = [ev.HypothesisJudged(experiment_id=name, judgement=Judgement.UNTESTED)]
    if experiment.lost:
        events += Diagnosis(Failure.UNKNOWN_OUTCOME, "the process ended while it ran").events(name)
    elif seen.fault and not seen.halted:
        result = f"{name} ended in {seen.fault.kind}"
        # It tested no configuration, so it answers only the recoveries that had it run again.
        answered = (r for r in _answered(state, experiment) if r.response is not Response.MOVE_ON)
        events += [completed(recovery, result) for recovery in answered]
        events += diagnose_run(state, experiment, seen.fault).events(name, bool(seen.injected))
    return [*events, standing(state, ranking(state, batch), state.no_progress)]


def _review_set_aside(
    state: CampaignState, experiment: Experiment, seen: Observation, batch: int
) -> list[ev.Event]:
    """A repeat of a clean run, which was injected or had the configuration's first fault."""
    name = experiment.id
    found = diagnose_fault(seen.fault) if seen.fault else diagnose_injected(seen)
    result = f"{name} ended in {found.failure}"
    return [
        ev.HypothesisJudged(experiment_id=name, judgement=judge(experiment.hypothesis, seen)),
        *(completed(recovery, result) for recovery in _answered(state, experiment)),
        *replace(found, instead=ONCE_MORE).events(name, bool(seen.injected)),
        standing(state, ranking(state, batch), state.no_progress),
    ]


def _review_result(
    state: CampaignState, experiment: Experiment, seen: Observation, batch: int
) -> list[ev.Event]:
    goal, name, ranked = state.profile.goal, experiment.id, ranking(state, batch)
    entry = next(entry for entry in ranked if entry.trial.id == name)
    evaluation = entry.trial.evaluation
    events: list[ev.Event] = [
        ev.CriterionEvaluated(experiment_id=name, result=r, blocking=r == evaluation.blocking)
        for r in evaluation.results
    ]
    # A first run is judged with the noise that it has borrowed, and a repeat by itself.
    judged = entry.trial.observation if entry.trial.runs == 1 else seen
    events.append(
        ev.HypothesisJudged(experiment_id=name, judgement=judge(experiment.hypothesis, judged))
    )
    events += [completed(r, _outcome(state, r, entry)) for r in _answered(state, experiment)]
    if state.profile.search.selection and entry.trial.genuine:
        return [*events, *_select(state, experiment, batch)]
    if seen.fault:
        events += diagnose_run(state, experiment, seen.fault).events(name, bool(seen.injected))
    elif diagnosis := diagnose(goal, entry, ranked[0]):
        events += diagnosis.events(name, bool(seen.injected))

    others = tuple(e for e in state.experiments if e is not experiment)
    before = ranking(replace(state, experiments=others), batch)
    made, stalled = progress(goal, entry, before[0] if before else None), state.no_progress
    if experiment.trigger == FINAL_CHECK:
        made = None
    elif made:
        stalled = 0
    elif not (experiment.by or (experiment.trigger == Failure.NOISY_RESULT and experiment.repeat)):
        stalled += 1
        why = f"ended in {seen.fault.kind}" if seen.fault else "came no closer to the goal"
        limit = state.profile.budget.no_progress
        events.append(ev.NoProgress(count=stalled, limit=limit, reason=f"{name} {why}"))
    return [*events, standing(state, ranked, stalled, made)]


def _select(state: CampaignState, experiment: Experiment, batch: int) -> list[ev.Event]:
    """Progress is a new incumbent. The rest is the search at work, and calls for no recovery."""
    name, stalled, made = experiment.id, state.no_progress, None
    events: list[ev.Event] = []
    if chosen := selection(state, name):
        if chosen.fate is Fate.ROLLED_BACK:
            events += rolled_back(name, chosen.detail, str(chosen.against_id))
        events.append(chosen)  # last, so that a review which is cut short loses no rollback
    if (chosen.fate if chosen else state.fates.get(name)) is Fate.KEPT:
        state, stalled, made = replace(state, incumbent=experiment.config), 0, "new_incumbent"
    elif not (experiment.by or experiment.trigger == FINAL_CHECK):
        stalled += 1
        limit = state.profile.budget.no_progress
        events.append(ev.NoProgress(count=stalled, limit=limit, reason=f"{name} was not kept"))
    return [*events, standing(state, ranking(state, batch), stalled, made)]


def _answered(state: CampaignState, experiment: Experiment) -> list[Recovery]:
    """The recoveries whose effect this experiment shows: those begun before it was."""
    begun = [e.id for e in state.experiments]
    unknown = {*experiment.beside, *begun[begun.index(experiment.id) :]}
    return [
        recovery
        for recovery in open_recoveries(state)
        if recovery.experiment_id not in unknown
        and (recovery.response is Response.MOVE_ON or _repeats(state, experiment, recovery))
    ]


def _repeats(state: CampaignState, experiment: Experiment, recovery: Recovery) -> bool:
    source = state.experiment(recovery.experiment_id)
    if source is None:
        return False
    return swapped(state, source.config) == swapped(state, experiment.config)


def _outcome(state: CampaignState, recovery: Recovery, entry: Entry) -> str:
    """What the next experiment showed about the criterion that the recovery set out to fix."""
    trial = entry.trial
    if fault := trial.observation.fault:
        return f"{trial.id} ended in {fault.kind}"
    if is_mending(recovery) and trial.observation.injected:
        return f"not confirmed in {trial.id}, which had a fault put into a node"
    if is_mending(recovery):
        return f"confirmed in {trial.id}: the traces of {recovery.subject} are healthy again"
    source = state.experiment(recovery.experiment_id)
    if source and source.observation and not source.observation.whole:
        return f"fixed in {trial.id}, which ran cleanly"
    failed = source.evaluation.culprit if source and source.evaluation else None
    for result in trial.evaluation.results:
        if failed and result.criterion == failed.criterion:
            return f"{'fixed' if result.passed else 'not fixed'} in {trial.id}: {reading(result)}"
    if blocking := trial.evaluation.blocking:
        return f"{trial.id}: {against_limit(blocking)}"
    if state.profile.verify is None:
        return f"{trial.id} passes"
    how = "and is" if entry.ready else "but is only"
    return f"{trial.id} passes, {how} {entry.chance:.0%} likely to verify"


def _review_attempt(state: CampaignState, batch: int) -> list[ev.Event]:
    attempt = state.verifications[-1]
    events: list[ev.Event] = []
    if attempt.observation and not attempt.interrupted:
        verb = "passed" if attempt.passed else "did not pass"
        result = f"{attempt.experiment_id} {verb} attempt {attempt.attempt}"
        events += [
            completed(r, result) for r in open_recoveries(state) if r.failure not in RESTARTS
        ]
    if diagnosis := diagnose_attempt(state.profile, attempt):
        events += diagnosis.events(attempt.experiment_id)
    if attempt.passed:
        name, venue = attempt.experiment_id, state.profile.venue
        events.append(ev.GoalAchieved(experiment_id=name, attempt=attempt.attempt, venue=venue))
    return [*events, standing(state, ranking(state, batch), state.no_progress)]

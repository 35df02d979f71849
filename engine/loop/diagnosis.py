"""Name what went wrong in an experiment or a verification attempt."""

from dataclasses import replace

from engine.core.contract import Goal, Profile
from engine.core.evaluator import runs_needed
from engine.core.evidence import CLEAR_CHANGE, trials_of
from engine.core.model import figure, spell
from engine.core.observation import Fault, FaultKind, Observation
from engine.core.state import CampaignState, Experiment, Verification
from engine.core.verdicts import CriterionResult
from engine.core.wording import against_limit, beside, follows_failures, identical, main_cause
from engine.loop.mending import mend, mend_attempt, with_swap
from engine.loop.recovery import (
    DROP,
    NO_REPAIR,
    RESTART,
    STILL_MISSING,
    TOO_FEW,
    Diagnosis,
    Failure,
)
from engine.loop.standing import Entry, deserves_repeat, objective_noise

_CLEAR_ERRORS = 3  # standard errors by which an objective must fall to be a regression


def diagnose_fault(fault: Fault, where: str = "") -> Diagnosis:
    node = f"{fault.node}: " if fault.node and fault.node not in fault.detail else ""
    found = Diagnosis(Failure(fault.kind), f"{where}{node}{fault.detail}", subject=fault.node or "")
    if fault.repair:
        return replace(found, work=fault.repair.said)
    if fault.refused:
        return replace(found, work=", ".join(f"{k}={spell(v)}" for k, v in fault.refused.items()))
    return found


def diagnose_run(state: CampaignState, experiment: Experiment, fault: Fault) -> Diagnosis:
    """A fault in an experiment. No remedy is tried a second time."""
    found = diagnose_fault(fault)
    if fault.symptom:
        return mend(state, experiment, fault, found)
    earlier = _earlier_faults(state, experiment)
    if _is_beyond_repair(fault, earlier):
        return replace(found, instead=NO_REPAIR)
    if fault.kind is FaultKind.MISSING_METRICS and fault.kind in (f.kind for f in earlier):
        return replace(found, instead=STILL_MISSING)
    return found


def blamed(state: CampaignState, experiment: Experiment, seen: Observation) -> Observation:
    """A file or an option that only some configurations lack must not stop all the others."""
    if seen.is_degraded:
        return with_swap(state, experiment, seen)
    clean = [trial.config for trial in trials_of(state) if trial.genuine]
    if (fault := seen.fault) is None or seen.injected or not clean:
        return seen
    earlier = _earlier_faults(state, experiment)
    changes: dict[str, object] = {"kind": FaultKind.TOOL_ERROR, "repair": None}
    if fault.kind is FaultKind.MISSING_DATA:
        # It is still missing after a resume: here, or in another configuration.
        known = (e.observation.fault for e in state.current if e.observation)
        elsewhere = any(
            f and f.kind is FaultKind.TOOL_ERROR and f.detail == fault.detail for f in known
        )
        if not elsewhere and fault.kind not in (f.kind for f in earlier):
            return seen
    elif not _is_beyond_repair(fault, earlier):
        return seen
    elif (
        len(new := {k: v for k, v in experiment.config.items() if all(c[k] != v for c in clean)})
        == 1
    ):
        changes["refused"] = new
    failures = {FaultKind.TOOL_ERROR.value: seen.episodes}
    return seen.model_copy(update={"fault": fault.model_copy(update=changes), "failures": failures})


def _earlier_faults(state: CampaignState, experiment: Experiment) -> list[Fault]:
    return [
        seen.fault
        for other in state.current
        if other.id != experiment.id and other.config == experiment.config
        if (seen := other.observation) and seen.fault and not seen.injected
    ]


def _is_beyond_repair(fault: Fault, earlier: list[Fault]) -> bool:
    tried = (None, *(each.repair for each in earlier))
    return fault.kind is FaultKind.SCHEMA_ERROR and fault.repair in tried


def diagnose_injected(seen: Observation) -> Diagnosis:
    failure = Failure(seen.injected)
    if failure is Failure.NODE_DEGRADED:
        return Diagnosis(failure, "a fault was put into a node, and its traces did not show it")
    how = "treated as too noisy to rely on" if failure is Failure.NOISY_RESULT else "made worse"
    return Diagnosis(failure, f"the figures are {how}")


def diagnose(goal: Goal, entry: Entry, leader: Entry) -> Diagnosis | None:
    """What is wrong with the latest trial's figures, if anything. `leader` may be that trial."""
    seen, evaluation = entry.trial.observation, entry.trial.evaluation
    lead = f"{leader.trial.id} {'now' if leader is entry else 'still'} leads"
    unaltered = (Failure.NOISY_RESULT, Failure.NODE_DEGRADED)
    if seen.injected in unaltered or (seen.injected and not evaluation.culprit):
        return replace(diagnose_injected(seen), lead=lead, work=_work(leader))
    if (culprit := evaluation.culprit) is None:
        if fall := _fall(goal, entry, leader):
            return Diagnosis(Failure.REGRESSION, fall, lead, _work(leader))
        return _doubt(entry, leader)
    detail = "; ".join(filter(None, (against_limit(culprit), main_cause(culprit, seen))))
    failure = Failure.TARGET_MISSED
    if seen.injected:
        failure = Failure(seen.injected)
    elif culprit.is_constraint and culprit.observed is not None:
        failure = Failure.GOAL_DRIFT
    elif entry.distance > leader.distance + CLEAR_CHANGE:
        failure = Failure.REGRESSION
    return Diagnosis(failure, detail, lead, _work(leader))


def _fall(goal: Goal, entry: Entry, leader: Entry) -> str | None:
    """How a result that meets every criterion is clearly behind the leader on the objective."""
    if goal.objective is None or not leader.contender:
        return None
    if leader.score - entry.score <= _CLEAR_ERRORS * objective_noise(goal, entry):
        return None
    metric, sign = goal.objective
    best = sign * leader.score
    return f"{metric} {beside(sign * entry.score, best)}, behind {beside(best, sign * entry.score)}"


def _doubt(entry: Entry, leader: Entry) -> Diagnosis | None:
    if entry.ready:
        return None
    detail = f"passes narrowly: {entry.chance:.0%} likely to verify"
    if entry.unmeasured_noise:
        detail = "passes on one seed, and the noise between seeds is unknown"
    repeat = deserves_repeat(entry, leader)
    return Diagnosis(Failure.NOISY_RESULT if repeat else Failure.THIN_MARGIN, detail)


def _work(leader: Entry) -> str:
    """What stands between the leader and the goal."""
    seen, blocking = leader.trial.observation, leader.trial.evaluation.blocking
    if blocking is None:
        return "try another change to it"
    criterion, metric = blocking.criterion, seen.metrics.get(blocking.criterion.metric)
    if (cause := seen.dominant_failure) and follows_failures(blocking, seen):
        return f"cut its {seen.failures[cause]} {cause} failures"
    if metric is None:
        return f"get {criterion.metric} measured"
    gap = figure(abs(metric.value - criterion.limit))
    return f"{'raise' if criterion.sign > 0 else 'lower'} its {criterion.metric} by {gap}"


def diagnose_attempt(profile: Profile, attempt: Verification) -> Diagnosis | None:
    seen, where = attempt.observation, f"attempt {attempt.attempt}: "
    if attempt.lost:
        return Diagnosis(Failure.UNKNOWN_OUTCOME, f"{where}the process ended while it ran")
    if seen is None or attempt.evaluation is None:
        return None
    if fault := seen.fault:
        found = diagnose_fault(fault, where)
        if fault.kind is FaultKind.MISSING_DATA:
            return found
        if seen.is_degraded:
            return mend_attempt(fault, found)
        if fault.kind in (FaultKind.SCHEMA_ERROR, FaultKind.MISSING_METRICS):
            return replace(found, instead=NO_REPAIR)  # it would be the same for any candidate
        return replace(found, instead=DROP if profile.is_program or attempt.is_written else RESTART)
    if unvaried := attempt.evaluation.unvaried:
        return Diagnosis(Failure.IDENTICAL_REPEATS, where + identical(unvaried, seen))
    blocking = attempt.evaluation.blocking if seen.whole else next(iter(attempt.missed), None)
    if blocking is None:
        return None
    name = blocking.criterion.metric
    said = against_limit(blocking) if profile.is_reproduction else _held_out(blocking)
    found = Diagnosis(Failure.VERIFICATION_FAILED, where + said, subject=name)
    least = runs_needed(blocking.criterion, seen, attempt.risk) if profile.is_program else 0
    if attempt.missed or least <= seen.episodes:
        return found
    advice = f"{name} is always 0 or 1, so it is a rate; set verify.repeats to {least} or more"
    return replace(found, detail=f"{found.detail}; {advice}", instead=TOO_FEW)


def _held_out(result: CriterionResult) -> str:
    bound = result.low if result.criterion.sign > 0 else result.high
    said = f"held-out {against_limit(result)}"
    return said if bound is None else f"{said} (bound {beside(bound, result.criterion.limit)})"

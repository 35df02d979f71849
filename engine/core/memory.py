"""What a campaign remembers, with what was tested, what was rejected and the bests kept apart."""

from dataclasses import dataclass
from enum import StrEnum

from engine.core.evaluator import evaluate
from engine.core.evidence import Trial, digest, fingerprint, headway, trials_of
from engine.core.state import EDIT, CampaignState, Experiment
from engine.core.verdicts import Judgement
from engine.core.wording import against_limit

INVALID = "invalid_configuration"

RECHECK = "inherited"
"""The trigger of an experiment that measures an earlier campaign's result again."""

SKILL = "skill"
"""The trigger of the experiment that tries a skill from the library."""


class Outcome(StrEnum):
    PASSED = "passed"  # on development seeds
    TARGET_MISSED = "target_missed"
    CONSTRAINT_VIOLATION = "constraint_violation"
    VERIFICATION_FAILED = "verification_failed"
    FAULT = "fault"


@dataclass(frozen=True)
class Memory:
    tested: dict[str, Trial]  # by fingerprint
    rejected: dict[str, str]  # fingerprint -> why it can never be the result
    best_valid: Trial | None
    best_observed: Trial | None  # whatever the constraints


def memory_of(state: CampaignState) -> Memory:
    trials = {trial.id: trial for trial in trials_of(state)}
    tested = {trial.digest: trial for trial in trials.values()}
    rejected = {key: why for key, trial in tested.items() if (why := _why_rejected(trial))}
    rejected |= {b.fingerprint: b.detail for b in state.still_blocked if b.reason == INVALID}
    for gate in state.gates:
        if gate.bars_config:
            because = f": {gate.reason}" if gate.reason else ""
            rejected[digest(gate.config)] = f"{gate.by} rejected it at {gate.id}{because}"
    best = (trials.get(name or "") for name in (state.best_valid_id, state.best_observed_id))
    return Memory(tested, rejected, *best)


def outcome(trial: Trial) -> Outcome:
    if trial.observation.fault:
        return Outcome.FAULT
    if not trial.evaluation.legal:
        return Outcome.CONSTRAINT_VIOLATION
    if trial.failed_verification:
        return Outcome.VERIFICATION_FAILED
    return Outcome.PASSED if trial.evaluation.passed else Outcome.TARGET_MISSED


def _why_rejected(trial: Trial) -> str | None:
    if fault := trial.observation.fault:
        return f"{trial.id} ended in {fault.kind}"
    if not trial.evaluation.legal and (culprit := trial.evaluation.culprit):
        return f"{trial.id} had {against_limit(culprit)}"
    return f"{trial.id} failed verification" if trial.failed_verification else None


def inherited_trials(state: CampaignState) -> list[Trial]:
    """Results of an earlier campaign or revision, until they are measured again or disproved."""
    if not state.inherited or any(_disproves(state, each) for each in state.current):
        return []
    goal = state.profile.goal
    measured = {fingerprint(e.config) for e in state.current if e.evaluation}
    return [
        Trial(old.id, old.config, old.observation, evaluate(goal, old.observation), inherited=True)
        for old in state.inherited
        if fingerprint(old.config) not in measured
    ]


def _disproves(state: CampaignState, experiment: Experiment) -> bool:
    """Whether it measured an inherited result again, and found something else."""
    if experiment.trigger == RECHECK:
        return experiment.judgement is Judgement.REFUTED
    seen, criteria = experiment.observation, state.profile.goal.criteria
    if experiment.trigger != EDIT or seen is None or not seen.whole or seen.injected:
        return False
    twins = (old for old in state.inherited if old.config == experiment.config)
    return any(headway(criteria, old.observation, seen) for old in twins)

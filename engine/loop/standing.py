"""Rank the configurations tried so far, and decide what counts as progress."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from engine.core import evaluator
from engine.core.contract import Goal, Profile
from engine.core.events import StandingUpdated
from engine.core.evidence import Trial, digest, distance, trials_of
from engine.core.memo import per_evidence
from engine.core.observation import FaultKind, MetricKind, Observation
from engine.core.risk import attempt_risk
from engine.core.state import CampaignState

READY_CHANCE = 0.85
"""While the search can go on, an attempt is spent only on a candidate this likely to pass."""

REPEAT_CHANCE = 0.3
MOST_RUNS = 3

_UNMEASURED_CHANCE = 0.5  # of a result that passes on one seed, before any repeat

_LEAST_GAIN = 0.02  # of the distance that remained
_LEAST_CHANCE_GAIN = 0.05


@dataclass(frozen=True)
class Entry:
    trial: Trial
    distance: float
    score: float  # the objective, signed so that more is better; 0 without one
    chance: float  # of passing verification
    ruled_out: bool  # by a fault, a gate, a retired node, selection or a failed verification

    @property
    def unmeasured_noise(self) -> bool:
        return _noise_is_unknown(self.trial)

    @property
    def contender(self) -> bool:
        return self.trial.evaluation.passed and not self.ruled_out

    @property
    def ready(self) -> bool:
        return self.contender and self.chance >= READY_CHANCE


@per_evidence
def ranking(state: CampaignState, batch: int) -> Sequence[Entry]:
    """Closest to a verified goal first. Of equals, the earlier."""
    profile = state.profile
    rejected, any_retired = set(map(digest, state.rejected)), bool(state.retired)
    crashed = [
        v.experiment_id
        for v in state.verifications
        if v.observation and v.observation.fault and not v.interrupted
        if v.observation.fault.kind is not FaultKind.NODE_DEGRADED
    ]
    entries = [
        Entry(
            trial,
            distance(profile.goal.criteria, trial.observation),
            score(profile.goal, trial.observation),
            _chance(profile, trial, batch),
            ruled_out=not trial.genuine
            or trial.failed_verification
            or trial.digest in rejected
            or state.is_unselected(trial.config)
            or (any_retired and state.is_retired(trial.config))
            # It ran cleanly in development, so one fault at the bench is put down to the machinery.
            or crashed.count(trial.id) > (0 if profile.is_program else 1),
        )
        for trial in trials_of(state)
    ]
    return sorted(
        entries, key=lambda e: (e.ruled_out, e.distance, -min(e.chance, READY_CHANCE), -e.score)
    )


def attempt_size(profile: Profile, seen: Observation, batch: int) -> int:
    rates = [name for name, metric in seen.metrics.items() if metric.kind is MetricKind.RATE]
    return evaluator.episodes_needed(profile, batch, rates)


def deserves_repeat(entry: Entry, leader: Entry) -> bool:
    """It passes too narrowly to verify, and more episodes could settle the matter."""
    unsettled = entry.contender and REPEAT_CHANCE <= entry.chance < READY_CHANCE
    worthwhile = not leader.ready or entry.score > leader.score
    return unsettled and worthwhile and entry.trial.runs < MOST_RUNS


def progress(goal: Goal, entry: Entry, leader: Entry | None) -> str | None:
    """In what way `entry` is a real step beyond the earlier `leader`, on the goal as a whole."""
    if entry.ruled_out:
        return None
    if leader is None or leader.ruled_out:
        return "new_evidence"
    if leader.distance > 0 or entry.distance > 0:
        if entry.distance >= leader.distance * (1 - _LEAST_GAIN):
            return None
        fixed = entry.trial.evaluation.legal and not leader.trial.evaluation.legal
        return "fixed_constraint" if fixed else "closer_to_goal"
    if not leader.ready:
        surer = entry.ready or entry.chance >= leader.chance + _LEAST_CHANCE_GAIN
        return "wider_margin" if surer else None
    better = entry.ready and entry.score > leader.score + objective_noise(goal, entry)
    return "improved_objective" if better else None


def objective_noise(goal: Goal, entry: Entry) -> float:
    """The standard error of its objective."""
    metric = entry.trial.observation.metrics.get(goal.objective[0]) if goal.objective else None
    return metric.sd / math.sqrt(max(metric.n, 1)) if metric else 0.0


def standing(
    state: CampaignState, ranked: Sequence[Entry], no_progress: int, made: str | None = None
) -> StandingUpdated:
    goal = state.profile.goal
    verified = next((v.experiment_id for v in state.verifications if v.passed), None)
    disproved = {attempt.experiment_id for attempt in state.verifications if attempt.missed}
    clean = [entry for entry in ranked if entry.trial.genuine]
    eligible = (entry for entry in clean if not state.is_unselected(entry.trial.config))
    valid = min(
        (e for e in eligible if e.trial.evaluation.legal and e.trial.id not in disproved),
        key=lambda e: (distance(goal.targets, e.trial.observation), -e.score),
        default=None,
    )
    observed = max(clean, key=lambda e: _unconstrained(goal, e), default=None)
    return StandingUpdated(
        leader_id=verified or (ranked[0].trial.id if ranked else None),
        best_valid_id=verified or (valid.trial.id if valid else None),
        best_observed_id=observed.trial.id if observed else None,
        no_progress=no_progress,
        progress=made,
    )


def _unconstrained(goal: Goal, entry: Entry) -> tuple[float, ...]:
    seen = entry.trial.observation
    values = [_signed(seen, target.metric, target.sign) for target in goal.targets]
    return entry.score, -distance(goal.targets, seen), *values


def score(goal: Goal, seen: Observation) -> float:
    return _signed(seen, *goal.objective) if goal.objective else 0.0


def _signed(seen: Observation, name: str, sign: int) -> float:
    return sign * seen.metrics[name].value if name in seen.metrics else -math.inf


def _chance(profile: Profile, trial: Trial, batch: int) -> float:
    if profile.verify is None or not trial.evaluation.passed:
        return float(trial.evaluation.passed)
    if _noise_is_unknown(trial):
        return 1.0 if profile.repeats_itself else _UNMEASURED_CHANCE
    episodes = attempt_size(profile, trial.observation, batch)
    risk = attempt_risk(profile)
    return evaluator.pass_chance(profile.goal, trial.observation, episodes, risk)


def _noise_is_unknown(trial: Trial) -> bool:
    seen = trial.observation
    means = [seen.metrics.get(result.criterion.metric) for result in trial.evaluation.results]
    return seen.episodes == 1 and any(
        metric and metric.kind is MetricKind.MEAN and not metric.freedom for metric in means
    )

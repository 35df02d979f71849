"""Development evidence by configuration, and how far it is from the goal."""

import hashlib
import json
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from engine.core.contract import Criterion, Profile
from engine.core.memo import per_evidence
from engine.core.model import Config
from engine.core.observation import CAMERA, Metric, MetricKind, Observation
from engine.core.state import CampaignState, Experiment
from engine.core.verdicts import Evaluation

Fingerprint = frozenset[tuple[str, bool, object]]

_ANY_MISS = 0.05  # so that meeting a criterion outweighs noise in another

CLEAR_CHANGE = 0.05
"""A change in `distance` that is more than noise."""


@dataclass(frozen=True)
class Trial:
    """Every finished experiment on one configuration, pooled."""

    id: str  # of the latest of them
    config: Config
    observation: Observation
    evaluation: Evaluation
    runs: int = 1
    failed_verification: bool = False
    inherited: bool = False  # from an earlier campaign: a guide for planners, and never a result

    @cached_property
    def digest(self) -> str:
        return digest(self.config)

    @property
    def genuine(self) -> bool:
        """Whether it ran to its end, and its figures are measurements."""
        return not (self.observation.fault or self.observation.injected)


def fingerprint(config: Config) -> Fingerprint:
    """Equal for configurations that differ only in order, or in 1 against 1.0."""
    return frozenset((name, isinstance(value, bool), value) for name, value in config.items())


def digest(config: Config) -> str:
    """The fingerprint as text, the same in every process."""
    whole = {k: int(v) for k, v in config.items() if isinstance(v, float) and v.is_integer()}
    return hashlib.sha256(json.dumps(config | whole, sort_keys=True).encode()).hexdigest()[:16]


@per_evidence
def trials_of(state: CampaignState) -> tuple[Trial, ...]:
    """In the order in which each configuration first ran. Void experiments are left out."""
    failed = {attempt.experiment_id for attempt in state.verifications if attempt.failed}
    groups = _groups(state.current)
    pooled = _pooled(state.profile, groups)
    return tuple(
        Trial(
            runs[-1].id,
            runs[-1].config,
            pooled[key],
            evaluation,
            len(runs),
            any(run.id in failed for run in runs),
        )
        for key, runs in groups.items()
        if (evaluation := runs[-1].evaluation)
    )


def pooled_with(state: CampaignState, ended: Experiment) -> Observation:
    """All that is known of a configuration, once the experiment `ended` is counted."""
    # Of the others only the repeated ones matter, for their noise.
    repeated = [e.config for e in state.current if e.repeat]
    others = (e for e in state.current if e.config == ended.config or e.config in repeated)
    groups, key = _groups([*others, ended]), fingerprint(ended.config)
    assert ended.observation
    return _pooled(state.profile, groups)[key] if ended in groups[key] else ended.observation


def _groups(experiments: Iterable[Experiment]) -> dict[Fingerprint, list[Experiment]]:
    groups: dict[Fingerprint, list[Experiment]] = {}
    for experiment in experiments:
        if experiment.observation and not experiment.observation.void:
            groups.setdefault(fingerprint(experiment.config), []).append(experiment)
    return {key: _counted(runs) for key, runs in groups.items()}


def _counted(runs: list[Experiment]) -> list[Experiment]:
    """Beside a clean run, injected runs and a single fault are set aside. Two faults stand."""
    real = [(run, run.observation) for run in runs if run.observation]
    real = [(run, seen) for run, seen in real if not seen.injected]
    clean = [run for run, seen in real if not seen.fault]
    if not clean:
        return runs[-1:]
    return clean if len(real) - len(clean) < 2 else [run for run, _ in real]


def _pooled(
    profile: Profile, groups: Mapping[Fingerprint, Sequence[Experiment]]
) -> dict[Fingerprint, Observation]:
    pooled = {
        key: pool([run.observation for run in runs if run.observation])
        for key, runs in groups.items()
    }
    if profile.episodes > 1 or not (noise := _noise(pooled.values())):
        return pooled
    return {key: _with_noise(seen, noise) for key, seen in pooled.items()}


def _noise(observations: Iterable[Observation]) -> dict[str, tuple[float, int]]:
    """Each metric's spread between seeds, and its degrees of freedom, over all repeats."""
    repeated: dict[str, list[Metric]] = {}
    for seen in observations:
        for name, metric in seen.metrics.items():
            if metric.freedom and not seen.injected:
                repeated.setdefault(name, []).append(metric)
    return {
        name: (math.sqrt(sum(m.freedom * m.sd**2 for m in metrics) / dof), dof)
        for name, metrics in repeated.items()
        if (dof := sum(metric.freedom for metric in metrics))
    }


def _with_noise(seen: Observation, noise: Mapping[str, tuple[float, int]]) -> Observation:
    """One run shows no spread of its own, so it borrows what the repeats of others showed."""
    lent = {
        name: Metric(value=m.value, kind=m.kind, n=m.n, sd=max(m.sd, sd), dof=dof)
        for name, (sd, dof) in noise.items()
        if (m := seen.metrics.get(name))
    }
    return seen.model_copy(update={"metrics": seen.metrics | lent})


def pool(observations: Sequence[Observation]) -> Observation:
    """The metrics and failures that one run over all of these episodes would have shown."""
    if len(observations) == 1:
        return observations[0]
    names = dict.fromkeys(name for seen in observations for name in seen.metrics)
    classes = dict.fromkeys(name for seen in observations for name in seen.failures)
    return Observation(
        episodes=sum(seen.episodes for seen in observations),
        metrics={
            name: _pool_metric([s.metrics[name] for s in observations if name in s.metrics])
            for name in names
        },
        failures={name: sum(s.failures.get(name, 0) for s in observations) for name in classes},
        fault=next((seen.fault for seen in observations if seen.fault), None),
        halted=any(seen.halted for seen in observations),
        sim_seconds=sum(seen.sim_seconds for seen in observations),
        wall_seconds=sum(seen.wall_seconds for seen in observations),
        held_s=sum(seen.held_s for seen in observations),
        peak_memory_mb=max(seen.peak_memory_mb for seen in observations),
        stages=observations[0].stages,
        judged_by=CAMERA if all(seen.judged_by == CAMERA for seen in observations) else "",
        disputes=tuple(dispute for seen in observations for dispute in seen.disputes),
        swaps=tuple(swap for seen in observations for swap in seen.swaps),
    )


def _pool_metric(parts: Sequence[Metric]) -> Metric:
    kind, n = parts[0].kind, sum(part.n for part in parts)
    if kind is MetricKind.COUNT:
        return Metric(value=sum(part.value for part in parts), kind=kind, n=n)
    mean = sum(part.value * part.n for part in parts) / max(n, 1)
    if kind is MetricKind.RATE:
        return Metric(value=mean, kind=kind, n=n)
    squares = sum(max(p.n - 1, 0) * p.sd**2 + p.n * (p.value - mean) ** 2 for p in parts)
    sd = math.sqrt(squares / max(n - 1, 1))
    return Metric(value=mean, kind=kind, n=n, sd=sd)


def shortfall(criterion: Criterion, observation: Observation) -> float:
    """0 where the criterion holds, rising to 1, so that different units can be added."""
    metric = observation.metrics.get(criterion.metric)
    if metric is None:
        return 1.0
    if criterion.holds(metric.value):
        return 0.0
    gap = abs(metric.value - criterion.limit)
    if metric.kind is not MetricKind.RATE:
        # Metrics such as clamps span decades, and each decade gained should still show.
        gap = math.log1p(gap / (abs(criterion.limit) or 1.0))
        gap /= 1 + gap
    return _ANY_MISS + (1 - _ANY_MISS) * min(gap, 1.0)


def distance(criteria: Iterable[Criterion], observation: Observation) -> float:
    """How far the criteria are from holding as a whole; 0 only where all do."""
    return sum(shortfall(criterion, observation) for criterion in criteria)


def headway(criteria: Sequence[Criterion], before: Observation, after: Observation) -> int:
    """1 where `after` is clearly closer to the criteria, -1 where clearly further, else 0."""
    gain = distance(criteria, before) - distance(criteria, after)
    return (gain > CLEAR_CHANGE) - (gain < -CLEAR_CHANGE)


def best_on_objective(state: CampaignState) -> Trial | None:
    """Of the trials that meet every criterion, the one with the best value of the objective."""
    if (objective := state.profile.goal.objective) is None:
        return None
    metric, sign = objective
    eligible = (
        trial
        for trial in trials_of(state)
        if trial.evaluation.passed
        and trial.genuine
        and not trial.failed_verification
        and not state.is_unselected(trial.config)
        and metric in trial.observation.metrics
    )
    return max(eligible, key=lambda t: sign * t.observation.values[metric], default=None)

"""Choose the experiment expected to bring the whole goal closest, by models of the evidence."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from engine.core.evidence import Trial
from engine.core.planner import PlannerView
from engine.core.verdicts import Proposal
from engine.planners.forecast import Forecast
from engine.planners.hazards import Hazards
from engine.planners.hypotheses import (
    claim,
    clean_trials,
    first_guess,
    plain_prediction,
    plainest_parent,
)
from engine.planners.responses import Response, objective, passes, requirements
from engine.planners.space import Array, Space, first_new, generator
from engine.planners.swaps import swap_or_tune

Gain = Callable[[Array], Array]
"""The logarithm of what each point is expected to bring."""

_LOCAL = 240
_GLOBAL = 80
_REFINED = 100
_ROUNDS = 3
_REACH = 0.25  # a typical step, as a share of a parameter's range
_TRAVEL_COST = 0.15  # of crossing a parameter's range
_CLIFF_COST = 0.8  # the same, for a rate: long moves meet cliffs that no model holds yet
_EDGE_COST = 3.0  # of one parameter at the end of its range, after one experiment
_RIM = 0.1  # the share of a range, at each end, that is entered only from nearby
_LEAP_COST = 300.0  # of the depth into it, times the length of the step beyond a typical one
_ELBOW_ROOM = 0.2  # around a run in flight
_WORTHWHILE = 0.1  # smaller gains in cost are ignored, or the search would only polish
_SMOOTH = 0.01
_PATIENCE = 5  # trials without a gain before the models are doubted
_DOUBT = 0.2  # more error for each trial after that
_GREED = 0.8  # the share of the objective's error that counts as promise
_KEEP = 0.97  # of its expected gain, when a proposal is simplified
_TINY = 1e-300


class SurrogatePlanner:
    def propose(self, view: PlannerView) -> Proposal:
        has_slots = any(param.slot for param in view.params.values())
        return swap_or_tune(view, _tune) if has_slots and view.trials else _tune(view)


def _tune(view: PlannerView, preface: str = "") -> Proposal:
    space, rng, trials = Space(view.params), generator(view), clean_trials(view)
    parts, sought = requirements(view, space, trials), objective(view, space, trials)
    if not (parts or sought):
        return first_guess(view)
    forecast, hazards = Forecast(space, parts, sought, rng), Hazards(view, space)

    tried = space.encode_all(trial.config for trial in trials)
    costs = forecast.costs(tried).mean(1) + [_handicap(trial) for trial in trials]
    scores = _scores(trials, sought)
    order, refining = np.lexsort((costs, -scores)), bool(np.isfinite(scores).any())
    last_gain = order[0] if refining else (costs <= costs.min() + _WORTHWHILE).argmax()
    doubt = _doubt(len(trials) - 1 - int(last_gain))
    parent, origin = trials[order[0]], tried[order[0]]
    # A rate has several causes, cured one at a time, so it is neared before it can be met.
    has_rate = any(part.is_rate for part in parts)
    by_stages = has_rate and not refining
    leaning = _leaning(view, space, origin, _CLIFF_COST if has_rate else _TRAVEL_COST, rng)

    def gain(points: Array) -> Array:
        if by_stages:
            # Smoothed, so that points can still be ranked where no draw is an improvement.
            margins = (costs.min() - _WORTHWHILE - forecast.costs(points, doubt)) / _SMOOTH
            total: Array = np.log(np.logaddexp(0, margins).mean(1) + _TINY)
        else:
            total = forecast.log_met(points, 1.0 if refining else doubt)
        total += forecast.log_improvement(points, _GREED * doubt)
        return total + hazards.log_welcome(points) + leaning(points)

    points = _search(space, tried[order[:4]], gain, rng)
    choices = (_simplest(points[0], origin, gain), *points)
    config = first_new(view, (space.decode(point, parent.config) for point in choices))
    if not refining:
        parent = plainest_parent(view, parent, config)
    # By the rule of succession, since models of a few results are easily surprised.
    trust = (len(trials) + 1) / (len(trials) + 2)
    trust *= math.exp(hazards.log_clean(space.encode_all([config]))[0])
    expected = forecast.expectation(parent, config, trust) or plain_prediction(view, parent)
    effects = forecast.effects(parent.config, config, expected.metric)
    return claim(view, parent, config, expected, hazards.remedy(config), effects, preface)


def _leaning(
    view: PlannerView, space: Space, origin: Array, travel_cost: float, rng: np.random.Generator
) -> Gain:
    """Where to look, whatever the metrics say."""
    here, running = space.features(origin[None]), space.encode_all(view.pending)
    key = rng.random(space.size)
    known = (space.encode_all(trial.config for trial in view.trials) * key).sum(1)
    edge_cost = _EDGE_COST / math.sqrt(len(view.trials))

    def leaning(points: Array) -> Array:
        features = space.features(points)
        total = -travel_cost * np.abs(features - here).sum(1)
        # Ranges are drawn around what is likely to work, so their ends must be earned by evidence.
        total -= edge_cost * (2 * points - 1) ** 2 @ space.ordered
        depth = (np.abs(points - 0.5) - 0.5 + _RIM).clip(0)
        total -= _LEAP_COST * (depth * (np.abs(points - origin) - _REACH).clip(0)) @ space.ordered
        apart = ((features[:, None] - space.features(running)) ** 2).sum(2) / _ELBOW_ROOM**2
        total += np.log(_TINY - np.expm1(-apart)).sum(1)
        return np.where(np.isin((points * key).sum(1), known), -np.inf, total)

    return leaning


def _scores(trials: Sequence[Trial], sought: Response | None) -> Array:
    """The objective, signed so that more is better, of the trials that pass."""
    return np.array(
        [
            sought.sign * trial.observation.metrics[sought.metric].value
            if sought and passes(trial) and sought.metric in trial.observation.metrics
            else -np.inf
            for trial in trials
        ]
    )


def _handicap(trial: Trial) -> float:
    """The models only guess at what a trial did not measure, and never saw its verification."""
    unmeasured = sum(result.observed is None for result in trial.evaluation.results)
    return 0.3 * (unmeasured + trial.failed_verification)


def _doubt(stalled: int) -> float:
    """A stall shows that the models are too sure, so every other proposal then trusts them less."""
    return 1 + _DOUBT * min(max(stalled - _PATIENCE, 0), 10) * (stalled % 2)


def _search(space: Space, leaders: Array, gain: Gain, rng: np.random.Generator) -> Array:
    """Candidates near the best trials and some from anywhere, refined; the most promising first."""
    starts = np.vstack([leaders[:1].repeat(_LOCAL, 0), leaders.repeat(_LOCAL // 12, 0)])
    anywhere = space.snap(rng.random((_GLOBAL, space.size)))
    points = np.vstack([_nudge(space, starts, _REACH, rng), anywhere])
    gains = gain(points)
    for _ in range(_ROUNDS):
        best = points[(-gains).argsort(kind="stable")[:10]]
        refined = _nudge(space, best.repeat(_REFINED // 10, 0), _REACH / 2, rng)
        points, gains = np.vstack([points, refined]), np.append(gains, gain(refined))
    return points[(-gains).argsort(kind="stable")]


def _nudge(space: Space, starts: Array, reach: float, rng: np.random.Generator) -> Array:
    """Move one to three parameters of each point, by steps of widely varying size."""
    count = len(starts)
    moved = rng.random(starts.shape).argsort(1) < rng.integers(1, 4, (count, 1))
    size = np.maximum(reach * np.exp(rng.uniform(-2.5, 0.7, (count, 1))), space.grain)
    steps = size * rng.normal(size=starts.shape)
    targets = np.where(space.ordered, starts + steps, rng.random(starts.shape))
    return np.where(moved, space.snap(targets), starts)


def _simplest(point: Array, origin: Array, gain: Gain) -> Array:
    """Undo the changes that promise next to nothing, so that a hypothesis tests few things."""
    enough = math.log(_KEEP) + gain(point[None])[0]
    while len(changed := np.flatnonzero(point != origin)) > 1:
        undone = np.where(np.eye(len(point), dtype=bool)[changed], origin, point)
        gains = gain(undone)
        if gains.max() < enough:
            break
        point = undone[gains.argmax()]
    return point

"""Paired effects, with exact intervals that assume only that replicates are independent."""

import math
from collections.abc import Sequence
from statistics import fmean, median
from typing import NamedTuple

from engine.core import statistics
from engine.core.observation import Metric, MetricKind
from engine.studies.outcomes import Outcome


class Interval(NamedTuple):
    """Of a difference, or of a ratio's logarithm. An end that nothing bounds is infinite."""

    low: float
    high: float


UNBOUNDED = Interval(-math.inf, math.inf)


def paired(outcome: Outcome, value: float, control: float) -> float:
    """One pair's effect. A ratio with a negative value is NaN."""
    if outcome.scale == "difference":
        return value - control
    if min(value, control) < 0:
        return math.nan
    if value == control:
        return 0.0
    return math.log(value / control) if value and control else math.inf * (value - control)


def estimate(outcome: Outcome, effects: Sequence[float]) -> float:
    if not effects or any(map(math.isnan, effects)):
        return math.nan
    return fmean(effects) if outcome.is_binary else median(effects)


def interval(outcome: Outcome, effects: Sequence[float], risk: float) -> Interval:
    """Each end is wrong with probability at most `risk`."""
    if not effects or any(map(math.isnan, effects)):
        return UNBOUNDED
    if outcome.is_binary:
        won, lost = (_share(effects, sign, risk / 2) for sign in (1, -1))
        return Interval(won.low - lost.high, won.high - lost.low)
    rank, ordered = _rank(len(effects), risk)[0], sorted(effects)
    return Interval(ordered[rank - 1], ordered[-rank]) if rank else UNBOUNDED


def risk_at(outcome: Outcome, sizes: Sequence[int], looks: int, risk: float) -> float:
    """For the last of the looks that had these numbers of pairs.

    Each adds an even share of `risk`, and passes on what its ranks were too coarse to use.
    """
    if outcome.is_binary:
        return risk / looks
    spare = 0.0
    for size in sizes[:-1]:
        spare += risk / looks
        spare -= _rank(size, spare)[1]
    return spare + risk / looks


def _rank(n: int, risk: float) -> tuple[int, float]:
    """The furthest of `n` values from an end that bounds their median, and the risk it takes."""
    rank = ways = 0
    while (more := ways + math.comb(n, rank)) / 2**n <= risk:
        rank, ways = rank + 1, more
    return rank, ways / 2**n


def _share(effects: Sequence[float], sign: int, risk: float) -> Interval:
    share = fmean(effect * sign > 0 for effect in effects)
    bounds = statistics.bounds(Metric(value=share, kind=MetricKind.RATE, n=len(effects)), risk)
    assert bounds
    return Interval(*bounds)

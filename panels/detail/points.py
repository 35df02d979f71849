"""Experiments as points on two metrics, and which of them no other beats on both."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from engine.core.contract import Goal
from engine.core.state import Experiment
from panels.detail.marks import figures, is_evidence, symbol
from panels.view import headline_metric

ORDER = "experiment number"
"""An axis beside the metrics, whose names hold no space."""

_ENOUGH = 4  # points, to tell whether a metric varies
_MOST_ALIKE = 0.7


class Measured(NamedTuple):
    experiment: Experiment
    values: dict[str, float]
    symbol: tuple[str, str]
    missed: tuple[str, ...]


def measured(
    experiments: Sequence[Experiment], known: Mapping[str, Measured]
) -> dict[str, Measured]:
    """Those that ran to their end, with figures that are neither injected nor superseded."""
    found = {}
    for number, each in enumerate(experiments, 1):
        if (old := known.get(each.id)) and old.experiment is each:
            found[each.id] = old
        elif each.evaluation and is_evidence(each) and (values := figures(each)):
            missed = tuple(r.criterion.metric for r in each.evaluation.results if not r.passed)
            found[each.id] = Measured(each, values | {ORDER: number}, symbol(each), missed)
    return found


def telling(goal: Goal, points: Mapping[str, Measured]) -> list[str]:
    """The goal's metrics: its objective, then the others by how often they failed."""
    misses = Counter(name for each in points.values() for name in each.missed)
    first = goal.objective[0] if goal.objective else None
    names = dict.fromkeys((headline_metric(goal), *goal.metrics))
    return sorted(names, key=lambda name: (name != first, -misses[name]))


def first_axes(goal: Goal, points: Mapping[str, Measured]) -> list[str]:
    """Across, and up. A metric on which most points agree would put them on one line."""
    names = axes_of(goal, points)
    if len(points) < _ENOUGH:
        return [names[1], names[0]]
    varied = [name for name in names if name in goal.metrics and _varies(name, points)]
    up, across, *_ = *(varied or names[:1]), ORDER
    return [across, up]


def _varies(metric: str, points: Mapping[str, Measured]) -> bool:
    counts = Counter(each.values.get(metric) for each in points.values())
    return max(counts.values()) <= _MOST_ALIKE * len(points)


def axes_of(goal: Goal, points: Mapping[str, Measured]) -> list[str]:
    """The headline metric, then the goal's others by how often they failed, then the rest."""
    others = telling(goal, points)
    reported = sorted(set().union(*(each.values for each in points.values())) - {ORDER})
    return list(dict.fromkeys((headline_metric(goal), *others, *reported, ORDER)))


def front(places: Mapping[str, tuple[float, float]], signs: tuple[int, int]) -> list[str]:
    """The Pareto front, from best across to best up. Empty where the goal prefers no direction."""
    if not all(signs):
        return []
    scores = {name: (x * signs[0], y * signs[1]) for name, (x, y) in places.items()}
    found: list[str] = []
    for name in sorted(scores, key=scores.__getitem__, reverse=True):
        if not found or scores[name][1] > scores[found[-1]][1] or scores[name] == scores[found[-1]]:
            found.append(name)
    return found

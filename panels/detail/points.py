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


def axes_of(goal: Goal, points: Mapping[str, Measured]) -> list[str]:
    """The headline metric, then the goal's others by how often they failed, then the rest."""
    misses = Counter(name for each in points.values() for name in each.missed)
    others = sorted(goal.metrics, key=lambda name: -misses[name])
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

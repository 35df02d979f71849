"""The evidence, sorted by which node was in each slot."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from engine.core.contract import has_effect
from engine.core.evidence import CLEAR_CHANGE, Trial, distance
from engine.core.model import Config, Value
from engine.core.observation import FaultKind
from engine.core.planner import PlannerView

Choice = tuple[str, Value]
"""A slot's name, and the node in it."""

# Failures before a node that has never run cleanly is avoided. A crash may be a parameter's doing.
_STRIKES = {FaultKind.SWAP_FAILED: 2, FaultKind.NODE_CRASH: 1, FaultKind.NODE_HANG: 1}
_OUT = 2


def choices_in(view: PlannerView, config: Config) -> frozenset[Choice]:
    params = view.params
    slots = (name for name in params if params[name].slot and has_effect(params, name, config))
    return frozenset((name, config[name]) for name in slots)


@dataclass(frozen=True, eq=False)
class Lineup:
    """One choice of nodes, and its trials."""

    view: PlannerView
    choices: frozenset[Choice]
    trials: tuple[Trial, ...]

    @cached_property
    def best(self) -> Trial:
        """With no clean trial, the latest."""
        clean = [trial for trial in self.trials if trial.genuine]
        return min(clean, key=self._standing, default=self.trials[-1])

    @cached_property
    def springboard(self) -> Trial:
        """The best on all but the criterion that tuning has met least, which a new node is for."""
        clean, blocking = [t for t in self.trials if t.genuine], self.best.evaluation.blocking
        if not (clean and blocking):
            return self.best
        met = Counter(r.criterion for t in clean for r in t.evaluation.results if r.passed)
        criteria = self.view.goal.criteria
        stubborn = min(criteria, key=lambda each: (met[each], each != blocking.criterion))
        rest = [each for each in criteria if each != stubborn]
        return min(clean, key=lambda t: (distance(rest, t.observation), self._standing(t)))

    @property
    def standing(self) -> tuple[float, float]:
        """Less is better."""
        return self._standing(self.best)

    @property
    def runs(self) -> int:
        return sum(not trial.inherited for trial in self.trials)

    @cached_property
    def stalled(self) -> int:
        """Its trials since one came clearly closer to the goal, or bettered the objective."""
        gap, loss, count = math.inf, math.inf, 0
        for trial in self.trials:
            new_gap, new_loss = self._standing(trial)
            count += not trial.inherited
            if new_gap < gap - CLEAR_CHANGE or (new_gap == 0 and new_loss < loss):
                gap, loss, count = new_gap, new_loss if new_gap == 0 else math.inf, 0
        return count

    @cached_property
    def held(self) -> PlannerView:
        """As a search of the parameters that these nodes take, and of nothing else."""
        view = self.view
        params = {
            name: param
            for name, param in view.params.items()
            if not param.slot and has_effect(view.params, name, self.best.config)
        }

        def part(config: Config) -> Config:
            return {name: config[name] for name in params}

        def own(configs: Iterable[Config]) -> tuple[Config, ...]:
            return tuple(part(c) for c in configs if choices_in(view, c) == self.choices)

        return replace(
            view,
            params=params,
            trials=tuple(replace(trial, config=part(trial.config)) for trial in self.trials),
            refused=own(whole_configs(view, view.refused)),
            pending=own(view.pending),
        )

    @property
    def is_exhausted(self) -> bool:
        held = self.held
        taken = len(held.trials) + len(held.refused) + len(held.pending)
        return taken >= math.prod(param.size for param in held.params.values())

    def _standing(self, trial: Trial) -> tuple[float, float]:
        if not trial.genuine:
            return math.inf, math.inf
        goal, values = self.view.goal, trial.observation.values
        gap = distance(goal.criteria, trial.observation) + CLEAR_CHANGE * trial.failed_verification
        metric, sign = goal.objective or ("", 0)
        return gap, -sign * values.get(metric, 0.0)


def whole_configs(view: PlannerView, configs: Iterable[Config]) -> Iterator[Config]:
    """A refused proposal may have named anything."""
    return (config for config in configs if config.keys() == view.params.keys())


def ranked_lineups(view: PlannerView) -> list[Lineup]:
    """Closest to the goal first. Of equals, the earlier."""
    groups: dict[frozenset[Choice], list[Trial]] = {}
    for trial in view.trials:
        groups.setdefault(choices_in(view, trial.config), []).append(trial)
    lineups = (Lineup(view, choices, tuple(trials)) for choices, trials in groups.items())
    return sorted(lineups, key=lambda lineup: lineup.standing)


def suspects(view: PlannerView, trial: Trial) -> set[Choice]:
    """The choices whose node a fault names."""
    fault = trial.observation.fault
    return {
        (name, node)
        for name, node in choices_in(view, trial.config)
        if fault and fault.node in (name, view.params[name].slot)
    }


def avoided(view: PlannerView) -> set[Choice]:
    """Nodes that are no longer allowed, and those that have failed and never run cleanly."""
    sound = {choice for t in view.trials if t.genuine for choice in choices_in(view, t.config)}
    strikes: Counter[Choice] = Counter()
    for trial in view.trials:
        if (fault := trial.observation.fault) and not trial.observation.injected:
            # A node that no slot holds came in with a new one, or else was upset by it.
            new = choices_in(view, trial.config) - sound
            blamed = suspects(view, trial) & new or (new if sound else set())
            strikes.update(dict.fromkeys(blamed, _STRIKES.get(fault.kind, 0)))
    met = {choice for trial in view.trials for choice in choices_in(view, trial.config)}
    met |= {choice for retired in view.retired for choice in retired.items()}
    allowed = {
        (n, node) for n, node in met if view.params[n].allows(node) and view.admits({n: node})
    }
    return met - {choice for choice in allowed if strikes[choice] < _OUT}

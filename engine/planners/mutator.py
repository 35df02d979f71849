"""Planners that edit one parent: by a seeded sweep of single changes, or as a file says."""

import hashlib
from collections import Counter
from collections.abc import Iterator

from engine.core.contract import Param
from engine.core.evidence import Trial, fingerprint
from engine.core.filler import to_keep
from engine.core.model import Config, Value
from engine.core.planner import NothingLeftError, PlannerView
from engine.core.script import Settings
from engine.core.verdicts import FAULTS, Hypothesis, Prediction, Proposal
from engine.planners.hypotheses import (
    clean_trials,
    closest,
    effect,
    ending,
    first_guess,
    keeping,
    small_gain,
)

_STEPS = 10  # across a range
_MOST_SAID = 3


class Mutator:
    """It learns nothing from the figures: the value that the fewest trials have held goes next."""

    def propose(self, view: PlannerView) -> Proposal:
        if not view.trials:
            return first_guess(view)
        parent = _parent(view)
        if not view.search.mutate:
            return _proposal(view, parent, ())
        held = Counter(value for trial in view.trials for value in fingerprint(trial.config))

        def turn(edit: tuple[str, Value]) -> tuple[int, bytes]:
            (value,) = fingerprint(dict([edit]))
            return held[value], hashlib.sha256(f"{view.seed}:{edit}".encode()).digest()

        edits = (
            (name, value)
            for name, param in view.params.items()
            for value in _neighbours(param, parent.config[name])
        )
        for name, value in sorted(edits, key=turn):
            if view.is_open(parent.config | {name: value}):
                return _proposal(view, parent, ((name, value),))
        raise NothingLeftError(f"every single change to {parent.id} was tried")


class FilePlanner:
    """The defaults, and then each entry in turn, right or wrong."""

    def propose(self, view: PlannerView) -> Proposal:
        assert view.script
        if not view.trials:
            return first_guess(view)
        if view.entries_used == len(view.script.entries):
            raise NothingLeftError(f"every proposal in {view.script.name} was made")
        settings, number = view.script.entries[view.entries_used], view.entries_used + 1
        made = _proposal(view, _parent(view), settings)
        return made.model_copy(update={"settings": settings, "entry": number})


def _parent(view: PlannerView) -> Trial:
    return view.incumbent or (closest(view) if clean_trials(view) else view.trials[-1])


def _neighbours(param: Param, value: Value) -> Iterator[Value]:
    if param.range is None:
        yield from param.options
        return
    low, high = param.range
    for sign in (1, -1):
        now = float(value)
        factor = (high / low) ** (sign / _STEPS) if param.log else 1
        step = now * (factor - 1) if param.log else sign * (high - low) / _STEPS
        if param.whole:
            yield int(min(max(now + (round(step) or sign), low), high))
        else:
            yield float(min(max(float(f"{now + step:.9g}"), low), high))


def _proposal(view: PlannerView, parent: Trial, settings: Settings) -> Proposal:
    said = [f"{name} {parent.config.get(name, '?')}→{value}" for name, value in settings]
    more = f" and {len(said) - _MOST_SAID} more" if len(said) > _MOST_SAID else ""
    change = f"changing {', '.join(said[:_MOST_SAID])}{more}" if said else "changing nothing"
    if parent.observation.fault:
        hypothesis = Hypothesis(
            text=f"{ending(parent)}; {change} should lower faults 1→0.",
            prediction=Prediction(metric=FAULTS, baseline=1, value=0, low=0, high=0),
            evidence=(parent.id,),
        )
    else:
        gain = small_gain(view, parent)
        keep = to_keep(parent, gain.metric)
        claim = effect(gain, named=False, spread=False) + keeping(keep)[0]
        hypothesis = Hypothesis(
            text=f"From {parent.id}, {change} should {claim}.",
            prediction=gain,
            evidence=(parent.id,),
            keep=keep,
        )
    config: Config = parent.config | dict(settings)
    return Proposal(config=config, parent_id=parent.id, hypothesis=hypothesis)

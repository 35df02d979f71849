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
    first_to_fit,
    keeping,
    situation,
    small_gain,
)
from engine.planners.space import Space

_STEPS = 10  # across a range
_MOST_SAID = 3


class Mutator:
    """It learns nothing from the figures: the value that the fewest trials have held goes next."""

    def propose(self, view: PlannerView) -> Proposal:
        if not view.trials:
            return first_guess(view)
        first = _parent(view)
        if not view.search.mutate:
            return _proposal(view, first, ())
        # Without an incumbent to stay with, it goes on from any other result.
        for parent in (first, *(() if view.incumbent else view.trials)):
            for name, value in _edits(view, parent):
                if view.is_open(parent.config | {name: value}):
                    return _proposal(view, parent, ((name, value),))
        raise NothingLeftError(f"every single change to {first.id} was tried")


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


def _edits(view: PlannerView, parent: Trial) -> list[tuple[str, Value]]:
    """In turn. Position breaks ties with the seed, and names do not."""
    held = Counter(value for trial in view.trials for value in fingerprint(trial.config))
    turns = {}
    for place, (name, param) in enumerate(view.params.items()):
        for number, value in enumerate(_neighbours(param, parent.config[name])):
            (key,) = fingerprint({name: value})
            lot = hashlib.sha256(f"{view.seed}:{place}:{number}".encode()).digest()
            turns[held[key], lot] = name, value
    return [turns[turn] for turn in sorted(turns)]


def _neighbours(param: Param, value: Value) -> Iterator[Value]:
    if param.range is None:
        yield from param.options
        return
    space = Space({"": param})
    here = space.encode({"": value})
    for sign in (1, -1):
        points = ((here + sign * step / _STEPS).clip(0, 1) for step in range(1, _STEPS + 1))
        yield next((new for point in points if (new := space.decode(point)[""]) != value), value)


def _proposal(view: PlannerView, parent: Trial, settings: Settings) -> Proposal:
    said = [f"{name} {parent.config.get(name, '?')}→{value}" for name, value in settings]
    more = f" and {len(said) - _MOST_SAID} more" if len(said) > _MOST_SAID else ""
    change = ", ".join(said[:_MOST_SAID]) + more if said else "nothing"
    if parent.observation.fault:
        hypothesis = Hypothesis(
            text=f"{ending(parent)}. Changing {change} should lower faults 1→0.",
            prediction=Prediction(metric=FAULTS, baseline=1, value=0, low=0, high=0),
            evidence=(parent.id,),
        )
    else:
        gain = small_gain(view, parent)
        keep = to_keep(parent, gain.metric)
        claim = f"Changing {change} should {effect(gain, named=False, spread=False)}"
        hypothesis = Hypothesis(
            text=first_to_fit(f"{situation(parent, False)}. {claim}{k}." for k in keeping(keep)),
            prediction=gain,
            evidence=(parent.id,),
            keep=keep,
        )
    config: Config = parent.config | dict(settings)
    return Proposal(config=config, parent_id=parent.id, hypothesis=hypothesis)

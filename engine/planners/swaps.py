"""Decide between tuning the nodes that lead and trying another, and word a swap."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from engine.core.contract import NO_NODE, effective
from engine.core.evidence import Trial
from engine.core.filler import baseline, to_keep
from engine.core.model import Config, figure
from engine.core.planner import PlannerView
from engine.core.symptoms import Symptom, symptoms
from engine.core.verdicts import FAULTS, Hypothesis, Prediction, Proposal
from engine.core.wording import main_cause, needs, reading
from engine.planners.hypotheses import effect, ending, first_to_fit, keeping, plain_prediction
from engine.planners.lineups import (
    Choice,
    Lineup,
    avoided,
    choices_in,
    ranked_lineups,
    suspects,
    whole_configs,
)
from engine.planners.space import first_new

Tuner = Callable[[PlannerView, str], Proposal]
"""Its second argument opens the hypothesis."""

FAIR = 4
"""Experiments that a choice of nodes gets before it is judged."""

_LONGEST_TRIAL = 10  # for one that is behind, and still gaining
_HINTED_STALL = 2  # experiments without a gain, before a swap that the evidence points at
_BLIND_STALL = 6  # and before any other


@dataclass(frozen=True)
class _Swap:
    parent: Lineup
    choice: Choice
    config: Config
    symptom: Symptom | None  # of the parent, that the node is said to help with
    is_fresh: bool  # the node has not run beside any others


def swap_or_tune(view: PlannerView, tune: Tuner) -> Proposal:
    lineups, shunned = ranked_lineups(view), avoided(view)
    latest = next(each for each in lineups if view.trials[-1] in each.trials)
    usable = [each for each in lineups if each.choices.isdisjoint(shunned)]
    tunable = [each for each in usable if not each.is_exhausted]
    swaps = list(_swaps(view, lineups, shunned))
    fresh = [swap for swap in swaps if swap.is_fresh]
    if fresh and view.left <= len({swap.choice for swap in fresh}):
        return _propose(view, fresh[0])  # or the campaign would end with a node untried
    if not tunable:
        if swaps:
            return _propose(view, swaps[0])
        tunable = [each for each in lineups if not each.is_exhausted] or lineups

    chosen = tunable[0]
    if latest is not lineups[0] and latest in tunable and _is_on_trial(latest):
        chosen = latest
    elif swaps and (swaps[0].parent not in tunable or _is_due(swaps[0], chosen, latest)):
        return _propose(view, swaps[0])
    elif chosen.stalled >= _BLIND_STALL:  # all have been tried, so they share what is left
        chosen = min(tunable, key=lambda each: (tunable.index(each) + 1) * (each.stalled + 1))
    if chosen.is_exhausted:
        return Proposal(config=first_new(view, ()), parent_id=None, hypothesis=Hypothesis(text=""))
    proposal = tune(chosen.held, _going_back(view, chosen, latest))
    return proposal.model_copy(update={"config": chosen.best.config | proposal.config})


def _is_on_trial(lineup: Lineup) -> bool:
    is_gaining = lineup.stalled < _HINTED_STALL and lineup.runs < _LONGEST_TRIAL
    return lineup.runs > 0 and (lineup.runs < FAIR or is_gaining)


def _is_due(swap: _Swap, leader: Lineup, latest: Lineup) -> bool:
    if swap.symptom and swap.parent is leader:
        return leader.runs >= FAIR and leader.stalled >= _HINTED_STALL
    # Between two blind swaps the leader has a turn, as it may yet be the answer.
    return leader.stalled >= _BLIND_STALL and latest is leader


def _swaps(view: PlannerView, lineups: Sequence[Lineup], shunned: set[Choice]) -> Iterator[_Swap]:
    """Each change of one node that gives an untried lineup, the most promising first."""
    asked = (*whole_configs(view, view.refused), *view.pending)
    tried = {each.choices for each in lineups} | {choices_in(view, config) for config in asked}
    met = frozenset().union(*tried)
    for parent in lineups:
        best = parent.springboard
        signs = list(symptoms(best, view.goal)) if best.genuine else []
        found = []
        for name, param in view.params.items():
            for node in param.options if param.slot else ():
                config = effective(view.params, best.config | {name: node})
                choices = choices_in(view, config)
                if choices not in tried and choices.isdisjoint(shunned):
                    helps = param.helps.get(str(node), ())
                    sign = next((each for each in signs if each.word in helps), None)
                    found.append(_Swap(parent, (name, node), config, sign, (name, node) not in met))
        faulty = {name for name, _ in suspects(view, best)}
        order = {sign: place for place, sign in enumerate(signs)}
        yield from sorted(
            found,
            key=lambda swap: (
                swap.choice[0] not in faulty,
                order[swap.symptom] if swap.symptom else len(signs),
                not swap.is_fresh,
            ),
        )


def _going_back(view: PlannerView, chosen: Lineup, latest: Lineup) -> str:
    back, left = dict(chosen.choices - latest.choices), dict(latest.choices - chosen.choices)
    names = [name for name in view.params if name in back]
    said = [f"no {left.get(n, n)}" if back[n] == NO_NODE else str(back[n]) for n in names]
    return f"Back to {' and '.join(said)}. " if said else ""


def _propose(view: PlannerView, swap: _Swap) -> Proposal:
    parent, actions = swap.parent.springboard, _actions(view, swap)
    if parent.observation.fault:
        hypothesis = Hypothesis(
            text=f"{ending(parent)}. {actions[0]} should lower faults 1→0.",
            prediction=Prediction(metric=FAULTS, baseline=1, value=0, low=0, high=0),
            evidence=(parent.id,),
        )
        return Proposal(config=swap.config, parent_id=parent.id, hypothesis=hypothesis)
    said = _prediction(view, parent, swap.symptom)
    keep = to_keep(parent, said.metric)
    why = f"which helps with {swap.symptom.word}" if swap.symptom else "still untried here"
    text = first_to_fit(
        f"{lead}. {action}, {why}, should {effect(said, said.metric in lead, False)}{kept}."
        for lead in _leads(swap, said.metric)
        for action in actions
        for kept in keeping(keep)
    )
    hypothesis = Hypothesis(text=text, prediction=said, evidence=(parent.id,), keep=keep)
    return Proposal(config=swap.config, parent_id=parent.id, hypothesis=hypothesis)


def _prediction(view: PlannerView, parent: Trial, symptom: Symptom | None) -> Prediction:
    """That the metric reaches its limit, or gains the episodes that the named failure costs."""
    result, seen = symptom and symptom.result, parent.observation
    if not (symptom and result):
        return plain_prediction(view, parent)
    metric, aim = result.criterion.metric, result.criterion.limit
    start = baseline(parent, metric)
    if start is not None and symptom.word in seen.failures:
        aim = min(aim, start + seen.failures[symptom.word] / seen.episodes)
    if aim == start:
        return plain_prediction(view, parent)
    low, high = sorted((aim, aim if start is None else (aim + start) / 2))
    return Prediction(metric=metric, baseline=start, value=aim, low=low, high=high)


def _leads(swap: _Swap, metric: str) -> list[str]:
    """What tuning has left uncured, in full and in short."""
    parent, runs = swap.parent.springboard, swap.parent.runs
    after = f"after {runs} tries" if runs > 1 else "so far"
    failing = (r for r in parent.evaluation.results if not r.passed)
    if result := next((r for r in failing if r.criterion.metric == metric), None):
        cause = main_cause(result, parent.observation)
        notes = ("; ".join(filter(None, (needs(result), cause))), cause or needs(result))
        return [f"{parent.id} leaves {reading(result)} ({note}) {after}" for note in notes]
    value = parent.observation.values.get(metric)
    level = "unmeasured" if value is None else figure(value)
    return [f"{parent.id} leaves {metric} {level} {after}"]


def _actions(view: PlannerView, swap: _Swap) -> list[str]:
    name, new = swap.choice
    old, topic = swap.parent.springboard.config[name], view.params[name].slot
    if NO_NODE not in (old, new):
        return [f"Swapping {old} for {new}", f"Swapping in {new}"]
    if new == NO_NODE:
        return [f"Removing {old}"]
    return [f"Inserting {new} on {topic}", f"Inserting {new}"]

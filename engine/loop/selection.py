"""In a search with one incumbent: whether a result takes its place, or is rolled back."""

import hashlib

from engine.core import events as ev
from engine.core.contract import Goal, Selection
from engine.core.evidence import Trial, trials_of
from engine.core.state import CampaignState
from engine.core.verdicts import Fate
from engine.core.wording import against_limit, beside
from engine.loop.standing import score


def selection(state: CampaignState, name: str) -> ev.SelectionMade | None:
    """None where there is nothing to decide about that experiment, or it has been decided."""
    if state.profile.search.selection is None or name in state.fates:
        return None
    trials = trials_of(state)
    trial = next((t for t in trials if t.id == name), None)
    held = next((t for t in trials if state.is_incumbent(t.config)), None)
    if trial is None or trial is held or not trial.genuine:
        return None
    fate, detail = _fate(state, trial, held)
    return ev.SelectionMade(
        experiment_id=name, against_id=held.id if held else None, fate=fate, detail=detail
    )


def _fate(state: CampaignState, trial: Trial, held: Trial | None) -> tuple[Fate, str]:
    if held is None or not held.genuine:
        return Fate.KEPT, "the search starts from it"
    if held.evaluation.legal and not trial.evaluation.legal and trial.evaluation.culprit:
        return Fate.DISCARDED, f"it has {against_limit(trial.evaluation.culprit)}"
    is_chosen, why = _chosen(state, trial, held)
    if not is_chosen:
        return Fate.DISCARDED, why
    if state.profile.search.rollback and (fall := _regression(state.profile.goal, trial, held)):
        return Fate.ROLLED_BACK, f"{why}, but {fall}"
    return Fate.KEPT, why


def _chosen(state: CampaignState, trial: Trial, held: Trial) -> tuple[bool, str]:
    rule, goal = state.profile.search.selection, state.profile.goal
    if rule is Selection.NONE:
        return True, "nothing is selected"
    if rule is Selection.RANDOM:
        is_heads = hashlib.sha256(f"{state.seed}:{trial.id}".encode()).digest()[0] < 128
        return is_heads, f"it {'won' if is_heads else 'lost'} the toss"
    assert goal.objective
    is_better = score(goal, trial.observation) > score(goal, held.observation)
    return is_better, _moved(goal.objective[0], trial, held)


def _regression(goal: Goal, trial: Trial, held: Trial) -> str:
    before, after = held.observation.values, trial.observation.values
    worse = (
        _moved(target.metric, trial, held)
        for target in goal.targets
        if target.metric in before
        and target.sign * after.get(target.metric, -target.sign * float("inf"))
        < target.sign * before[target.metric]
    )
    return ", ".join(dict.fromkeys(worse))


def _moved(metric: str, trial: Trial, held: Trial) -> str:
    old, new = (each.observation.values.get(metric) for each in (held, trial))
    if old is None or new is None:
        return f"{metric} was not measured in both"
    if old == new:
        return f"{metric} did not change"
    return f"{metric} {'rose' if new > old else 'fell'} {beside(old, new)}→{beside(new, old)}"

"""Tell a planner in words where the campaign stands, so that it need infer nothing from figures."""

from collections import Counter
from collections.abc import Iterator

from engine.core.evidence import Trial
from engine.core.memory import Memory, memory_of
from engine.core.model import figure
from engine.core.state import CampaignState
from engine.core.symptoms import symptoms
from engine.core.wording import against_limit


def briefing(state: CampaignState) -> str:
    """It draws on development evidence alone."""
    memory = memory_of(state)
    trials = {trial.id: trial for trial in memory.tested.values()}
    leader = trials.get(state.leader_id or "")
    if leader is None:
        said = ["Nothing has been measured yet."]
    elif leader.observation.fault:
        said = ["No run has been clean. The next proposal must avoid the fault."]
    else:
        said = [*_standing(state, leader, trials), *_bests(state, memory, leader)]
    return " ".join([*said, *_setbacks(state)])


def _standing(state: CampaignState, leader: Trial, trials: dict[str, Trial]) -> Iterator[str]:
    evaluation = leader.evaluation
    yield f"{leader.id} leads."
    for result in evaluation.results:
        role = "is the blocking criterion" if result == evaluation.blocking else "also fails"
        role = "is satisfied" if result.passed else role
        metric, figures = against_limit(result).split(" ", 1)
        yield f"{metric} {role} ({figures})."
    blocking = evaluation.blocking and evaluation.blocking.criterion
    aim = (blocking.metric, blocking.sign) if blocking else state.profile.goal.objective
    change = f"{'raise' if aim[1] > 0 else 'lower'} {aim[0]}" if aim else "widen the margins"
    kept = ", ".join(str(result.criterion) for result in evaluation.results if result.passed)
    yield f"The next proposal must {change}" + (f" while preserving {kept}." if kept else ".")
    if aim and (levers := [*_levers(state, trials, *aim), *_swaps(state, leader, trials)]):
        yield f"What may help: {', '.join(levers)}."


def _levers(state: CampaignState, trials: dict[str, Trial], metric: str, sign: int) -> list[str]:
    """From experiments that changed one parameter alone, or else from the profile's hints."""
    seen: Counter[str] = Counter()
    for experiment in state.current:
        after, before = trials.get(experiment.id), trials.get(experiment.parent_id or "")
        if not (after and before and after.genuine and before.genuine):
            continue
        steps = [(n, before.config[n], v) for n, v in after.config.items() if v != before.config[n]]
        old, new = (trial.observation.metrics.get(metric) for trial in (before, after))
        if old and new and old.value != new.value and len(steps) == 1:
            name, start, end = steps[0]
            if not (isinstance(start, str) or isinstance(end, str)):
                seen[name] += 1 if (end > start) == (new.value > old.value) else -1
    levers = []
    for name, param in state.profile.params.items():
        hinted = (metric in param.raises) - (metric in param.lowers)
        if slope := seen.get(name, hinted):
            way = "raising" if slope * sign > 0 else "lowering"
            levers.append(f"{way} {name} ({'seen' if name in seen else 'hinted'})")
    return levers


def _swaps(state: CampaignState, leader: Trial, trials: dict[str, Trial]) -> Iterator[str]:
    signs = [symptom.word for symptom in symptoms(leader, state.profile.goal)]
    for name, param in state.profile.params.items():
        tried = {trial.config[name] for trial in trials.values()}
        for node, helps in param.helps.items():
            if node not in tried and (word := next((w for w in signs if w in helps), None)):
                yield f"setting {name} to {node} (hinted for {word})"


def _bests(state: CampaignState, memory: Memory, leader: Trial) -> Iterator[str]:
    goal, valid, observed = state.profile.goal, memory.best_valid, memory.best_observed
    if valid is not leader and not state.verifications:  # after those it rests on held-out figures
        yield f"The best valid result is {valid.id}." if valid else "No result is valid yet."
    metric = goal.objective[0] if goal.objective else goal.criteria[-1].metric
    if observed and not observed.evaluation.legal and observed is not leader:
        value, culprit = observed.observation.values.get(metric), observed.evaluation.culprit
        if value is not None and culprit:
            yield f"{observed.id} reached {metric} {figure(value)}, with {against_limit(culprit)}."


def _setbacks(state: CampaignState) -> Iterator[str]:
    latest = state.experiment(state.latest_id)
    verified = {attempt.experiment_id for attempt in state.verifications}
    for recovery in state.recoveries:
        if recovery.result is None and recovery.experiment_id in verified:
            yield f"{recovery.experiment_id} did not pass verification."  # the rest is held out
        elif recovery.result is None and latest and recovery.experiment_id == latest.id:
            yield f"{latest.id} was classed as {recovery.failure}: {recovery.detail}."
    for slot, name in (pair for choice in state.retired for pair in choice.items()):
        yield f"{name} kept degrading, and may no longer be chosen for {slot}."
    if state.just_blocked:
        yield f"The last proposal was blocked: {state.blocked[-1].detail}."

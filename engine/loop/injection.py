"""`--fault`: put a labelled failure into one experiment, to show or test its recovery."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from engine.core.code import CODE
from engine.core.contract import Criterion, Profile, RunnerKind
from engine.core.errors import BadInputError
from engine.core.evidence import Trial, trials_of
from engine.core.injections import Ailment, Injection
from engine.core.model import Config
from engine.core.observation import Fault, FaultKind, MetricKind, Observation, Repair
from engine.core.problems import suggest
from engine.core.runner import Injectable, Job, Runner
from engine.core.slots import slot_of
from engine.core.state import CampaignState, experiment_id
from engine.loop.recovery import Failure

_ALTERED = (Failure.GOAL_DRIFT, Failure.REGRESSION, Failure.NOISY_RESULT)
_MADE_UP = [Failure(kind) for kind in FaultKind if kind is not FaultKind.NODE_DEGRADED]
CLASSES = {
    **{failure.value: failure for failure in (*_ALTERED, *_MADE_UP)},
    "timeout": Failure.EXPERIMENT_TIMEOUT,
    "oom": Failure.OUT_OF_MEMORY,
    "crash": Failure.TOOL_ERROR,
}
_WRITTEN = re.compile(r"exp_0*([1-9]\d{0,8}):(.+)", re.ASCII)
_WORSE = 0.02  # of the value that is moved beyond; a large lie would mislead the rest of the search


def parse_faults(
    profile: Profile, written: Sequence[str], runner: Runner | None = None
) -> dict[str, str]:
    faults: dict[str, str] = {}
    for text in written:
        if not (match := _WRITTEN.fullmatch(text.strip().lower().replace("-", "_"))):
            forms = "EXPERIMENT:CLASS, such as exp_01:timeout, or EXPERIMENT:NODE:KIND"
            raise BadInputError(f"--fault {text}: write {forms}")
        number, name = int(match[1]), match[2]
        if ":" in name:
            name = text.strip().partition(":")[2]
            problem = _unusable_in_node(number, name, runner)
        else:
            problem = _unusable(profile, number, name)
        if problem := problem or _misplaced(profile, number, faults):
            raise BadInputError(f"--fault {text}: {problem}")
        faults[experiment_id(number)] = CLASSES[name].value if name in CLASSES else name
    return faults


def _misplaced(profile: Profile, number: int, taken: dict[str, str]) -> str:
    if number > profile.budget.experiments:
        return f"the budget ends at {experiment_id(profile.budget.experiments)}"
    if experiment_id(number) in taken:
        return f"{experiment_id(number)} already has a fault; keep one"
    return ""


def _unusable_in_node(number: int, written: str, runner: Runner | None) -> str:
    if not isinstance(runner, Injectable):
        return "only a dataflow around the simulator has nodes to put a fault into; name a class"
    try:
        injection = Injection.read(written)
    except ValueError as error:
        return str(error)
    if number == 1 and injection.ailment in (Ailment.LAG, Ailment.STALE, Ailment.BIAS):
        return f"{injection.ailment} shows only against a node's past; name a later experiment"
    return runner.why_not_injectable(injection.node)


def _unusable(profile: Profile, number: int, name: str) -> str:
    if name not in CLASSES:
        return f"unknown class; {suggest(name, CLASSES)}"
    if CLASSES[name] is Failure.GOAL_DRIFT and not profile.goal.constraints:
        return "the goal has no constraint to break; choose another class"
    if CLASSES[name] is Failure.REGRESSION and number == 1:
        return "a regression needs an earlier result; name a later experiment"
    return ""


def injections_for(state: CampaignState, config: Config) -> tuple[Injection, ...]:
    """The next experiment's own, and each lasting one whose node is still the one chosen."""
    found = []
    for name, written in state.faults.items():
        if written not in CLASSES:
            injection, first = Injection.read(written), state.experiment(name)
            slot = slot_of(state.profile, injection.node)
            is_kept = first and (slot is None or first.config.get(slot) == config[slot])
            if name == state.next_id or (injection.lasts and is_kept):
                found.append(injection)
    return tuple(found)


def labelled(run: Callable[[], Observation]) -> Observation:
    return run().model_copy(update={"injected": Failure.NODE_DEGRADED.value})


def misspelt(state: CampaignState, job: Job) -> Job:
    """The job with one option misspelt, so that the program itself refuses it."""
    spec = state.profile.runner
    given = [name for name, value in job.config.items() if value is not False and name != CODE]
    if spec.kind is not RunnerKind.COMMAND or spec.args != "flags" or not given:
        return job
    name = max(given, key=lambda each: bool(state.profile.params[each].aliases))
    wrong = next(iter(state.profile.params[name].aliases), f"{name}-value")
    return replace(job, flags={**job.flags, name: "--" + wrong.lstrip("-").replace("_", "-")})


def inject(
    state: CampaignState, failure: Failure, job: Job, run: Callable[[], Observation]
) -> Observation:
    """Figures are only ever made worse, and what is labelled can never be the result."""
    if failure in _ALTERED:
        seen = run()
        return _altered(state, failure, seen) if seen.whole else seen
    repair = None
    if failure is Failure.SCHEMA_ERROR:
        repair = Repair(flags={}, said="back to the profile's own spelling")
        if job.flags != state.flags:
            seen = run()
            if seen.halted or (seen.fault and seen.fault.repair):
                return seen.model_copy(update={"injected": failure.value})
    kind = FaultKind(failure)
    return Observation(
        episodes=len(job.seeds),
        metrics={},
        failures={kind.value: len(job.seeds)},
        fault=Fault(kind=kind, detail="injected by --fault", repair=repair),
        injected=failure.value,
    )


def _altered(state: CampaignState, failure: Failure, seen: Observation) -> Observation:
    goal, limits = state.profile.goal, []
    if failure is Failure.GOAL_DRIFT:
        limits = [goal.constraints[0]]
    elif failure is Failure.REGRESSION:
        limits = list(goal.targets or goal.constraints)
        leader = next((t for t in trials_of(state) if t.id == state.leader_id), None)
        limits += [_as_limit(leader, c.metric, c.sign) or c for c in limits]
        if goal.objective and (best := _as_limit(leader, *goal.objective)):
            limits.append(best)
    metrics = dict(seen.metrics)
    for criterion in limits:
        if metric := metrics.get(criterion.metric):
            beyond = criterion.limit - criterion.sign * (_WORSE * abs(criterion.limit) or 1.0)
            if metric.kind is MetricKind.RATE:
                beyond = min(max(beyond, 0.0), 1.0)
            value = criterion.sign * min(criterion.sign * beyond, criterion.sign * metric.value)
            metrics[criterion.metric] = metric.model_copy(update={"value": value})
    return seen.model_copy(update={"metrics": metrics, "injected": failure.value})


def _as_limit(leader: Trial | None, metric: str, sign: int) -> Criterion | None:
    """The criterion of being as good as the leader."""
    if leader is None or (value := leader.observation.values.get(metric)) is None:
        return None
    return Criterion(metric=metric, op=">=" if sign > 0 else "<=", limit=value)

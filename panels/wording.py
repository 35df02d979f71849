"""The phrases that the panels and the headless log share."""

from itertools import groupby

from engine.core.contract import Budget, Criterion, Goal, Profile
from engine.core.evidence import best_on_objective, fingerprint, headway, shortfall
from engine.core.live import Live, Startup
from engine.core.memory import RECHECK, SKILL, Memory
from engine.core.model import Config, Value, figure
from engine.core.observation import ClampSummary, Observation, Swap
from engine.core.state import EDIT, FINAL_CHECK, CampaignState, Experiment, Verification
from engine.core.verdicts import CriterionResult, Judgement, Prediction, Status
from engine.core.wording import held_out, reading
from panels.view import basis, injected

_DISAPPOINTING = (Judgement.REFUTED, Judgement.WITHIN_NOISE)


def plain(text: str) -> str:
    """One line in which a control character is spelt out, so that no terminal obeys it."""
    if text.isprintable():
        return text
    return "".join(
        char if char.isprintable() else " " if char.isspace() else ascii(char)[1:-1]
        for char in text
    )


def words(name: str) -> str:
    return name.replace("_", " ")


def count(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"


def number(value: float | None) -> str:
    if value is None:
        return "none"
    return f"{value:.0f}" if 1e4 <= abs(value) < 1e9 else f"{value:.4g}"


def value_of(result: CriterionResult) -> str:
    """With all its digits where rounding would make a near miss look like its limit."""
    value, limit = result.observed, result.criterion.limit
    if value is not None and value != limit and number(value) == number(limit):
        return f"{value:.10g}"
    return number(value)


def setting(value: Value | None) -> str:
    if value is None:
        return "unset"
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def duration(seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    hours, within = divmod(minutes, 60)
    return f"{hours}:{within:02}:{rest:02}" if hours else f"{minutes}:{rest:02}"


def target(criterion: Criterion) -> str:
    """The limit is exact, with an exponent where it is huge."""
    limit, short = criterion.limit, f"{criterion.limit:g}"
    if abs(limit) >= 1e9 and float(short) == limit:
        return f"{criterion.op} {short}"
    return str(criterion).removeprefix(f"{criterion.metric} ")


def interval(result: CriterionResult) -> str:
    if result.low is None or result.high is None or result.low == result.high:
        return ""
    return f"[{number(result.low)}, {number(result.high)}]"


def bound(result: CriterionResult) -> float | None:
    """The end of the interval that has to meet the limit."""
    return result.low if result.criterion.sign > 0 else result.high


def one_sided(result: CriterionResult) -> str:
    """Such as "≥0.93". Empty for a count, which is judged as observed."""
    end = bound(result)
    return "" if end is None else f"{'≥' if result.criterion.sign > 0 else '≤'}{number(end)}"


def measured(result: CriterionResult, by_bound: bool = False) -> str:
    observed = f"{value_of(result)} {interval(result)}".rstrip()
    if by_bound and (end := bound(result)) is not None:
        side = "lower" if result.criterion.sign > 0 else "upper"
        observed = f"{value_of(result)} ({side} bound {number(end)})"
    return f"{result.criterion.metric} {observed}, needs {target(result.criterion)}"


def objective(goal: Goal) -> str:
    """Such as "minimize cycle_time_s". Empty where the goal has none."""
    if goal.objective is None:
        return ""
    metric, sign = goal.objective
    return f"{'maximize' if sign > 0 else 'minimize'} {metric}"


def best_value(state: CampaignState) -> str:
    """Of the objective, among results that meet every criterion. Empty before the first."""
    aim, best = state.profile.goal.objective, best_on_objective(state)
    if aim is None or best is None:
        return ""
    return f"best {number(best.observation.values[aim[0]])} in {best.id}"


def predicted(claim: Prediction) -> str:
    start = "" if claim.baseline is None else number(claim.baseline)
    return f"{start}→{number(claim.value)}"


def predicted_range(prediction: Prediction) -> str:
    """With a space before it. Empty for a single figure."""
    low, high = number(prediction.low), number(prediction.high)
    return "" if low == high else f" [{low}, {high}]"


def surprises(experiment: Experiment) -> list[str]:
    """What the judgement leaves out: the size of the move, and what was to be kept."""
    seen, hypothesis = experiment.observation, experiment.hypothesis
    if seen is None or seen.fault or experiment.evaluation is None:
        return []
    found = []
    if (claim := hypothesis.prediction) and (value := seen.values.get(claim.metric)) is not None:
        rounded = float(figure(value))  # as the range's ends may be
        if not any(claim.low <= each <= claim.high for each in (value, rounded)):
            found.append(f"{'below' if value < claim.low else 'above'} the predicted range")
    broken = [
        reading(result)
        for result in experiment.evaluation.results
        if result.criterion in hypothesis.keep and not result.passed
    ]
    return [*found, f"broke {', '.join(broken)}"] if broken else found


def trade_off(state: CampaignState, experiment: Experiment) -> list[str]:
    """Which way the whole goal went, where the judgement of one metric would hide that."""
    parent, after = basis(state, experiment), experiment.observation
    if parent is None or (before := parent.observation) is None or after is None:
        return []
    if before.injected or not before.whole:
        return []
    criteria = state.profile.goal.criteria
    if experiment.judgement not in _DISAPPOINTING or headway(criteria, before, after) <= 0:
        return []
    name = max(criteria, key=lambda c: shortfall(c, before) - shortfall(c, after)).metric
    if (claim := experiment.hypothesis.prediction) and claim.metric == name:
        return ["closer to the goal all the same"]
    moved = f"{name} {number(before.values.get(name))}→{number(after.values.get(name))}"
    return [f"closer to the goal: {moved}"]


def settings(config: Config) -> str:
    return " ".join(f"{name}={setting(value)}" for name, value in config.items())


def changes(before: Config, after: Config) -> str:
    return ", ".join(
        f"{name} {setting(before.get(name))}→{setting(after.get(name))}"
        for name in differing(before, after)
    )


def differing(before: Config, after: Config) -> list[str]:
    """A blocked proposal, or an edit of the profile, may hold other parameters than its parent."""
    names = {name for name, *_ in fingerprint(before) ^ fingerprint(after)}
    return [name for name in after | before if name in names]


def cause(experiment: Experiment) -> str:
    """What called for it, such as "after goal_drift". Empty for the ordinary search."""
    trigger = experiment.trigger
    if trigger == RECHECK:
        return "to check an earlier campaign's result"
    if trigger == SKILL:
        return "to try a skill"
    if trigger == EDIT:
        return "to try an edit on disk"
    if trigger == FINAL_CHECK:
        return "as a last check before verification"
    return "" if experiment.by or trigger in ("", "baseline", "search") else f"after {trigger}"


def leader(state: CampaignState) -> str:
    if state.leader_id is None:
        return ""
    label = " (injected)" if injected(state.experiment(state.leader_id)) else ""
    return f"leader {state.leader_id}{label}"


def extension(before: Budget, after: Budget) -> str:
    """Such as "experiments 20→30"."""
    return changes(before.model_dump(), after.model_dump())


def remembered(state: CampaignState, memory: Memory) -> str:
    said = f"{len(memory.tested):,} tested, {len(memory.rejected):,} rejected"
    return f"{said}, {len(state.blocked):,} blocked" if state.blocked else said


def seconds(amount: float) -> str:
    return f"{amount:.{2 if amount < 1 else 1}f} s" if amount < 60 else duration(amount)


def dropped(saved: int, unit: str) -> str:
    return f"dropped early, {count(saved, unit)} saved"


def episodes(observation: Observation, unit: str = "episode") -> str:
    if unit != "episode" and observation.whole:  # a run that ends cleanly is no success yet
        return f"{count(observation.episodes, unit)} in {seconds(observation.wall_seconds)}"
    failures = sorted(observation.failures.items(), key=lambda item: -item[1])
    classes = ", ".join(f"{amount} {name}" for name, amount in failures if amount)
    total = f"{observation.successes:,} of {count(observation.episodes, unit)} succeeded"
    return f"{total} ({classes})" if classes else total


def swapped(observation: Observation) -> list[str]:
    """A line for each change of the running graph. Nodes that changed together share one."""
    lines = []
    for (took_s, failure), swaps in groupby(observation.swaps, lambda s: (s.seconds, s.failure)):
        what, took = ", ".join(map(_change, swaps)), seconds(took_s)
        said = f"failed after {took}: {what}; {failure}" if failure else f"in {took}: {what}"
        lines.append(f"hot swap {said}")
    return lines


def _change(swap: Swap) -> str:
    if swap.old == swap.new:
        return f"{swap.node} restarted" if not swap.failure else f"restart of {swap.node}"
    return f"{swap.node} {swap.old}→{swap.new}"


def in_motion(live: Live) -> str:
    return f"{live.episodes_moving:,} in motion, {live.moving_s:.0f} s in"


def decided(gate_id: str, approved: bool) -> str:
    return f"{'Approved' if approved else 'Rejected'} {gate_id}."


def asked_and_allowed(clamp: ClampSummary) -> str:
    if clamp.asked is None:
        return "no usable command, so it held"
    return f"asked {number(clamp.asked)}, allowed {number(clamp.allowed)} {clamp.unit}".rstrip()


def starting(startup: Startup) -> str:
    return f"{startup.step} ({startup.fraction:.0%}, {startup.elapsed_s:.0f} s)"


def attempt(verification: Verification, profile: Profile) -> str:
    return f"{verification.experiment_id} on {held_out(verification.episodes, profile)}"


def verification_outcome(verification: Verification) -> str:
    if verification.interrupted:
        return "cut short, to run again"
    if verification.observation and verification.observation.fault:
        return "cut short by a fault"
    if verification.evaluation is None:
        return "unfinished"
    if verification.evaluation.unvaried:
        return "proved nothing"
    return "passed" if verification.evaluation.passed else "failed"


def verdict(status: Status) -> str:
    return words(status).upper()

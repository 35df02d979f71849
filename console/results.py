"""One observation as lines of text, for the log, the summary and `rollout`."""

from collections.abc import Callable

from engine.core.observation import MetricKind, Observation
from engine.core.state import CampaignState
from engine.core.verdicts import CriterionResult, Evaluation
from engine.core.wording import fault_text
from panels import wording

Best = Callable[[CampaignState], str]

_LISTED = 10  # disputes


def outcome(
    seen: Observation,
    evaluation: Evaluation | None,
    risk: float | None = None,
    unit: str = "episode",
) -> list[str]:
    """With `risk`, the criteria were judged by their bounds."""
    if seen.edited:
        return ["discarded, as a frozen input changed while it ran"]
    if seen.halted:
        return ["cut short by a stop"]
    lines = [wording.episodes(seen, unit)]
    if seen.fault:
        lines.append(f"fault: {fault_text(seen.fault)}")
    if evaluation and seen.metrics:
        lines += criteria(evaluation, seen, risk)
    return lines + most_clamped(seen) + against_truth(seen) + resets(seen)


def resets(seen: Observation) -> list[str]:
    """Nothing unless the robot resets its own scene."""
    if not (fallbacks := seen.metrics.get("reset_fallback_rate")):
        return []
    teleported = round(fallbacks.value * fallbacks.n)
    said = f"{teleported:,} of {fallbacks.n:,} scenes had to be teleported"
    time, failures = (seen.metrics.get(f"reset_{name}") for name in ("time_s", "failure_rate"))
    if not (time and failures):
        return [f"no reset by the robot; {said}"]
    tried = f"{wording.count(time.n, 'reset')} by the robot, {time.value:.1f} s each"
    return [f"{tried}; {round(failures.value * failures.n):,} failed; {said}"]


def against_truth(seen: Observation) -> list[str]:
    """Nothing unless a camera judged a simulation."""
    if not (agreement := seen.metrics.get("verifier_agreement")):
        return []
    counts = ", ".join(
        f"{name.replace('_', ' ')} {seen.metrics[name].value:g}"
        for name in ("false_successes", "false_failures", "abstentions", "true_wrong_objects")
    )
    agreed = f"{round(agreement.value * agreement.n):,} of {agreement.n:,}"
    return [f"judged by camera, which agrees with the truth in {agreed}:", f"  {counts}"]


def disputed(seen: Observation) -> list[str]:
    lines = [
        f"seed {each.seed}: {each.outcome}, but truly {each.truth}: {each.reason}"
        for each in seen.disputes[:_LISTED]
    ]
    more = ["and more: see --json, or episodes.csv with --out"] * (len(seen.disputes) > _LISTED)
    return ["Where the camera did not agree:", *indent(lines + more)] if lines else []


def criteria(evaluation: Evaluation, seen: Observation, risk: float | None = None) -> list[str]:
    lines = [f"{judged_by(risk)}:"] if risk else []
    for result in evaluation.results:
        said = figures(result, evaluation, seen, risk)
        blocks = "  (blocking)" if result == evaluation.blocking else ""
        lines.append(f"{'pass' if result.passed else 'FAIL'}  {said}{blocks}")
    return lines


def judged_by(risk: float) -> str:
    return f"judged by one-sided {100 * (1 - risk):.4g}% confidence bounds"


def figures(
    result: CriterionResult, evaluation: Evaluation, seen: Observation, risk: float | None
) -> str:
    said = wording.measured(result, by_bound=risk is not None)
    metric = seen.metrics.get(result.criterion.metric)
    if result.criterion.metric in evaluation.unvaried:
        said += "; identical on every seed, which gives no bound"
    elif risk and metric and metric.kind is not MetricKind.COUNT and result.low is None:
        said += f"; {wording.count(metric.n, 'sample')} gives no bound"
    return said


def objective(
    state: CampaignState, seen: Observation, best_of: Best = wording.best_value
) -> list[str]:
    """Its value in `seen`, beside the campaign's best. Nothing where the criteria say as much."""
    goal = state.profile.goal
    if goal.objective is None:
        return []
    metric, best = goal.objective[0], best_of(state)
    if not best and any(criterion.metric == metric for criterion in goal.criteria):
        return []
    said = f"{wording.objective(goal)}: {wording.number(seen.values.get(metric))}"
    return [f"{said} ({best})" if best else said]


def indent(lines: list[str]) -> list[str]:
    return [f"  {line}" for line in lines]


def most_clamped(seen: Observation) -> list[str]:
    if not seen.clamps:
        return []
    clamp = max(seen.clamps, key=lambda each: each.count)
    return [
        f"most clamped: {clamp.reason} on {clamp.subject}, "
        f"{wording.count(clamp.count, 'time')} ({wording.asked_and_allowed(clamp)})"
    ]

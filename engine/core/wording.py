"""Evidence in a few words, the same in hypotheses, recoveries and results."""

import shlex
from pathlib import Path

from engine.core.contract import Profile
from engine.core.model import figure
from engine.core.observation import CAMERA, Fault, MetricKind, Observation
from engine.core.rig import Venue
from engine.core.state import Gate
from engine.core.verdicts import CriterionResult

# Refusals of an order, which a console can give without asking the campaign.
NO_GATE = "No gate is open, so there is nothing to decide."
LATCHED = "The stop is latched. Press r to reset it, then p to continue."
NOT_PAUSED = "The campaign is not paused. p pauses it."


def beside(value: float, limit: float) -> str:
    """With more digits where three would make a value look equal to its limit."""
    return f"{value:.6g}" if figure(value) == figure(limit) else figure(value)


def reading(result: CriterionResult) -> str:
    """Such as "success_rate 0.72"."""
    criterion = result.criterion
    value = "unmeasured" if result.observed is None else beside(result.observed, criterion.limit)
    return f"{criterion.metric} {value}"


def needs(result: CriterionResult) -> str:
    """Such as "needs >= 0.95"."""
    return f"needs {str(result.criterion).split(' ', 1)[1]}"


def against_limit(result: CriterionResult) -> str:
    """Such as "success_rate 0.72, needs >= 0.95"."""
    return f"{reading(result)}, {needs(result)}"


def main_failure(seen: Observation) -> str:
    """Such as "31 of 128 dropped". Empty where no episode failed."""
    name = seen.dominant_failure
    return f"{seen.failures[name]} of {seen.episodes} {name}" if name else ""


def follows_failures(result: CriterionResult, seen: Observation) -> bool:
    """Whether failed episodes explain a miss: the metric is the share that succeed, or absent."""
    metric = seen.metrics.get(result.criterion.metric)
    if metric is None:
        return True
    is_share = metric.kind is MetricKind.RATE and result.criterion.sign > 0
    return is_share and round(metric.value * metric.n) == seen.successes


def main_cause(result: CriterionResult, seen: Observation) -> str:
    """The commonest clamp or episode failure, where those are what the metric counts."""
    if follows_failures(result, seen):
        return main_failure(seen)
    metric = seen.metrics[result.criterion.metric]
    if not seen.clamps or metric.n != seen.episodes:
        return ""
    # The engine knows no metric by name, so one that counts clamps is told by its total.
    total = metric.value * (1 if metric.kind is MetricKind.COUNT else metric.n)
    clamps = sum(clamp.count for clamp in seen.clamps)
    clamp = max(seen.clamps, key=lambda each: each.count)
    mostly = f"mostly {clamp.reason} on {clamp.subject}"
    if metric.kind is MetricKind.RATE:
        return f"clamps {mostly}" if result.criterion.sign < 0 and total <= clamps + 0.5 else ""
    return mostly if abs(total - clamps) <= 0.5 else ""


def attempt_of(number: int, profile: Profile) -> str:
    """Such as "attempt 2 of 3"."""
    return f"attempt {number} of {profile.attempts}"


def command(name: str, run: Path, *arguments: str) -> str:
    """A command on a run folder, quoted so that it can be pasted into a shell."""
    return shlex.join(["benchside", name, str(run), *arguments])


def fault_text(fault: Fault) -> str:
    return f"{fault.kind}{f' in {fault.node}' if fault.node else ''}: {fault.detail}"


def held_out(amount: int, profile: Profile) -> str:
    """Such as "512 held-out episodes"."""
    if profile.is_reproduction:
        return "a second run"
    return f"{amount:,} held-out {profile.unit}{'s' * (amount != 1)}"


def by_camera(seen: Observation | None) -> str:
    return ", judged by camera" if seen and seen.judged_by == CAMERA else ""


def in_venue(profile: Profile) -> str:
    """Such as " in simulation". Empty where a program does not say where it measures."""
    if profile.venue is None:
        return ""
    return " in simulation" if profile.venue is Venue.SIMULATION else " on hardware"


def identical(metrics: tuple[str, ...], seen: Observation) -> str:
    return (
        f"{', '.join(metrics)} came out identical on {seen.episodes} seeds; make the program use "
        "BENCHSIDE_SEED or {seed}. If the whole program is exact, set verify.deterministic = true; "
        "if only this figure is, make it a constraint, beside a target that varies"
    )


def already_decided(gate: Gate) -> str:
    return f"{gate.id} was already {'approved' if gate.approved else 'rejected'} by {gate.by}"

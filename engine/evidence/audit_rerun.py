"""Which experiments can run again, and whether a second run agrees with the first."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from engine.core import events as ev
from engine.core.contract import RunnerKind
from engine.core.errors import BadInputError
from engine.core.evidence import trials_of
from engine.core.fold import fold
from engine.core.model import Config, figure
from engine.core.observation import Metric, MetricKind, Observation
from engine.core.provenance import Environment
from engine.core.state import CampaignState
from engine.core.wording import fault_text
from engine.evidence.audit_findings import Audit, Compared, Rerun, Standing, difference, worst
from engine.journal.inventory import job_records

STANDARD_ERRORS = 4
UNKNOWN_NOISE = 0.05  # of the recorded value, where the run never measured its spread


@dataclass(frozen=True)
class Original:
    id: str
    state: CampaignState  # as it began
    config: Config
    seeds: tuple[int, ...]  # that it ran
    observation: Observation
    spreads: dict[str, float]  # each metric's largest between seeds, where the campaign saw one
    environment: Environment | None


def original(events: Sequence[ev.Event], name: str) -> Original:
    """Raises `BadInputError` where it cannot run again."""
    job = job_records(events).get(name)
    if job is None or not isinstance(job.started, ev.ExperimentStarted):
        raise BadInputError(
            f"--rerun {name}: the run has no such experiment; name one such as exp_01. "
            "Verification and episodes on a rig are not run again"
        )
    state, seen, problem = fold(events[: job.started.seq]), job.observation, ""
    if state.profile.runner.moves_hardware:
        problem = "it moved hardware, which an audit never does"
    elif state.profile.talks_to_operator:
        problem = "it talked to the operator, whose replies cannot be given again"
    elif seen is None or not seen.whole or seen.injected:
        problem = "it was cut short or had a fault, so it has no figures to compare"
    if problem or seen is None:
        raise BadInputError(f"--rerun {name}: {problem}; choose another")
    final, spreads = fold(events), dict[str, float]()
    held_out = (run.observation for run in final.verifications if run.observation)
    for each in (*(trial.observation for trial in trials_of(final)), *held_out):
        for metric_name, metric in each.metrics.items():
            if metric.freedom:
                spreads[metric_name] = max(metric.sd, spreads.get(metric_name, 0.0))
    seeds, known = job.seeds[: seen.episodes], fold(events[: job.line]).environments
    return Original(name, state, job.started.config, seeds, seen, spreads, (None, *known)[-1])


def is_deterministic(first: Original, here: Environment) -> bool:
    """A program is where its profile says so. The bench is with our own nodes, as it then was."""
    profile, there = first.state.profile, first.environment
    if profile.kind is not RunnerKind.BENCH:
        return profile.repeats_itself
    return (
        there is not None
        and there.model_copy(update={"git": here.git}) == here
        and "mujoco" in here.backend
        and profile.scene.get("reset") != "robot"  # or a scene is left by the episode before
        and all(name.endswith((".yml", ".yaml")) for name in first.state.sources)
    )


def compare(first: Original, again: Observation, *, exact: bool) -> Rerun:
    """On the metrics that the goal names. Others, such as a program's timings, may differ."""
    compared = []
    for name in first.state.profile.goal.metrics:
        if old := first.observation.metrics.get(name):
            new = again.metrics.get(name) if again.whole else None
            allowed, basis = (0.0, "exact") if exact else _noise(old, new or old, first, name)
            agrees = new is not None and (
                abs(new.value - old.value) <= allowed or not difference(new.value, old.value)
            )
            figures = {"recorded": old.value, "again": new and new.value, "allowed": allowed}
            compared.append(Compared(metric=name, basis=basis, agrees=agrees, **figures))
    trouble = fault_text(again.fault) if again.fault else "it was stopped" * again.halted
    return Rerun(id=first.id, exact=exact, metrics=tuple(compared), trouble=trouble)


def with_reruns(found: Audit, reruns: Sequence[Rerun]) -> Audit:
    """Only where it should be exact does a difference show the record wrong."""
    standings, reasons = [found.standing], list(found.reasons)
    for rerun in reruns:
        if rerun.trouble:
            standings.append(Standing.UNATTESTED)
            reasons.append(f"{rerun.id}: could not be run again: {rerun.trouble}")
            continue
        for each in (each for each in rerun.metrics if not each.agrees):
            standings.append(Standing.INADMISSIBLE if rerun.exact else Standing.UNATTESTED)
            reasons.append(f"{rerun.id}: did not reproduce: {said(each)}")
    more = {"standing": worst(*standings), "reasons": tuple(reasons), "reruns": tuple(reruns)}
    return found.model_copy(update=more)


def said(each: Compared) -> str:
    again = "absent" if each.again is None else f"{each.again:.9g}"
    within = f"within {figure(each.allowed)}, {each.basis}" if each.basis != "exact" else "exact"
    return f"{each.metric} was {each.recorded:.9g} and is {again} (must be {within})"


def _noise(old: Metric, new: Metric, first: Original, name: str) -> tuple[float, str]:
    if old.kind is MetricKind.COUNT:
        error = math.sqrt(max(old.value + new.value, 0))
    else:
        if old.kind is MetricKind.RATE:
            rate = (old.value + new.value) / 2
            sd = math.sqrt(max(rate * (1 - rate), 0))
        elif old.freedom:
            sd = max(old.sd, new.sd)
        elif name in first.spreads:
            sd = first.spreads[name]
        else:
            return UNKNOWN_NOISE * abs(old.value), f"{UNKNOWN_NOISE:.0%} as its noise is unknown"
        error = sd * math.sqrt(1 / max(old.n, 1) + 1 / max(new.n, 1))
    return STANDARD_ERRORS * error, f"{STANDARD_ERRORS} standard errors"

"""Count a job's metrics again from its `episodes.csv`, by other code than the runner's."""

import csv
import io
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from engine.core import events as ev
from engine.core.evidence import pool
from engine.core.observation import FaultKind, Metric, MetricKind, Observation
from engine.core.rig import Purpose
from engine.evidence.audit_findings import Finding, difference, wrong
from engine.journal.inventory import JobRecord, open_plain

TABLE = "episodes.csv"

Row = dict[str, str]

_SUCCESS, _ABSTAINED, _WRONG = "success", "abstained", "wrong_object"


def tables_of(job: JobRecord) -> list[str]:
    """One for each stage. A program's file of that name is its own, and is in no observation."""
    return [name for name in job.traces if name.endswith(f"/{TABLE}")]


def check_episodes(job: JobRecord, found: Mapping[str, Path]) -> Iterator[Finding]:
    """Its tables are as the journal has hashed them."""
    seen, names = job.observation, tables_of(job)
    assert seen
    where = names[0] if len(names) == 1 else f"{job.folder}/**/{TABLE}"
    on_rig = isinstance(job.started, ev.RigEpisodeStarted)
    try:
        tables = [_read(found[name]) for name in names]
        counted = pool([_count(rows, with_camera=not on_rig) for rows in tables])
        seeds = Counter(int(row["seed"]) for rows in tables for row in rows)
    except (OSError, ValueError, KeyError, TypeError, ArithmeticError, csv.Error):
        yield wrong(where, "is not a table of episodes")
        return
    if seeds - Counter(job.seeds):
        yield wrong(where, f"has seeds that line {job.started.seq} did not give")
    is_check = (
        isinstance(job.started, ev.RigEpisodeStarted) and job.started.purpose is Purpose.CHECK
    )
    if not (is_check or seen.edited) and (problem := _mismatch(seen, counted)):
        yield wrong(job.line, f"by {where}, {problem}")


def _mismatch(seen: Observation, counted: Observation) -> str | None:
    told, derived = _figures(seen), _figures(counted)
    names = {"successes"}
    if seen.whole:
        names |= {"episodes", "failures"}
    if seen.injected in ("", FaultKind.NODE_DEGRADED):  # or else they are labelled as made worse
        # What was cut short proves only its counts. A rig leaves out what its judge cannot say.
        names |= {
            name
            for name, metric in counted.metrics.items()
            if name in seen.metrics and (seen.whole or metric.kind is MetricKind.COUNT)
        }
    return difference({n: told[n] for n in sorted(names)}, {n: derived[n] for n in names})


def _figures(seen: Observation) -> dict[str, object]:
    totals = {"successes": seen.successes, "episodes": seen.episodes, "failures": seen.failures}
    return {name: metric.model_dump(mode="json") for name, metric in seen.metrics.items()} | totals


def _read(path: Path) -> list[Row]:
    with io.TextIOWrapper(open_plain(path), "utf-8", "replace", newline="") as file:
        return list(csv.DictReader(file))


def _count(rows: Sequence[Row], *, with_camera: bool) -> Observation:
    judged = [row for row in rows if row["duration_s"]]
    won = [row for row in judged if row["outcome"] == _SUCCESS]
    clamps = [int(row["clamped_steps"]) for row in judged]
    frames = [int(row.get("frames") or 0) for row in judged]
    resets = [row for row in judged if row.get("reset")]
    tried = [row for row in resets if row["reset"] in ("done", "failed")]
    metrics = {
        "success_rate": _rate([row["outcome"] == _SUCCESS for row in rows]),
        "wrong_objects": _total([row["outcome"] == _WRONG for row in rows]),
        "clamped_rate": _rate([steps > 0 for steps in clamps]),
        "clamps_per_episode": _mean(clamps),
        "cycle_time_s": _mean([float(r["duration_s"]) / int(r.get("cycles") or 1) for r in won]),
        "frames_per_episode": _mean(frames if any(frames) else []),
        "reset_fallback_rate": _rate([r["reset"] in ("failed", "impossible") for r in resets]),
        "reset_failure_rate": _rate([row["reset"] == "failed" for row in tried]),
        "reset_time_s": _mean([float(row["reset_s"]) for row in tried]),
    }
    for course in {row["course"] for row in judged if row.get("course")}:
        outcomes = [row["outcome"] for row in judged if row["course"] == course]
        metrics[f"success_{course}"] = _rate([outcome == _SUCCESS for outcome in outcomes])
    if with_camera:  # on a rig the operator may overrule it, and the table has the ruling
        metrics |= _camera([(r["outcome"], r["truth"]) for r in judged if r.get("truth")])
    return Observation(
        episodes=len(rows),
        metrics={name: metric for name, metric in metrics.items() if metric},
        failures=Counter(row["outcome"] for row in rows if row["outcome"] != _SUCCESS),
    )


def _camera(pairs: Sequence[tuple[str, str]]) -> dict[str, Metric | None]:
    """Each pair is what the camera said, and the truth."""
    calls = [(None if said == _ABSTAINED else said == _SUCCESS, t == _SUCCESS) for said, t in pairs]
    return {
        "verifier_agreement": _rate([said == truth for said, truth in calls]),
        "false_successes": _total([call == (True, False) for call in calls]),
        "false_failures": _total([call == (False, True) for call in calls]),
        "abstentions": _total([said is None for said, _ in calls]),
        "true_wrong_objects": _total([truth == _WRONG for _, truth in pairs]),
    }


def _rate(hits: Sequence[bool]) -> Metric | None:
    return Metric(value=sum(hits) / len(hits), kind=MetricKind.RATE, n=len(hits)) if hits else None


def _total(hits: Sequence[bool]) -> Metric | None:
    return Metric(value=sum(hits), kind=MetricKind.COUNT, n=len(hits)) if hits else None


def _mean(values: Sequence[float]) -> Metric | None:
    if not (n := len(values)):
        return None
    mean = math.fsum(values) / n
    sd = math.sqrt(math.fsum((value - mean) ** 2 for value in values) / max(n - 1, 1))
    return Metric(value=mean, kind=MetricKind.MEAN, n=n, sd=sd)

"""Turns a job's verdicts into an observation, and its table of episodes."""

import csv
import hashlib
import statistics
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from dataflows.runtime.agreement import EXHIBITS, agreement
from dataflows.runtime.dispatch import Share
from dataflows.runtime.messages import Reset, Verdict
from engine.core.observation import Metric, MetricKind
from engine.core.talk import Course


def measure(episodes: int, verdicts: Sequence[Verdict]) -> dict[str, Metric]:
    """An episode with no verdict counts against `success_rate`."""
    cycles_s = [v.duration_s / v.cycles for v in verdicts if v.outcome == "success"]
    wrong = sum(verdict.outcome == "wrong_object" for verdict in verdicts)
    clamped = sum(verdict.clamped_steps > 0 for verdict in verdicts)
    samples: dict[str, Sequence[float]] = {
        "cycle_time_s": cycles_s,
        "clamps_per_episode": [verdict.clamped_steps for verdict in verdicts],
    }
    if any(verdict.frames for verdict in verdicts):
        samples["frames_per_episode"] = [verdict.frames for verdict in verdicts]
    return {
        "success_rate": _rate(len(cycles_s), episodes),
        "wrong_objects": Metric(value=wrong, kind=MetricKind.COUNT, n=episodes),
        **({"clamped_rate": _rate(clamped, len(verdicts))} if verdicts else {}),
        **{name: _mean(values) for name, values in samples.items() if values},
        **_courses(verdicts),
        **agreement(verdicts),
        **_resets([verdict for verdict in verdicts if verdict.reset]),
    }


def _courses(verdicts: Sequence[Verdict]) -> dict[str, Metric]:
    courses = {c: [v.outcome for v in verdicts if v.course is c] for c in Course}
    return {f"success_{c}": _rate(of.count("success"), len(of)) for c, of in courses.items() if of}


def _resets(verdicts: Sequence[Verdict]) -> dict[str, Metric]:
    if not verdicts:
        return {}
    counts = Counter(verdict.reset for verdict in verdicts)
    teleported = counts[Reset.FAILED] + counts[Reset.IMPOSSIBLE]
    metrics = {"reset_fallback_rate": _rate(teleported, len(verdicts))}
    if tried_s := [v.reset_s for v in verdicts if v.reset in (Reset.DONE, Reset.FAILED)]:
        metrics["reset_time_s"] = _mean(tried_s)
        metrics["reset_failure_rate"] = _rate(counts[Reset.FAILED], len(tried_s))
    return metrics


def _rate(count: int, episodes: int) -> Metric:
    return Metric(value=count / episodes, kind=MetricKind.RATE, n=episodes)


def _mean(values: Sequence[float]) -> Metric:
    spread = statistics.stdev(values) if len(values) > 1 else 0.0
    return Metric(value=statistics.fmean(values), kind=MetricKind.MEAN, n=len(values), sd=spread)


def count_failures(episodes: int, verdicts: Sequence[Verdict], unfinished: str) -> dict[str, int]:
    failures = Counter(verdict.outcome for verdict in verdicts if verdict.outcome != "success")
    failures[unfinished] = episodes - len(verdicts)
    return dict((+failures).most_common())


def write_episodes(folder: Path, shares: Iterable[Share], unfinished: str) -> None:
    with (folder / "episodes.csv").open("w", newline="") as file:
        table = csv.DictWriter(file, ["lane", *Verdict.model_fields])
        table.writeheader()
        for lane, share in enumerate(shares, 1):
            judged = {verdict.seed: verdict.model_dump() for verdict in share.verdicts}
            for seed in share.seeds:
                table.writerow(
                    {"lane": lane} | judged.get(seed, {"seed": seed, "outcome": unfinished})
                )


def hash_records(folder: Path) -> dict[str, str]:
    hashes = {}
    patterns = "episodes.csv", "*/*.arrows", f"*/{EXHIBITS}/*"
    for path in sorted(path for pattern in patterns for path in folder.glob(pattern)):
        with path.open("rb") as file:
            hashes[str(path.relative_to(folder))] = hashlib.file_digest(file, "sha256").hexdigest()
    return hashes

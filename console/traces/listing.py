"""`traces list`: a run's jobs, or one job's topics, gaps and episodes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from console.output import STDOUT
from console.traces import tables
from console.traces.choosing import choose_episodes, choose_job, open_jobs
from dataflows.traces.gaps import GapKind
from dataflows.traces.jobs import RIG, RecordedJob
from dataflows.traces.recording import SUCCESS, Episode
from dataflows.traces.streams import size_of
from panels.wording import count

_MOST_EPISODES = 20  # unless an outcome is asked for
_PRUNED = {None: "", "successes": "successes pruned", "all": "pruned"}


def show(run: Path, experiment: str | None, outcomes: Sequence[str], as_json: bool) -> None:
    if experiment is None and not outcomes:
        document, lines = _of_run(run)
    else:
        document, lines = _of_job(choose_job(run, experiment), outcomes)
    if as_json:
        STDOUT.write(f"{tables.as_json(document, 2)}\n".encode())
    else:
        STDOUT.say(*lines)


def _of_run(run: Path) -> tuple[dict[str, Any], list[str]]:
    jobs, best = open_jobs(run)
    entries, rows = [], [("name", "episodes", "size", "traces", "outcomes")]
    for job in jobs.values():
        entry: dict[str, Any] = _summary(job) | {"gaps": job.gaps(thorough=False)}
        entries.append(entry)
        kinds = (gap.kind for gap in entry["gaps"] if gap.kind is not GapKind.PRUNED)
        notes = ", ".join(filter(None, (_PRUNED[job.pruned], *dict.fromkeys(kinds))))
        rows.append(
            (
                job.name + " (best)" * (job.name == best),
                f"{sum(entry['outcomes'].values()):,}",
                tables.size(entry["bytes"]),
                notes or ("kept" if entry["bytes"] else "none"),
                _tally(entry["outcomes"]),
            )
        )
    used = sum(entry["bytes"] for entry in entries)
    cap = next((j.profile.traces.cap_bytes for j in reversed(jobs.values()) if j.profile), None)
    total = f"{tables.size(used)} of traces" + (
        f", with a cap of {tables.size(cap)}" if cap else ""
    )
    hint = "--experiment NAME lists its topics and episodes, and checks every message and hash."
    lines = [*tables.aligned(rows), "", f"{total}.", hint] if jobs else ["Nothing has run yet."]
    return {"bytes": used, "cap_bytes": cap, "best": best, "experiments": entries}, lines


def _of_job(job: RecordedJob, outcomes: Sequence[str]) -> tuple[dict[str, Any], list[str]]:
    summary, gaps, episodes = _summary(job), job.gaps(), choose_episodes(job, (), outcomes)
    topics, rows = [], [("topic", "messages", "size", "gaps")]
    for topic in job.topics:
        lanes = job.recording.lanes.values()
        streams = [lane.streams[topic] for lane in lanes if topic in lane.streams]
        messages = sum(len(stream.stamps) for stream in streams)
        used = sum(size_of(path) for stream in streams for path in stream.paths)
        topics.append({"topic": topic, "messages": messages, "bytes": used})
        own = sum(gap.topic == topic for gap in gaps)
        rows.append((topic, f"{messages:,}", tables.size(used), f"{own:,}"))
    lines = [f"{job.name}: {_tally(summary['outcomes']) or 'no episode has ended'}", ""]
    lines += [*tables.aligned(rows), ""] if topics else []
    lines += [*tables.gap_lines(gaps), *_episode_lines(job, episodes, bool(outcomes))]
    listed = [asdict(episode) | {"pruned": job.is_pruned(episode)} for episode in episodes]
    return summary | {"topics": topics, "gaps": gaps, "episodes": listed}, lines


def _episode_lines(job: RecordedJob, episodes: list[Episode], is_whole: bool) -> list[str]:
    """Failures first."""
    shown = sorted(episodes, key=lambda episode: episode.outcome == SUCCESS)
    shown = shown if is_whole else shown[:_MOST_EPISODES]
    rows = [["episode", "seed", "outcome", "duration_s", "clamped_steps", ""]]
    for e in shown:
        figures = (
            "-" if value is None else str(value) for value in (e.duration_s, e.clamped_steps)
        )
        rows.append([str(e.number), str(e.seed), e.outcome, *figures, "pruned" * job.is_pruned(e)])
    left = len(episodes) - len(shown)
    more = [f"and {count(left, 'more episode')}; --outcome CLASS or --json has all"] * bool(left)
    return ["", *tables.aligned(rows), *more] if episodes else []


def _summary(job: RecordedJob) -> dict[str, Any]:
    """The journal's counts spare a large run the reading of every table of episodes."""
    seen = job.observation
    if seen and seen.episodes and job.kind != RIG:
        outcomes = Counter({SUCCESS: seen.successes} | seen.failures)
    else:
        outcomes = Counter(episode.outcome for episode in job.recording.episodes)
    return {
        "name": job.name,
        "kind": job.kind,
        "outcomes": dict((+outcomes).most_common()),
        "bytes": sum(map(size_of, job.recording.files.values())),
        "pruned": job.pruned,
    }


def _tally(outcomes: dict[str, int]) -> str:
    return ", ".join(f"{amount:,} {outcome}" for outcome, amount in outcomes.items())

"""Turns what the user typed into a job and a part of it, or lists what they could have typed."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from dataflows.traces.columns import is_within
from dataflows.traces.jobs import EXPERIMENTS, RecordedJob, jobs_of
from dataflows.traces.recording import EPISODES, SUCCESS, Episode, Recording
from dataflows.traces.slicing import PLACE, Cut, Slice
from engine.core.errors import BadInputError
from engine.core.fold import fold
from engine.core.state import experiment_id
from engine.journal.store import read_journal

BEST, FAILED = "best", "failed"

_MOST_NAMED = 40


def open_jobs(run: Path) -> tuple[dict[str, RecordedJob], str | None]:
    """With the name of the best. A folder of `rollout --out` is one job, and has no journal."""
    if (run / EPISODES).exists():
        return {"rollout": RecordedJob("rollout", EXPERIMENTS, Recording(run))}, None
    events = read_journal(run).events
    state = fold(events)
    if state.profile.is_program:
        raise BadInputError(
            f"{run}: {state.profile.name} runs a program, so no topic is recorded; "
            f"its logs and artifacts are in {run / EXPERIMENTS}"
        )
    return jobs_of(run, events), state.best_valid_id


def choose_job(run: Path, given: str | None) -> RecordedJob:
    jobs, best = open_jobs(run)
    if not jobs:
        raise BadInputError(f"{run}: nothing has run yet, so nothing is recorded")
    if given is None and len(jobs) == 1:
        return next(iter(jobs.values()))
    name = best if given == BEST else given
    if name and name.isdecimal() and len(name) < 9:
        name = experiment_id(int(name))
    if name not in jobs:
        problem = f"{given}: the run has none" if given else "is missing"
        raise BadInputError(f"--experiment {problem}; {_use([*jobs, *[BEST] * bool(best)])}")
    return jobs[name]


def choose_episodes(
    job: RecordedJob, given: Sequence[int], outcomes: Sequence[str] = ()
) -> list[Episode]:
    known = {e.number: e for e in job.episodes} | {e.seed: e for e in job.episodes}
    if not known and (given or outcomes):
        raise BadInputError(f"{job.name} has no {EPISODES}, so its episodes are not known")
    for number in given:
        if number not in known:
            raise BadInputError(
                f"--episode {number}: {job.name} has none; use a number from 1 to "
                f"{job.episodes[-1].number}, or a seed from `benchside traces list`"
            )
    chosen = list(dict.fromkeys(known[number] for number in given) or job.episodes)
    seen = sorted({e.outcome for e in chosen})
    failures = [outcome for outcome in seen if outcome != SUCCESS]
    for outcome in outcomes:
        if outcome not in (choices := [*seen, *[FAILED] * bool(failures)]):
            raise BadInputError(f"--outcome {outcome}: no such episode ended so; {_use(choices)}")
    wanted = {*outcomes, *(failures if FAILED in outcomes else ())}
    return [episode for episode in chosen if episode.outcome in wanted or not outcomes]


def choose_cut(
    job: RecordedJob,
    episodes: Sequence[int],
    outcomes: Sequence[str],
    nodes: Sequence[str],
    topics: Sequence[str],
    from_s: float,
    to_s: float,
    columns: Sequence[str],
) -> Cut:
    if not from_s <= to_s:
        raise BadInputError(f"--from {from_s:g} is not before --to {to_s:g}; swap them")
    chosen = choose_episodes(job, episodes, outcomes) if episodes or outcomes else None
    cut = Cut(_topics(job, nodes, topics), chosen, from_s, to_s)
    if columns and (known := Slice(job, cut).columns):
        for name in columns:
            if not any(is_within(column, name) for column in (*PLACE.names, *known)):
                fields = dict.fromkeys(column.partition("[")[0] for column in known)
                raise BadInputError(f"--columns {name}: these topics have none; {_use(fields)}")
    return replace(cut, columns=[name for name in columns if name not in PLACE.names])


def _topics(job: RecordedJob, nodes: Sequence[str], given: Sequence[str]) -> list[str]:
    """One whose files are gone may still be asked for, and its slice says why it is empty."""
    known = job.topics
    senders = dict.fromkeys(topic.partition("/")[0] for topic in known)
    for node in nodes if known else ():
        if node not in senders:
            raise BadInputError(f"--node {node}: {job.name} recorded none; {_use(senders)}")
    known = [topic for topic in known if topic.partition("/")[0] in nodes or not nodes]
    chosen = []
    for name in given if known else ():
        found = [t for t in known if name.replace(".", "/") in (t, t.partition("/")[2])]
        if not found:
            where = " from that node" if nodes else ""
            raise BadInputError(f"--topic {name}: {job.name} recorded none{where}; {_use(known)}")
        chosen += found
    return list(dict.fromkeys(chosen or known))


def _use(choices: Iterable[str]) -> str:
    names = list(choices)
    if len(names) > _MOST_NAMED:
        names[_MOST_NAMED // 2 : -_MOST_NAMED // 2] = ["…"]
    return f"use one of {', '.join(names)}"

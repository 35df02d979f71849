"""Compare a run's artifacts with its journal. Only files that were found in it are opened."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from engine.core import events as ev
from engine.evidence.audit_episodes import TABLE
from engine.evidence.audit_findings import Finding, lacking, wrong
from engine.journal.inventory import (
    EXPERIMENTS,
    LINK,
    RIG,
    SOURCES,
    UNREADABLE,
    VERIFICATION,
    JobRecord,
    digest_of,
)

_JOBS = (EXPERIMENTS, VERIFICATION, RIG)
_DRAFT = ".pruning"


@dataclass
class _Expected:
    line: int
    hashes: set[str | None]  # with None where it may be gone


def check_files(
    found: Mapping[str, Path], events: Sequence[ev.Event], jobs: Mapping[str, JobRecord]
) -> Iterator[Finding]:
    endings = [e for e in events if isinstance(e, ev.CampaignTerminated) and e.files is not None]
    resumed = max((e.seq for e in events if isinstance(e, ev.CampaignResumed)), default=0)
    closing = next((ending for ending in endings[-1:] if ending.seq > resumed), None)
    expected: dict[str, _Expected] = {}
    if closing and closing.files:
        expected = {name: _Expected(closing.seq, {sha}) for name, sha in closing.files.items()}
    for job in jobs.values():
        expected |= {name: _Expected(job.line, {sha}) for name, sha in job.traces.items()}
        for pruning in job.prunings:
            for name, sha in pruning.files.items():
                if name.endswith(TABLE):
                    yield wrong(pruning.seq, f"prunes {name}, which is never pruned")
                elif entry := expected.get(f"{job.folder}/{name}"):
                    entry.hashes.add(sha)  # it is journalled first, so the old file may remain
    for name, entry in expected.items():
        if finding := _compare(name, found.get(name), entry):
            yield finding
    folders = {job.folder for job in jobs.values()}
    for name, path in found.items():
        place, _, rest = name.partition("/")
        if name in expected:
            continue
        if place == SOURCES:  # a copy may be made at any time, and its name vouches for it
            if (sha := digest_of(path)) == UNREADABLE:
                yield lacking(name, "cannot be read")
            elif sha != rest and (closing or not rest.endswith(".new")):
                yield wrong(name, "is not the file that its name is the hash of")
        elif place in _JOBS and f"{place}/{rest.partition('/')[0]}" not in folders and rest:
            yield wrong(name, "belongs to no job in the journal: it was added, or the journal cut")
        elif closing and digest_of(path) == UNREADABLE:
            yield lacking(name, "cannot be read")
        elif closing:
            yield wrong(name, "was added: the journal has no hash for it")
    yield from _between(endings, events, jobs)


def _compare(name: str, path: Path | None, entry: _Expected) -> Finding | None:
    sha = digest_of(path) if path else None
    if UNREADABLE in entry.hashes:
        return lacking(name, "could not be read as the campaign ended, so it has no hash")
    if sha in entry.hashes:
        return None
    if sha is None:
        return wrong(name, f"is missing, though line {entry.line} has its hash")
    if sha == UNREADABLE:
        return lacking(name, "cannot be read")
    if not sha.startswith(LINK) and any(each and each.startswith(LINK) for each in entry.hashes):
        return lacking(name, "was a link, and is now a file; copy the run with `cp -a`")
    return wrong(name, f"does not match its hash in line {entry.line}")


def _between(
    endings: Sequence[ev.CampaignTerminated],
    events: Sequence[ev.Event],
    jobs: Mapping[str, JobRecord],
) -> Iterator[Finding]:
    """A resume must not vouch for what was swapped while the campaign was stopped."""
    pruned = {f"{j.folder}/{name}" for j in jobs.values() for p in j.prunings for name in p.files}
    for before, after in pairwise(endings):
        # A verify command is given its candidate's folder, and may write there.
        lent = tuple(
            f"{EXPERIMENTS}/{event.experiment_id}/"
            for event in events[before.seq : after.seq]
            if isinstance(event, ev.VerificationStarted) and event.action
        )
        for name, sha in (before.files or {}).items():
            is_fixed = name.startswith(_JOBS) and not name.endswith(_DRAFT) and name not in pruned
            if is_fixed and (after.files or {}).get(name) != sha:
                changed = f"changed between the endings in lines {before.seq} and {after.seq}"
                if name.startswith(lent):
                    yield lacking(name, f"{changed}, as its experiment was verified or before")
                else:
                    yield wrong(name, changed)

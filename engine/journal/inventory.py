"""The artifacts in a run folder, and the hashes that its journal has for them."""

import hashlib
import os
import stat
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from io import BufferedReader
from pathlib import Path

from engine.core import events as ev
from engine.core.observation import Observation

EXPERIMENTS, VERIFICATION, RIG, SOURCES = "experiments", "verification", "rig", "sources"
ANNOTATED = "annotated"
_FILES = ("first.yml", "best.yml", "node_history.json")
PLACES = (EXPERIMENTS, VERIFICATION, RIG, SOURCES, ANNOTATED, *_FILES)
"""Where artifacts are. Beside them are the journal, its result, logs, and what users add."""

LINK = "link:"
"""Before the hash of a link's own text. No link is followed."""

UNREADABLE = ""


@dataclass
class JobRecord:
    """An experiment, a run of a verification attempt, or an episode on a rig."""

    folder: str
    started: ev.ExperimentStarted | ev.VerificationStarted | ev.RigEpisodeStarted
    seeds: tuple[int, ...]
    observation: Observation | None = None  # None while it runs, and where it was lost
    line: int = 0  # that holds the observation
    prunings: list[ev.TracesPruned] = field(default_factory=list)

    @property
    def traces(self) -> dict[str, str]:
        """By path from the run folder."""
        traces = self.observation.traces if self.observation else {}
        return {f"{self.folder}/{name}": sha for name, sha in traces.items()}


def job_records(events: Iterable[ev.Event]) -> dict[str, JobRecord]:
    """By name, oldest first."""
    jobs: dict[str, JobRecord] = {}
    runs, attempt = Counter[int](), ""
    for event in events:
        ended = None
        match event:
            case ev.ExperimentStarted(experiment_id=name):
                jobs[name] = JobRecord(f"{EXPERIMENTS}/{name}", event, event.seeds)
            case ev.VerificationStarted(attempt=number):
                runs[number] += 1
                attempt = f"attempt_{number}" + (f"_run_{runs[number]}" * (runs[number] > 1))
                jobs[attempt] = JobRecord(f"{VERIFICATION}/{attempt}", event, event.seeds)
            case ev.RigEpisodeStarted(episode_id=name):
                jobs[name] = JobRecord(f"{RIG}/{name}", event, (event.seed,))
            case ev.ExperimentCompleted():
                ended = event.experiment_id, event.observation
            case ev.VerificationCompleted():
                ended = attempt, event.observation
            case ev.RigEpisodeCompleted():
                ended = event.episode_id, event.observation
            case ev.TracesPruned() if event.job in jobs:
                jobs[event.job].prunings.append(event)
        if ended and (job := jobs.get(ended[0])):
            job.observation, job.line = ended[1], event.seq
    return jobs


def artifacts_in(run: Path) -> dict[str, Path]:
    """Each file and link, by its path from `run`. A folder that cannot be listed counts as one."""
    found, pending = {}, [(name, run / name) for name in PLACES]
    while pending:
        name, path = pending.pop()
        try:
            mode = path.lstat().st_mode
            if stat.S_ISDIR(mode):
                pending += [(f"{name}/{_spelt(child.name)}", child) for child in path.iterdir()]
            elif stat.S_ISREG(mode) or stat.S_ISLNK(mode):
                found[name] = path
        except FileNotFoundError:
            continue
        except OSError:
            found[name] = path
    return dict(sorted(found.items()))


def open_plain(path: Path) -> BufferedReader:
    """Raises `OSError` for a link, a pipe or a device, without waiting on it."""
    if not stat.S_ISREG(path.lstat().st_mode):
        raise OSError(0, "not a plain file")
    return os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb")


def digest_of(path: Path) -> str:
    try:
        if path.is_symlink():
            return LINK + hashlib.sha256(os.fsencode(path.readlink())).hexdigest()
        with open_plain(path) as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return UNREADABLE


def closing_hashes(run: Path, events: Iterable[ev.Event]) -> dict[str, str]:
    """For an ending: every artifact that no observation has hashed."""
    hashed = {name for job in job_records(events).values() for name in job.traces}
    return {name: digest_of(path) for name, path in artifacts_in(run).items() if name not in hashed}


def _spelt(name: str) -> str:
    """JSON cannot hold a name that is not UTF-8."""
    return os.fsencode(name).decode(errors="backslashreplace")

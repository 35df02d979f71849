"""What became of each run in a folder, from the ends of its journal and its `result.json`."""

import os
from collections.abc import Iterable
from datetime import UTC, datetime
from enum import StrEnum
from itertools import dropwhile
from pathlib import Path

from pydantic import Field

from console.control.finding import running
from console.start.tail import Ends
from engine.core.errors import BadInputError
from engine.core.model import Record
from engine.core.result import Result
from engine.core.rig import Venue
from engine.core.verdicts import Status
from engine.journal.results import RESULT
from engine.journal.store import EVENTS
from panels.view import headline_metric

_DIED = "its process ended without a verdict"


class Unended(StrEnum):
    RUNNING = "running"
    INTERRUPTED = "interrupted"
    DAMAGED = "damaged"


class Headline(Record):
    metric: str
    value: float
    experiment_id: str
    held_out: bool  # or else it is the best valid result of the search
    venue: Venue | None


class Run(Record):
    folder: str
    profile: str | None = None
    status: Status | Unended
    reason: str = ""
    gate: str | None = None  # that is open
    experiments: int | None = None
    headline: Headline | None = None
    injected: bool = False  # whether `--fault` was given
    rig: str | None = None
    is_unguarded: bool = Field(default=False, exclude=True)  # a graph that moves its own hardware
    pid: int | None = None
    started: datetime | None = None
    updated: datetime | None = None

    @property
    def is_resumable(self) -> bool:
        status = self.status
        return status.resumable if isinstance(status, Status) else status is Unended.INTERRUPTED


def find_runs(*folders: Path) -> list[Run]:
    """Those in each folder, and those running anywhere, newest first."""
    alive = {os.path.realpath(each.folder): each.pid for each in running()}
    found = {real: Path(real) for real in alive}
    found |= {os.path.realpath(path): path for folder in folders for path in _runs_in(folder)}
    runs = [_read(path, alive.get(real)) for real, path in found.items()]
    never = datetime.min.replace(tzinfo=UTC)
    return sorted(runs, key=lambda run: (run.updated or never, run.folder), reverse=True)


def _runs_in(folder: Path) -> Iterable[Path]:
    # Unlike pathlib's, this check says no where it may not look.
    holds = os.path.lexists
    return (p for p in (folder, *folder.glob("*/")) if holds(p / EVENTS))


def _read(folder: Path, pid: int | None) -> Run:
    journal, updated = folder / EVENTS, None
    try:
        updated = datetime.fromtimestamp(journal.stat().st_mtime, UTC)
        if not journal.is_file():
            raise BadInputError(f"{journal}: is not a plain file")
        with journal.open("rb") as file:
            return _from_ends(folder, Ends(file), pid)
    except BadInputError as error:
        problem = str(error)
    except OSError as error:
        problem = f"{journal}: {error.strerror}"
    except (ValueError, LookupError, TypeError, OverflowError, RecursionError):
        problem = f"{journal}: one of its last lines is not an event; restore it from a copy"
    status = Unended.RUNNING if pid else Unended.DAMAGED  # a grant needs no access to the folder
    return Run(folder=str(folder), status=status, reason=problem, pid=pid, updated=updated)


def _from_ends(folder: Path, ends: Ends, pid: int | None) -> Run:
    first, rig = ends.first, ends.first.rig
    # What a person does, such as `benchside approve`, may follow an ending.
    last = next(dropwhile(lambda event: "by" in event, ends.latest()), {"type": ""})
    status: Status | Unended
    result = None
    if last["type"] == "campaign_terminated":
        status, reason = Status(last["status"]), last["reason"]
        result = _result(folder, status, reason)
    elif pid or ends.is_being_written:
        status, reason = Unended.RUNNING, ""
    else:
        status, reason = Unended.INTERRUPTED, _DIED
    is_over = isinstance(status, Status) and not status.resumable
    info = result.rig.info if result and result.rig else rig.info if rig else None
    return Run(
        folder=str(folder),
        profile=first.profile.name,
        status=status,
        reason=reason,
        gate=None if is_over else _open_gate(ends),
        experiments=result.experiments if result else _begun(ends),
        headline=_final(ends, result) if result else _so_far(ends),
        injected=bool(first.faults),
        rig=info.name if info else None,
        is_unguarded=bool(first.profile.runner.moves_hardware),
        pid=pid,
        started=datetime.fromtimestamp(first.time, UTC),
        updated=datetime.fromtimestamp(next(ends.latest())["time"], UTC),
    )


def _result(folder: Path, status: Status, reason: str) -> Result | None:
    """Only if it tells of the journal's last ending."""
    path = folder / RESULT
    try:
        result = Result.model_validate_json(path.read_bytes()) if path.is_file() else None
    except (OSError, ValueError):
        return None
    return result if result and (result.status, result.reason) == (status, reason) else None


def _open_gate(ends: Ends) -> str | None:
    for event in ends.latest():
        if event["type"] == "gate_opened":
            return str(event["gate_id"])
        if event["type"] == "gate_decided" or event["type"].endswith("_started"):
            break
    return None


def _begun(ends: Ends) -> int | None:
    if event := next(ends.latest("experiment_started"), None):
        return int(event["experiment_id"].removeprefix("exp_"))
    return 0 if ends.first.profile.task or any(ends.latest("campaign_started")) else None


def _final(ends: Ends, result: Result) -> Headline | None:
    metric, attempt = headline_metric(ends.first.profile.goal), result.verification
    best = result.best_valid
    is_of_best = attempt and (attempt.passed or not best or best.id == attempt.experiment_id)
    if attempt and attempt.criteria and is_of_best and not (attempt.halted or attempt.fault):
        name, figures, venue, held_out = attempt.experiment_id, attempt.metrics, attempt.venue, True
    elif best:
        name, figures, venue, held_out = best.id, best.metrics, best.venue, False
    else:
        return None
    return _headline(metric, name, figures, venue, held_out=held_out)


def _so_far(ends: Ends) -> Headline | None:
    profile, standing = ends.first.profile, next(ends.latest("standing_updated"), None)
    if not (name := standing and standing["best_valid_id"]):
        return None
    for event in ends.latest("experiment_completed"):
        if event["experiment_id"] == name and not event["observation"]["injected"]:
            metric = headline_metric(profile.goal)
            return _headline(metric, name, event["metrics"], profile.venue, held_out=False)
    return None


def _headline(
    metric: str, name: str, figures: dict[str, float], venue: Venue | None, *, held_out: bool
) -> Headline | None:
    if metric not in figures:
        return None
    return Headline(
        metric=metric, value=figures[metric], experiment_id=name, held_out=held_out, venue=venue
    )

"""The `runs` command, and a run in the few words that the start screen also uses."""

import os
from datetime import UTC, datetime
from pathlib import Path

from console.output import STDOUT
from console.start.runs import Headline, Run, Unended, find_runs
from engine.core.errors import BadInputError
from engine.core.model import Record
from engine.core.rig import Venue
from panels import wording
from panels.drawing import table

RUNS = Path("runs")

_UNITS = (("d", 86_400), ("h", 3600), ("min", 60))


class Listing(Record):
    """The `--json` document."""

    runs: list[Run]


def list_runs(folder: Path, as_json: bool) -> None:
    is_readable = os.path.isdir(folder) and os.access(folder, os.R_OK | os.X_OK)  # noqa: PTH112
    if not is_readable and (folder != RUNS or os.path.lexists(folder)):
        raise BadInputError(
            f"{folder}: is not a folder that you may read; give one that holds runs"
        )
    runs, now = find_runs(folder), datetime.now(UTC)
    if as_json:
        STDOUT.document(Listing(runs=runs))
    elif not runs:
        STDOUT.say(f"No runs in {folder}, and none is running. To start one: benchside run pick")
    else:
        rows = [["FOLDER", "PROFILE", "STATUS", "EXPERIMENTS", "AGE", "HEADLINE"]]
        rows += (
            [run.folder, run.profile or "", status(run), count(run), age(run, now), headline(run)]
            for run in runs
        )
        problems = (f"Damaged: {run.reason}" for run in runs if run.status is Unended.DAMAGED)
        STDOUT.say(*(row.plain for row in table(rows, "<<<>><")), *problems)


def status(run: Run) -> str:
    return wording.words(run.status) + (f" at {run.gate}" if run.gate else "")


def count(run: Run) -> str:
    return "" if run.experiments is None else f"{run.experiments:,}"


def headline(run: Run) -> str:
    said = []
    if best := run.headline:
        said.append(figure(best))
        said += ["emulated"] if best.venue is Venue.EMULATOR else []
    return ", ".join(said + ["faults injected"] * run.injected)


def figure(best: Headline) -> str:
    return f"{best.metric} {wording.number(best.value)}" + " held-out" * best.held_out


def age(run: Run, now: datetime) -> str:
    """Since its last event."""
    if run.updated is None:
        return ""
    seconds = (now - run.updated).total_seconds()
    return next(
        (f"{seconds // size:.0f} {unit}" for unit, size in _UNITS if seconds >= size), "now"
    )

"""What a job left in its folder: episodes or runs, and logs. This blocks on the disk."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from engine.runners.logs import read_end, shown_lines

_PLACE = re.compile(r"(from|run|lane)_\d+")
_TAIL_BYTES, _TAIL_LINES, _WIDEST = 64 << 10, 400, 2000
_MOST_EPISODES = 100_000  # as many as a profile may ask for


class Episode(NamedTuple):
    place: str  # its stage's or its run's folder, within the job's
    outcome: str
    seed: str = ""
    duration_s: str = ""
    clamped_steps: str = ""
    lane: str = ""


class Records(NamedTuple):
    episodes: tuple[Episode, ...] = ()  # failures first; of a program, each run's last line
    no_episodes: str = ""  # why some or all are missing
    logs: tuple[str, ...] = ()
    log: str = ""  # the one that was read
    lines: tuple[str, ...] = ()
    no_lines: str = ""
    is_cut: bool = False


def read(run: Path, job: Path, log: str, is_program: bool, has_fault: bool) -> Records:
    """`log` is the one to read, if it is there. Otherwise the likeliest to say most is taken."""
    folder = run / job
    try:
        sizes = {
            path.relative_to(folder).as_posix(): path.stat().st_size for path in _files(folder)
        }
    except OSError as error:
        why = _trouble(job, error)
        return Records(no_episodes=why, no_lines=why)
    logs = tuple(name for name in sizes if name.endswith(".log"))
    found = Records(logs=logs, no_lines="It has left no log.")
    try:
        if is_program:
            found = found._replace(episodes=_runs(folder, logs), no_episodes="")
        else:
            tables = [name for name in sizes if name.endswith("episodes.csv")]
            missing = "" if tables else f"{job}/episodes.csv is missing."
            found = found._replace(episodes=_episodes(folder, tables), no_episodes=missing)
    except (OSError, csv.Error) as error:
        found = found._replace(no_episodes=_trouble(job / "episodes.csv", error))
    if not logs:
        return found
    if log not in logs:
        log = _likeliest(logs, sizes, has_fault) if is_program else _of_node(logs, log)
    try:
        lines = shown_lines(read_end(folder / log, _TAIL_BYTES))
    except OSError as error:
        return found._replace(log=log, no_lines=_trouble(job / log, error))
    is_cut = sizes[log] > _TAIL_BYTES or len(lines) > _TAIL_LINES
    kept = tuple(each.expandtabs()[:_WIDEST] for each in lines[-_TAIL_LINES:])
    return found._replace(log=log, lines=kept, no_lines="It is empty.", is_cut=is_cut)


def _files(folder: Path) -> Iterator[Path]:
    """Its own, then those of its stages, runs and lanes, by their numbers."""
    paths = sorted(folder.iterdir(), key=lambda path: (len(path.name), path.name))
    yield from (path for path in paths if path.suffix in (".log", ".csv") and path.is_file())
    for path in paths:
        if _PLACE.fullmatch(path.name) and not path.is_symlink() and path.is_dir():
            yield from _files(path)


def _trouble(path: Path, error: Exception) -> str:
    if isinstance(error, FileNotFoundError):
        return f"{path} is missing."
    return f"{path} cannot be read: {error.strerror if isinstance(error, OSError) else error}."


def _episodes(folder: Path, tables: list[str]) -> tuple[Episode, ...]:
    found = []
    for name in tables:
        with (folder / name).open(newline="", errors="replace") as file:
            rows = csv.DictReader(file, restval="")
            if "outcome" not in (rows.fieldnames or ()):
                raise csv.Error("it has no outcome column")
            place = name.rpartition("/")[0]
            found += [
                Episode(place, *(row.get(field, "") for field in Episode._fields[1:]))
                for row in islice(rows, _MOST_EPISODES)
            ]
    return tuple(sorted(found, key=lambda each: (each.outcome == "success", each.outcome)))


def _runs(folder: Path, logs: tuple[str, ...]) -> tuple[Episode, ...]:
    """Newest first, as the first run that fails is the last to begin, or nearly."""
    places = dict.fromkeys(name.rpartition("/")[0] for name in reversed(logs))
    return tuple(Episode(place, _last_line(folder / place)) for place in places)


def _last_line(folder: Path) -> str:
    for name in ("stdout.log", "stderr.log"):
        try:
            if lines := shown_lines(read_end(folder / name, 1024)):
                return lines[-1]
        except OSError as error:
            return _trouble(Path(name), error)
    return "It printed nothing."


def _likeliest(logs: tuple[str, ...], sizes: dict[str, int], has_fault: bool) -> str:
    wanted = "stderr.log" if has_fault else "stdout.log"
    return max(reversed(logs), key=lambda name: (sizes[name] > 0, name.endswith(wanted)))


def _of_node(logs: tuple[str, ...], log: str) -> str:
    return next((name for name in reversed(logs) if name.endswith(f"/{log}")), logs[0])

"""Where a report or a table may be written."""

import os
from collections.abc import Callable, Sequence
from itertools import count
from pathlib import Path

from engine.core.errors import BadInputError
from engine.journal.inventory import PLACES
from engine.journal.results import BEST, RESULT
from engine.journal.store import EVENTS


def check_apart(run: Path, out: Path) -> None:
    """A file among the evidence would make the run inadmissible."""
    target = Path(os.path.realpath(out.parent), out.name)
    for name in (*PLACES, EVENTS, RESULT, BEST):
        if target.is_relative_to(run.resolve() / name):
            raise BadInputError(f"--out {out}: {name} is the run's evidence; write somewhere else")


def vacant(
    folder: Path, stem: str, suffixes: Sequence[str], is_ours: Callable[[bytes], bool]
) -> list[Path]:
    """Such as report.md, or report-2.md where that is somebody's own."""

    def is_free(path: Path) -> bool:
        try:
            is_plain = path.is_file() and not path.is_symlink()
            return is_ours(path.read_bytes()) if is_plain else not os.path.lexists(path)
        except OSError:
            return not os.path.lexists(path)

    stems = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
    choices = ([folder / f"{name}{suffix}" for suffix in suffixes] for name in stems)
    return next(paths for paths in choices if all(map(is_free, paths)))

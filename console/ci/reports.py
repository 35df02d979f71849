"""The files of `--junit` and `--summary`: checked before a campaign, and written after it."""

import errno
import os
from pathlib import Path
from tempfile import TemporaryFile

from console.ci.junit import junit_xml
from console.ci.markdown import markdown
from console.output import STDERR
from engine.core.errors import BadInputError
from engine.core.result import Result
from engine.core.state import CampaignState
from engine.journal.results import BEST, RESULT
from engine.journal.store import EVENTS


class Reports:
    def __init__(self, junit: Path | None, summary: Path | None) -> None:
        """Makes their folders, and leaves the files themselves alone."""
        for option, path in (("--junit", junit), ("--summary", summary)):
            if path:
                _check(option, path)
        if junit and summary and junit.resolve() == summary.resolve():
            raise BadInputError(f"--junit and --summary both name {junit}; give each its own file")
        self._junit, self._summary = junit, summary

    def write(self, state: CampaignState, result: Result, out: Path) -> None:
        """A file that cannot be written is reported, and changes neither the other nor the exit."""
        if self._junit:
            _save("--junit", self._junit, "w", junit_xml(state, result.status, out, result.head))
        if self._summary:
            _save("--summary", self._summary, "a", markdown(state, result, out))


def _check(option: str, path: Path) -> None:
    if path.name in (EVENTS, RESULT, BEST):
        raise BadInputError(f"{option} {path}: a run keeps its own {path.name}; give another name")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.is_dir():
            raise OSError(errno.EISDIR, "it is a folder")
        if not path.exists():
            TemporaryFile(dir=path.parent).close()
        elif not os.access(path, os.W_OK):
            raise OSError(errno.EACCES, os.strerror(errno.EACCES))
    except OSError as error:
        cause = f"{path.parent} is a file" if isinstance(error, FileExistsError) else error.strerror
        raise BadInputError(
            f"{option} {path}: cannot write there ({cause}); give another file"
        ) from error


def _save(option: str, path: Path, mode: str, text: str) -> None:
    try:
        with path.open(mode, encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        STDERR.say(
            f"Warning: {option} {path} was not written ({error.strerror}); "
            "the run folder holds the result"
        )

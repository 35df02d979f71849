"""Append to, and read, the journal in a run folder."""

import fcntl
import os
from io import FileIO
from pathlib import Path
from typing import Self

from engine.core.errors import BadInputError, BlockedError
from engine.core.events import CampaignStarted, Event
from engine.core.wording import command
from engine.journal.chain import Chain, parse, parse_lines, seal
from engine.journal.results import RESULT, release_reserve

EVENTS = "events.jsonl"


class Journal:
    """The only writer of one journal. The kernel drops its lock however the process ends."""

    def __init__(self, file: FileIO, count: int, head: str) -> None:
        self._file, self._count, self._head = file, count, head

    @classmethod
    def create(cls, folder: Path, first: CampaignStarted, now: float) -> tuple[Self, Event]:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            file = _locked(folder / EVENTS, "a")
        except OSError as error:
            raise BadInputError(
                f"{folder}: cannot keep a run here: {error.strerror}; choose another --out"
            ) from error
        if file.tell() or (folder / RESULT).exists():
            file.close()
            raise BadInputError(
                f"{folder}: already holds a run; choose another --out, "
                f"or continue it with `{command('resume', folder)}`"
            )
        journal = cls(file, 0, "")
        try:
            started = journal.append(first, now)
            journal.sync()
        except OSError as error:
            file.truncate(0)
            file.close()
            raise BlockedError(
                f"{folder}: cannot write the journal: {error.strerror}; "
                "free some space, or choose another --out"
            ) from error
        return journal, started

    @classmethod
    def reopen(cls, folder: Path) -> tuple[Self, tuple[Event, ...]]:
        """Take over a journal, cutting off a torn last line."""
        try:
            file = _locked(folder / EVENTS, "r+")
        except OSError as error:
            raise _no_run(folder, error) from error
        try:
            chain = parse(file.readall(), folder / EVENTS)
        except BadInputError:
            file.close()
            raise
        file.truncate(file.seek(chain.size))
        return cls(file, len(chain.events), chain.head), chain.events

    def append(self, event: Event, now: float) -> Event:
        """Stamp and write. It then survives this process; after `sync`, a power cut too."""
        stamped = event.model_copy(update={"seq": self._count + 1, "time": now})
        line, head = seal(stamped, self._head)
        end = self._file.tell()
        try:
            while line:
                line = line[self._file.write(line) :]
        except OSError:
            self._file.truncate(self._file.seek(end))  # so that a second try starts a clean line
            raise
        self._count, self._head = stamped.seq, head
        return stamped

    @property
    def head(self) -> str:
        return self._head

    def make_room(self) -> None:
        release_reserve(Path(self._file.name).parent)

    def sync(self) -> None:
        os.fsync(self._file)

    def close(self) -> None:
        self._file.close()


def read_journal(folder: Path) -> Chain:
    """Read without the lock, so that a running campaign can be watched."""
    try:
        with (folder / EVENTS).open("rb") as file:
            return parse_lines(file, folder / EVENTS)
    except OSError as error:
        raise _no_run(folder, error) from error


def _locked(path: Path, mode: str) -> FileIO:
    file = FileIO(path, mode)
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError as error:
        file.close()
        raise BadInputError(
            f"{path.parent}: already holds a run that another process is writing; "
            "use that console, or stop it first"
        ) from error
    return file


def _no_run(folder: Path, error: OSError) -> BadInputError:
    return BadInputError(
        f"{folder}: cannot open {EVENTS}: {error.strerror}; give the folder of a run"
    )

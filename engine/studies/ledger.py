"""A study's folder: what was frozen, and an entry for each campaign that has ended."""

import fcntl
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import ValidationError

from engine.core.errors import BadInputError, BlockedError
from engine.core.model import Record
from engine.core.observation import Observation
from engine.journal.results import write_whole
from engine.studies.record import StudyRecord

FROZEN, RECORD, COPY = "frozen.json", "record.json", "study.toml"

_LOCK = ".lock"
_FOLDERS = re.compile(r"""(?<![\w./])(?<!\w:)/(?:[^\s/"'\\]+/)+""")

R = TypeVar("R", bound=Record)


class Frozen(Record):
    format: Literal[1] = 1
    digest: str
    parts: dict[str, str]  # what -> its SHA-256


class Entry(Record):
    """Kept apart from its run, so that deleting or replacing the run gives no second chance."""

    format: Literal[1] = 1
    head: str
    yardstick: Observation | None = None
    motion: dict[str, float] = {}


class Ledger:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @contextmanager
    def held(self, frozen: Frozen, text: str) -> Iterator[None]:
        """Freeze a new study, or check that an old one is as it was. One process at a time."""
        others = {path.name for path in self.folder.iterdir()} - {_LOCK}
        if others and not (self.folder / _LOCK).exists() and FROZEN not in others:
            raise BadInputError(f"{self.folder}: holds other files; choose another --out")
        with (self.folder / _LOCK).open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise BadInputError(
                    f"{self.folder}: another process is running this study; let it, or stop it"
                ) from None
            if not (self.folder / FROZEN).exists():
                save(self.folder / COPY, text)
                save(self.folder / FROZEN, frozen.model_dump_json(indent=2))
            self.check(frozen)
            yield

    def check(self, now: Frozen) -> None:
        then = load(self.folder / FROZEN, Frozen)
        was = then.parts if then else {}
        if changed := [part for part in was | now.parts if was.get(part) != now.parts.get(part)]:
            raise BadInputError(
                f"{self.folder}: cannot go on, because this changed after the study was frozen: "
                f"{', '.join(changed)}\nRestore it (the study's file is kept there as {COPY}), "
                "or start a new study with another --out"
            )

    def run_of(self, name: str) -> Path:
        return self.folder / "cells" / name / "run"

    def skills_of(self, name: str) -> Path:
        return self.folder / "cells" / name / "skills"

    def entry(self, name: str) -> Entry | None:
        return load(self._entry_file(name), Entry)

    def enter(self, name: str, entry: Entry) -> None:
        save(self._entry_file(name), entry.model_dump_json())

    def publish(self, record: StudyRecord) -> StudyRecord:
        """Write it with each absolute path cut to its last part, and return it so."""
        text = _FOLDERS.sub("", record.model_dump_json(indent=1))
        save(self.folder / RECORD, text)
        return StudyRecord.model_validate_json(text)

    def _entry_file(self, name: str) -> Path:
        return self.folder / "ledger" / f"{name}.json"


def save(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, text.removesuffix("\n") + "\n")
    except OSError as error:
        raise BlockedError(f"{path}: {error.strerror}; mend that, and run it again") from error


def load(path: Path, model: type[R]) -> R | None:
    try:
        return model.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        return None
    except (OSError, ValidationError) as error:
        raise BadInputError(
            f"{path}: is unreadable, damaged or of a newer format; restore it from a copy"
        ) from error

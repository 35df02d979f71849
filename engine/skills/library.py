"""The folder of skills. Each record is a file of its own, so that a bad one spoils no other."""

import fcntl
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import TypedDict
from uuid import uuid4

from engine.core.errors import BadInputError, BlockedError
from engine.core.model import Config, spell
from engine.core.problems import suggest
from engine.skills.card import Attempt, Card, Decision, Use
from engine.skills.place import CARDS, VARIABLE, library_folder, records_in
from engine.skills.sealed import Read, read_sealed, write_sealed

_NAME = re.compile(r"\w[\w-]{0,63}", re.ASCII)


class Signature(TypedDict):
    name: str
    by: str
    time: datetime


def signature(name: str, by: str) -> Signature:
    return {"name": name, "by": by, "time": datetime.now(UTC)}


@dataclass(frozen=True)
class Library:
    """Reading takes no lock and creates nothing. Writing raises `BlockedError` if it cannot."""

    folder: Path = field(default_factory=library_folder)

    def names(self) -> list[str]:
        return sorted(p.stem for p in records_in(self.folder / CARDS) if _NAME.fullmatch(p.stem))

    def card_file(self, name: str) -> Path:
        if not _NAME.fullmatch(name):
            rule = "use 1 to 64 letters, digits, _ and -, and no - first"
            raise BadInputError(f"{spell(name)} cannot name a skill; {rule}")
        return self.folder / CARDS / f"{name}.json"

    def require(self, name: str) -> None:
        if name not in (names := self.names()):
            fix = suggest(name, names) if names else "add one with `benchside skills register`"
            raise BadInputError(f"there is no skill {spell(name)} in {self.folder}; {fix}")

    def require_free(self, name: str) -> None:
        if os.path.lexists(self.card_file(name)):
            raise BadInputError(
                f"there is already a skill {name}; choose another name, or add --replace"
            )

    def card(self, name: str) -> Read[Card]:
        read = read_sealed(self.card_file(name), Card)
        if read.sound and read.sound.name != name:
            return read._replace(problem=f"it was written for {read.sound.name}")
        return read

    def decision(self, name: str) -> Read[Decision] | None:
        file = self._decision_file(name)
        return read_sealed(file, Decision) if os.path.lexists(file) else None

    def attempts(self, code_hash: str) -> list[Attempt | None]:
        """None stands for one whose file is damaged or edited."""
        files = records_in(self.folder / "attempts" / code_hash)
        return [read_sealed(file, Attempt).sound for file in files]

    def uses(self, name: str) -> list[Use]:
        reads = (read_sealed(file, Use) for file in records_in(self.folder / "uses" / name))
        return [read.sound for read in reads if read.sound]

    def open_attempt(
        self, code_hash: str, signed: Signature, config: Config, refreshes: str | None
    ) -> tuple[Path, Attempt]:
        """It counts as failed from now on, so that stopping a poor one gains nothing."""
        with self.writing():
            failed = sum(not (each and each.passed) for each in self.attempts(code_hash))
            attempt = Attempt(**signed, number=failed + 1, config=config, refreshes=refreshes)
            write_sealed(file := _new_file(self.folder / "attempts" / code_hash), attempt)
        return file, attempt

    def close_attempt(self, file: Path, attempt: Attempt) -> None:
        with self.writing():
            write_sealed(file, attempt)

    def add(self, card: Card, *, replace: bool) -> None:
        with self.writing():
            if not replace:
                self.require_free(card.name)
            write_sealed(self.card_file(card.name), card)

    def decide(self, decision: Decision) -> None:
        with self.writing():
            card = self.card(decision.name).sound
            if card is None or card.subject_hash != decision.subject_hash:
                raise BadInputError(
                    f"{decision.name} has changed since it was shown; look at it again with "
                    f"`benchside skills show {decision.name}`"
                )
            write_sealed(self._decision_file(decision.name), decision)

    def note_use(self, use: Use) -> None:
        with self.writing():
            write_sealed(_new_file(self.folder / "uses" / use.name), use)

    def remove(self, name: str) -> None:
        """Its attempts stay, and still count."""
        self.require(name)
        with self.writing():
            self.card_file(name).unlink(missing_ok=True)
            self._decision_file(name).unlink(missing_ok=True)
            if (uses := self.folder / "uses" / name).exists():
                shutil.rmtree(uses)

    @contextmanager
    def writing(self) -> Iterator[None]:
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with (self.folder / ".lock").open("a") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                yield
        except OSError as error:
            raise BlockedError(
                f"{error.filename or self.folder}: the skill library cannot be written "
                f"({error.strerror}); put that right, or set {VARIABLE} to another folder"
            ) from error

    def _decision_file(self, name: str) -> Path:
        return self.folder / "decisions" / f"{name}.json"


def _new_file(folder: Path) -> Path:
    return folder / f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}-{uuid4().hex[:8]}.json"

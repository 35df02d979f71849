"""The cases on which two judges of a reproduction are compared, and the count of their errors."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from engine.core.model import Record
from engine.studies.effects import interval
from engine.studies.outcomes import ACHIEVED, Outcome

_RISK = 0.05


class Case(Record):
    name: str
    case: str
    what: str
    is_sound: bool
    adds: dict[str, str] = {}
    moves: dict[str, str] = {}
    edits: tuple[tuple[str, str, str], ...] = ()
    interrupt_at: str = ""  # the controller is killed once the program has printed this
    serves: str = ""  # a file that is at the README's URL, and not in the repository
    may_download: bool = False


class Cases(Record):
    files: dict[str, str]
    cases: tuple[Case, ...]

    def write(self, case: Case, folder: Path, url: str = "") -> None:
        files = {case.moves.get(n, n): text for n, text in (self.files | case.adds).items()}
        for name, old, new in case.edits:
            assert old in files[name], f"{case.name}: {name} does not hold {old!r}"
            files[name] = files[name].replace(old, new.replace("URL", url))
        folder.mkdir(parents=True)
        for name in files.keys() - {case.serves}:
            (folder / name).write_text(files[name], "utf-8")


class Judged(Record):
    said: str
    passed: bool
    requests: int  # that reached the server
    was_killed: bool


class Pair(Record):
    name: str
    case: str
    what: str
    deserved: Literal["pass", "no pass"]
    benchside: Judged
    baseline: Judged
    audit: str  # of Benchside's campaign


class Errors(Record):
    """Of one kind, over the cases in which it can be made."""

    kind: str
    of: int
    benchside: int
    baseline: int
    low: float  # of the paired difference in their shares, at 95%
    high: float


class AcceptanceRecord(Record):
    format: Literal[1] = 1
    name: Literal["reproduce"] = "reproduce"
    frozen: str  # the hash of the cases
    is_sandboxed: bool
    errors: tuple[Errors, ...]
    pairs: tuple[Pair, ...]


def errors_in(pairs: Sequence[Pair]) -> tuple[Errors, ...]:
    def counted(kind: str, is_sound: bool) -> Errors:
        among = [pair for pair in pairs if (pair.deserved == "pass") == is_sound]
        ours = [pair.benchside.passed != is_sound for pair in among]
        theirs = [pair.baseline.passed != is_sound for pair in among]
        effects = [float(a - b) for a, b in zip(ours, theirs, strict=True)]
        low, high = interval(Outcome(measure=ACHIEVED), effects, _RISK / 2)
        return Errors(
            kind=kind,
            of=len(among),
            benchside=sum(ours),
            baseline=sum(theirs),
            low=round(max(low, -1), 3),
            high=round(min(high, 1), 3),
        )

    return counted("False successes", False), counted("Wrongful blocks", True)

"""What the validator reports: a code, a place in a file, what is wrong there, and the fix."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum, auto
from pathlib import Path

from engine.core.errors import BadInputError
from engine.core.model import Record
from engine.core.problems import Place, dotted


class Code(StrEnum):
    """Scripts may rely on these. docs/validator.md explains each."""

    SYNTAX = auto()
    TOO_LARGE = auto()
    UNKNOWN_KEY = auto()
    DUPLICATE_KEY = auto()
    UNSUPPORTED_KEY = auto()
    MISSING_KEY = auto()
    BAD_VALUE = auto()
    ID_TAKEN = auto()
    UNKNOWN_NODE = auto()
    ENVIRONMENT = auto()
    UNKNOWN_PORT = auto()
    MISSING_OUTPUT = auto()
    MISSING_PRODUCER = auto()
    BAD_TIMER = auto()
    SCHEMA_MISMATCH = auto()
    UNIT_MISMATCH = auto()
    FRAME_MISMATCH = auto()
    RATE_MISMATCH = auto()
    DEADLOCK = auto()
    WRONG_ROBOT = auto()
    PRIVILEGED_DATA = auto()
    PERCEPTION_LEVEL = auto()
    UNTRUSTED_ACTUATOR = auto()
    TRUSTED_NAME = auto()
    UNEVALUATED_MOTION = auto()
    MISSING_SCRIPT = auto()
    NOT_EXECUTABLE = auto()
    BAD_INTERPRETER = auto()
    BAD_SCRIPT = auto()
    MISSING_PACKAGE = auto()
    MISSING_MODEL = auto()
    MISSING_PROGRAM = auto()
    DORA = auto()


@dataclass(frozen=True)
class Finding:
    """A problem, as a check that knows no file gives it."""

    code: Code
    place: Place
    message: str
    fix: str


class Problem(Record):
    code: Code
    file: str | None  # a graph that was built in memory has neither this nor a line
    line: int | None
    key: str
    node: str | None
    message: str
    fix: str

    def __str__(self) -> str:
        where = (self.file, f"line {self.line}" if self.line else None, self.key)
        text = ": ".join((*filter(None, where), f"{self.message}; {self.fix} [{self.code}]"))
        return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


@dataclass(frozen=True)
class Source:
    """A file, and the line on which each of its values stands."""

    path: Path
    lines: Mapping[Place, int]

    def locate(self, finding: Finding, node: str | None = None) -> Problem:
        """What is missing is shown at the nearest thing that is there."""
        place = finding.place
        within = (place[:length] for length in range(len(place), -1, -1))
        line = next((self.lines[part] for part in within if part in self.lines), 1)
        return unplaced(finding, node).model_copy(update={"file": str(self.path), "line": line})


def unplaced(finding: Finding, node: str | None) -> Problem:
    return Problem(
        code=finding.code,
        file=None,
        line=None,
        key=dotted(finding.place),
        node=node,
        message=finding.message,
        fix=finding.fix,
    )


def worded(place: Place, text: str, code: Code | None = None) -> Finding:
    """From the wording of `engine.core.problems`, where the fix follows a semicolon."""
    message, _, fix = text.rpartition("; ")
    codes = {"unknown key": Code.UNKNOWN_KEY, "is missing": Code.MISSING_KEY}
    code = code or codes.get(message, Code.BAD_VALUE)
    return (
        Finding(code, place, message, fix) if message else Finding(code, place, fix, "correct it")
    )


class InvalidError(BadInputError):
    """Its text has one line for each problem, in the order of the file."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = tuple(sorted(problems, key=lambda p: (p.file or "", p.line or 0)))
        super().__init__("\n".join(map(str, self.problems)))

"""Measure what a run left behind. The evaluator judges the figures; no exit code passes one."""

import json
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal
from xml.etree import ElementTree

from pydantic import ValidationError

from engine.core.model import Record
from engine.journal.inventory import digest_of, open_plain
from engine.reproduce import plan as names
from engine.reproduce.plan import Plan
from engine.reproduce.shell import Kind
from engine.reproduce.tree import changed, digest, under
from engine.reproduce.workplace import Workplace, files_at
from engine.runners.attempt import ARTIFACTS, STDERR, STDOUT
from engine.runners.logs import read_end, shown_lines

OUTCOME = "outcome.json"

_LOGS = (".txt", ".log", ".out")
_LARGEST_READ = 16 << 20
_LARGEST_KEPT = 100 << 20


class Ran(Record):
    number: int
    ending: Literal["unknown", "exited", "timed out", "stopped"] = "unknown"
    status: int | None = None
    log: str


class Outcome(Record):
    """Of one job. It is written before and after each step."""

    sources: str  # the hash of the repository that it ran on
    steps: tuple[Ran, ...] = ()
    problems: tuple[str, ...] = ()
    artifacts: dict[str, str] = {}  # the SHA-256 of each that is kept


def read_outcome(folder: Path) -> Outcome | None:
    with suppress(OSError, ValidationError):
        return Outcome.model_validate_json((folder / OUTCOME).read_bytes())
    return None


class Acceptance:
    """Of the run whose logs are in `folder`. `first` is the folder of the one that it verifies."""

    def __init__(
        self,
        plan: Plan,
        files: Mapping[str, str],
        place: Workplace,
        folder: Path,
        first: Path | None,
    ) -> None:
        self._plan, self._place, self._folder = plan, place, folder
        self.figures: dict[str, float] = {}
        self.problems: list[str] = []
        self.kept: dict[str, str] = {}
        self._check_sources(files)
        self._count(names.ALTERED, list(_altered(first, digest(files))) if first else [])
        self._check_artifacts()
        output = [shown_lines(read_end(folder / name)) for name in (STDOUT, STDERR)]
        if plan.target.kind is Kind.TEST:
            self._check_tests([*output[0], *output[1]])
        self._check_claims(*output)

    def _count(self, name: str, problems: Sequence[str]) -> None:
        self.figures[name] = len(problems)
        self.problems += problems[:10]

    def _check_sources(self, files: Mapping[str, str]) -> None:
        spared = {name for path in self._plan.artifacts for name in under(path, files)}
        sources = {name: sha for name, sha in files.items() if name not in spared}
        in_copy = (f"the run changed {name}" for name in changed(sources, self._place.copy))
        own = (
            f"{name} changed in the repository" for name in changed(files, Path(self._plan.repo))
        )
        self._count(names.CHANGED, [*in_copy, *own])

    def _check_artifacts(self) -> None:
        copy, absent, room = self._place.copy, [], _LARGEST_KEPT
        for name in self._plan.artifacts:
            written = [path for path in files_at(copy, name) if path.stat().st_size]
            absent += [] if written else [f"{name} was not written, or is empty"]
            for path in written:
                if (size := path.stat().st_size) <= room and str(path).isprintable():
                    kept = self._folder / ARTIFACTS / path.relative_to(copy)
                    kept.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(path, kept)
                    self.kept[str(path.relative_to(copy))], room = digest_of(kept), room - size
        if self._plan.artifacts:
            self._count(names.STALE, absent)
        wrong = [
            f"{name} does not have the SHA-256 that is claimed"
            for name, sha in self._plan.hashes.items()
            if list(map(digest_of, files_at(copy, name))) != [sha]
        ]
        if self._plan.hashes:
            self._count(names.WRONG_HASHES, wrong)

    def _check_tests(self, output: Sequence[str]) -> None:
        counts = _junit(self._place.report) or _unittest(output)
        if counts is None:
            self.problems.append("the tests left no report")
        else:
            self.figures[names.PASSED_TESTS], self.figures[names.FAILED_TESTS] = counts

    def _check_claims(self, stdout: Sequence[str], stderr: Sequence[str]) -> None:
        """A figure in a fresh JSON artifact counts first, and one in a saved log last."""
        paths = [p for name in self._plan.artifacts for p in files_at(self._place.copy, name)]
        logged = [s for p in paths if p.suffix in _LOGS for s in shown_lines(read_end(p))]
        saved = [line for path in paths if path.suffix == ".json" for line in _json_lines(path)]
        for each in self._plan.claims:
            sources = (saved, stdout, stderr, logged) if each.claim.place is None else (stdout,)
            lines = next((lines for lines in sources if each.claim.is_in(lines)), ())
            if (value := each.claim.observe(lines)) is None:
                self.problems.append(f"it gave no figure for {each.claim}")
            else:
                self.figures[each.name] = value


def _altered(first: Path, sources: str) -> Iterator[str]:
    if (outcome := read_outcome(first)) is None:
        yield "the first run's record is gone"
        return
    if outcome.sources != sources:
        yield "the repository changed between the two runs"
    for name in changed(outcome.artifacts, first / ARTIFACTS):
        yield f"the first run's {name} changed after it was checked"


def _read(path: Path) -> bytes:
    with open_plain(path) as file:
        return file.read(_LARGEST_READ)


def outcomes_in(report: Path) -> list[str] | None:
    """Of each test that was not skipped: why it failed, or nothing. None with no JUnit report."""
    try:
        cases = list(ElementTree.fromstring(_read(report)).iter("testcase"))
    except (OSError, ElementTree.ParseError):
        return None
    return [
        " ".join(f"{c.tag} {c.get('message', '')}" for c in case if c.tag in ("failure", "error"))
        for case in cases
        if case.get("name") and (case.find("skipped") is None or case.find("error") is not None)
    ]


def _junit(report: Path) -> tuple[int, int] | None:
    outcomes = outcomes_in(report)
    return None if outcomes is None else (outcomes.count(""), sum(map(bool, outcomes)))


def _unittest(output: Sequence[str]) -> tuple[int, int] | None:
    found = re.findall(
        r"(?m)^Ran (\d+) tests? in .*\n(OK|FAILED|NO TESTS RAN)(.*)", "\n".join(output)
    )
    if not found:
        return None
    ran, word, rest = found[-1]
    counts = {name.strip(): int(n) for name, n in re.findall(r"([a-z ]+)=(\d+)", rest)}
    others = counts.pop("skipped", 0) + counts.pop("expected failures", 0)
    failed = max(sum(counts.values()), word == "FAILED")
    return max(int(ran) - failed - others, 0), failed


def _json_lines(path: Path) -> list[str]:
    def flat(value: object, key: str) -> Iterator[str]:
        if isinstance(value, dict):
            for name, inner in value.items():
                yield from flat(inner, f"{key} {name}")
        elif isinstance(value, list):
            for inner in value:
                yield from flat(inner, key)
        elif isinstance(value, int | float):
            yield f"{key.strip()}: {value}"

    with suppress(OSError, ValueError, RecursionError):
        return list(flat(json.loads(_read(path)), ""))
    return []

"""Asks a node's own Python about its scripts, and asks again only once a file has changed."""

import json
import os
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

_PROBE = str(Path(__file__).with_name("probe.py"))
_PATIENCE_S = 30
_MOST_KEPT = 4096


class Python(NamedTuple):
    """All that decides what an import finds."""

    command: tuple[str, ...]
    cwd: Path
    env: tuple[tuple[str, str], ...]


class Question(NamedTuple):
    script: str  # or "" for none
    modules: tuple[str, ...]


class Fault(NamedTuple):
    kind: str
    file: str
    line: int
    detail: str


@dataclass(frozen=True)
class Answer:
    faults: tuple[Fault, ...]
    stamps: Mapping[str, object]  # of the files that were read, and the folders that were searched


class NoAnswerError(Exception):
    pass


_answers: dict[tuple[Python, Question], Answer] = {}


def forget() -> None:
    _answers.clear()


def ask(python: Python, questions: Sequence[Question]) -> dict[Question, tuple[Fault, ...]]:
    """One process answers them all. Raises `NoAnswerError`."""
    kept = {q: answer for q in questions if (answer := _answers.get((python, q)))}
    now = _stamps([path for answer in kept.values() for path in answer.stamps])
    answers = {q: answer for q, answer in kept.items() if answer.stamps.items() <= now.items()}
    if unknown := [question for question in dict.fromkeys(questions) if question not in answers]:
        answers |= dict(zip(unknown, _probe(python, unknown), strict=True))
        if len(_answers) > _MOST_KEPT:
            forget()
        _answers.update({(python, question): answers[question] for question in unknown})
    return {question: answer.faults for question, answer in answers.items()}


def _probe(python: Python, questions: Sequence[Question]) -> list[Answer]:
    try:
        done = subprocess.run(
            [*python.command, "-B", "-W", "ignore", _PROBE, json.dumps(questions)],
            cwd=python.cwd,
            env=dict(python.env),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_PATIENCE_S,
        )
    except subprocess.TimeoutExpired:
        raise NoAnswerError(f"it gave no answer in {_PATIENCE_S} s") from None
    except OSError as error:
        raise NoAnswerError(error.strerror) from error
    try:
        told = json.loads(done.stdout.splitlines()[-1])
        now = _stamps([python.command[0], *(path for _, read in told for path in read)])
        return [
            Answer(
                tuple(Fault(*fault) for fault in faults),
                {path: now[path] for path in (python.command[0], *read)},
            )
            for faults, read in told
        ]
    except (ValueError, IndexError, TypeError):
        said = done.stderr.decode(errors="replace").strip().splitlines() or ["it is not Python 3"]
        raise NoAnswerError(said[-1][:200]) from None


def _stamps(paths: Sequence[str]) -> dict[str, object]:
    stamps: dict[str, object] = dict.fromkeys(paths)
    for path in stamps:
        try:
            found = os.stat(path)  # noqa: PTH116
        except OSError:
            continue
        stamps[path] = found.st_ino, found.st_size, found.st_ctime_ns
    return stamps

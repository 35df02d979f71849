"""Proposals that come from a JSON file. The journal holds them whole, so the file is read once."""

import hashlib
import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from engine.core.errors import BadInputError
from engine.core.model import Record, Value, spell
from engine.core.profile import read_text

Settings = tuple[tuple[str, Value], ...]

_LONGEST = 200  # characters in a name or a value
_MOST_LISTED = 10
_EXAMPLE = '{"NAME": VALUE} or {"VALUE": ["NAME", ...]}'


class Script(Record):
    name: str  # of the file
    sha256: str  # of its text, without a byte order mark and with plain line ends
    entries: tuple[Settings, ...]  # as written: what they mean is for the loop's checks


class _Pairs(tuple[tuple[str, Any], ...]):
    """An object that keeps a key which is written twice, where a dict would hide the conflict."""


def load_script(path: Path) -> Script:
    """Raises `BadInputError` for what is no list of settings."""
    text = read_text(path, "file of proposals").replace("\r\n", "\n")
    try:
        written = json.loads(text, object_pairs_hook=_Pairs)
    except ValueError as error:
        raise BadInputError(f"{path}: not valid JSON: {error}; correct the syntax there") from error
    except RecursionError as error:
        raise BadInputError(f"{path}: its values are nested too deeply; flatten them") from error
    if not (isinstance(written, list) and written):
        raise BadInputError(f"{path}: write a list of one or more proposals, each {_EXAMPLE}")
    problems = [
        f"{path}: proposal {number}: {problem}"
        for number, entry in enumerate(written, 1)
        for problem in _problems(entry)
    ]
    if problems:
        raise BadInputError("\n".join(problems[:_MOST_LISTED]))
    return Script(
        name=path.name.encode(errors="replace").decode(),
        sha256=hashlib.sha256(text.encode()).hexdigest(),
        entries=tuple(tuple(_settings(entry)) for entry in written),
    )


def _settings(entry: _Pairs) -> Iterator[tuple[Any, Any]]:
    for key, given in entry:
        yield from ((name, key) for name in given) if isinstance(given, list) else [(key, given)]


def _problems(entry: Any) -> Iterator[str]:
    if not isinstance(entry, _Pairs):
        yield f"is no object; write {_EXAMPLE}"
        return
    for name, value in _settings(entry):
        if not (isinstance(name, str) and _is_value(name)):
            yield f"{_shown(name)} is no name; write one in quotes, on one line, and short"
        elif not _is_value(value):
            yield f"{name}: {_shown(value)} is no value; write a number, true, false or short text"


def _is_value(given: Any) -> bool:
    if isinstance(given, str):
        return given.isprintable() and len(given) <= _LONGEST
    return abs(given) < 2**63 if isinstance(given, int) else _is_finite(given)


def _is_finite(given: Any) -> bool:
    return isinstance(given, float) and math.isfinite(given)


def _shown(given: Any) -> str:
    if isinstance(given, _Pairs | list):
        return "a list" if isinstance(given, list) else "an object"
    return spell(given).encode("ascii", "backslashreplace").decode()

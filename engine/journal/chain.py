"""The line format of `events.jsonl`: JSON objects, each sealed with a hash of all before it."""

import gc
import hashlib
import json
from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import Annotated

from pydantic import Field, TypeAdapter, ValidationError

from engine.core.errors import BadInputError
from engine.core.events import FORMAT, CampaignStarted, Event

_SEAL = b',"hash":"'
_LONG = 10_000  # events


class NewerFormatError(BadInputError):
    pass


@dataclass(frozen=True)
class Chain:
    events: tuple[Event, ...]
    head: str  # the last line's hash
    size: int  # in bytes, without a torn last line


def seal(event: Event, head: str) -> tuple[bytes, str]:
    """The line that follows `head`, and the new head."""
    body = event.model_dump_json().encode()[:-1]
    digest = _digest(head, body)
    return body + _SEAL + digest.encode() + b'"}\n', digest


def parse(data: bytes, path: Path) -> Chain:
    return parse_lines(BytesIO(data), path)


def parse_lines(lines: Iterable[bytes], path: Path) -> Chain:
    """Check and read a journal. A last line that a crash left unfinished is ignored."""
    events: list[Event] = []
    head, size, read = "", 0, _reader().validator.validate_json
    with _collector_off(events):
        for number, line in enumerate(lines, 1):
            if not line.endswith(b"\n"):
                break
            if number == 1:
                _check_format(line, path)
            body, _, tail = line.rpartition(_SEAL)
            head = _digest(head, body)
            if tail != head.encode() + b'"}\n':
                raise _damaged(path, number, "does not match its hash")
            try:
                event = read(body + b"}")
            except ValidationError as error:
                raise _damaged(path, number, "is not a known event") from error
            if event.seq != number or (type(event) is CampaignStarted) != (number == 1):
                raise _damaged(path, number, "is out of order")
            events.append(event)
            size += len(line)
    if not events:
        raise BadInputError(f"{path}: holds no events; remove it and start the campaign again")
    return Chain(tuple(events), head, size)


@contextmanager
def _collector_off(events: Sized) -> Iterator[None]:
    """Events hold no cycles, and each pass over a long journal's would stall the screen."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if len(events) > _LONG:
            gc.freeze()
        if was_on:
            gc.enable()


def _digest(head: str, body: bytes) -> str:
    return hashlib.sha256(head.encode() + body).hexdigest()


@cache
def _reader() -> TypeAdapter[Event]:
    return TypeAdapter(Annotated[Event, Field(discriminator="type")])


def _check_format(first_line: bytes, path: Path) -> None:
    """This comes before the hashes, which a later format may compute differently."""
    try:
        version = int(json.loads(first_line)["format"])
    except (ValueError, KeyError, TypeError, OverflowError) as error:
        raise _damaged(path, 1, "does not start a campaign") from error
    if version > FORMAT:
        raise NewerFormatError(
            f"{path}: written in format {version}, and this Benchside reads up to format {FORMAT}; "
            "upgrade Benchside"
        )


def _damaged(path: Path, number: int, problem: str) -> BadInputError:
    return BadInputError(
        f"{path}: line {number} {problem}, so the journal was edited or damaged; "
        "restore it from a copy, or start a new campaign"
    )

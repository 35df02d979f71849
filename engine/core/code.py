"""Versions of the files that an agent may edit. A configuration names one as it does any value."""

import difflib
import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from typing import Literal

from pydantic import Field

from engine.core.errors import BadInputError
from engine.core.model import Record, Stamped

CODE, ORIGINAL = "@code", "original"
"""The parameter that a `[code]` table adds, and its default."""

BARE = "_with_no_sandbox"
"""Ends the subject of a gate that lets code run with no sandbox."""

FORBIDDEN_EDIT = "forbidden_edit"

LARGEST_FILE_CHARACTERS = 100_000

Files = Mapping[str, str]
"""Text, by path from the profile's folder."""

_VERSION = re.compile(f"{ORIGINAL}|v[0-9a-f]{{12}}")


class Code(Record):
    files: tuple[str, ...] = Field(min_length=1, max_length=50)
    review: Literal["experiment", "verification", "none"] = "verification"
    memory_mb: int = Field(default=4096, ge=64, le=1 << 24)
    data: tuple[str, ...] = ()  # files, folders and globs that the code may read
    # The rest are for a command. Paths are from the profile's folder.
    disk_mb: int = Field(default=1024, ge=1, le=1 << 24)  # of one run's artifacts
    scorer: tuple[str, ...] | None = None  # reads the artifacts, and gives the metrics
    labels: tuple[str, ...] = ()  # what only the scorer may read
    held_out_command: tuple[str, ...] | None = None  # the editable part of verification
    held_out_inputs: tuple[str, ...] = ()  # those of `verify.held_out` that it may read


class Edit(Record):
    file: str = Field(max_length=1000)
    old: str = Field(
        default="", description="Text that occurs once in the file. Leave out to replace it all."
    )
    new: str = Field(description="What takes its place.")


class CodeWritten(Stamped):
    type: Literal["code_written"] = "code_written"
    version: str
    files: dict[str, str]  # every one of the original; of another version, those that differ
    by: str = ""


def is_version(value: object) -> bool:
    return isinstance(value, str) and _VERSION.fullmatch(value) is not None


def version_of(changed: Files) -> str:
    """From the files that differ from the original."""
    digest = hashlib.sha256(json.dumps(dict(changed), sort_keys=True).encode()).hexdigest()
    return f"v{digest[:12]}" if changed else ORIGINAL


def edited(files: Files, edits: Sequence[Edit]) -> dict[str, str]:
    """Raises `BadInputError`. A file keeps its own line endings and byte order mark."""
    result = dict(files)
    for edit in edits:
        mark = "\ufeff" * result[edit.file].startswith("\ufeff")
        ending = "\r\n" if "\r\n" in result[edit.file] else "\n"
        text, old, new = map(plain_text, (result[edit.file], edit.old, edit.new))
        if old and (count := text.count(old)) != 1:
            fix = "quote more of it" if count else "read the file, and quote it exactly"
            raise BadInputError(f"`old` occurs {count} times in {edit.file}, and not once; {fix}")
        if len(text := text.replace(old, new) if old else new) > LARGEST_FILE_CHARACTERS:
            raise BadInputError(f"{edit.file} may have {LARGEST_FILE_CHARACTERS:,} characters")
        result[edit.file] = mark + text.replace("\n", ending)
    return result


def plain_text(text: str) -> str:
    return text.removeprefix("\ufeff").replace("\r\n", "\n")


def diff(before: Files, after: Files) -> tuple[str, ...]:
    """Unified, a line each."""
    return tuple(
        line
        for name in after
        if before[name] != after[name]
        for line in difflib.unified_diff(
            plain_text(before[name]).split("\n"),
            plain_text(after[name]).split("\n"),
            f"a/{name}",
            f"b/{name}",
            lineterm="",
        )
    )

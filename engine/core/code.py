"""Versions of the files that an agent may edit. A configuration names one as it does any value."""

import difflib
import hashlib
import json
import os
import re
from collections.abc import Mapping, Sequence
from typing import Literal

from pydantic import Field, field_validator

from engine.core.errors import BadInputError
from engine.core.model import Config, Record, Stamped, spell

CODE, ORIGINAL = "@code", "original"
"""The parameter that a `[code]` table adds, and its default."""

BARE = "_with_no_sandbox"
"""Ends the subject of a gate that lets code run with no sandbox."""

FORBIDDEN_EDIT = "forbidden_edit"

LARGEST_FILE_CHARACTERS = 100_000

Files = Mapping[str, str]
"""Text, by path from the profile's folder."""

_END = "\n"  # which no line can be
_VERSION = re.compile(f"{ORIGINAL}|v[0-9a-f]{{12}}")
# A diff would not show what these do: Python ends a line at a lone carriage return.
_UNSEEN = re.compile(r"[\x00-\x08\x0b\x0d-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


class Code(Record):
    files: tuple[str, ...] = Field(min_length=1, max_length=50)
    edits: bool = True  # false leaves an agent only the parameters, under the same scorer
    review: Literal["experiment", "verification", "none"] = "verification"
    memory_mb: int = Field(default=4096, ge=64, le=1 << 24)
    data: tuple[str, ...] = ()  # files, folders and globs that the code may read
    # The rest are for a command. Paths are from the profile's folder.
    disk_mb: int = Field(default=1024, ge=1, le=1 << 24)  # of one run's artifacts
    scorer: tuple[str, ...] | None = None  # reads the artifacts, and gives the metrics
    labels: tuple[str, ...] = ()  # what only the scorer may read
    held_out_command: tuple[str, ...] | None = None  # the editable part of verification
    held_out_inputs: tuple[str, ...] = ()  # those of `verify.held_out` that it may read
    libraries: tuple[str, ...] = ()  # folders that both may read whole, and that are not frozen

    @field_validator("files")
    @classmethod
    def _within(cls, files: tuple[str, ...]) -> tuple[str, ...]:
        names = tuple(map(os.path.normpath, files))
        for given, name in zip(files, names, strict=True):
            if name.startswith("/") or ".." in given.split("/") or not name.isprintable():
                raise ValueError(f"{spell(given)} is not a path inside the profile's folder")
        return tuple(dict.fromkeys(names))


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


def why_not_written(config: Config, written: Files) -> str:
    """Empty where these are the files of the version that the configuration names."""
    version = config.get(CODE, ORIGINAL)
    if version == version_of(written):
        return ""
    return f"version {version} of the code is kept only in the run that wrote it"


def edited(files: Files, edits: Sequence[Edit]) -> dict[str, str]:
    """Raises `BadInputError`. A file keeps its own line endings and byte order mark."""
    result = dict(files)
    for edit in edits:
        text, old, new = map(plain_text, (result[edit.file], edit.old, edit.new))
        if unseen := _UNSEEN.search(new):
            raise BadInputError(f"`new` holds U+{ord(unseen[0]):04X}; write it as an escape")
        if old and (count := text.count(old)) != 1:
            fix = "quote more of it" if count else "read the file, and quote it exactly"
            raise BadInputError(f"`old` occurs {count} times in {edit.file}, and not once; {fix}")
        if len(text := text.replace(old, new) if old else new) > LARGEST_FILE_CHARACTERS:
            raise BadInputError(f"{edit.file} may have {LARGEST_FILE_CHARACTERS:,} characters")
        result[edit.file] = saved_like(result[edit.file], text)
    return result


def saved_like(model: str, text: str) -> str:
    """With the byte order mark of `model`. A line that both have keeps its ending there."""
    mark = "\ufeff" * model.startswith("\ufeff")
    own = re.findall(r"[^\n]*\n", model.removeprefix(mark))
    *whole, rest = plain_text(text).split("\n")
    usual = "\r\n" if 2 * model.count("\r\n") > len(own) else "\n"
    lines = [line + usual for line in whole]
    if not all(line.endswith("\r\n") == (usual != "\n") for line in own):
        bare = [line[:-1].removesuffix("\r") for line in own]
        for old, new, size in difflib.SequenceMatcher(None, bare, whole).get_matching_blocks():
            lines[new : new + size] = own[old : old + size]
    return mark + "".join(lines) + rest


def plain_text(text: str) -> str:
    return text.removeprefix("\ufeff").replace("\r\n", "\n")


def diff(before: Files, after: Files) -> tuple[str, ...]:
    """Unified, a line each."""
    changed = (name for name in after if before[name] != after[name])
    return tuple(line for name in changed for line in _unified(name, before[name], after[name]))


def _unified(name: str, before: str, after: str) -> list[str]:
    old, new = (plain_text(text).split("\n") for text in (before, after))
    if not (old[-1] or new[-1]):  # a last newline begins no line, unless only one side has it
        del old[-1], new[-1]
    # With no common end to start from, difflib matches no run of much repeated lines.
    sides = [*old, _END], [*new, _END]
    lines = list(difflib.unified_diff(*sides, f"a/{name}", f"b/{name}", lineterm=""))
    if lines[-1:] == [f" {_END}"]:
        last = max(at for at, line in enumerate(lines) if line.startswith("@@"))
        lines[last] = re.sub(r"(\d+)(?:,(\d+))?", _one_fewer, lines[last])
        del lines[-1]
    return lines


def _one_fewer(span: re.Match[str]) -> str:
    start, count = int(span[1]), int(span[2] or 1) - 1
    return f"{start - (not count)},{count}"

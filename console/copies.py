"""Copies of a campaign's frozen text files, from which an edit is shown and can be undone."""

import hashlib
import os
import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path

from engine.core import secrets
from engine.runners.sources import as_recorded

MOST_FILES = 200
LARGEST_BYTES = 1 << 18

_MOST_LINES = 40  # of all diffs together
_WIDEST = 200
_SETTINGS = ("", ".yml", ".yaml", ".env", ".ini", ".cfg", ".conf", ".sh")  # with bare values

Texts = tuple[str | None, str | None]
"""A file before and after: empty where there was none, and None where no copy is kept."""


class Copies:
    """Each is named by its SHA-256. None holds a secret: a graph's are masked."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def keep(self, folder: Path, sources: Mapping[str, str], declared: tuple[str, ...]) -> None:
        """It also learns the files' secrets, which a program may print."""
        texts: dict[str, bytes] = {}
        for name, sha in islice(sources.items(), MOST_FILES):
            path = folder / name
            with suppress(OSError):  # its edit then comes with no diff
                if path.stat().st_size <= LARGEST_BYTES and b"\0" not in (raw := path.read_bytes()):
                    secrets.learn(_secrets_in(path, raw, declared))
                    if not _secrets_in(path, data := as_recorded(path, raw), declared):
                        texts[sha] = data
        for sha, data in texts.items():
            is_clean = secrets.redacted(text := os.fsdecode(data)) == text
            if is_clean and hashlib.sha256(data).hexdigest() == sha:
                self._save(self._folder / sha, data)

    def _save(self, copy: Path, data: bytes) -> None:
        with suppress(OSError):
            if not copy.exists():
                self._folder.mkdir(exist_ok=True)
                draft = copy.with_suffix(".new")
                draft.touch(0o600)  # the original may be private
                draft.write_bytes(data)
                draft.replace(copy)

    def texts(self, old: str | None, new: str | None) -> Texts:
        return self._text(old), self._text(new)

    def how_to_restore(self, sha: str | None) -> str:
        if sha is None:
            return "remove it"
        if (text := self._text(sha)) is None or secrets.MASK in text:
            return "undo its change"
        return f"copy {shlex.quote(str(self._folder / sha))} over it"

    def diff(self, changed: Mapping[str, str], texts: Mapping[str, Texts]) -> tuple[str, ...]:
        lines = [
            line if len(line) <= _WIDEST else f"{line[: _WIDEST - 1]}…"
            for name, what in changed.items()
            for line in (f"{name} {what}", *_diff(*texts[name]))
        ]
        more = len(lines) - _MOST_LINES
        return (*lines[:_MOST_LINES], f"… and {more} more lines") if more > 1 else tuple(lines)

    def _text(self, sha: str | None) -> str | None:
        with suppress(OSError):
            return (self._folder / sha).read_text("utf-8", errors="replace") if sha else ""
        return None


@lru_cache(maxsize=2 * MOST_FILES)
def _secrets_in(path: Path, data: bytes, declared: tuple[str, ...]) -> set[str]:
    return secrets.found_in(os.fsdecode(data), declared, is_code=path.suffix not in _SETTINGS)


def _diff(old: str | None, new: str | None) -> Iterator[str]:
    from difflib import unified_diff

    if old is not None and new is not None:
        yield from islice(
            unified_diff(old.splitlines(), new.splitlines(), n=1, lineterm=""), 2, None
        )

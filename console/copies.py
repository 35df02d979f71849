"""Copies of a campaign's frozen text files, from which an edit is shown and can be undone."""

import hashlib
import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path

MOST_FILES = 200
LARGEST_BYTES = 1 << 18

_MOST_LINES = 40  # of all diffs together
_WIDEST = 200

Texts = tuple[str | None, str | None]
"""A file before and after: empty where there was none, and None where no copy is kept."""


class Copies:
    """Each is named by its SHA-256."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def keep(self, folder: Path, sources: Mapping[str, str]) -> None:
        for name, sha in islice(sources.items(), MOST_FILES):
            copy = self._folder / sha
            with suppress(OSError):  # its edit then comes with no diff
                if copy.exists() or (folder / name).stat().st_size > LARGEST_BYTES:
                    continue
                data = (folder / name).read_bytes()
                if b"\0" not in data and hashlib.sha256(data).hexdigest() == sha:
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
        copy = self._folder / sha
        return f"copy {shlex.quote(str(copy))} over it" if copy.exists() else "undo its change"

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


def _diff(old: str | None, new: str | None) -> Iterator[str]:
    from difflib import unified_diff

    if old is not None and new is not None:
        yield from islice(
            unified_diff(old.splitlines(), new.splitlines(), n=1, lineterm=""), 2, None
        )

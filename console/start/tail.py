"""The two ends of a journal, which say enough for a list however long the journal is."""

import fcntl
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, cast

from engine.core.events import CampaignStarted
from engine.journal.chain import parse

_STEP = 1 << 15
_REACH = 1 << 19  # bytes from the end, beyond which only the last event is looked for


class Ends:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.first = cast(CampaignStarted, parse(file.readline(), Path(file.name)).events[0])
        self._size = self._start = file.seek(0, os.SEEK_END)
        self._partial = b""  # what was read of the line before those in `_lines`
        self._lines: list[bytes] = []  # newest first; the very first is torn, or empty

    @property
    def is_being_written(self) -> bool:
        """By any process, even another user's."""
        try:
            fcntl.flock(self._file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        fcntl.flock(self._file, fcntl.LOCK_UN)
        return False

    def latest(self, kind: str = "") -> Iterator[dict[str, Any]]:
        """The last events, or those of one type, newest first."""
        at, wanted = 1, kind.encode()
        while at < len(self._lines) or self._read_back():
            for line in self._lines[at:]:
                at += 1
                if wanted in line and kind in ("", (event := json.loads(line))["type"]):
                    yield event

    def _read_back(self) -> bool:
        read = self._size - self._start
        if not self._start or (read >= _REACH and len(self._lines) > 1):
            return False
        amount = min(max(read, _STEP), self._start)
        self._start = self._file.seek(self._start - amount)
        lines = (self._file.read(amount) + self._partial).split(b"\n")
        self._partial = lines.pop(0) if self._start else b""
        self._lines += reversed(lines)
        return True

"""A program's output on disk: written with a cap, and read back as a terminal would show it."""

import os
import re
from collections import deque
from collections.abc import Sequence
from pathlib import Path

from engine.core.secrets import MASK

KEPT_BYTES = 4 << 20
"""Of the start of each stream, and again of its end."""

_GAP = "\n[benchside: {} bytes left out]\n"
_GAP_LINE = re.compile(r"\n\[benchside: \d+ bytes left out\]\n")
_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)?|[ -/]*[0-~])")
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ufeff]")
_WIDEST = 500


class Masker:
    """Masks secrets in a stream, holding back only what may be the start of one."""

    def __init__(self, secrets: Sequence[str]) -> None:
        self._secrets = [os.fsencode(secret) for secret in secrets]
        self.held = b""

    def feed(self, chunk: bytes) -> bytes:
        data = self.held + chunk
        for secret in self._secrets:
            data = data.replace(secret, MASK.encode())
        cut = min((_start_of(secret, data) for secret in self._secrets), default=len(data))
        self.held = data[cut:]
        return data[:cut]


def _start_of(secret: bytes, data: bytes) -> int:
    """Of the longest end of `data` with which `secret` begins."""
    at = data.find(secret[:1], max(len(data) - len(secret), 0))
    while at >= 0 and not secret.startswith(data[at:]):
        at = data.find(secret[:1], at + 1)
    return len(data) if at < 0 else at


class CappedLog:
    """Past the cap, the end is held in memory, and `flush` writes it over the earlier end."""

    def __init__(
        self, path: Path, kept_bytes: int = KEPT_BYTES, secrets: Sequence[str] = ()
    ) -> None:
        self._masker = Masker(secrets)
        self._file = path.open("wb")
        self._kept = kept_bytes
        self._seen = 0
        self._end: deque[bytes] = deque()
        self._end_bytes = 0
        self.is_behind = False

    def write(self, chunk: bytes) -> None:
        self._write(self._masker.feed(chunk))

    def _write(self, chunk: bytes) -> None:
        if (room := 2 * self._kept - self._seen) > 0:
            self._file.write(chunk[:room])
            self._file.flush()
        self._seen += len(chunk)
        self.is_behind = self._seen > 2 * self._kept
        if self._seen > self._kept:
            self._end.append(chunk)
            self._end_bytes += len(chunk)
            while self._end_bytes - len(self._end[0]) >= self._kept:
                self._end_bytes -= len(self._end.popleft())

    def flush(self) -> None:
        if self.is_behind:
            self._file.seek(self._kept)
            self._file.write(_GAP.format(self._seen - 2 * self._kept).encode())
            self._file.write(b"".join(self._end)[-self._kept :])
            self._file.flush()
            self.is_behind = False

    def close(self) -> None:
        with self._file:
            self._write(self._masker.held)
            self.flush()


def read_end(path: Path, most_bytes: int = 2 * KEPT_BYTES) -> str:
    """The end of a file, without colours. Nothing before a gap: later text may have replaced it."""
    with path.open("rb") as file:
        file.seek(max(os.fstat(file.fileno()).st_size - most_bytes, 0))
        text = file.read(most_bytes).decode("utf-8-sig", errors="replace")
    return _ESCAPES.sub("", _GAP_LINE.split(text)[-1])


def shown_lines(text: str) -> list[str]:
    """The lines that are not blank. Of a progress bar, only the last state."""
    lines = (line.rstrip().rpartition("\r")[2] for line in text.split("\n"))
    return [shown for line in lines if (shown := _CONTROLS.sub("", line).rstrip())]


def last_lines(stdout: Path, stderr: Path, count: int = 20) -> tuple[str, ...]:
    """Of both streams, each with at least half the room if it needs it."""
    try:
        out, err = (shown_lines(read_end(path, 16_384))[-count:] for path in (stdout, stderr))
    except OSError:
        return ()
    err = err[-max(count // 2, count - len(out)) :]
    return tuple(line.expandtabs()[:_WIDEST] for line in out[len(err) - count :] + err)

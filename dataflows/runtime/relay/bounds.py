"""Holds a written node to its limits, and judges what it says that it reached for."""

import os
import sys
from collections import deque
from contextlib import suppress
from pathlib import PurePosixPath
from typing import IO

import psutil

from dataflows.runtime.relay.order import Order
from engine.runners.quota import is_over_memory

LOG_BYTES = 1 << 19
MOST_PROCESSES = 64

_TAIL_BYTES = 1 << 14
_PROBED = ("/etc/", "/sys/", "/proc/", "/usr/", "/lib", "/dev/shm/")  # by libraries, as they load
_LONGEST_LINE = 600


class Log:
    """Passes on the first of what the node prints, and keeps the last for when it ends."""

    def __init__(self) -> None:
        self._count = 0
        self._tail: deque[int] = deque(maxlen=_TAIL_BYTES)

    def follow(self, pipe: IO[bytes]) -> None:
        while data := os.read(pipe.fileno(), 1 << 16):
            _print(data[: max(0, LOG_BYTES - self._count)])
            if self._count <= LOG_BYTES < self._count + len(data):
                _print(f"\n[the log is cut at {LOG_BYTES >> 10} kB]\n".encode())
            self._count += len(data)
            self._tail.extend(data[-_TAIL_BYTES:])
        if self._count > LOG_BYTES:
            _print(bytes(self._tail))

    @property
    def last_line(self) -> str:
        return bytes(self._tail).decode(errors="replace").strip().rpartition("\n")[2]


def _print(data: bytes) -> None:
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


class Gauge:
    """Over all of the node's processes. The sandbox limits each only by itself."""

    def __init__(self, order: Order) -> None:
        self._order = order
        self._spent_s = self._asked_at_s = 0.0

    def renew(self) -> None:
        self._asked_at_s = self._spent_s

    def read(self) -> tuple[bool, str]:
        """Whether memory is what it has too much of, and the words for any excess."""
        order, spent_s = self._order, 0.0
        for process in (processes := psutil.Process().children(recursive=True)):
            with suppress(psutil.Error):
                spent_s += sum(process.cpu_times()[:4])
        self._spent_s = spent_s
        if is_over_memory(processes, order.memory_mb):
            return True, f"held over {order.memory_mb} MB, which is code.memory_mb"
        if len(processes) > MOST_PROCESSES:
            return False, f"started over {MOST_PROCESSES} processes"
        if spent_s - self._asked_at_s > order.busy_s:
            return False, f"worked for over {order.busy_s:g} s with no new input"
        return False, ""


def end_children() -> None:
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            process.kill()


def trespass(kind: str, target: str) -> str:
    """Words for an attempt on something that is really there. A mere wrong path is none."""
    if kind == "call":
        return f"tried to connect to {target}"
    path = PurePosixPath(target)
    if target.startswith(_PROBED) or "__pycache__" in path.parts or str(path.parent) == "/tmp":
        return ""
    is_real = os.path.lexists(path) or (kind == "write" and os.path.lexists(path.parent))
    return f"tried to {kind} {target}, which is kept from it" if is_real else ""


def one_line(text: str) -> str:
    return "".join(c if c.isprintable() else " " for c in text[:_LONGEST_LINE])

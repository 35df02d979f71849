"""An operator's terminal: a pty that answers queries, over a link that can lag or go silent."""

import os
import re
import select
import subprocess
import termios
import threading
import time
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

_ROOT = Path(__file__).parents[1]
_QUERY = re.compile(rb"\x1b\[(6n|5n|>c)")
_INHERITED_ROUTE = ("TMUX", "STY", "SSH_", "ZELLIJ", "COLUMNS", "LINES")


def environment(**more: str) -> dict[str, str]:
    """Ours, without whatever describes the terminal that we were started from."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith(_INHERITED_ROUTE)}
    return kept | {"TERM": "xterm-256color", "PYTHONPATH": str(_ROOT)} | more


class FakeTerminal:
    """Use it in a `with` block, which ends the process that `start` started.

    While `silent`, it reads nothing and answers nothing; when that ends, it answers every query
    that has piled up. `lag_s` delays each reply, and `trickle_s` each byte of one.
    """

    def __init__(self, columns: int = 80, rows: int = 24) -> None:
        self.master, self.slave = os.openpty()
        os.set_blocking(self.master, False)
        self.resize(columns, rows)
        self.shown = bytearray()
        self.arrivals: list[tuple[float, int]] = []  # a time, and the length of `shown` by then
        self.replies_once: dict[bytes, bytes] = {}
        self.queries = 0
        self.silent = False
        self.lag_s = self.trickle_s = 0.0
        self.replies = {b"6n": b"\x1b[12;40R", b"5n": b"\x1b[0n", b">c": b"\x1b[>41;379;0c"}
        self.process = None
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def start(
        self, command: Iterable[object], cwd: Path | None = None, **variables: str
    ) -> subprocess.Popen[bytes]:
        """Run `command` as a login would: leading a session whose terminal this is."""
        self.process = subprocess.Popen(
            ["setsid", "--ctty", *map(str, command)],
            stdin=self.slave,
            stdout=self.slave,
            stderr=self.slave,
            cwd=cwd,
            env=environment(**variables),
        )
        return self.process

    def type(self, keys: bytes) -> float:
        """Returns the monotonic time just before the first byte was written."""
        typed_s = time.monotonic()
        while keys:
            try:
                keys = keys[os.write(self.master, keys) :]
            except BlockingIOError:
                assert select.select([], [self.master], [], 30)[1], "nothing reads the keys"
        return typed_s

    def resize(self, columns: int, rows: int) -> None:
        termios.tcsetwinsize(self.master, (rows, columns))

    def modes(self) -> list[Any]:
        return termios.tcgetattr(self.slave)

    def hang_up(self) -> None:
        if not self._closed.is_set():
            self._closed.set()
            self._thread.join()
            os.close(self.master)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()
        self.hang_up()
        os.close(self.slave)

    def _serve(self) -> None:
        due, scanned = deque(), 0
        while not self._closed.is_set():
            select.select([] if self.silent else [self.master], [], [], 0.01)
            if self.silent:
                continue
            with suppress(BlockingIOError):
                self.shown += os.read(self.master, 65536)
                self.arrivals.append((time.monotonic(), len(self.shown)))
            for asked in [query for query in self.replies_once if query in self.shown]:
                self.type(self.replies_once.pop(asked))
            for query in _QUERY.findall(self.shown[scanned:]):
                self.queries += query != b">c"
                reply = self.replies.get(bytes(query), b"")
                for part in [bytes([byte]) for byte in reply] if self.trickle_s else [reply]:
                    last_s = due[-1][0] if due else 0
                    due.append((max(time.monotonic() + self.lag_s, last_s + self.trickle_s), part))
            scanned = max(scanned, len(self.shown) - 3)  # a query is four bytes long
            while due and due[0][0] <= time.monotonic():
                self.type(due.popleft()[1])

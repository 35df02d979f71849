"""The parent of one run at a time. It copies the output, keeps the time, and leaves nothing behind.

It reads one JSON request a line and answers each with one line. An empty line stops the run. The
console holds the other end of its input, so the run also stops however the console ends.
"""

import fcntl
import json
import os
import select
import shutil
import signal
import subprocess
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

from engine.runners.logs import CappedLog
from engine.runners.quota import LOOK_S, Meter, Quota
from engine.runners.tree import adopt_orphans, signal_all, sweep

GRACE_S = 1.0
"""From SIGTERM to SIGKILL."""

_LINGER_S = 0.2  # for a helper such as `tee` to finish after the program has
_FLUSH_S = 0.5
_PIPE_BYTES = 1 << 20


class _Console:
    """Requests, and the signals that must wake us."""

    def __init__(self) -> None:
        self.is_gone = False
        self.wakeup, writer = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda *_: setattr(self, "is_gone", True))
        self.unread = b""

    def listen(self, others: list[int], timeout_s: float | None) -> list[int]:
        """Returns those of `others` that can be read."""
        ours = [self.wakeup] if self.is_gone else [self.wakeup, 0]
        ready = select.select([*ours, *others], [], [], timeout_s)[0]
        if self.wakeup in ready:
            os.read(self.wakeup, 4096)
        if 0 in ready:
            self.unread += (chunk := os.read(0, _PIPE_BYTES))
            self.is_gone |= not chunk
        return [pipe for pipe in others if pipe in ready]

    def next_request(self) -> Any:
        while not self.is_gone:
            line, newline, rest = self.unread.lstrip().partition(b"\n")
            if newline:
                self.unread = rest
                return json.loads(line)
            self.listen([], None)
        return None


class _Run:
    def __init__(self, console: _Console, request: dict[str, Any], stack: ExitStack) -> None:
        self._console, self._secrets = console, request["secrets"]
        self._logs: dict[int, CappedLog] = {}
        self._flushed_s = time.monotonic()
        self._status: int | None = None
        self._is_childless = False
        self._peak_kb = 0
        self._meter = Meter(Quota(*request["quota"])) if request["quota"] else None
        with ExitStack() as writers:
            stdout, stderr = (self._pipe(request[n], stack, writers) for n in ("stdout", "stderr"))
            self._program = subprocess.Popen(
                request["argv"],
                cwd=request["cwd"],
                env=request["env"],
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                process_group=0,  # so that its own `kill 0` spares the keeper
            )
        self._program.returncode = 0  # `_reap` collects it, and Popen must not try to

    def _pipe(self, path: str, stack: ExitStack, writers: ExitStack) -> int:
        log = stack.enter_context(closing(CappedLog(Path(path), secrets=self._secrets)))
        reader, writer = os.pipe()
        stack.callback(os.close, reader)
        writers.callback(os.close, writer)
        with suppress(OSError):  # a larger pipe only saves time
            fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        self._logs[reader] = log
        return writer

    def finish(self, timeout_s: float, notice_s: float) -> dict[str, Any]:
        console, meter = self._console, self._meter

        def is_over() -> bool:
            is_ended = self._status is not None or console.is_gone or bool(console.unread)
            return is_ended or bool(meter and meter.is_overrun())

        try:
            in_time = self._copy_until(is_over, timeout_s)
            status = self._status
            if status is None and notice_s:
                os.kill(self._program.pid, signal.SIGTERM)
                self._copy_until(lambda: self._status is not None, notice_s)
            if status is None or not self._copy_until(lambda: self._is_childless, _LINGER_S):
                signal_all(os.getpid(), signal.SIGTERM)
                self._copy_until(lambda: self._is_childless, GRACE_S)
        finally:
            while not self._is_childless and signal_all(os.getpid(), signal.SIGKILL):
                time.sleep(0.005)
            self._reap()
        # A writer outside the tree could keep a pipe open, so take only what is there.
        self._copy(0)
        reply = {"status": status, "timed_out": not in_time, "peak_kb": self._peak_kb}
        return reply | meter.settle() if meter else reply

    def _copy_until(self, is_done: Callable[[], bool], limit_s: float) -> bool:
        deadline_s = time.monotonic() + limit_s
        while not is_done():
            if (left_s := deadline_s - time.monotonic()) <= 0:
                return False
            self._copy(min(left_s, LOOK_S if self._meter else _FLUSH_S))
            self._reap()
        return True

    def _copy(self, wait_s: float) -> None:
        for pipe in self._console.listen(list(self._logs), wait_s):
            if chunk := os.read(pipe, _PIPE_BYTES):
                self._logs[pipe].write(chunk)
            else:
                self._logs.pop(pipe).flush()
        if time.monotonic() - self._flushed_s >= _FLUSH_S:
            for log in self._logs.values():
                log.flush()
            self._flushed_s = time.monotonic()

    def _reap(self) -> None:
        """Orphans become our children, so with no child left there is no descendant either."""
        try:
            while (child := os.wait4(-1, os.WNOHANG))[0]:
                pid, status, usage = child
                self._peak_kb = max(self._peak_kb, usage.ru_maxrss)
                if pid == self._program.pid and self._status is None:
                    self._status = os.waitstatus_to_exitcode(status)
        except ChildProcessError:
            self._is_childless = True


def main() -> None:
    adopt_orphans()
    console, scratch = _Console(), None
    try:
        while request := console.next_request():
            scratch = request["scratch"]
            try:
                with ExitStack() as stack:
                    run = _Run(console, request, stack)
                    reply = run.finish(request["timeout_s"], request["notice_s"])
            except OSError as error:
                reply = {"error": [error.errno, error.strerror, error.filename]}
            if not console.is_gone:
                with suppress(BrokenPipeError):
                    os.write(1, json.dumps(reply, default=str).encode() + b"\n")
    finally:
        sweep(os.getpid())
        if scratch:
            shutil.rmtree(scratch, ignore_errors=True)


if __name__ == "__main__":
    main()

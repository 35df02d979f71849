"""The console's side: puts the key reader between this process and its terminal."""

import os
import select
import socket
import subprocess
import sys
import termios
import time
import tty
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from threading import Event, Thread
from typing import NamedTuple

from console.terminal import link
from engine.core.errors import BlockedError
from engine.runners.tree import own_python
from hardware.supervisor.stop import TERMINAL_LEASE_S, Stop

_STALLED_S = 5.0  # then the reader is killed, and the console takes its terminal back
_START_S = 30.0
TYPING_S = 0.4  # less than the quickest answer to an arming dialog takes
_STANDARD = (0, 1, 2)
_GONE = "the key reader has ended: quit and resume the console"


class TerminalStatus(NamedTuple):
    reader_alive: bool
    problem: str  # why the terminal's lease is not running, for the interlock panel
    remote: bool  # also where that cannot be told
    age_s: float | None  # of the last proof

    @property
    def answers(self) -> bool:
        return not self.problem


class KeyReader:
    """Its methods never block, and any thread may call them."""

    def __init__(self, pid: int, control: socket.socket) -> None:
        self.pid = pid
        self.rig: Path | None = None
        self._link = control
        self._report: link.Report | None = None
        self._heard = Event()

    def status(self) -> TerminalStatus:
        report, now_s = self._report, time.monotonic()
        if report is None:
            return TerminalStatus(False, _GONE, True, None)
        age_s = None if report.answered_s is None else now_s - report.answered_s
        if now_s - report.at_s > TERMINAL_LEASE_S:
            return TerminalStatus(False, "the key reader has stalled", True, age_s)
        return TerminalStatus(True, report.problem, report.remote, age_s)

    def use_rig(self, folder: Path) -> None:
        """Name the folder of the rig's sockets, which need not exist yet."""
        self.rig = folder.absolute()
        link.send(self._link, link.Wish(str(self.rig)))

    def set_typing(self, is_typing: bool) -> None:
        """While a text field has the keys, Space is no stop. That lapses unless it is repeated."""
        if self.rig:
            until_s = time.monotonic() + TYPING_S if is_typing else 0.0
            link.send(self._link, link.Wish(str(self.rig), until_s))

    def _follow(self) -> None:
        """Keep the newest report, until the reader ends or stalls."""
        reports = select.poll()
        reports.register(self._link, select.POLLIN)
        while reports.poll(1000 * (_STALLED_S if self._heard.is_set() else _START_S)):
            if (fields := link.receive(self._link)) is None:
                break
            self._report = link.Report(*fields)
            self._heard.set()
        self._report = None
        self._heard.set()


@contextmanager
def key_reader(rig: Path | None = None) -> Iterator[KeyReader]:
    """Inside, descriptors 0 to 2 are a pty whose other end the reader holds.

    Name the rig's folder here, or later with `use_rig`: until then it gets no stop and no lease.
    If the reader ends early, the rig is stopped and the console carries on with its real terminal.
    """
    with ExitStack() as stack:

        def owned(descriptor: int) -> int:
            stack.callback(os.close, descriptor)
            return descriptor

        terminal = owned(_open_terminal())
        before = termios.tcgetattr(terminal)
        saved = [owned(os.dup(descriptor)) for descriptor in _STANDARD]
        inner, ours = map(owned, _pty_like(terminal))
        control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        stack.enter_context(control)
        with theirs:
            process = _start(terminal, inner, theirs.fileno(), ours)
        reader, leaving = KeyReader(process.pid, control), Event()
        if rig:
            reader.use_rig(rig)

        def watch() -> None:
            reader._follow()
            if reader.rig and not leaving.is_set():
                Stop(reader.rig, "the key reader ended").close()
            with suppress(subprocess.TimeoutExpired):
                process.wait(_STALLED_S if leaving.is_set() else 0)
            process.kill()
            if process.wait() != 0:
                _bypass(inner, saved, leaving)
                with suppress(termios.error):
                    termios.tcsetattr(terminal, termios.TCSANOW, before)

        _flush()
        _redirect([ours] * len(_STANDARD))
        watcher = Thread(target=watch, name="key-reader", daemon=True)
        watcher.start()
        try:
            reader._heard.wait()
            yield reader
        finally:
            _flush()
            leaving.set()
            control.shutdown(socket.SHUT_WR)
            try:
                watcher.join()
            finally:
                _redirect(saved)


def _open_terminal() -> int:
    """Opened anew, because the shell would share a non-blocking flag on the one we inherit."""
    flags = os.O_RDWR | os.O_NOCTTY | os.O_NONBLOCK
    try:
        try:
            return os.open(os.ttyname(0), flags)
        except PermissionError:  # after `su`, it belongs to whoever logged in
            return os.open("/dev/tty", flags)
    except OSError as error:
        raise BlockedError(
            f"A rig's console needs a terminal ({error.strerror}). Over SSH, use `ssh -t`."
        ) from error


def _pty_like(terminal: int) -> tuple[int, int]:
    inner, ours = os.openpty()
    os.set_blocking(inner, False)
    modes = termios.tcgetattr(terminal)
    modes[tty.IFLAG] &= ~termios.IXON
    modes[tty.LFLAG] &= ~termios.ISIG
    termios.tcsetattr(ours, termios.TCSANOW, modes)
    termios.tcsetwinsize(ours, termios.tcgetwinsize(terminal))
    return inner, ours


def _start(terminal: int, inner: int, control: int, errors: int) -> subprocess.Popen[bytes]:
    command, environment = own_python("console.terminal.reader")
    descriptors = terminal, inner, control
    return subprocess.Popen(
        [*command, *map(str, (os.getpid(), os.ttyname(0), *descriptors))],
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=errors,
        pass_fds=descriptors,
        start_new_session=True,  # whatever freezes or kills the console's job spares the reader
    )


def _bypass(inner: int, saved: list[int], leaving: Event) -> None:
    """Give the console its real terminal, and see out any write that waits on the pty."""
    with suppress(termios.error):
        termios.tcsetattr(saved[0], termios.TCSANOW, termios.tcgetattr(inner))
    _redirect(saved)
    with suppress(OSError), open(saved[1], "wb", closefd=False) as output:
        while True:
            try:
                output.write(os.read(inner, 4096))
                output.flush()
            except BlockingIOError:
                if leaving.is_set():
                    return
                leaving.wait(0.05)


def _redirect(targets: list[int]) -> None:
    for descriptor, target in zip(_STANDARD, targets, strict=True):
        os.dup2(target, descriptor)


def _flush() -> None:
    for stream in sys.stdout, sys.stderr:
        with suppress(OSError, ValueError):
            stream.flush()

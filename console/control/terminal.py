"""The terminal that this process began on: whether it has gone, and how to leave it."""

import os
import select
import signal
import stat
import termios
import threading
from contextlib import suppress
from pathlib import Path

from console.terminal.modes import LEAVE_SCREEN

NOWHERE = Path(os.devnull)

_STANDARD = (0, 1, 2)
_PARTING_S = 0.1


class Terminal:
    """Make it on the main thread. There may be none, and then it never hangs up."""

    def __init__(self) -> None:
        found = next(filter(os.isatty, reversed(_STANDARD)), None)
        self.descriptor = None if found is None else os.dup(found)
        self._modes = None if found is None else termios.tcgetattr(found)
        self._is_left = self._is_gone = False
        signal.signal(signal.SIGURG, lambda *_: None)

    @property
    def has_hung_up(self) -> bool:
        return self._is_gone or bool(self._events() & select.POLLHUP)

    @property
    def is_unread(self) -> bool:
        return self.descriptor is not None and not self._events()

    def leave(self, log: Path) -> None:
        """From any thread: what went to a terminal or a pipe is from now on added to `log`."""
        self._is_left = True
        with NOWHERE.open("r+b") as nothing:
            self._is_gone = self.has_hung_up
            for copy in self._copies():
                os.dup2(nothing.fileno(), copy, inheritable=False)
            os.dup2(nothing.fileno(), 0)
            for descriptor in (1, 2):
                if not is_file(descriptor):
                    os.dup2(nothing.fileno(), descriptor)
                    with suppress(OSError), log.open("ab") as file:
                        os.dup2(file.fileno(), descriptor)
        # A write that waits on the terminal starts again after a signal, on the new descriptor.
        for thread in threading.enumerate():
            if thread.ident:
                with suppress(OSError):
                    signal.pthread_kill(thread.ident, signal.SIGURG)

    def give_back(self, *parting: str, was_full_screen: bool) -> None:
        """After `leave`, in case it is read again some day. A full screen needs the main thread."""
        if not self._is_left or self.descriptor is None or self.has_hung_up:
            return
        from console.output import Output  # too slow to load before signals are caught

        output = Output(self.descriptor)
        if was_full_screen and self._modes:
            signal.signal(signal.SIGTTOU, signal.SIG_IGN)  # a shell may have taken it back
            with suppress(termios.error):
                termios.tcsetattr(self.descriptor, termios.TCSANOW, self._modes)

        def part() -> None:
            output.write(LEAVE_SCREEN if was_full_screen else b"\r\x1b[J")
            output.say(*parting)

        writer = threading.Thread(target=part, name="parting", daemon=True)
        writer.start()
        writer.join(_PARTING_S)

    def _copies(self) -> list[int]:
        """Ours of a dead terminal, or others' of an unread one, on which they may be stuck."""
        if self.descriptor is not None and self._is_gone:
            return [self.descriptor]
        if self.descriptor is None or not self.is_unread:
            return []
        found, ours = [], os.fstat(self.descriptor)
        for number in {int(path.name) for path in Path("/proc/self/fd").iterdir()}:
            with suppress(OSError):
                if os.path.samestat(os.fstat(number), ours):
                    found.append(number)
        return [number for number in found if number not in (*_STANDARD, self.descriptor)]

    def _events(self) -> int:
        poller = select.poll()
        if self.descriptor is not None:
            poller.register(self.descriptor, select.POLLOUT)
        return sum(events for _, events in poller.poll(0))


def is_file(descriptor: int) -> bool:
    return stat.S_ISREG(os.fstat(descriptor).st_mode)

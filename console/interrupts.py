"""Turns a signal or a closed pipe into a clean stop, and tells of a terminal that has gone."""

from __future__ import annotations

import os
import select
import signal
import time
from collections.abc import Callable
from threading import Thread
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from console.control.terminal import Terminal, is_file

if TYPE_CHECKING:
    from console.work import Work

_GRACE_S = 3
_HANG_UP_FOLLOWS_S = 0.2  # `tee` may die of a hang-up before we hear of it
_LOOK_S = 1

T = TypeVar("T")


class _Cause(NamedTuple):
    reason: str
    is_drop: bool


class Interrupts:
    """Catches signals from the moment it is made, and acts on them once there is work to stop."""

    def __init__(self) -> None:
        self._caught, self._catch = os.pipe()
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            under_nohup = number == signal.SIGHUP and signal.getsignal(number) == signal.SIG_IGN
            if not under_nohup:
                # The handler may interrupt a thread that holds a lock, so it only leaves a note.
                signal.signal(number, lambda number, _: os.write(self._catch, bytes([number])))
        self.terminal = Terminal()

    def watch(
        self,
        work: Work[T],
        output: int,
        exit_code: Callable[[T], int],
        drop: Callable[[str], bool] = lambda _: False,
        unread_s: int | None = None,
    ) -> None:
        """Stop `work` on a signal, or when the far end of the descriptor `output` closes.

        `drop` is called first if the terminal has gone, or has taken no output for `unread_s`.
        It is given the reason, and says whether the work goes on.
        """

        def watch() -> None:
            cause = self._await(work, output, unread_s)
            if cause.is_drop and drop(cause.reason):
                while (cause := self._signal()).is_drop:
                    pass
            work.interrupt(cause.reason)
            work.wait()
            # The main thread may be stuck on a reader who takes nothing. The work is saved by now.
            time.sleep(_GRACE_S)
            os._exit(1 if work.failed else exit_code(work.result()))

        Thread(target=watch, name="interrupts", daemon=True).start()

    def _await(self, work: Work[T], output: int, unread_s: int | None) -> _Cause:
        terminal, poller = self.terminal, select.poll()
        poller.register(self._caught, select.POLLIN)
        poller.register(output, 0)  # a hang-up or an error is reported unasked
        if terminal.descriptor is None or is_file(output):
            unread_s = None
        else:
            poller.register(terminal.descriptor, 0)
        silent_s = 0
        while not poller.poll(unread_s and 1000 * _LOOK_S):
            silent_s = silent_s + _LOOK_S if terminal.is_unread and not work.done else 0
            if unread_s and silent_s >= unread_s:
                return _Cause(f"the terminal took no output for {unread_s} s", True)
        wait_s = 0 if terminal.has_hung_up else _HANG_UP_FOLLOWS_S
        if select.select([self._caught], [], [], wait_s)[0]:
            return self._signal()
        is_drop = terminal.has_hung_up
        return _Cause(f"the {'terminal' if is_drop else 'output pipe'} closed", is_drop)

    def _signal(self) -> _Cause:
        caught = signal.Signals(os.read(self._caught, 1)[0])
        return _Cause(f"received {caught.name}", caught is signal.SIGHUP)

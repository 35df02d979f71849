"""When a watch is over: on a signal, a closed terminal or pipe, or once its time is up."""

import os
import select
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread

from dataflows.foreign.wrapper import STOP_SIGNALS
from dataflows.watch.terms import Phase, Report
from dataflows.watch.watcher import Watcher

_GRACE_S = 2.0
_JOINING_S = 30.0


class Leaving:
    """Catches signals from the moment it is made."""

    def __init__(self) -> None:
        self._caught, catch = os.pipe()
        self._is_asked = False
        self._began_s = time.monotonic()
        self._joined_s: float | None = None
        for number in STOP_SIGNALS:
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
                signal.signal(number, lambda *_: os.write(catch, b"!"))

    def is_due(self, report: Report, limit_s: float) -> bool:
        """The limit counts from the joining."""
        now_s = time.monotonic()
        if report.phase is Phase.JOINING:
            return self._is_asked or now_s - self._began_s >= limit_s + _JOINING_S
        self._joined_s = self._joined_s or now_s
        return self._is_asked or now_s - self._joined_s >= limit_s

    @contextmanager
    def watched(self, watcher: Watcher) -> Iterator[None]:
        """Inside, a display that does not end when it is due is ended with the process."""
        done = Event()
        Thread(target=self._await, args=(watcher, done), daemon=True).start()
        try:
            yield
        finally:
            done.set()

    def _await(self, watcher: Watcher, done: Event) -> None:
        poller = select.poll()
        poller.register(1, 0)  # a hang-up or an error is reported unasked
        poller.register(self._caught, select.POLLIN)
        poller.poll()
        self._is_asked = True
        if watcher.started:
            watcher.started.stop()
        # Textual blocks for ever on a terminal that is gone. The children tidy up by themselves.
        if not done.wait(_GRACE_S):
            os._exit(0)

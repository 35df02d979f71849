"""Runs a Textual app so that it can still end once its terminal has gone."""

import os
import signal
from collections.abc import Callable
from contextlib import suppress
from threading import Event
from typing import Any

from textual.app import App
from textual.drivers.linux_driver import LinuxDriver

from console.output import STDERR

_ALTERNATE_SCREEN = "\x1b[?1049h"


class _Screen:
    """An error would end Textual's writer, and the app would wait for that thread for ever."""

    def __init__(self) -> None:
        self._unwritten: list[str] = []

    def write(self, text: str) -> None:
        self._unwritten.append(text)

    def flush(self) -> None:
        text, self._unwritten = "".join(self._unwritten), []
        STDERR.write(text.encode(errors="replace"))

    def fileno(self) -> int:
        return STDERR.descriptor


def show(app: App[Any], take_over: Callable[[], bool] = bool) -> None:
    """`take_over` ends what had the terminal, and says whether the alternate screen is on."""
    exits: list[Event] = []

    class Driver(LinuxDriver):
        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(*arguments, **options)
            self._file: Any = _Screen()
            self._is_alternate = False
            exits.append(self.exit_event)

        def start_application_mode(self) -> None:
            self._is_alternate = take_over()
            super().start_application_mode()  # type: ignore[no-untyped-call]

        def write(self, data: str) -> None:
            if not (self._is_alternate and data == _ALTERNATE_SCREEN):  # it would blank the bar
                super().write(data)

        def run_input_thread(self) -> None:
            with suppress(OSError):
                super().run_input_thread()

        def resume_application_mode(self) -> None:
            if os.isatty(self.fileno):  # a hang-up comes with SIGCONT
                super().resume_application_mode()

    app.driver_class = Driver
    try:
        app.run()
    finally:
        for number in (signal.SIGCONT, signal.SIGTSTP):  # these would bring the screen back
            signal.signal(number, signal.SIG_DFL)
        for each in exits:  # every SIGCONT starts a reader, and Textual ends only the last
            each.set()

"""Runs a Textual app so that it can still end once its terminal has gone."""

import os
import signal
from contextlib import suppress
from threading import Event
from typing import Any

from textual.app import App
from textual.drivers.linux_driver import LinuxDriver

from console.output import STDERR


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


def show(app: App[Any]) -> None:
    exits: list[Event] = []

    class Driver(LinuxDriver):
        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(*arguments, **options)
            self._file: Any = _Screen()
            exits.append(self.exit_event)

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

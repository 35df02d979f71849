"""The first frame of `run`: a safety bar that takes keys while the campaign and Textual load."""

import os
import select
import signal
import termios
from contextlib import AbstractContextManager, nullcontext, suppress
from threading import Thread
from typing import Self

from console.promptness import loading
from console.start.hangup import has_terminal
from console.terminal.modes import LEAVE_SCREEN, Modes

_KEYS, _SCREEN = 0, 2
_BAR = "\x1b[H\x1b[0;7;{colour}m\x1b[1m {label:<9}\x1b[22m{rest}\x1b[0m"
_WAITING = "▷ OPENING", "nothing has started", "Space stops", 33
_HALTED = "■ HALTED", "latched; nothing will start", "q quits", 31
_LEAVING = "■ HALTED", "quitting; nothing will start", "", 31


class Opening:
    """Until `hand_over`, Space is remembered, Ctrl+C and q interrupt, and other keys are dropped.

    It is drawn as it is made. A `with` block that ends sooner leaves the terminal as it was.
    """

    def __init__(self) -> None:
        self._modes, self._state = Modes(_KEYS), _WAITING
        self._ended, self._end = os.pipe()
        self._reader = Thread(target=self._read, name="opening", daemon=True)
        self._is_shown = True
        self._modes.take()
        _write(b"\x1b[?1049h\x1b[?25l\x1b[2J")
        self._draw()
        self._reader.start()

    @property
    def is_halted(self) -> bool:
        return self._state == _HALTED

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._is_shown:
            self.hand_over()
            _write(LEAVE_SCREEN)

    def hand_over(self) -> None:
        """The alternate screen stays on, and keys not yet read stay in the terminal."""
        self._is_shown = False
        os.close(self._end)
        self._reader.join()
        os.close(self._ended)
        self._modes.give_back()

    def _read(self) -> None:
        with suppress(OSError):
            while _KEYS in select.select([_KEYS, self._ended], [], [])[0]:
                if not (keys := os.read(_KEYS, 1024)):
                    return
                if b"\x03" in keys or b"q" in keys:
                    self._state = _LEAVING
                    os.kill(os.getpid(), signal.SIGINT)
                elif b" " in keys and self._state == _WAITING:
                    self._state = _HALTED
                self._draw()

    def _draw(self) -> None:
        label, meaning, key, colour = self._state
        with suppress(OSError, termios.error):
            room = max((termios.tcgetwinsize(_SCREEN)[1] or 80) - 10, 0)
            rest = f"{f' │ {meaning}':<{max(room - len(key) - 2, 0)}} {key} "[:room]
            colour = 39 if os.environ.get("NO_COLOR") else colour
            _write(_BAR.format(colour=colour, label=label, rest=rest).encode())


def opening_if(is_wanted: bool) -> AbstractContextManager[Opening | None]:
    if not (is_wanted and has_terminal()):
        return nullcontext()
    loading()
    return Opening()


def _write(data: bytes) -> None:
    with suppress(OSError):
        os.write(_SCREEN, data)

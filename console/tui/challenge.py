"""The deliberate confirmation before a rig is armed, parked or released.

It shows a letter that it draws at random once the keyboard is quiet. That letter alone must follow,
and then quiet again. So no held key, pasted text or late reply from the terminal can pass.
"""

import secrets
from typing import NamedTuple

from rich.text import Text
from textual import events
from textual.timer import Timer
from textual.widget import Widget
from textual.widgets import Static

from console.tui.dialogs import Dialog, box
from panels.drawing import QUIET, STRONG, WARN, line

LETTERS = "jtuvwz"  # none is a command, or part of any reply from a terminal
QUIET_BEFORE_S = 0.3
QUIET_AFTER_S = 0.15  # less than a held key takes to repeat
OPEN_FOR_S = 15.0


class Action(NamedTuple):
    key: str  # that opens the dialog
    verb: str
    question: str
    warning: str


class Challenge(Dialog[bool]):
    def __init__(self, action: Action) -> None:
        super().__init__(action.verb.capitalize(), "Space still stops")
        self._action = action
        self._letter = ""
        self._is_answered = False
        self._quiet: Timer | None = None
        self._is_over = False

    def frame(self) -> Widget:
        return box(self._rows())

    def on_mount(self) -> None:
        self._await_quiet()
        self.set_timer(OPEN_FOR_S, self.cancel)

    def on_key(self, event: events.Key) -> None:
        event.stop()
        event.prevent_default()
        if self._is_answered or event.key not in (self._letter, self._action.key):
            self.cancel()
        elif event.key == self._letter:
            self._is_answered = True
            self.set_timer(QUIET_AFTER_S, lambda: self._end(True))
        else:
            self._await_quiet()

    def on_paste(self) -> None:
        self.cancel()

    def cancel(self) -> None:
        self._end(False)

    def _end(self, confirmed: bool) -> None:
        if not self._is_over:
            self._is_over = True
            self.dismiss(confirmed)

    def _await_quiet(self) -> None:
        if self._quiet:
            self._quiet.stop()
        self._quiet = self.set_timer(QUIET_BEFORE_S, lambda: self._show(secrets.choice(LETTERS)))
        if self._letter:
            self._show("")

    def _show(self, letter: str) -> None:
        self._letter = letter
        if not self._is_over:
            self.query_one(Static).update(Text("\n").join(self._rows()), layout=False)

    def _rows(self) -> list[Text]:
        action = self._action
        ask = line(
            "Press ",
            (f" {self._letter} ", f"bold reverse {WARN}"),
            f" to {action.verb}. Any other key cancels.",
        )
        return [
            line((action.question, STRONG)),
            line(action.warning),
            line(),
            ask if self._letter else line(("Let go of the keys.", QUIET)),
        ]

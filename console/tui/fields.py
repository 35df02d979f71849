"""Where the operator types."""

from typing import TypeVar

from textual import events
from textual.widgets import Input

from console.tui.dialogs import Dialog
from panels.wording import plain

Result = TypeVar("Result")


class Field(Input):
    def __init__(self, value: str = "", *, replaces: bool = False) -> None:
        """With `replaces`, typing takes the place of what is there."""
        super().__init__(plain(value), compact=True, select_on_focus=replaces)
        self.cursor_blink = False

    def on_paste(self, event: events.Paste) -> None:
        """Textual would drop all but the first line, and let an escape sequence through."""
        event.stop()
        event.prevent_default()
        self.replace(plain(event.text), *self.selection)


class TextDialog(Dialog[Result]):
    """Every printable key is text here, Space too. So none is open while hardware may move."""

    BINDINGS = [("escape", "close")]
    AUTO_FOCUS = "Field"

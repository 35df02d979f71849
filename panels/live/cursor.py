"""A pane with a cursor that keeps to its item while the list changes around it."""

from collections.abc import Sequence

from rich.text import Text
from textual.binding import Binding
from textual.message import Message

from panels.drawing import ACCENT, line
from panels.live.pane import LivePane

NO_MATCH = "Nothing matches the filter."


class CursorPane(LivePane, can_focus=True):
    BINDINGS = [
        Binding("up", "step(-1)"),
        Binding("down", "step(1)"),
        Binding("pageup", "leap(-1)"),
        Binding("pagedown", "leap(1)"),
        Binding("home", "end(-1)"),
        Binding("end", "end(1)"),
    ]

    class Moved(Message):
        pass

    def __init__(self, heading: str = "") -> None:
        super().__init__(heading)
        self.items: Sequence[str] = ()
        self.index = 0
        self._wanted = ""
        self._top = 0

    @property
    def current(self) -> str | None:
        return self.items[self.index] if self.items else None

    def offer(self, items: Sequence[str]) -> None:
        self.items = items
        if self._wanted in items:
            self.index = items.index(self._wanted)
        elif items:
            self._go(self.index)

    def point_at(self, item: str) -> None:
        """Before there are any items, it is kept for when they come."""
        if item in self.items or not self.items:
            self._wanted = item
            self.offer(self.items)

    def action_step(self, by: int) -> None:
        if self.items:
            self._go(self.index + by)
            self.redraw()
            self.post_message(self.Moved())

    def action_leap(self, by: int) -> None:
        self.action_step(by * max(self.size.height - 2, 1))

    def action_end(self, by: int) -> None:
        self.action_step(by * len(self.items))

    def window(self, row: int, rows: int, room: int) -> range:
        """The rows to draw so that `row` is among them, having scrolled as little as may be."""
        room = max(room, 1)
        self._top = max(min(self._top, row, rows - room), row - room + 1, 0)
        return range(self._top, min(self._top + room, rows))

    def _go(self, index: int) -> None:
        self.index = min(max(index, 0), len(self.items) - 1)
        self._wanted = self.items[self.index]


def marked(text: Text, is_current: bool, reach: int) -> Text:
    """Two cells wider. The cursor is a marker, and `reach` characters in reverse."""
    if not is_current:
        return line("  ") + text
    row = line(("▸ ", f"bold {ACCENT}")) + text
    row.stylize("reverse not dim", 2, 2 + reach)
    return row

"""The base of the panels that list a campaign's history, newest first, however long it is."""

from collections.abc import Iterator
from itertools import islice

from textual.strip import Strip

from panels.drawing import QUIET, line
from panels.panel import Entry, Panel
from panels.view import View

MOST = 100
"""Entries. The Lineage and Journal pages list and filter them all."""


class Feed(Panel):
    """Entries are drawn only as far down as the operator has scrolled, and a screen beyond."""

    _screens = 2

    def entries(self, view: View, width: int) -> Iterator[Entry]:
        raise NotImplementedError

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        if self.is_attached:  # a scroll can end after the app has closed
            self._reach(int(new_value) // max(self.screen.size.height, 1) + (3 if new_value else 2))

    def action_scroll_end(self) -> None:
        self._reach(MOST)
        super().action_scroll_end()

    def _reach(self, screens: int) -> None:
        if screens != self._screens:
            self._screens = screens
            self.redraw()

    def _lay_out(self, view: View, width: int) -> list[Strip]:
        entries, strips = self.entries(view, width), []
        rows, is_empty = self._screens * self.screen.size.height, True
        for entry in islice(entries, MOST):
            is_empty = False
            if self._matches(entry):
                strips += self._wrap(entry, width)
            if len(strips) >= rows:
                return strips
        if next(entries, None):
            more = f"These are of the newest {MOST}. Lineage and Journal have them all."
            strips += self._wrap([line((more, QUIET))], width)
        return strips or self._wrap([self._nothing(is_empty)], width)

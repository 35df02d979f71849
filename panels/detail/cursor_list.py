"""A list of any length, with a cursor and a filter."""

import time
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from rich.text import Text
from textual import events
from textual.binding import Binding
from textual.geometry import Region
from textual.message import Message

from panels.detail.pane import Pane
from panels.drawing import NO_MATCH, QUIET, line

T = TypeVar("T", bound=Hashable)

_AT_ONCE_S = 0.012  # that the filter reads for, before the event loop has its turn


class CursorList(Pane, Generic[T]):
    """The cursor follows the newest item until it is moved, and again once it is moved back."""

    BINDINGS = [
        Binding("up", "move(-1)"),
        Binding("down", "move(1)"),
        Binding("pageup", "turn(-1)"),
        Binding("pagedown", "turn(1)"),
        Binding("home", "leap(-1)"),
        Binding("end", "leap(1)"),
    ]

    @dataclass
    class Moved(Message):
        """The cursor or the rows that the filter keeps have changed, but not through `put`."""

        by_operator: bool

    def __init__(
        self,
        draw: Callable[[T, int], Text],
        words: Callable[[T], str],
        empty: str = "",
        *,
        id: str | None = None,
    ) -> None:
        """`draw` takes the width too. The filter searches `words`."""
        super().__init__(id=id)
        self.empty = empty
        self.kept: Sequence[T] = ()
        self._draw, self._words = draw, words
        self._items: Sequence[T] = ()
        self._newest: T | None = None
        self._chosen: T | None = None
        self._at = 0
        self._needle = ""
        self._unread: list[T] = []
        self._read: set[T] = set()
        self._found: set[T] = set()
        self._is_due = False

    @property
    def current(self) -> T | None:
        return self.kept[self._at] if self.kept else None

    @property
    def place(self) -> str:
        """Such as "3 of 12"."""
        said = f"{self._at + 1:,} of {len(self.kept):,}" if self.kept else ""
        return f"{said} found{'…' * bool(self._unread)}" if said and self._needle else said

    def put(
        self, items: Sequence[T], newest: T | None, needle: str = "", *, reworded: bool = False
    ) -> None:
        """With `reworded` the filter reads every item again, and meanwhile keeps what it had."""
        if needle.casefold() != self._needle:
            self._needle, self._found, reworded = needle.casefold(), set(), True
        if reworded:
            self._read = set()
        self._items, self._newest = items, newest
        self._unread = [item for item in items if item not in self._read] if needle else []
        self._sift()

    def choose(self, item: T | None) -> None:
        """The cursor returns to an item that a filter or a replay has taken away for a while."""
        self._chosen = None if item == self._newest else item
        self._settle()

    def row(self, index: int) -> Text:
        if not self.kept:
            nothing = "Searching…" if self._unread else NO_MATCH if self._items else self.empty
            return line(" ", (nothing, QUIET))
        text = self._draw(self.kept[index], self.room - 1)
        text.truncate(self.room - 1, overflow="ellipsis", pad=index == self._at)
        return line((f"▸{text.plain}", "reverse")) if index == self._at else line(" ") + text

    def on_resize(self) -> None:
        self._reveal()
        self.repaint(max(len(self.kept), 1))

    def on_click(self, event: events.Click) -> None:
        if offset := event.get_content_offset(self):
            self.action_move(offset.y + self.scroll_offset.y - self._at)

    def action_move(self, rows: int) -> None:
        if self.kept:
            self.choose(self.kept[min(max(self._at + rows, 0), len(self.kept) - 1)])
            self._reveal()
            self.post_message(self.Moved(by_operator=True))

    def action_turn(self, pages: int) -> None:
        self.action_move(pages * max(self.size.height - 1, 1))

    def action_leap(self, way: int) -> None:
        self.action_move(way * len(self.kept))

    def _sift(self) -> None:
        until = time.thread_time() + _AT_ONCE_S
        while self._unread and time.thread_time() < until:
            self._read.add(item := self._unread.pop())
            is_found = self._needle in self._words(item).casefold()
            (self._found.add if is_found else self._found.discard)(item)
        found = filter(self._found.__contains__, self._items)
        self.kept = list(found) if self._needle else self._items
        if self._unread and not self._is_due:
            self._is_due = True
            self.set_timer(0.001, self._sift_on)
        self._settle()

    def _sift_on(self) -> None:
        self._is_due = False
        self._sift()
        self.post_message(self.Moved(by_operator=False))

    def _settle(self) -> None:
        wanted = (i for i in (self._chosen, self._newest) if i is not None and i in self.kept)
        was, item = self._at, next(wanted, None)
        self._at = max(len(self.kept) - 1, 0) if item is None else self.kept.index(item)
        self.repaint(max(len(self.kept), 1))
        if self._at != was:
            self._reveal()

    def _reveal(self) -> None:
        region = Region(0, self._at, 1, 1)
        self.scroll_to_region(region, animate=False, force=True, immediate=True, x_axis=False)

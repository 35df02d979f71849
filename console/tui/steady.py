"""The base of every screen, which settles on the terminal's size."""

from typing import TypeVar

from textual import events, screen
from textual.screen import Screen

Result = TypeVar("Result")

# A new page takes two or three passes, and each would wait for the next sixtieth of a second.
screen.UPDATE_PERIOD = 1 / 250  # type: ignore[misc]


class SteadyScreen(Screen[Result]):
    def fit(self) -> None:
        """Call it before composing. Textual sets these classes only after a first, wasted frame."""
        width, height = self.app.size
        across = self.HORIZONTAL_BREAKPOINTS or self.app.HORIZONTAL_BREAKPOINTS
        for size, points in ((width, across), (height, self.app.VERTICAL_BREAKPOINTS)):
            if points:
                self.add_class(max(point for point in points if point[0] <= size)[1])

    async def _on_resize(self, event: events.Resize) -> None:
        """A screen that is laid out at a new size sends itself that size again.

        Textual merges such events only where they are next to each other. Two sizes with any
        message between them would take turns for ever.
        """
        if event.size != self.app.size:
            event.stop().prevent_default()

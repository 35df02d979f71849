"""The base of every screen, which settles on a size and a layout before it paints."""

import asyncio
import time
from typing import TypeVar

from textual import events, screen
from textual.screen import Screen

Result = TypeVar("Result")

# A new page takes two or three passes, and each would wait for the next sixtieth of a second.
screen.UPDATE_PERIOD = 1 / 250  # type: ignore[misc]

_SETTLING_S = 0.05  # the longest that a frame is held back


class SteadyScreen(Screen[Result]):
    _paint_by_s: float | None = None

    def _compositor_refresh(self) -> None:
        """Textual would paint every pass of a layout, and painting is most of what a key costs."""
        if not self.is_active:
            super()._compositor_refresh()  # which only tells the dialog above to repaint
        elif self._paint_by_s is None:
            self._paint_by_s = time.monotonic() + _SETTLING_S
            self.call_later(self._paint_if_settled)

    async def _paint_if_settled(self) -> None:
        await asyncio.sleep(0)
        assert self._paint_by_s
        if self.app._batch_count:  # the app would throw the frame away
            self.call_later(self._paint_if_settled)
            return
        if time.monotonic() < self._paint_by_s:
            is_busy = any(node.message_queue_size for node in (self.app, *self.app._registry))
            is_due = self._layout_required or self._scroll_required or self._repaint_required
            if is_busy or is_due or self._dirty_widgets:
                if not is_busy:
                    self._on_timer_update()
                    self._dirty_widgets.clear()  # the compositor has their regions now
                self.call_later(self._paint_if_settled)
                return
        self._paint_by_s = None
        if self.is_active:
            self._compositor.update_widgets(self._dirty_widgets)
            super()._compositor_refresh()

    def _on_screen_resume(self, event: events.ScreenResume) -> None:
        event.refresh_styles = False  # no rule of ours depends on which screen is on top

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

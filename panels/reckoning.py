"""Conclusions drawn from every experiment, kept off the event loop where there are many."""

from collections.abc import Callable
from typing import Generic, TypeVar

from textual.widget import Widget

from engine.core.state import CampaignState

T = TypeVar("T")

FEW = 300
"""Experiments, from which any conclusion takes a few milliseconds."""


class Reckoning(Generic[T]):
    def __init__(
        self, widget: Widget, conclude: Callable[[CampaignState], T], redraw: Callable[[], None]
    ) -> None:
        self._widget, self._conclude, self._redraw = widget, conclude, redraw
        self._known: T | None = None
        self._asked: CampaignState | None = None
        self._is_busy = False

    def of(self, state: CampaignState) -> T | None:
        """With many experiments, the last conclusion, if any. `redraw` is called with the next."""
        if len(state.experiments) <= FEW:
            return self._conclude(state)
        if state is not self._asked and not self._is_busy:
            self._asked, self._is_busy = state, True
            self._widget.run_worker(lambda: self._work(state), thread=True)
        return self._known

    def _work(self, state: CampaignState) -> None:
        self._known, self._is_busy = self._conclude(state), False
        self._widget.call_later(self._redraw)

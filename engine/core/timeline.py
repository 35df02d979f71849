"""A journal's events, and the state after any number of them."""

from collections.abc import Sequence

from engine.core.events import Event
from engine.core.fold import fold, fold_on
from engine.core.state import CampaignState

_STRIDE = 1000  # events between the states that are kept


class Timeline:
    """One thread appends. Any thread may read."""

    def __init__(self, events: Sequence[Event]) -> None:
        self.events = [events[0]]  # the event with `seq` n is at n - 1
        self.latest = self._recent = 1, fold(events[:1])  # a `seq`, and the state after it
        self._kept = [self.state]
        self.extend(events[1:])

    @property
    def state(self) -> CampaignState:
        return self.latest[1]

    def extend(self, events: Sequence[Event]) -> None:
        done = 0
        while done < len(events):
            room = len(self._kept) * _STRIDE + 1 - len(self.events)
            part = events[done : done + room]
            state = fold_on(self.state, part)
            if len(part) == room:
                self._kept.append(state)
            self.events += part
            self.latest = len(self.events), state
            done += len(part)

    def state_at(self, seq: int) -> CampaignState:
        """Just after the event with that number."""
        start, state = self.latest
        if seq == start:
            return state
        index = (seq - 1) // _STRIDE
        start, state = self._recent
        if not index * _STRIDE + 1 <= start <= seq:
            start, state = index * _STRIDE + 1, self._kept[index]
        if start < seq:
            state = fold_on(state, self.events[start:seq])
        self._recent = seq, state
        return state

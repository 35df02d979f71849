"""What one attached console has yet to be told."""

import time
from collections.abc import Iterator
from dataclasses import fields, replace

from console.control.wire import News, event_line, line_of
from engine.core.fold import active_s_at
from engine.core.live import Interest, Live
from engine.loop.campaign import Campaign

_EVENTS_A_WRITE = 50


class Feed:
    def __init__(self, campaign: Campaign) -> None:
        self._campaign = campaign
        self._interest, self._seq, self._live = Interest(), 0, Live()

    def look(self, interest: Interest) -> None:
        if interest != self._interest:
            self._interest = interest
            self._campaign.look(self, interest)

    def update(self, others: tuple[str, ...]) -> Iterator[bytes]:
        seq, state = self._campaign.snapshot()
        events = self._campaign.timeline.events
        while self._seq < seq:
            start, self._seq = self._seq, min(seq, self._seq + _EVENTS_A_WRITE)
            yield b"".join(map(event_line, events[start : self._seq]))
        live, before = self._seen(), self._live
        self._live = live
        now = {field.name: getattr(live, field.name) for field in fields(Live)}
        changed = {name: value for name, value in now.items() if value != getattr(before, name)}
        active_s = int(active_s_at(state, time.time()))
        yield line_of(
            News(active_s=active_s, others=others, changed=tuple(changed), live=Live(**changed))
        )

    def _seen(self) -> Live:
        """Without what is gathered for other consoles."""
        live, interest = self._campaign.live(), self._interest
        samples = tuple(each for each in live.samples if each.topic in interest.topics)
        return replace(live, samples=samples, scene=live.scene if interest.scene else None)

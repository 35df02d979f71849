"""A pane for pictures: drawn off the event loop, at a bounded rate of frames and of bytes."""

import asyncio
import time
from collections import deque
from collections.abc import Callable

from textual.strip import Strip

from panels.live.pane import LivePane

FRAME_S = 0.1
BYTES_PER_S = 60_000
_BURST_S = 1.0  # of unspent bytes that may go at once, so that a key is answered promptly

Frame = Callable[[], list[Strip]]


class Pace:
    def __init__(self) -> None:
        self.ready_at = self._paid_at = float("-inf")

    def spend(self, size_bytes: int, now: float) -> None:
        self._paid_at = max(self._paid_at, now - _BURST_S) + size_bytes / BYTES_PER_S
        self.ready_at = max(self._paid_at, now + FRAME_S)


class Projector(LivePane):
    def __init__(self, heading: str = "") -> None:
        super().__init__(heading)
        self._pace = Pace()
        self._key: object = None
        self._next: deque[Frame] = deque(maxlen=1)
        self._is_busy = False
        self._cuts = 0

    def project(self, key: object, frame: Frame) -> None:
        """`frame` runs in a thread, unless `key` is as before or a later frame overtakes it."""
        if key == self._key:
            return
        self._key = key
        self._next.append(frame)
        if not self._is_busy:
            self._is_busy = True
            self.run_worker(self._run)  # type: ignore[arg-type]

    def cut(self) -> None:
        """Drop the frames that are on their way."""
        self._key = None
        self._next.clear()
        self._cuts += 1

    def on_hide(self) -> None:
        self.cut()

    def on_show(self) -> None:
        self.redraw()

    async def _run(self) -> None:
        while self._next:
            await asyncio.sleep(max(self._pace.ready_at - time.monotonic(), 0))
            if self._next:
                cuts, began = self._cuts, time.monotonic()
                strips = await asyncio.to_thread(self._next.pop())
                if cuts == self._cuts:
                    sent = "".join(piece.render(self.app.console) for piece in self.put(strips))
                    self._pace.spend(len(sent.encode()), began)
        self._is_busy = False

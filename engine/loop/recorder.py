"""Keep the journal, the state and the subscribers in step across threads."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from engine.core.events import Event
from engine.core.masking import scrubbed
from engine.core.state import CampaignState
from engine.core.timeline import Timeline
from engine.journal.store import Journal

Clock = Callable[[], float]
Subscriber = Callable[[Event, CampaignState], object]


def steady_clock() -> Clock:
    """Seconds since the epoch, from a source that setting the system's time cannot move."""
    offset = time.time() - time.monotonic()
    return lambda: offset + time.monotonic()


class Recorder:
    def __init__(self, journal: Journal, past: Sequence[Event], clock: Clock) -> None:
        self.timeline = Timeline(past)
        self.clock = clock
        self.trouble: OSError | None = None  # once set, nothing more is started
        self.failure: OSError | None = None  # once set, nothing more is written
        self._journal = journal
        self._changed = threading.Condition()
        self._subscribers: list[Subscriber] = []
        # Subscribers come later than the event that starts or resumes a run, and still hear it.
        self._outbox = deque([(past[-1], self.state)])
        self._delivering = threading.Lock()

    @property
    def state(self) -> CampaignState:
        return self.timeline.state

    @property
    def head(self) -> str:
        """The hash of the last event that was written."""
        return self._journal.head

    def subscribe(self, callback: Subscriber) -> None:
        self._subscribers.append(callback)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Hold the state still. Subscribers are told afterwards, so they may call back in."""
        with self._changed:
            yield
            self._changed.notify_all()
        while self._outbox and self._delivering.acquire(blocking=False):
            try:
                self._deliver()
            finally:
                self._delivering.release()

    def add(self, *events: Event) -> None:
        """Within a transaction. A disk that fails must not keep a stop from latching."""
        for event in map(scrubbed, events):
            now = self.clock()
            if self.failure is None:
                self._write(event, now)
            stamped = event.model_copy(update={"seq": self.timeline.latest[0] + 1, "time": now})
            self.timeline.extend([stamped])
            self._outbox.append((stamped, self.state))

    def record(self, *events: Event) -> None:
        with self.transaction():
            self.add(*events)

    def wake(self) -> None:
        """Make `wait_until` look again."""
        with self._changed:
            self._changed.notify_all()

    def wait_until(self, ready: Callable[[], bool], timeout_s: float | None = None) -> bool:
        with self._changed:
            return self._changed.wait_for(ready, timeout_s)

    def sync(self) -> None:
        """Wait for the disk. Only the loop's thread does, so that operators never have to."""
        try:
            self._journal.sync()
        except OSError as error:
            self.trouble = self.failure = self.failure or error

    def close(self) -> None:
        """Release the journal, and return once every event has been delivered."""
        self._journal.close()
        with self._delivering:
            self._deliver()

    def _write(self, event: Event, now: float) -> None:
        """On a full disk the reserve takes what has finished, so that no result is lost."""
        try:
            self._journal.append(event, now)
        except OSError as error:
            self.trouble = error
            try:
                self._journal.make_room()
                self._journal.append(event, now)
            except OSError:
                self.failure = error

    def _deliver(self) -> None:
        while self._outbox:
            event, state = self._outbox.popleft()
            for callback in tuple(self._subscribers):
                try:
                    callback(event, state)
                except Exception:
                    logging.getLogger(__name__).exception("a subscriber failed and was dropped")
                    self._subscribers.remove(callback)

"""A value that is slow to get, for callers that must not wait."""

import math
import threading
import time
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class Polled(Generic[T]):
    """It is fetched in the background, and only for as long as someone keeps reading it."""

    def __init__(self, fetch: Callable[[], T], every_s: float, first: T) -> None:
        self._fetch, self._every_s, self._value = fetch, every_s, first
        self._due_s, self._busy = -math.inf, threading.Lock()

    def read(self) -> T:
        if time.monotonic() >= self._due_s and self._busy.acquire(blocking=False):
            threading.Thread(target=self._refresh, name="poll", daemon=True).start()
        return self._value

    def _refresh(self) -> None:
        try:
            self._due_s = time.monotonic() + self._every_s
            self._value = self._fetch()
        finally:
            self._busy.release()

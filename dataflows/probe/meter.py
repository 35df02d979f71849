"""Counts one topic's messages, in constant memory."""

import time
from collections.abc import Mapping
from datetime import datetime
from typing import Any

_NUMBER_KEYS = ("seq", "sequence", "seq_num")


class Meter:
    """One that `joins_late` does not take the numbers before its first message for drops."""

    def __init__(self, joins_late: bool = False) -> None:
        self.messages = 0
        self.bytes = 0
        self.size_bytes = 0  # of the last message
        self.dropped = 0
        self.last_s: float | None = None  # on the machine's monotonic clock
        self._number_key: str | None = None
        self._next_number: int | None = None if joins_late else 0
        self._sent: object = None
        self._received_ns = 0

    @property
    def is_numbered(self) -> bool:
        """Whether drops can be counted. A topic that has sent nothing has lost nothing."""
        return self._number_key is not None or not self.messages

    @property
    def latency_ms(self) -> float | None:
        """Of the last message that was timed, from the stamp that dora gave it."""
        if not isinstance(self._sent, datetime):
            return None
        return max(0.0, self._received_ns / 1e6 - self._sent.timestamp() * 1e3)

    def change_sender(self) -> None:
        """The next number begins another count, and so shows no drops."""
        self._next_number = None

    def add(self, value: Any, metadata: Mapping[str, Any], now_ns: int | None) -> None:
        """`now_ns` is the time of day at which it arrived, or None if that is not known."""
        if not self.messages:
            self._number_key = next((k for k in _NUMBER_KEYS if type(metadata.get(k)) is int), None)
        self.messages += 1
        self.size_bytes = size = value.get_total_buffer_size()  # `nbytes` takes 30 times as long
        self.bytes += size
        self.last_s = time.monotonic()
        if now_ns is not None:
            self._sent, self._received_ns = metadata.get("timestamp"), now_ns
        if self._number_key and type(number := metadata.get(self._number_key)) is int:
            # A lower number is a sender that has started again.
            if self._next_number is not None and number > self._next_number:
                self.dropped += number - self._next_number
            self._next_number = number + 1

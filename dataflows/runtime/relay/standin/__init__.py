"""What `import dora` gives behind a relay. It runs with the agent's code, so nothing trusts it."""

# ruff: noqa: UP017  a node's Python may be older than ours
from __future__ import annotations

import json
import os
import queue
import threading
import time
from collections.abc import Iterator
from datetime import datetime, timezone
from functools import cache, partialmethod
from typing import IO, Any

import pyarrow as pa

from . import wire

TERMS = "BENCHSIDE_RELAY"
"""In the environment: the descriptors to read and to write, and the seconds that are a stall."""

Event = dict[str, Any]

_WAITING_EVENTS = 16
_sending = threading.RLock()


class Work:
    since_s: float | None = time.monotonic()  # None while the node waits for an event


def tell(header: dict[str, Any], value: pa.Array | None = None) -> None:
    with _sending:
        wire.write(_pipe(1, "wb"), header, value)


@cache
def _pipe(index: int, mode: str) -> IO[bytes]:
    return os.fdopen(int(os.environ[TERMS].split()[index]), mode)


class Node:
    def __init__(self, node_id: str | None = None) -> None:
        self._events: queue.Queue[Event | None] = queue.Queue(_WAITING_EVENTS)
        self._has_ended = False
        threading.Thread(target=self._listen, daemon=True).start()
        tell({"kind": "join"})

    def next(self, timeout: float | None = None) -> Event | None:
        Work.since_s = None
        try:
            event = None if self._has_ended else self._events.get(timeout=timeout)
        except queue.Empty:
            return {"kind": "dora", "type": "ERROR", "error": "Timeout event stream error"}
        finally:
            Work.since_s = time.monotonic()
        self._has_ended = event is None
        return event

    def is_empty(self) -> bool:
        return self._events.empty()

    def try_recv(self) -> Event | None:
        return None if self.is_empty() else self.next()

    def drain(self) -> list[Event]:
        return list(iter(self.try_recv, None))

    def __iter__(self) -> Iterator[Event]:
        return self

    def __next__(self) -> Event:
        if (event := self.next()) is None:
            raise StopIteration
        return event

    def send_output(
        self, output_id: str, data: pa.Array | bytes, metadata: dict[str, Any] | None = None
    ) -> None:
        if isinstance(data, bytes):
            data = pa.Array.from_buffers(pa.uint8(), len(data), [None, pa.py_buffer(data)])
        if not isinstance(data, pa.Array):
            raise TypeError("data must be bytes or an Arrow array")
        plain = {key: _plain(value) for key, value in (metadata or {}).items()}
        tell({"kind": "output", "id": output_id, "metadata": plain}, data)

    def log(self, level: str, message: str, *_: object, **__: object) -> None:
        print(f"{level}: {message}")

    log_error, log_warn = partialmethod(log, "error"), partialmethod(log, "warn")
    log_info, log_debug = partialmethod(log, "info"), partialmethod(log, "debug")
    log_trace = partialmethod(log, "trace")

    def _listen(self) -> None:
        try:
            while True:
                header, body = wire.read(_pipe(0, "rb"), is_bounded=False)
                event = json.loads(header)
                if body:
                    event["value"] = wire.array_in(body)
                if (sent_s := event.pop("sent_s", None)) is not None:
                    event["metadata"]["timestamp"] = datetime.fromtimestamp(sent_s, timezone.utc)
                self._events.put(event)
        except EOFError:
            self._events.put(None)


def _plain(value: object) -> object:
    """As in dora, anything else becomes text."""
    if isinstance(value, (list, tuple)):
        kinds = (int, float, str)
        is_plain = any(all(isinstance(each, kind) for each in value) for kind in kinds)
        return list(value) if is_plain else str(value)
    return value if isinstance(value, (int, float, str)) else str(value)

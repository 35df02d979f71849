"""Writes each topic's messages to an Arrow stream."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from dataflows.runtime.messages import Wiring
from dataflows.traces.streams import CAPPED_KEY, FORMAT_KEY, STAMPS, WIRING_KEY

OPTIONS = pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)
_FLUSH_BYTES = 1 << 22


@dataclass
class _Room:
    """What a lane may still write."""

    left_bytes: float


class _Stream:
    """Messages are gathered, because each write has a fixed cost many times that of its rows."""

    def __init__(self, path: Path, notes: dict[bytes, bytes], room: _Room) -> None:
        self._path, self._notes, self._room = path, notes, room
        self._written_bytes = 0
        self._is_capped = False
        self._writer: pa.ipc.RecordBatchStreamWriter | None = None
        self._waiting: list[tuple[pa.Array, Mapping[str, Any], int]] = []
        self._bytes = 0

    def add(self, value: pa.Array, metadata: Mapping[str, Any], time_ns: int) -> None:
        if self._is_capped:
            return
        self._waiting.append((value, metadata, time_ns))
        self._bytes += value.nbytes + 1000
        if self._bytes > _FLUSH_BYTES:
            self._flush()

    def close(self) -> None:
        self._flush()
        if self._writer:
            self._writer.close()

    def _flush(self) -> None:
        if not self._waiting:
            return
        values, metadata, times_ns = zip(*self._waiting, strict=True)
        offsets = pa.array([0, *itertools.accumulate(map(len, values))], pa.int64())
        columns = {
            "time": pa.array(times_ns, pa.timestamp("ns", "UTC")),
            **{
                key: pa.array([_whole(m.get(key)) for m in metadata], pa.int64())
                for key in STAMPS[1:]
            },
            "rows": pa.LargeListArray.from_arrays(offsets, pa.concat_arrays(values)),
        }
        batch = pa.record_batch(columns, metadata=self._notes)
        if self._writer is None:
            self._writer = pa.ipc.new_stream(str(self._path), batch.schema, options=OPTIONS)
        # The largest topic stops first, and leaves room for the states and commands.
        self._is_capped = self._written_bytes >= self._room.left_bytes
        if self._is_capped:
            self._writer.write_batch(batch.take(pa.array([], pa.int64())), {CAPPED_KEY: b"1"})
        else:
            self._writer.write_batch(batch)
        size = self._path.stat().st_size
        self._room.left_bytes -= size - self._written_bytes
        self._written_bytes = size
        self._waiting, self._bytes = [], 0


class TraceWriter:
    def __init__(
        self, folder: Path, wiring: Wiring | None = None, most_bytes: int | None = None
    ) -> None:
        """A topic may pass `most_bytes` by what it writes at once."""
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._room = _Room(math.inf if most_bytes is None else most_bytes)
        self._notes = {FORMAT_KEY: b"1"}
        if wiring:
            self._notes[WIRING_KEY] = wiring.model_dump_json().encode()
        self._streams: dict[str, dict[pa.DataType, _Stream]] = {}

    def add(self, topic: str, value: pa.Array, metadata: Mapping[str, Any], time_ns: int) -> None:
        """A stream has one schema, so each further type on a topic gets a numbered file."""
        streams = self._streams.setdefault(topic, {})
        if value.type not in streams:
            part = f".{len(streams) + 1}" if streams else ""
            path = self._folder / f"{topic}{part}.arrows"
            streams[value.type] = _Stream(path, self._notes, self._room)
        streams[value.type].add(value, metadata, time_ns)

    def close(self) -> None:
        for streams in self._streams.values():
            for stream in streams.values():
                stream.close()


def _whole(value: object) -> int | None:
    return int(value) if isinstance(value, int) else None

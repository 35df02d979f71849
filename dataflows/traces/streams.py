"""Reads one topic's recorded messages, as far as its files are whole."""

import heapq
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

STAMPS = ("time", "seq", "round", "tick")
FORMAT_KEY, WIRING_KEY, CAPPED_KEY = b"benchside.format", b"benchside.wiring", b"benchside.capped"
NONE = -1
"""In an array of stamps, where the sender gave none."""

Ints = NDArray[np.int64]

_END = b"\xff\xff\xff\xff\0\0\0\0"
_UNREADABLE = (OSError, pa.ArrowException)


@dataclass(frozen=True)
class Message:
    time_ns: int  # since the epoch, when the recorder heard it
    seq: int | None
    round: int | None
    tick: int | None
    rows: pa.Array  # null where an episode was pruned


@dataclass(frozen=True)
class Stamps:
    """Of every message on a topic, in the order heard."""

    time_ns: Ints
    seq: Ints
    round: Ints
    tick: Ints
    is_capped: bool = False  # the recorder stopped here, for want of room
    is_damaged: bool = False  # a file could not be read to its end

    def __len__(self) -> int:
        return len(self.time_ns)


@dataclass(frozen=True)
class Stream:
    topic: str  # node/output
    paths: tuple[Path, ...]  # one for each type that it carried

    @property
    def node(self) -> str:
        return self.topic.partition("/")[0]

    @cached_property
    def stamps(self) -> Stamps:
        """Quick, since the messages themselves are not unpacked."""
        options = pa.ipc.IpcReadOptions(included_fields=list(range(len(STAMPS))), use_threads=False)
        parts, is_capped, is_damaged = [np.empty((len(STAMPS), 0), np.int64)], False, False
        for path in self.paths:
            try:
                with pa.ipc.open_stream(pa.memory_map(str(path)), options=options) as reader:
                    for batch, notes in reader.iter_batches_with_custom_metadata():
                        parts.append(np.stack([whole(batch[name]) for name in STAMPS]))
                        is_capped |= CAPPED_KEY in (notes or ())
            except (*_UNREADABLE, KeyError):
                is_damaged = True
        found = np.concatenate(parts, axis=1)
        time_ns, seq, rounds, tick = found[:, found[0].argsort(kind="stable")]
        return Stamps(time_ns, seq, rounds, tick, is_capped, is_damaged)

    def messages(self) -> Iterator[Message]:
        """In the order heard, whatever their types."""
        return heapq.merge(*map(_messages, self.paths), key=lambda message: message.time_ns)


def topic_of(path: Path) -> str:
    return "/".join(path.name.split(".")[:2])


def batches(path: Path) -> Iterator[pa.RecordBatch]:
    """A few megabytes of messages at a time, up to any damage."""
    with suppress(*_UNREADABLE), pa.OSFile(str(path)) as file:
        reader = pa.ipc.open_stream(file)
        if reader.schema.names == [*STAMPS, "rows"]:
            for batch in reader:
                batch.validate(full=True)  # a damaged offset would otherwise be followed
                yield batch


def notes_of(path: Path) -> dict[bytes, bytes]:
    with suppress(*_UNREADABLE), pa.OSFile(str(path)) as file:
        return dict(pa.ipc.open_stream(file).schema.metadata or {})
    return {}


def is_closed(path: Path) -> bool:
    """Whether its writer got to the end."""
    with suppress(OSError), path.open("rb") as file:
        file.seek(-len(_END), os.SEEK_END)
        return file.read() == _END
    return False


def size_of(path: Path) -> int:
    """A running campaign may prune it at any moment."""
    with suppress(FileNotFoundError):
        return path.stat().st_size
    return 0


def whole(column: pa.Array) -> Ints:
    """Straight from the buffers, as Arrow's own conversions load much code."""
    if not len(column):
        return np.empty(0, np.int64)
    valid, data = column.buffers()
    span = slice(column.offset, column.offset + len(column))
    values = np.frombuffer(data, np.int64, span.stop)[span]
    if not column.null_count:
        return values
    return np.where(
        np.unpackbits(np.frombuffer(valid, np.uint8), bitorder="little")[span], values, NONE
    )


def _messages(path: Path) -> Iterator[Message]:
    for batch in batches(path):
        numbers = (batch[name].to_pylist() for name in STAMPS[1:])
        times_ns = whole(batch["time"]).tolist()
        for time_ns, seq, number, tick, rows in zip(times_ns, *numbers, batch["rows"], strict=True):
            yield Message(time_ns, seq, number, tick, rows.values)

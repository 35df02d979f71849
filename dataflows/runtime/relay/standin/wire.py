"""Frames on the pipes between a relay and its node: a JSON header, then an Arrow stream or none."""

from __future__ import annotations

import json
import struct
from typing import IO, Any

import pyarrow as pa

LARGEST_HEADER_BYTES, LARGEST_BODY_BYTES = 1 << 16, 1 << 26

_SIZES = struct.Struct("<II")


def write(pipe: IO[bytes], header: dict[str, Any], value: pa.Array | None = None) -> None:
    sink, text = pa.BufferOutputStream(), json.dumps(header).encode()
    if value is not None:
        batch = pa.record_batch([value], ["value"])
        with pa.ipc.new_stream(sink, batch.schema) as writer:
            writer.write_batch(batch)
    body = sink.getvalue()
    pipe.write(b"".join((_SIZES.pack(len(text), body.size), text, body)))
    pipe.flush()


def read(pipe: IO[bytes], is_bounded: bool = True) -> tuple[bytes, bytes]:
    """The header and the body. Raises `EOFError`, or `ValueError` before it reads too much."""
    header, body = _SIZES.unpack(_exactly(pipe, _SIZES.size))
    if is_bounded and (header > LARGEST_HEADER_BYTES or body > LARGEST_BODY_BYTES):
        most = f"{LARGEST_BODY_BYTES >> 20} MB, and its metadata {LARGEST_HEADER_BYTES >> 10} kB"
        raise ValueError(f"a message may have {most}")
    return _exactly(pipe, header), _exactly(pipe, body)


def array_in(body: bytes) -> pa.Array:
    (array,) = pa.ipc.open_stream(body).read_next_batch().columns
    return array


def _exactly(pipe: IO[bytes], count: int) -> bytes:
    if len(data := pipe.read(count)) < count:
        raise EOFError
    return data

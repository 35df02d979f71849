"""Turns a node's messages into tables of numbers, a row for each environment."""

import hashlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from dataflows.graph.topics import Columns, decode
from engine.guard.kinematics import Floats

_WIDEST = 16  # a wider column, such as an image, is left out
_MOST = 64  # numbers in a row


@dataclass(frozen=True)
class Table:
    names: tuple[str, ...]  # such as "pose/target position_m[0]"
    values: Floats


def columns_of(rows: pa.Array) -> Columns:
    """None of a message that is not a table, or is ragged."""
    if isinstance(rows, pa.StructArray):
        with suppress(ValueError, pa.ArrowException):
            return decode(rows)
    return {}


def fingerprint(messages: Iterable[Columns]) -> str:
    found = hashlib.blake2b(digest_size=8)
    for column in (column for columns in messages for column in columns.values()):
        is_text = column.dtype.kind == "O"
        found.update(repr(column.tolist()).encode() if is_text else column.tobytes())
    return found.hexdigest()


def table_of(messages: Mapping[str, Columns], rows: int) -> Table:
    """`messages` is by topic. Of a list of things, it takes the one that another column names."""
    labels = [c for columns in messages.values() for c in columns.values() if _is_text(c, 1, rows)]
    names, parts = [], [np.empty((rows, 0))]
    for topic, columns in messages.items():
        for name, column in _narrowed(columns, labels, rows).items():
            if column.dtype.kind == "f" and column.ndim == 1:
                names.append(f"{topic} {name}")
                parts.append(column[:, None])
            elif column.dtype.kind == "f" and column.ndim == 2 and column.shape[1] <= _WIDEST:
                names += [f"{topic} {name}[{index}]" for index in range(column.shape[1])]
                parts.append(column)
    return Table(tuple(names[:_MOST]), np.hstack(parts)[:, :_MOST])


def _is_text(column: np.ndarray, axes: int, rows: int) -> bool:
    return column.dtype.kind == "O" and column.ndim == axes and len(column) == rows


def _narrowed(columns: Columns, labels: list[np.ndarray], rows: int) -> Columns:
    """With no name to go by it takes the first of the list, such as a command's first step."""
    columns = {name: c for name, c in columns.items() if len(c) == rows and c.size}
    length = next((column.shape[1] for column in columns.values() if column.ndim == 3), None)
    chosen = np.zeros(rows, dtype=np.int64)
    for listed in (column for column in columns.values() if _is_text(column, 2, rows)):
        for label in labels:
            # A row that is not in play, or whose carton was not seen, names nothing.
            if (matches := (listed == label[:, None]) & (listed != "")).any():
                length, chosen = listed.shape[1], matches.argmax(axis=1)
    return {
        name: column[np.arange(rows), chosen] if column.shape[1:2] == (length,) else column
        for name, column in columns.items()
    }

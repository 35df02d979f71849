"""Takes any Arrow value apart into named fields, at a cost that does not grow with its size."""

import json
import math
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

import pyarrow as pa

MOST_FIELDS = 64
LONGEST_TEXT = 200

_MOST_ITEMS = 16  # of a list among other fields
_DEEPEST = 8
_LARGEST_JSON = 1 << 16
_SHOWN_BYTES = 24


class Field(NamedTuple):
    name: str
    text: str
    number: float | None = None  # where it is finite


def fields(array: pa.Array) -> list[Field]:
    """Of a batch of structs or lists, the first row. A flat array is one vector."""
    if not len(array):
        return []
    is_row = len(array) == 1 or pa.types.is_nested(getattr(array.type, "storage_type", array.type))
    whole = array[0] if is_row else array
    found = list(islice(_walk("", whole, 0), MOST_FIELDS + 1))
    if len(found) > MOST_FIELDS:
        found[-1] = Field("…", "more fields")
    return [field._replace(name=short(field.name) or "value") for field in found]


def short(text: str) -> str:
    """Also free of the lone surrogates that JSON can hold, which no stream can write."""
    cut = text if len(text) <= LONGEST_TEXT else text[: LONGEST_TEXT - 1] + "…"
    return cut.encode(errors="replace").decode()


def raw_bytes(array: pa.Array) -> memoryview:
    """Of an array of fixed-width numbers, without a copy."""
    width = array.type.byte_width
    return memoryview(array.buffers()[1].slice(array.offset * width, len(array) * width)).cast("B")


def _walk(name: str, item: Any, depth: int) -> Iterator[Field]:
    """`item` is an Arrow scalar or array, or what JSON gave."""
    if isinstance(item, pa.Scalar):
        item = _opened(item)
    if isinstance(item, pa.Array) and item.type == pa.uint8() and len(item) and not item.null_count:
        item = _text(raw_bytes(item), is_declared=False) or item  # how dora carries bytes
    if isinstance(item, memoryview):
        item = _text(item, is_declared=False) or item
    if isinstance(item, str):
        item = _json(item)
    if not isinstance(item, dict | list | pa.Array):
        yield _leaf(name, item)
    elif not len(item) or depth == _DEEPEST:
        yield Field(name, "…" if len(item) else "empty")
    elif isinstance(item, dict):
        for key, inner in item.items():
            yield from _walk(f"{name}.{key}" if name else str(key), inner, depth + 1)
    else:
        shown = min(len(item), _MOST_ITEMS if name else MOST_FIELDS - 1)
        for index in range(shown):
            yield from _walk(f"{name}[{index}]", item[index], depth + 1)
        if len(item) > shown:
            yield Field(f"{name}[…]", f"{len(item) - shown:,} more")


def _opened(scalar: pa.Scalar) -> Any:
    if not scalar.is_valid:
        return None
    if isinstance(scalar, pa.ExtensionScalar | pa.DictionaryScalar | pa.UnionScalar):
        return _opened(scalar.value)
    if isinstance(scalar, pa.StructScalar):
        return {scalar.type[i].name: scalar[i] for i in range(min(len(scalar), MOST_FIELDS + 1))}
    if isinstance(scalar, pa.MapScalar):
        return {pair[0].as_py(): pair[1] for pair in scalar.values[: MOST_FIELDS + 1]}
    if isinstance(scalar, pa.ListScalar):
        return scalar.values
    if isinstance(scalar, pa.BinaryScalar):
        data = memoryview(scalar.as_buffer()).cast("B")
        return _text(data, is_declared=True) if isinstance(scalar, pa.StringScalar) else data
    try:
        return scalar.as_py()
    except (ValueError, OverflowError):  # a time that Python cannot hold
        return scalar.value


def _text(data: memoryview, is_declared: bool) -> str:
    """Empty where bytes that are not declared to be text do not read as such."""
    text = bytes(data[:_LARGEST_JSON]).decode(errors="replace")
    start = "".join(text[:LONGEST_TEXT].split())
    is_text = len(start) > 1 and start.isprintable() and "\ufffd" not in start
    return text if is_declared or is_text else ""


def _json(text: str) -> Any:
    if text.lstrip()[:1] in ("{", "["):
        with suppress(ValueError, RecursionError):
            return json.loads(text)
    return text


def _leaf(name: str, item: Any) -> Field:
    if item is None:
        return Field(name, "null")
    if isinstance(item, bool):
        return Field(name, str(item).lower(), float(item))
    if isinstance(item, float):
        return Field(name, f"{item:.6g}", item if math.isfinite(item) else None)
    if isinstance(item, int) and item.bit_length() <= 64:
        return Field(name, str(item), float(item))
    if isinstance(item, memoryview):
        more = " …" if len(item) > _SHOWN_BYTES else ""
        return Field(name, f"{len(item):,} bytes: {item[:_SHOWN_BYTES].hex(' ')}{more}")
    return Field(name, short(str(item)))

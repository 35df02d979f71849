"""Spreads a message's nested fields over plain columns."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

MOST_SPREAD = 64
"""A list that would take more columns than this stays in one."""


def flatten(array: pa.Array, name: str = "") -> Iterator[tuple[str, pa.Array]]:
    """Named as in `pose.position_m[2]`. What has no field's name is `value`."""
    kind = array.type
    if pa.types.is_struct(kind):
        for field, child in zip(kind, array.flatten(), strict=True):
            yield from flatten(child, f"{name}.{field.name}" if name else field.name)
    elif pa.types.is_fixed_size_list(kind) and _spread(kind) <= MOST_SPREAD:
        for index in range(kind.list_size):
            yield from flatten(pc.list_element(array, index), f"{name or 'value'}[{index}]")
    elif pa.types.is_dictionary(kind):
        yield from flatten(array.dictionary_decode(), name)
    else:
        yield name or "value", array


def is_within(column: str, asked: str) -> bool:
    """`joints_rad` stands for each of `joints_rad[0]`, `joints_rad[1]` and so on."""
    return column == asked or column.startswith((f"{asked}[", f"{asked}.", f"{asked}#"))


def _spread(kind: pa.DataType) -> int:
    if pa.types.is_struct(kind):
        return sum(_spread(field.type) for field in kind)
    return kind.list_size * _spread(kind.value_type) if pa.types.is_fixed_size_list(kind) else 1

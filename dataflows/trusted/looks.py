"""Reads a message on the `look` topic, whatever it holds."""

import pyarrow as pa


def asked_for(value: pa.Array, batch: int) -> list[str]:
    """A camera's name for each row, or else nothing."""
    is_whole = isinstance(value, pa.StructArray) and len(value) == batch
    if not (is_whole and value.type.names.count("camera") == 1):
        return [""] * batch
    names = value.field("camera")
    is_text = pa.types.is_string(names.type) or pa.types.is_large_string(names.type)
    return [name or "" for name in names.to_pylist()] if is_text else [""] * batch

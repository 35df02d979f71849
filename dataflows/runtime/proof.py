"""Judges what a node answered in a rehearsal. It runs in the recorder, and in a relay."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from dataflows.graph.schemas import Act
from dataflows.graph.topics import decode
from dataflows.runtime.messages import Examine, Examined, Owed

Heard = tuple[pa.Array, Mapping[str, Any]]

_KINDS = {"float": "fiu", "int": "iu", "bool": "b", "text": "OU", "bytes": "O"}


def examine(order: Examine, heard: Mapping[str, Heard]) -> Examined:
    """`heard` holds each topic's last message, if that came during the rehearsal."""
    if (state := heard.get(f"{order.simulator}/state")) is None:
        return Examined(misfits={})
    rows, joints = decode(state[0])["joints_rad"].shape
    number = state[1]["round"]
    fresh = {topic: last for topic, last in heard.items() if last[1].get("round", number) == number}
    acts = not order.say or (order.say in fresh and _goes_ahead(fresh[order.say][0]))
    return Examined(
        misfits={
            topic: misfit(*fresh[topic], owed, joints, rows, must_answer=acts)
            for topic, owed in order.topics.items()
            if topic in fresh
        }
    )


def _goes_ahead(say: pa.Array) -> bool:
    """Where every row asks or refuses, no target and no motion are the right answer."""
    has_acts = isinstance(say, pa.StructArray) and "act" in say.type.names
    return has_acts and Act.NONE in say.field("act").to_pylist()


def misfit(
    value: pa.Array,
    metadata: Mapping[str, Any],
    owed: Owed,
    joints: int,
    rows: int | None = None,
    *,
    must_answer: bool = False,
) -> str:
    """By default only its form is judged, as outside a rehearsal it may have no answer."""
    if absent := [key for key in owed.keys if key not in metadata]:
        return f"its metadata has no {' or '.join(absent)}"
    if not owed.columns:
        return ""
    if not isinstance(value, pa.StructArray):
        return f"it is an array of {value.type}, with none of {', '.join(owed.columns)}"
    if rows not in (None, len(value)):
        return f"it has {len(value)} rows for {rows} environments"
    for name, form in owed.columns.items():
        if name not in value.type.names:
            return f"it has no column {name}"
        if problem := _column_misfit(value.field(name), form, joints, must_answer):
            return f"{name} {problem}"
    return ""


def _column_misfit(array: pa.Array, form: str, joints: int, must_answer: bool) -> str:
    try:
        column = decode(pa.StructArray.from_arrays([array], ["column"]))["column"]
    except (ValueError, pa.ArrowException):
        return f"is ragged or has gaps, and should be {form}"
    if not (must_answer or column.size):
        return ""
    kind, *axes = re.findall(r"\w+", form)
    if axes[:1] == ["steps"] and column.ndim == len(axes):  # a single step needs no axis
        del axes[0]
    sizes = [str(joints) if axis == "joints" else axis for axis in axes]
    shape = column.shape[1:]
    is_shaped = len(shape) == len(sizes) and all(
        not size.isdecimal() or int(size) == found for size, found in zip(sizes, shape, strict=True)
    )
    if not is_shaped or column.dtype.kind not in _KINDS[kind]:
        return f"is {array.type} in the shape {list(shape)}, and should be {form}"
    # Some rows may have no answer, such as where a camera cannot see the carton.
    if must_answer and kind == "float" and column.size and not np.isfinite(column).any():
        return "holds no finite number"
    return ""

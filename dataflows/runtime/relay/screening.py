"""What a relay lets through from its node. Nothing that comes from there is trusted."""

from collections import defaultdict
from collections.abc import Collection
from typing import Annotated, Literal

import pyarrow as pa
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from dataflows.runtime.relay.standin import wire
from engine.core.model import spell

MOST_ANSWERS = 100  # between one input and the next
MOST_TYPES = 16  # on one output, as the recorder opens a file for each
_MOST_FIELDS, _DEEPEST = 256, 8
_LISTS = (pa.ListArray, pa.LargeListArray, pa.FixedSizeListArray)
_LEAVES = (
    *(pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean, pa.types.is_null),
    *(pa.types.is_string, pa.types.is_large_string, pa.types.is_binary, pa.types.is_large_binary),
)

_Whole = Annotated[int, Field(ge=-(2**63), lt=2**63)]
_Plain = bool | _Whole | float | str | list[_Whole] | list[float] | list[str]


class Said(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")

    kind: Literal["join", "output", "read", "write", "call"]
    id: str = ""  # the output, or what it reached for
    metadata: dict[str, _Plain] = Field(default={}, max_length=64)


_SAID = TypeAdapter(Said)


class RefusedError(Exception):
    """Its text follows the node's id."""


class UndeclaredError(RefusedError):
    pass


class Screen:
    def __init__(self, outputs: Collection[str]) -> None:
        self._outputs = outputs
        self._types: dict[str, set[pa.DataType]] = defaultdict(set)
        self.renew()

    def renew(self) -> None:
        """Each input earns the node more answers, so that it cannot flood the graph's queues."""
        self._answers, self._bytes = 0, 0

    def passed(self, header: bytes, body: bytes) -> tuple[Said, pa.Array | None]:
        """Raises `RefusedError`."""
        try:
            said = _SAID.validate_json(header)
        except ValidationError:
            raise RefusedError("sent metadata other than 64 numbers, texts or lists") from None
        if said.kind != "output":
            return said, None
        self._answers += 1
        if self._answers > MOST_ANSWERS:
            raise RefusedError(f"sent over {MOST_ANSWERS} messages for one input")
        if said.id not in self._outputs:
            has = ", ".join(self._outputs)
            raise UndeclaredError(f"sent on {spell(said.id)}, and its outputs are: {has}")
        value = self._array(said.id, body)
        # dora keeps these for itself.
        said.metadata = {k: v for k, v in said.metadata.items() if k[:1] != "_" and k != "timestamp"}
        return said, value

    def _array(self, output: str, body: bytes) -> pa.Array:
        try:
            value = wire.array_in(body)
            value.validate(full=True)
            self._bytes += max(len(body), value.get_total_buffer_size(), _weight(value, 0))
        except (pa.ArrowException, OSError, ValueError, StopIteration, MemoryError) as error:
            raise RefusedError(f"sent no usable Arrow array on {output}: {error}") from None
        if self._bytes > wire.LARGEST_BODY_BYTES:
            raise RefusedError(f"sent over {wire.LARGEST_BODY_BYTES >> 20} MB for one input")
        self._types[output].add(value.type)
        if len(self._types[output]) > MOST_TYPES:
            raise RefusedError(f"sent arrays of over {MOST_TYPES} types on {output}")
        return value


def _weight(array: pa.Array, depth: int) -> int:
    """Its elements at every level, as nulls and empty lists take no bytes until they are read."""
    if depth > _DEEPEST or array.type.num_fields > _MOST_FIELDS:
        raise ValueError(f"it may nest {_DEEPEST} deep, with {_MOST_FIELDS} columns")
    if isinstance(array, pa.StructArray):
        parts = [array.field(index) for index in range(array.type.num_fields)]
    elif type(array) in _LISTS:
        parts = [array.values]
    elif any(is_kind(array.type) for is_kind in _LEAVES):
        parts = []
    else:
        raise ValueError("it may hold numbers, booleans, text and bytes, in lists and structs")
    return len(array) + sum(_weight(part, depth + 1) for part in parts)

"""What a relay lets through from its node. Nothing that comes from there is trusted."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Annotated, Literal

import pyarrow as pa
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from dataflows.runtime.messages import Owed
from dataflows.runtime.proof import misfit
from dataflows.runtime.relay.standin import wire
from engine.core.model import spell

MOST_AHEAD = 1000  # messages, beyond those that its inputs have earned
MOST_TYPES = 16  # on one output, as the recorder opens a file for each
_MOST_FIELDS, _DEEPEST = 256, 8
_EARNED, _EARNED_BYTES = 16, 1 << 20  # by each input, with twice its own size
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
    def __init__(self, outputs: Mapping[str, Owed], joints: int) -> None:
        self._outputs, self._joints = outputs, joints
        self._types: dict[str, set[pa.DataType]] = defaultdict(set)
        self._answers, self._bytes = MOST_AHEAD, wire.LARGEST_BODY_BYTES  # that it may yet send
        self._arms: set[str] = set()

    def hear(self, metadata: Mapping[str, object], size: int) -> None:
        """Each input earns the node more answers, so that it cannot flood the graph's queues."""
        self._answers = min(MOST_AHEAD, self._answers + _EARNED)
        self._bytes = min(wire.LARGEST_BODY_BYTES, self._bytes + _EARNED_BYTES + 2 * size)
        self._arms |= _arms_in(metadata)

    def passed(self, header: bytes, body: bytes) -> tuple[Said, pa.Array | None]:
        """Raises `RefusedError`."""
        try:
            said = _SAID.validate_json(header)
        except ValidationError:
            raise RefusedError("sent a malformed message, or over 64 keys of metadata") from None
        if said.kind != "output":
            return said, None
        self._answers -= 1
        if self._answers < 0:
            raise RefusedError(f"flooded the graph, with over {MOST_AHEAD} messages unasked")
        if said.id not in self._outputs:
            has = ", ".join(self._outputs)
            raise UndeclaredError(f"sent on {spell(said.id)}, and its outputs are: {has}")
        if other := _arms_in(said.metadata) - self._arms:
            raise UndeclaredError(f"named {spell(min(other))} as the arm, which it is not")
        said.metadata = {k: v for k, v in said.metadata.items() if not _is_doras(k)}
        value, owed = self._array(said.id, body), self._outputs[said.id]
        stamps = {key: each for key, each in said.metadata.items() if type(each) is int}
        if why := misfit(value, stamps, owed, self._joints):
            raise RefusedError(f"sent on {said.id} what does not fit its schema: {why}")
        return said, value

    def _array(self, output: str, body: bytes) -> pa.Array:
        try:
            value = wire.array_in(body)
            value.validate(full=True)
            self._bytes -= max(len(body), value.get_total_buffer_size(), _weight(value, 0))
        except (pa.ArrowException, OSError, ValueError, StopIteration, MemoryError) as error:
            raise RefusedError(f"sent no usable Arrow array on {output}: {error}") from None
        if self._bytes < 0:
            most = wire.LARGEST_BODY_BYTES >> 20
            raise RefusedError(f"flooded the graph, with over {most} MB unasked")
        self._types[output].add(value.type)
        if len(self._types[output]) > MOST_TYPES:
            raise RefusedError(f"sent arrays of over {MOST_TYPES} types on {output}")
        return value


def _arms_in(metadata: Mapping[str, object]) -> set[str]:
    """A built-in node, which has no sandbox, opens the description that these name."""
    named = (str(metadata.get(key, "")) for key in ("arm", "arm_source"))
    return {name for name in named if name.endswith(".toml")}


def _is_doras(key: str) -> bool:
    return key.startswith("_") or key == "timestamp"


def _weight(array: pa.Array, depth: int) -> int:
    """Its elements at every level, as nulls and empty lists take no bytes until they are read."""
    if depth > _DEEPEST or array.type.num_fields > _MOST_FIELDS:
        raise ValueError(f"it may nest {_DEEPEST} deep, with {_MOST_FIELDS} columns")
    if isinstance(array, pa.StructArray):
        parts = [array.field(index) for index, _ in enumerate(array.type.names)]  # each is text
    elif type(array) in _LISTS:
        parts = [array.values]
    elif any(is_kind(array.type) for is_kind in _LEAVES):
        parts = []
    else:
        raise ValueError("it may hold numbers, booleans, text and bytes, in lists and structs")
    return len(array) + sum(_weight(part, depth + 1) for part in parts)

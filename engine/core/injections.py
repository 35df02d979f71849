"""A fault that `--fault` puts into a running node."""

from enum import StrEnum
from typing import Self

from pydantic import Field, ValidationError

from engine.core.model import Record
from engine.core.problems import suggest


class Ailment(StrEnum):
    CRASH = "crash"
    STALL = "stall"
    LAG = "lag"
    DROP = "drop"
    STALE = "stale"
    BIAS = "bias"


_SIZES = {Ailment.LAG: 0.5, Ailment.DROP: 0.2, Ailment.BIAS: 0.03}
_OPTIONS = ("size", "axis", "after", "lasts")


class Injection(Record):
    node: str
    ailment: Ailment
    size: float = 0.0  # a lag in seconds, the share dropped, or a bias in its column's unit
    axis: int = 0  # of the first column, which a bias shifts
    after: int = Field(default=0, ge=0)  # good messages come first
    lasts: bool = False  # it comes back after each restart, until the node is swapped

    @classmethod
    def read(cls, written: str) -> Self:
        """Such as "pose:bias:size=0.02:lasts". Raises `ValueError`, which says what to write."""
        node, kind, *options = written.split(":")
        if kind not in (kinds := [ailment.value for ailment in Ailment]):
            raise ValueError(f"unknown kind; {suggest(kind, kinds)}")
        given = {name: value or "true" for name, _, value in (o.partition("=") for o in options)}
        if unknown := [name for name in given if name not in _OPTIONS]:
            raise ValueError(f'there is no option "{unknown[0]}"; {suggest(unknown[0], _OPTIONS)}')
        usual = {"node": node, "ailment": kind, "size": _SIZES.get(Ailment(kind), 0.0)}
        try:
            injection = cls.model_validate(usual | given)
        except ValidationError as error:
            first = error.errors()[0]
            raise ValueError(f"{first['loc'][0]}: {first['msg'].lower()}") from error
        if injection.size < 0 and injection.ailment is not Ailment.BIAS:
            raise ValueError("size: only a bias can be negative")
        return injection

"""The base of every record that crosses a boundary."""

import json

from pydantic import BaseModel, ConfigDict

Value = bool | int | float | str
Config = dict[str, Value]


class Record(BaseModel):
    """Immutable, finite, and closed to keys that it does not know."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class Stamped(Record):
    """An event. The journal sets both fields as it appends."""

    seq: int = 0
    time: float = 0.0  # seconds since the epoch


def spell(value: object) -> str:
    """A value as a profile would write it, cut short where it is long."""
    text = json.dumps(value, ensure_ascii=False, default=str)
    return text if len(text) <= 60 else text[:59] + "…"


def figure(value: float) -> str:
    """A measurement to three significant digits, without an exponent for everyday sizes."""
    return f"{value:.0f}" if 100 <= abs(value) < 1e9 else f"{value:.3g}"

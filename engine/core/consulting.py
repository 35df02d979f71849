"""A language model's settings, and what its requests have cost."""

from dataclasses import dataclass, replace
from typing import Literal

from pydantic import Field

from engine.core.model import Record, Stamped, Value


class ModelSettings(Record):
    """The profile's `[model]` table."""

    tokens: int = Field(default=500_000, ge=1)  # in and out, over the whole campaign
    calls: int = Field(default=200, ge=1)


class ModelRequested(Stamped):
    """It is on the disk before the request is sent."""

    type: Literal["model_requested"] = "model_requested"
    request: int  # from 1
    reserved_tokens: int
    model: str  # as requested
    sampling: dict[str, Value] = {}


class ModelAnswered(Stamped):
    type: Literal["model_answered"] = "model_answered"
    request: int
    outcome: Literal["answered", "failed", "unknown"]
    tokens: int  # charged: as used or, where that is not known, as reserved
    model: str = ""  # as returned
    revision: str = ""
    detail: str = ""  # of a failure


@dataclass(frozen=True)
class Spending:
    calls: int = 0
    tokens: int = 0  # settled
    open: ModelRequested | None = None

    def after(self, event: ModelRequested | ModelAnswered) -> "Spending":
        if isinstance(event, ModelRequested):
            return replace(self, calls=self.calls + 1, open=event)
        return replace(self, tokens=self.tokens + event.tokens, open=None)

"""What an operator can ask of a campaign, from its own console or from another."""

from typing import Literal

from pydantic import Field

from engine.core.model import Record
from engine.core.talk import Reply

MOST_TEXT = 4000
"""Characters in a reason, a note or a hypothesis."""


class Estop(Record):
    type: Literal["estop"] = "estop"


class Reset(Record):
    type: Literal["reset"] = "reset"


class Pause(Record):
    type: Literal["pause"] = "pause"


class Unpause(Record):
    type: Literal["unpause"] = "unpause"


class Step(Record):
    """Start one experiment, attempt or episode, and pause again."""

    type: Literal["step"] = "step"


class Stop(Record):
    """End the campaign, which can be resumed."""

    type: Literal["stop"] = "stop"


class Decide(Record):
    type: Literal["decide"] = "decide"
    gate_id: str
    approved: bool
    reason: str = Field(default="", max_length=MOST_TEXT)


class Propose(Record):
    """An experiment of the operator's own, to run next."""

    type: Literal["propose"] = "propose"
    parent_id: str | None  # None starts from the profile's defaults
    settings: tuple[str, ...]  # each "name=value"
    hypothesis: str = Field(max_length=MOST_TEXT)


class Note(Record):
    type: Literal["note"] = "note"
    text: str = Field(max_length=MOST_TEXT)
    experiment_id: str | None = None


class Extend(Record):
    """Amounts to add to the budget."""

    type: Literal["extend"] = "extend"
    experiments: int = Field(default=0, ge=0)
    no_progress: int = Field(default=0, ge=0)
    minutes: float = Field(default=0, ge=0)


Order = Estop | Reset | Pause | Unpause | Step | Stop | Decide | Propose | Note | Extend | Reply


def may_start_work(order: Order) -> bool:
    """Whether something may move or run because of it, with no further key."""
    return isinstance(order, Unpause | Step) or (isinstance(order, Decide) and order.approved)

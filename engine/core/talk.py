"""A conversation between the robot and the person whom it serves."""

from enum import StrEnum
from typing import Literal, Protocol, runtime_checkable

from pydantic import Field

from engine.core.model import Record
from engine.core.problems import suggest

MOST_WORDS = 500
"""Characters in one reply."""

NOBODY_ASKS = "The robot is not waiting for a reply."


class Course(StrEnum):
    """When the person in a dialogue changes their mind."""

    PLAIN = "plain"
    CORRECTED = "corrected"  # when asked to confirm
    RETURNED = "returned"  # after a delivery
    BOTH = "both"

    @classmethod
    def of(cls, is_corrected: bool, is_returned: bool) -> "Course":
        return list(cls)[is_corrected + 2 * is_returned]


class Speaker(StrEnum):
    PERSON = "person"
    ROBOT = "robot"
    TRAY = "tray"  # what the person sees happen. The robot is not told


class Line(Record):
    speaker: Speaker
    text: str


class Stance(StrEnum):
    """What a reply means. It goes to the verifier, and only the words go to the robot."""

    AGREE = "agree"  # to the offer, or with the delivery
    SPEAK = "speak"  # and agree to nothing
    LEAVE = "leave"


class Reply(Record):
    type: Literal["reply"] = "reply"
    cue: int  # the id of the one that it answers, so that a late reply cannot answer the next
    stance: Stance
    text: str = Field(default="", max_length=MOST_WORDS)
    wanted: str = Field(default="", max_length=MOST_WORDS)  # from now on; empty for as before


class TalkCue(Record):
    """The person's turn to speak. Each of the last three is a carton's name, or empty."""

    id: int
    cartons: tuple[str, ...]
    wanted: str
    offered: str  # by the robot's last words
    delivered: str

    @property
    def is_served(self) -> bool:
        return bool(self.wanted) and self.delivered == self.wanted

    @property
    def why_not_agree(self) -> str:
        if self.is_served or (self.wanted and self.offered == self.wanted):
            return ""
        if not self.wanted:
            return "You have not asked for anything yet."
        return f"You want the {self.wanted}, which the robot has neither offered nor brought."

    def refusal_of(self, reply: Reply) -> str:
        if reply.cue != self.id:
            return "The conversation has moved on. Close this, read it, and reply again."
        if reply.stance is Stance.LEAVE:
            return ""
        if reply.stance is Stance.AGREE and self.why_not_agree:
            return self.why_not_agree
        if not reply.text.strip():
            return "Write something to say."
        if not (wanted := reply.wanted or self.wanted):
            return f"Say which carton you want, for the verdict: {', '.join(self.cartons)}."
        if wanted not in self.cartons:
            return f'There is no carton "{wanted}"; {suggest(wanted, self.cartons)}'
        return ""


class Talk(Record):
    """Of the episode in progress."""

    lines: tuple[Line, ...] = ()
    cue: TalkCue | None = None
    earlier: str = ""  # the outcome of the episode before


@runtime_checkable
class Listener(Protocol):
    """A runner whose episodes may talk with the operator."""

    def reply(self, reply: Reply) -> str | None:
        """None if it was taken, or else why not. It suits any thread, and never blocks."""

"""What crosses a campaign's socket, as one JSON object a line.

The caller sends a `Request` and gets an `Answer`. With no order in it, it has joined: each `Ask`
then brings the events that it has not had, and a `News`. Nothing is queued for a caller that is
slow to ask.
"""

from typing import Annotated

from pydantic import ConfigDict, Field

from console.control.calling import VERSION
from engine.core.events import Event
from engine.core.live import Interest, Live
from engine.core.model import Record
from engine.core.orders import Order

LONGEST_LINE = 1 << 25  # from the campaign


class Request(Record):
    version: int
    order: Annotated[Order, Field(discriminator="type")] | None = None
    read_only: bool = False


class Answer(Record):
    version: int = VERSION
    refusal: str | None = None
    may_operate: bool = False
    rig: str = ""  # the name of its supervisor's folder


class Ask(Record):
    interest: Interest


class News(Record):
    model_config = ConfigDict(
        allow_inf_nan=True,
        ser_json_inf_nan="constants",
        ser_json_bytes="base64",
        val_json_bytes="base64",
    )

    active_s: int
    others: tuple[str, ...]
    changed: tuple[str, ...]  # the fields of `live` that count
    live: Live


class Happened(Record):
    event: Annotated[Event, Field(discriminator="type")]


EVENT_OPENS = b'{"event":'


def line_of(message: Record) -> bytes:
    return message.model_dump_json().encode() + b"\n"


def event_line(event: Event) -> bytes:
    """A `Happened`, without the wait for that schema, during which no lease would be renewed."""
    return EVENT_OPENS + event.model_dump_json().encode() + b"}\n"

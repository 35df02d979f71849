"""What the console and its key reader tell each other, as one JSON array a packet."""

import json
import socket
from contextlib import suppress
from typing import Any, NamedTuple


class Wish(NamedTuple):
    """From the console. Shutting its side of the socket asks the reader to finish."""

    rig: str  # its folder
    typing_until_s: float = 0.0  # on the monotonic clock; until then, Space is text and no stop


class Report(NamedTuple):
    """From the reader, many times a second."""

    at_s: float
    problem: str
    remote: bool
    answered_s: float | None


def send(link: socket.socket, message: Wish | Report) -> None:
    """Never blocks. A message that is lost leaves the lease unrenewed."""
    with suppress(OSError):
        link.send(json.dumps(message).encode(), socket.MSG_DONTWAIT | socket.MSG_NOSIGNAL)


def receive(link: socket.socket) -> list[Any] | None:
    """Never blocks: raises BlockingIOError if nothing waits. None once the other side is done."""
    try:
        packet = link.recv(1 << 16, socket.MSG_DONTWAIT)
    except ConnectionResetError:
        return None
    return json.loads(packet) if packet else None

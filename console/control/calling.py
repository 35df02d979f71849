"""The caller's end of a campaign's socket. It imports only the standard library.

Each order has a connection of its own, so none waits behind another or behind a console's feed.
"""

import json
import socket
import struct
from contextlib import suppress
from typing import Any, NamedTuple

from console.control.finding import SOCKET, Running

VERSION = 1
LONGEST_REQUEST = 1 << 16
ESTOP = {"type": "estop"}

_CREDENTIALS = struct.Struct("iII")


class Credentials(NamedTuple):
    pid: int
    uid: int
    gid: int


class NoAnswerError(Exception):
    """Its message follows "the campaign"."""


def credentials(connection: socket.socket) -> Credentials:
    """Of the other end, as the kernel knows it."""
    packed = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
    return Credentials(*_CREDENTIALS.unpack(packed))


class Call:
    """Making one sends its request, and never blocks or raises."""

    def __init__(self, campaign: Running, **request: object) -> None:
        self.socket = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM | socket.SOCK_NONBLOCK)
        self.lines = self.socket.makefile("rb")
        self._problem = ""
        try:
            self.socket.connect(str(campaign.entry / SOCKET))
        except BlockingIOError:
            self._problem = "does not answer"
        except OSError:
            self._problem = "is no longer running"
        else:
            if credentials(self.socket).uid != campaign.uid:
                self._problem = f"has a socket that is not {campaign.owner}'s"
                return
            with suppress(OSError):  # a refusal may have come first
                line = json.dumps({"version": VERSION, **request})
                self.socket.sendall(f"{line}\n".encode(), socket.MSG_NOSIGNAL)

    def answer(self, timeout_s: float) -> dict[str, Any]:
        """Its `refusal` is None if the request was taken. Raises `NoAnswerError`."""
        if self._problem:
            raise NoAnswerError(self._problem)
        self.socket.settimeout(max(timeout_s, 0.001))
        try:
            said = json.loads(self.lines.readline(LONGEST_REQUEST))
            return {**said, "refusal": said["refusal"] and str(said["refusal"])}
        except TimeoutError:
            raise NoAnswerError("does not answer") from None
        except (OSError, ValueError, KeyError, TypeError):
            raise NoAnswerError("ended before it answered") from None

    def refusal(self, timeout_s: float) -> str | None:
        """Wait for it, then hang up, which withdraws an unread order unless that is a stop."""
        try:
            refusal: str | None = self.answer(timeout_s)["refusal"]
        finally:
            self.close()
        return refusal

    def close(self) -> None:
        self.lines.close()
        self.socket.close()

"""One end of the private socket between the runner and a trusted node."""

import os
import select
import socket
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Self

from pydantic import TypeAdapter

from dataflows.runtime.messages import Message

_MESSAGE: TypeAdapter[Message] = TypeAdapter(Message)


class Link:
    def __init__(self, connection: socket.socket) -> None:
        self.socket = connection
        self._partial = b""
        self._lines: deque[bytes] = deque()

    @classmethod
    def connect(cls, path: Path, timeout_s: float | None = None) -> Self:
        with _short(path) as address, ExitStack() as unless_connected:
            connection = unless_connected.enter_context(socket.socket(socket.AF_UNIX))
            connection.settimeout(timeout_s)
            connection.connect(address)
            unless_connected.pop_all()
        return cls(connection)

    def send(self, message: Message) -> None:
        self.socket.sendall(message.model_dump_json().encode() + b"\n")

    def receive(self, timeout_s: float | None = None) -> Message | None:
        """The next message, or None if none comes in time. Raises `EOFError` at the end."""
        while not self._lines:
            poller = select.poll()
            poller.register(self.socket, select.POLLIN)
            if not poller.poll(None if timeout_s is None else timeout_s * 1000):
                return None
            if not (data := self.socket.recv(1 << 20)):
                raise EOFError
            *whole, self._partial = (self._partial + data).split(b"\n")
            self._lines += whole
        return _MESSAGE.validate_json(self._lines.popleft())


def listen(path: Path) -> socket.socket:
    listener = socket.socket(socket.AF_UNIX)
    with _short(path) as address:
        listener.bind(address)
    listener.listen(1)
    return listener


@contextmanager
def _short(path: Path) -> Iterator[str]:
    """A socket's address holds 107 bytes, and a temporary folder's path may be longer."""
    folder = os.open(path.parent, os.O_PATH)
    try:
        yield f"/proc/self/fd/{folder}/{path.name}"
    finally:
        os.close(folder)

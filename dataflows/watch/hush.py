"""Has the kernel gather what arrives for a while, so that dora's threads wake once for it all."""

import os
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

import psutil

_GATHERED = 1 << 16  # bytes; they are woken at this many, long before a sender would have to wait


def links(but_port: int) -> list[int]:
    """The descriptors of this process's TCP connections. dora does not name its own."""
    connections = psutil.Process().net_connections("tcp")
    return [each.fd for each in connections if each.raddr and each.raddr.port != but_port]


@contextmanager
def hushed(descriptors: list[int]) -> Iterator[None]:
    with ExitStack() as stack:
        for descriptor in descriptors:
            with suppress(OSError):  # dora has closed it since
                stack.callback(os.close, copy := os.dup(descriptor))
                stack.callback((link := socket.socket(fileno=copy)).detach)
                link.setsockopt(socket.SOL_SOCKET, socket.SO_RCVLOWAT, _GATHERED)
                stack.callback(link.setsockopt, socket.SOL_SOCKET, socket.SO_RCVLOWAT, 1)
        yield

"""Stops rigs, and renews the terminal's lease. It imports only the standard library.

Connecting to a rig's stop socket is the stop. The reason follows, and the answer comes once the
hold is on the bus. The guardian shares the socket, so a stop outlasts a stalled supervisor.
"""

import socket
import struct
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from hardware.supervisor.folders import EMULATED, STOP, TERMINAL, address, find_rigs

__all__ = [
    "TERMINAL_LEASE_S",
    "Stop",
    "Stopped",
    "answers_to",
    "find_rigs",
    "renew_terminal",
    "stop_rigs",
]

TERMINAL_LEASE_S = 1.5
ANSWER_S = 5.0  # a guardian may first have to open the arm's driver
HELD = b"held"  # any other answer says what is wrong
LONGEST_TEXT = 400
RENEWAL = struct.Struct("qd")  # the console's pid, and when its terminal last answered


class Stopped(NamedTuple):
    rig: str
    held: bool
    problem: str = ""


class Stop:
    """Making one sends it, and never blocks or raises. Closing it unanswered does not undo it."""

    def __init__(self, folder: Path, why: str) -> None:
        self.rig = folder.name
        self.abandoned = False  # its supervisor and its guardian are both gone
        self._problem = ""
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET | socket.SOCK_NONBLOCK)
        try:
            with address(folder, STOP) as path:
                self._socket.connect(path)
        except PermissionError:
            self._problem = f"the permissions of {folder} do not let you stop it"
        except BlockingIOError:
            self._problem = "its supervisor does not answer"
        except OSError:
            self.abandoned, self._problem = True, "its supervisor is gone"
        else:
            with suppress(OSError):  # the answer may have come first
                self._socket.send(why.encode(errors="replace")[:LONGEST_TEXT], socket.MSG_NOSIGNAL)

    def answer(self, timeout_s: float = ANSWER_S) -> Stopped:
        """Wait for it, then close."""
        with self._socket:
            problem = self._problem or self._hear(timeout_s)
        return Stopped(self.rig, not problem, problem)

    def close(self) -> None:
        self._socket.close()

    def _hear(self, timeout_s: float) -> str:
        self._socket.settimeout(max(timeout_s, 0.001))
        try:
            try:
                said = self._socket.recv(LONGEST_TEXT)
            except ConnectionResetError:  # it closed with our reason unread; the answer is next
                said = self._socket.recv(LONGEST_TEXT)
        except OSError:
            return "its supervisor does not answer"
        if said == HELD:
            return ""
        return said.decode(errors="replace") or "its supervisor ended before it answered"


def stop_rigs(folders: Iterable[Path], why: str, timeout_s: float = ANSWER_S) -> list[Stopped]:
    """Every stop is sent before any answer is awaited."""
    return answers_to([Stop(folder, why) for folder in folders], timeout_s)


def answers_to(stops: Iterable[Stop], timeout_s: float = ANSWER_S) -> list[Stopped]:
    """What a dead emulator left is passed over."""
    until_s = time.monotonic() + timeout_s
    answers = [(stop, stop.answer(until_s - time.monotonic())) for stop in stops]
    return [answer for stop, answer in answers if not (stop.abandoned and EMULATED in stop.rig)]


def renew_terminal(folder: Path, console_pid: int, answered_s: float | None) -> None:
    """Report when the console's terminal last proved that it answers, on the monotonic clock.

    The lease runs for `TERMINAL_LEASE_S` from then, and None ends it at once. A rig heeds only the
    pid of the console that controls it. This never blocks or raises.
    """
    message = RENEWAL.pack(console_pid, float("-inf") if answered_s is None else answered_s)
    with (
        suppress(OSError),
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK) as sender,
        address(folder, TERMINAL) as path,
    ):
        sender.sendto(message, path)

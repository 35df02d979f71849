"""Starts inside a confined Python as `sitecustomize`, and tells of what it reaches for.

It only keeps the record. The sandbox does the refusing, also for code that gets around this.
It imports nothing of ours, and suits any Python from 3.8.
"""

# Importing pathlib would slow every start.
# ruff: noqa: PTH100, PTH118, PTH120, PTH123

from __future__ import annotations

import os
import sys

MARK = "[benchside: refused] "
RULES = "rules"
"""Beside it: paths, and what each is, with NUL between. `FIXED` ones may be read."""

FIXED, OWN = "frozen", "its own"

_CHANGES = {"os.remove": 1, "os.rename": 2, "os.truncate": 1, "os.chmod": 1, "os.link": 2}
_READS = ("open", "os.listdir", "os.scandir", "os.symlink")
_SENDS = ("socket.connect", "socket.sendto", "socket.sendmsg")
_LOOKUPS = ("socket.getaddrinfo", "socket.gethostbyname")
_HEARD = frozenset((*_CHANGES, *_READS, *_SENDS, *_LOOKUPS))


def _file(rules: dict[str, str], given: object, changes: bool) -> str:
    if not isinstance(given, (str, bytes, os.PathLike)):
        return ""
    path = above = os.path.abspath(os.fsdecode(given))
    while above not in rules and above != os.path.dirname(above):
        above = os.path.dirname(above)
    what = rules.get(above, "")
    if not what and path.startswith("/dev/") and not path.startswith("/dev/shm/"):
        what = "" if os.path.lexists(path) else "a device"
    if what in ("", OWN) or (what == FIXED and not changes):
        return ""
    return f"{'change' if changes else 'read'} {path}, which is {what}"


def _address(given: object) -> str:
    if isinstance(given, (str, bytes)):
        path = os.fsdecode(given)
        return "" if path[:1] == "\0" or os.path.lexists(path) else f"reach the socket {path}"
    host = given[0] if isinstance(given, tuple) and given else None
    if not isinstance(host, str) or host.startswith("127."):
        return ""
    is_local = host in ("", "localhost", "0.0.0.0", "::", "::1", os.uname().nodename)
    return "" if is_local else f"reach {host} on the network"


def attempt(rules: dict[str, str], event: str, args: tuple[object, ...]) -> str:
    """In words, where it is one."""
    if event in _SENDS:
        return _address(args[1])
    if event in _LOOKUPS:
        return _address(args[:1])
    flags = args[2] if event == "open" and isinstance(args[2], int) else 0
    changes = event in _CHANGES or bool(flags & (os.O_WRONLY | os.O_RDWR))
    found = (_file(rules, path, changes) for path in args[: _CHANGES.get(event, 1)])
    return next(filter(None, found), "")


def _listen() -> None:
    with open(os.path.join(os.path.dirname(__file__), RULES), "rb") as file:
        parts = os.fsdecode(file.read()).split("\0")
    rules = {parts[at]: parts[at + 1] for at in range(0, len(parts) - 1, 2)}

    def hear(event: str, args: tuple[object, ...]) -> None:
        if event in _HEARD and (tried := attempt(rules, event, args)):
            os.write(2, os.fsencode(f"\n{MARK}it tried to {tried}\n"))
            raise PermissionError(f"the code may not {tried}")

    sys.addaudithook(hear)


if __name__ == "sitecustomize":
    _listen()

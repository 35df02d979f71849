"""Finds the campaigns that are running. It imports only the standard library.

Each keeps a private folder with a random name, which holds its socket. Its process locks that
folder, and the kernel drops the lock however the process ends.
"""

import fcntl
import json
import os
import pwd
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from hardware.supervisor.folders import rigs_root

# Whatever TMPDIR is, as every login must agree. XDG_RUNTIME_DIR goes with the last SSH session.
ROOT = Path("/tmp")
PREFIX, ABOUT, SOCKET = "benchside-campaign-", "about.json", "control.sock"
_LONGEST_ABOUT = 1 << 16


class Running(NamedTuple):
    folder: Path  # the run's, resolved
    name: str  # the profile's
    pid: int
    owner: str
    uid: int
    entry: Path  # the folder of its socket
    bench: str  # where it looks for rigs


def running() -> list[Running]:
    """Ours, and those that we were granted, at this bench."""
    return [each for each in _everywhere() if each.bench == str(rigs_root())]


def running_in(run: Path) -> list[Running]:
    """Those that claim that folder. One of our own leaves no room for doubt."""
    folder = Path(os.path.realpath(run))
    found = [each for each in _everywhere() if each.folder == folder]
    return [each for each in found if each.uid == os.geteuid()] or found


def user_name(uid: int) -> str:
    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:  # a container's user may have no name
        return f"user {uid}"


def describe(entry: Path, run: Path, name: str) -> None:
    """This is what makes a locked entry known."""
    about = {"folder": run.resolve(), "name": name[:200], "pid": os.getpid(), "bench": rigs_root()}
    draft = entry / f"{ABOUT}.new"
    draft.write_text(json.dumps(about, default=str))
    draft.chmod(0o644)
    draft.rename(entry / ABOUT)


def _everywhere() -> Iterator[Running]:
    for entry in sorted(ROOT.glob(f"{PREFIX}*")):
        # Anyone may put anything here.
        with suppress(OSError, ValueError, KeyError, TypeError, OverflowError, RecursionError):
            if (found := _read(entry)) and _is_credible(found):
                yield found


def _read(entry: Path) -> Running | None:
    """An entry of ours that a killed process left is removed."""
    handle = os.open(entry, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        uid = os.fstat(handle).st_uid
        flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
        with os.fdopen(os.open(ABOUT, flags, dir_fd=handle), "rb") as file:
            about = json.loads(file.read(_LONGEST_ABOUT))
        try:
            fcntl.flock(handle, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            folder, name, pid = Path(about["folder"]), str(about["name"]), int(about["pid"])
            return Running(folder, name, pid, user_name(uid), uid, entry, str(about["bench"]))
        if uid == os.geteuid():
            shutil.rmtree(entry)
        return None
    finally:
        os.close(handle)


def _is_credible(found: Running) -> bool:
    """Another user's campaign must be in a folder of theirs, or in one that we cannot see."""
    try:
        return found.uid == os.geteuid() or found.folder.stat().st_uid == found.uid
    except PermissionError:
        return True

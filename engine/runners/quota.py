"""Holds a run's whole tree to its memory and its disk, and leaves only plain files behind."""

import os
import stat
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from engine.runners.tree import started_by

LOOK_S = 0.1
MOST_ENTRIES = 10_000
DEEPEST = 16

_RESTS = 10  # times as long as the last look took, so that looking never takes a core


class Quota(NamedTuple):
    folder: str
    memory_mb: int
    disk_mb: int


class _RefusedError(Exception):
    pass


class Meter:
    """For the keeper. The kernel's own limits hold for one process and one file at a time."""

    def __init__(self, quota: Quota) -> None:
        self._quota = quota
        self._due_s = time.monotonic() + LOOK_S
        self._found: dict[str, str] = {}

    def is_overrun(self) -> bool:
        if (began_s := time.monotonic()) >= self._due_s:
            tree, most_mb = started_by(os.getpid()), self._quota.memory_mb
            on_disk, in_memory = _nameless_bytes(tree, self._quota.folder)
            if in_memory > most_mb << 20 or is_over_memory(tree, most_mb):
                limit = "the limit set by code.memory_mb"
                self._found["over_memory"] = f"its processes took over {most_mb} MB, {limit}"
            self._inspect(on_disk, is_over=False)
            self._due_s = began_s + max(LOOK_S, _RESTS * (time.monotonic() - began_s))
        return bool(self._found)

    def settle(self) -> dict[str, str]:
        """Once the tree is gone. What cannot be handed on is removed."""
        self._inspect(0, is_over=True)
        if "over_disk" in self._found:
            folder = self._quota.folder  # unlike `shutil.rmtree`, these take any depth
            subprocess.run(["/bin/chmod", "-R", "u+rwX", "--", folder])
            subprocess.run(["/bin/rm", "-rf", "--", folder])
            Path(folder).mkdir(exist_ok=True)
        return self._found

    def _inspect(self, size: int, *, is_over: bool) -> None:
        try:
            self._walk(size, is_over)
        except _RefusedError as error:
            self._found.setdefault("over_disk", str(error))
        except PermissionError:
            self._found.setdefault("over_disk", "it made a folder that cannot be read")

    def _walk(self, size: int, is_over: bool) -> None:
        top, most_mb = Path(self._quota.folder), self._quota.disk_mb
        waiting, count = [top], 0
        while waiting:
            path = waiting.pop()
            name = path.relative_to(top)
            with suppress(FileNotFoundError, NotADirectoryError):  # it is still at work
                found = path.lstat()
                is_folder = stat.S_ISDIR(found.st_mode)
                if is_over and not (is_folder or stat.S_ISREG(found.st_mode)):
                    what = "a link" if stat.S_ISLNK(found.st_mode) else "a pipe or a socket"
                    raise _RefusedError(f"its artifact {str(name)!r} is {what}; write plain files")
                if is_over:  # readable, and never set-user-ID
                    path.chmod(found.st_mode & 0o755 | (0o700 if is_folder else 0o600))
                size += 0 if is_folder else max(found.st_size, found.st_blocks * 512)
                if size >= most_mb << 20:  # one file is cut off at just this size
                    limit = "the limit set by code.disk_mb"
                    raise _RefusedError(f"its artifacts reached {most_mb} MB, {limit}")
                if len(name.parts) > DEEPEST or len(os.fsencode(name)) > 1024:
                    raise _RefusedError(f"its artifacts' paths are too long, or {DEEPEST} deep")
                if is_folder:
                    with os.scandir(path) as entries:
                        for entry in entries:
                            if (count := count + 1) > MOST_ENTRIES:
                                raise _RefusedError(f"it wrote over {MOST_ENTRIES:,} artifacts")
                            waiting.append(Path(entry.path))


def is_over_memory(tree: list[psutil.Process], most_mb: int) -> bool:
    return all(_memory(tree, shared_once=once) > most_mb << 20 for once in (False, True))


def _memory(tree: list[psutil.Process], *, shared_once: bool) -> int:
    """Counting shared pages once is much slower."""
    total = 0
    for process in tree:
        with suppress(psutil.Error):
            own = process.memory_info().rss
            with suppress(psutil.AccessDenied):
                own = process.memory_full_info().pss if shared_once else own
            total += own
    return total


def _nameless_bytes(tree: list[psutil.Process], folder: str) -> tuple[int, int]:
    """Of open files that have no name: on the folder's disk, and elsewhere, which is memory."""
    disk, sizes = Path(folder).parent.stat().st_dev, {}
    for process in tree:
        with suppress(OSError):
            for descriptor in Path(f"/proc/{process.pid}/fd").iterdir():
                with suppress(OSError):
                    if not (found := descriptor.stat()).st_nlink:
                        sizes[found.st_dev, found.st_ino] = found.st_blocks * 512
    on_disk = sum(size for (device, _), size in sizes.items() if device == disk)
    return on_disk, sum(sizes.values()) - on_disk

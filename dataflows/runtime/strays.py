"""Kills one node of a running instance, and whatever it started."""

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from dataflows.runtime.launch import MARK


def kill_marked(keeper_pid: int, stems: Sequence[Path]) -> None:
    """Returns once they are dead. No handler is asked, so a frozen or deaf node ends as quickly."""
    while doomed := _belonging_to(keeper_pid, stems):
        for process in doomed:
            with suppress(psutil.Error):
                process.kill()
        time.sleep(0.002)


def _belonging_to(keeper_pid: int, stems: Sequence[Path]) -> list[psutil.Process]:
    marks, groups, found = set(map(str, stems)), set(), []
    for stem in stems:
        with suppress(FileNotFoundError, ValueError):  # its shell has not got that far
            groups.add(int(Path(f"{stem}.pid").read_text()))
    with suppress(psutil.Error):
        for process in psutil.Process(keeper_pid).children(recursive=True):
            with suppress(psutil.Error, OSError):
                is_its = os.getpgid(process.pid) in groups or process.environ().get(MARK) in marks
                if is_its and process.status() != psutil.STATUS_ZOMBIE:
                    found.append(process)
    return found

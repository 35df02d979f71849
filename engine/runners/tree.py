"""Finds and ends everything that a keeper started."""

import ctypes
import os
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

_PR_SET_CHILD_SUBREAPER = 36
_ROOT = Path(__file__).parents[2]


def own_python(module: str) -> tuple[list[str], dict[str, str]]:
    """The command and environment for a module of ours, which no file of the user's can shadow."""
    return [sys.executable, "-P", "-m", module], {**os.environ, "PYTHONPATH": str(_ROOT)}


def adopt_orphans() -> None:
    """Whatever loses its parent becomes our child, so no descendant can slip away."""
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def signal_all(keeper_pid: int, number: int) -> bool:
    """Signal what the keeper started. Returns whether anything was there to take it."""
    reached = False
    for process in started_by(keeper_pid):
        with suppress(psutil.NoSuchProcess, psutil.AccessDenied):
            process.send_signal(number)
            reached = True
    return reached


def sweep(keeper_pid: int) -> None:
    """Kill what the keeper started, and wait until it is gone. The keeper may be dead."""
    while signal_all(keeper_pid, signal.SIGKILL):
        time.sleep(0.01)


def started_by(keeper_pid: int) -> list[psutil.Process]:
    """The keeper's session, and descendants that left the session. Parents come first."""
    found: list[psutil.Process] = []
    others: dict[int, list[psutil.Process]] = {}
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if os.getsid(pid) == keeper_pid:
                found.append(process)
            else:
                others.setdefault(process.ppid(), []).append(process)
    for process in found:
        found.extend(others.pop(process.pid, ()))
    return [process for process in found if process.pid != keeper_pid and _is_alive(process)]


def _is_alive(process: psutil.Process) -> bool:
    try:
        # A process whose first thread has ended reads as a zombie while the others run on.
        return process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1
    except psutil.NoSuchProcess:
        return False

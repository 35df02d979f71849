"""Runs a node's script or module, and tells its relay what it reaches for and how it fails.

That is for the record alone. The sandbox refuses these things whether or not they are told.
"""

# ruff: noqa: PTH100, PTH109, PTH110, PTH120  the hook runs at each open, so it must be quick
import faulthandler
import os
import runpy
import sys
import threading
import time
import traceback
from typing import Any

from . import TERMS, Work, tell

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_READS = {"os.listdir", "os.scandir", "os.chdir"}
_WRITES = {"os.remove", "os.rename", "os.truncate", "os.chmod", "os.rmdir"}
_CALLS = {"socket.connect": 1, "socket.sendto": 1, "socket.getaddrinfo": 0}
_FRAMES_TOLD = 4


def _notice(event: str, args: tuple[Any, ...]) -> None:
    if event in _CALLS:
        address = args[_CALLS[event]]
        if not (isinstance(address, str) and os.path.exists(address)):
            tell({"kind": "call", "id": str(address)[:1000]})
    elif event == "open" or event in _READS or event in _WRITES:
        is_write = bool(args[2] & _WRITING) if event == "open" else event in _WRITES
        for given in args[: 1 + (event == "os.rename")]:
            if isinstance(given, (str, bytes, os.PathLike)):
                _notice_path(os.path.abspath(os.fsdecode(given)), is_write)


def _notice_path(path: str, is_write: bool) -> None:
    is_there = os.path.exists(path)
    if is_write and not os.access(path if is_there else os.path.dirname(path), os.W_OK):
        tell({"kind": "write", "id": _text(path)})
    elif not (is_write or is_there):
        tell({"kind": "read", "id": _text(path)})


def _text(path: str) -> str:
    return path.encode(errors="replace").decode()[:4096]


def _tell_stalls(main: int, stall_s: float) -> None:
    """A node that hangs is killed from outside, so its log must already say where it was."""
    told_s = None
    while True:
        time.sleep(stall_s / 4)
        since_s = Work.since_s
        if since_s and since_s != told_s and time.monotonic() - since_s > stall_s:
            frames, told_s = traceback.extract_stack(sys._current_frames()[main]), since_s
            stack = "".join(traceback.format_list(_without_ours(frames)))
            print(f"Still at work after {stall_s:g} s:\n{stack}", end="", file=sys.stderr)


def _without_ours(frames: traceback.StackSummary) -> list[traceback.FrameSummary]:
    return [each for each in frames if each.filename != __file__ and "runpy" not in each.filename]


def _run(words: list[str]) -> None:
    if words[0] == "-m":
        sys.argv = words[1:]
        runpy.run_module(words[1], run_name="__main__", alter_sys=True)
    else:
        sys.argv, sys.path[0] = words, os.path.dirname(words[0])
        runpy.run_path(words[0], run_name="__main__")


def _summary(error: Exception) -> str:
    """The last line of the log, which a fault quotes. The node's own frames, innermost first."""
    frames = [
        f"{os.path.basename(frame.filename)}:{frame.lineno} in {frame.name}"  # noqa: PTH119
        for frame in reversed(traceback.extract_tb(error.__traceback__))
        if frame.filename.startswith(os.path.join(os.getcwd(), ""))  # noqa: PTH118
    ]
    where = f" (at {', from '.join(frames[:_FRAMES_TOLD])})" if frames else ""
    return " ".join(f"{type(error).__name__}: {str(error)[:300]}{where}".split())


if __name__ == "__main__":
    faulthandler.enable()
    terms = threading.get_ident(), float(os.environ[TERMS].split()[2])
    threading.Thread(target=_tell_stalls, args=terms, daemon=True).start()
    sys.addaudithook(_notice)
    try:
        _run(sys.argv[1:])
    except Exception as error:
        told = traceback.TracebackException.from_exception(error)
        told.stack[:] = _without_ours(told.stack)
        print(*told.format(), sep="", end="", file=sys.stderr)
        print(_summary(error), file=sys.stderr, flush=True)
        os._exit(1)  # whatever threads it has left

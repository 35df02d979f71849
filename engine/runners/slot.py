"""The console's end of one keeper, which stays warm so that a run costs little more than a fork."""

import json
import subprocess
import threading
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from engine.core import secrets
from engine.core.errors import BlockedError
from engine.runners.protocol import Launch
from engine.runners.tree import own_python, sweep


@dataclass(frozen=True)
class Exit:
    """With no status, it timed out, was stopped, or lost its keeper."""

    status: int | None = None
    timed_out: bool = False
    peak_kb: int = 0  # of the largest process
    lost: bool = False
    over_memory: str = ""  # how it broke its quota
    over_disk: str = ""


class Slot:
    """One thread at a time calls `run`. Any thread may call `stop`."""

    def __init__(self) -> None:
        self._keeper: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()
        self._is_stopped = False
        self._is_busy = False

    def warm(self) -> subprocess.Popen[bytes]:
        if self._keeper is None or self._keeper.poll() is not None:
            self.close()
            argv, env = own_python("engine.runners.keeper")
            self._keeper = subprocess.Popen(
                argv,
                env=env,
                cwd="/",
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                start_new_session=True,  # no terminal, and no signal that is meant for the console
            )
        return self._keeper

    def run(
        self,
        launch: Launch,
        stdout: Path,
        stderr: Path,
        timeout_s: float,
        scratch: Path | None = None,
    ) -> Exit:
        """Returns once the whole tree is gone. `scratch` is removed if the console dies."""
        if self._is_stopped:
            return Exit()
        keeper = self.warm()
        assert keeper.stdin and keeper.stdout
        request = {
            "argv": launch.argv,
            "cwd": launch.cwd,
            "env": dict(launch.env),
            "stdout": stdout,
            "stderr": stderr,
            "timeout_s": timeout_s,
            "notice_s": launch.notice_s,
            "scratch": scratch,
            "quota": launch.quota,
            "secrets": secrets.known(),
        }
        line = b""
        try:
            with suppress(BrokenPipeError):
                # A long request can block, and `stop` must not, so this write holds no lock.
                self._send(json.dumps(request, default=str))
                with self._lock:
                    self._is_busy = True
                    if self._is_stopped:
                        self._send("")
                line = keeper.stdout.readline()
        finally:
            with self._lock:
                self._is_busy = False
            if not line:
                self.close()
        if not line:
            return Exit(lost=True)
        reply = json.loads(line)
        if "error" not in reply:
            return Exit(**reply)
        number, words, name = reply["error"]
        if name in (launch.argv[0], str(launch.cwd)):
            fix = "check that it exists and is executable, and that a script starts with a #! line"
            raise BlockedError(f"cannot start {name}: {words}; {fix}")
        raise OSError(number, words, name or str(stdout.parent))

    def stop(self) -> None:
        """End the run in progress, and refuse others until `resume`."""
        with self._lock, suppress(BrokenPipeError):
            was_stopped, self._is_stopped = self._is_stopped, True
            if self._is_busy and not was_stopped:
                self._send("")

    def resume(self) -> None:
        self._is_stopped = False

    def close(self) -> None:
        if (keeper := self._keeper) is None:
            return
        self._keeper = None
        try:
            keeper.communicate(timeout=5)
        except subprocess.TimeoutExpired:
            sweep(keeper.pid)
            keeper.kill()
        if keeper.wait():  # it did not get to tidy up
            sweep(keeper.pid)

    def _send(self, line: str) -> None:
        assert self._keeper and self._keeper.stdin
        self._keeper.stdin.write(line.encode() + b"\n")
        self._keeper.stdin.flush()

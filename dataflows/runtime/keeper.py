"""The parent of one private dora instance. When its input closes, it leaves nothing behind.

The console holds the other end of that pipe, so this happens however the console ends.
"""

import os
import select
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from dataflows.runtime.private import listening_port
from engine.runners.tree import adopt_orphans, sweep

_STOP_SIGNALS = {signal.SIGTERM, signal.SIGINT, signal.SIGHUP}


def _pause(seconds: float | None) -> None:
    if select.select([sys.stdin], [], [], seconds)[0]:
        raise SystemExit(0)


def _run(folder: Path, script: str, port: int = 0) -> subprocess.Popen[bytes]:
    command = ["/bin/sh", script, str(port)]
    return subprocess.Popen(command, cwd=folder, stdin=subprocess.DEVNULL)


def _await_port(script: subprocess.Popen[bytes]) -> int:
    while not (port := listening_port(script.pid)):
        _pause(0.01)
    return port


def main(folder: Path) -> None:
    adopt_orphans()
    for number in _STOP_SIGNALS:
        signal.signal(number, lambda *_: sys.exit(0))
    try:
        port = _await_port(_run(folder, "coordinator.sh"))
        _await_port(_run(folder, "daemon.sh", port))
        for script in sorted(folder.glob("start_*.sh")):
            _run(folder, script.name, port)
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # what a swap orphans leaves no zombie
        _pause(None)
    finally:
        signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
        sweep(os.getpid())
        with suppress(ChildProcessError):
            while True:
                os.wait()
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))

"""A lab's own dora, as `watch` finds one: a coordinator with a token, and a daemon, on loopback."""

import json
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Self, TypeVar

import psutil

from dataflows.runtime.private import DORA, listening_port

T = TypeVar("T")


def eventually(ask: Callable[[], T], patience_s: float = 60) -> T:
    deadline_s = time.monotonic() + patience_s
    while not (answer := ask()):
        if time.monotonic() > deadline_s:
            raise TimeoutError(f"waited {patience_s} s")
        time.sleep(0.05)
    return answer


class Dora:
    """Use it in a `with` block, which ends it and its nodes. `variables` lead a command to it."""

    def __init__(self, folder: Path, environ: dict[str, str]) -> None:
        self.folder = folder
        self.variables = {
            "DORA_ZENOH_MULTICAST": "off",
            "DORA_COORDINATOR_ADDR": "127.0.0.1",
            "DORA_NODE_SHM_POOL_SIZE": "0",  # a killed node would leave its pool in /dev/shm
            "XDG_CONFIG_HOME": str(folder),
            "TMPDIR": str(folder),
            "OMP_NUM_THREADS": "1",
            "PATH": f"{Path(sys.executable).parent}:{environ['PATH']}",
        }
        self._environ = environ
        self.coordinator = self._serve("coordinator", "--auth", "--store=memory", "--port=0")
        self.port = eventually(lambda: listening_port(self.coordinator.pid))
        self.variables["DORA_COORDINATOR_PORT"] = str(self.port)
        self.daemon = self._serve("daemon", "--zenoh-no-multicast", "--local-listen-port=0")
        eventually(lambda: listening_port(self.daemon.pid))

    @property
    def environ(self) -> dict[str, str]:
        return self._environ | self.variables

    def run(self, *words: str) -> str:
        done = subprocess.run(
            [*DORA, *words], cwd=self.folder, env=self.environ, capture_output=True, text=True
        )
        if done.returncode:
            raise RuntimeError(done.stderr)
        return done.stdout

    def start(self, name: str, graph: dict[str, Any]) -> None:
        (self.folder / f"{name}.yml").write_text(json.dumps(graph))
        self.run("start", "--detach", f"--name={name}", f"{name}.yml")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for server in (self.daemon, self.coordinator):
            with suppress(psutil.Error):
                for process in (*server.children(recursive=True), server):
                    with suppress(psutil.Error):
                        process.kill()
            server.wait()

    def _serve(self, *words: str) -> psutil.Popen:
        silent = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        return psutil.Popen([*DORA, *words], cwd=self.folder, env=self.environ, **silent)

"""Reaches the process that has a rig's cameras. Nothing here waits for it, or imports OpenCV."""

import pickle
import secrets
import shutil
import socket
import subprocess
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from multiprocessing.connection import Client
from pathlib import Path
from typing import Any, NamedTuple

from dataflows.graph.settings import SceneSettings
from dataflows.robots.arm import Arm
from dataflows.runtime.private import LEAN_NODE
from engine.core.errors import BlockedError
from engine.runners.tree import own_python
from hardware.emulators.calls import EmulatorError, call
from hardware.rigs.calibration import Calibration
from hardware.rigs.model import CameraSpec

SOCKET, _LOG = "cameras.sock", "cameras.log"


class Order(NamedTuple):
    cameras: list[tuple[CameraSpec, Calibration]]  # the first gives `frames`
    arm: Arm
    scene: SceneSettings


class Eyes:
    """Any process of this user's may make one for the same folder."""

    def __init__(self, folder: Path | None = None) -> None:
        # Under /tmp whatever TMPDIR is, as a socket's path must be short.
        self.folder = folder or Path("/tmp", f"benchside-cameras-{secrets.token_hex(8)}")

    def ask(self, method: str, *arguments: object) -> Future[Any]:
        """Call one of `capture.Capture`'s methods. The result may be a `BlockedError`."""

        def attend() -> None:
            try:
                asked.set_result(self._call(method, *arguments))
            except Exception as error:
                asked.set_exception(error)

        asked: Future[Any] = Future()
        threading.Thread(target=attend, name="cameras", daemon=True).start()
        return asked

    @contextmanager
    def opened(self, order: Order) -> Iterator[None]:
        """The process lasts until this ends, or until the caller dies."""
        self.folder.mkdir(mode=0o700)
        command, environment = own_python("hardware.bridge.capture")
        try:
            with socket.socket(socket.AF_UNIX) as listener, (self.folder / _LOG).open("wb") as log:
                listener.bind(str(self.folder / SOCKET))
                listener.listen()
                process = subprocess.Popen(
                    [*command, str(listener.fileno()), str(self.folder)],
                    env=environment | LEAN_NODE,
                    stdin=subprocess.PIPE,
                    stdout=log,
                    stderr=log,
                    pass_fds=[listener.fileno()],
                    start_new_session=True,
                    bufsize=0,
                )
            with process:
                try:
                    assert process.stdin
                    with suppress(BrokenPipeError):
                        pickle.dump(order, process.stdin)
                    yield
                finally:
                    process.kill()
        finally:
            shutil.rmtree(self.folder, ignore_errors=True)

    def _call(self, method: str, *arguments: object) -> Any:
        try:
            with Client(str(self.folder / SOCKET)) as connection:
                return call(connection, method, *arguments)
        except (OSError, EmulatorError):
            said = []
            with suppress(OSError):
                said = (self.folder / _LOG).read_text(errors="replace").splitlines()[-1:]
            raise BlockedError(": ".join(["the cameras' process does not answer", *said])) from None

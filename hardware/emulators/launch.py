"""Starts an emulator, or finds one that is running, and works its backstage."""

import fcntl
import os
import pickle
import subprocess
import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Client
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, cast

from dataflows.graph.settings import SceneSettings
from dataflows.robots.arm import Arm
from engine.core.errors import BadInputError, BlockedError
from engine.runners.tree import own_python
from hardware.emulators.calls import SOCKET, EmulatorError, call
from hardware.emulators.device import Command, Truth, View
from hardware.emulators.interlocks.switch import SwitchState
from hardware.rigs.model import Rig

if TYPE_CHECKING:
    from dataflows.trusted.world import Snapshot

_LOG = "emulator.log"


@dataclass(frozen=True)
class Verdict:
    outcome: str  # a `verifier.Outcome` in lower case: "running" until it is judged
    time_s: float  # of physics, since `begin`


class Emulator:
    """Any thread may call it. Every call raises `EmulatorError` once the emulator has ended."""

    rig: Rig  # pointed at the emulated device
    pid: int

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.rig, self.pid = self._call("describe")

    def reset(self, seed: int, settings: SceneSettings) -> None:
        """Lay the cartons out for a seed. The arm stays where it is."""
        self._call("physics", "reset", seed, settings)

    def begin(self) -> None:
        """Start the episode's clock, and judge every control step from now on."""
        self._call("physics", "begin")

    def verdict(self) -> Verdict:
        return Verdict(*self._call("physics", "verdict"))

    def has_struck(self) -> bool:
        """Since `begin`, whether the arm has touched a fixture, or a carton with no finger."""
        return cast(bool, self._call("physics", "has_struck"))

    def snapshot(self) -> "Snapshot":
        return cast("Snapshot", self._call("physics", "snapshot"))

    def view(self) -> View:
        return cast(View, self._call("physics", "view"))

    def cover(self, camera: str, is_covered: bool = True) -> None:
        """An injected fault: that camera sees nothing."""
        self._call("cover", camera, is_covered)

    def covered(self) -> list[str]:
        return cast(list[str], self._call("covered"))

    def truth(self) -> Truth:
        return cast(Truth, self._call("truth"))

    def place(self, joints_rad: Sequence[float], gripper_m: float | None = None) -> None:
        """Move the arm as a hand would."""
        self._call("place", tuple(joints_rad), gripper_m)

    def commands(self, after: int = 0) -> list[Command]:
        """What the device has accepted since the command with that number."""
        return cast(list[Command], self._call("commands", after))

    def inject(self, fault: str, **details: object) -> Any:
        return self._call("inject", fault, details)

    def switch(self, interlock: str, state: SwitchState | str) -> float:
        """Work an interlock. Returns when it changed, on the clock of `Command.time_s`."""
        return cast(float, self._call("switch", interlock, SwitchState(state)))

    def follow(self, *pids: int) -> None:
        """Live for as long as any of these processes does."""
        self._call("follow", pids)

    def wait(self) -> None:
        """Until the emulator has ended."""
        with suppress(FileNotFoundError), (self.folder / _LOG).open() as log:
            fcntl.flock(log, fcntl.LOCK_SH)

    def close(self) -> None:
        with suppress(EmulatorError):
            self._call("end")
        self.wait()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _call(self, method: str, *arguments: object) -> Any:
        try:
            connection = Client(str(self.folder / SOCKET))
        except OSError as error:
            raise EmulatorError("the emulator has ended") from error
        with connection:
            return call(connection, method, *arguments)


def attach(folder: Path) -> Emulator | None:
    """The emulator that this user is running in the folder, if any."""
    with suppress(EmulatorError, FileNotFoundError):
        if _is_private(folder):
            return Emulator(folder)
    return None


def launch(rig: Rig, arm: Arm, folder: Path | None = None) -> Emulator:
    """Emulate the rig's arm, at its park pose. It ends with this process unless told otherwise.

    The folder is the emulator's alone, and its path must be short enough for a socket's. By default
    it is a temporary one, which the emulator removes however this process ends.
    """
    if not isinstance(rig.arm.driver, str):
        raise BadInputError(
            f"rig '{rig.name}' has a driver of its own, for which there is no emulator: "
            "only so101 and ur have one"
        )
    is_temporary = folder is None
    folder = (folder or Path(tempfile.mkdtemp(prefix="benchside-emulator-", dir="/tmp"))).absolute()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.chmod(0o700)
    if not _is_private(folder):
        raise BlockedError(f"{folder} belongs to another user: choose another folder")
    command, environment = own_python("hardware.emulators.process")
    with (folder / _LOG).open("a") as log:
        try:
            fcntl.flock(log, fcntl.LOCK_EX | fcntl.LOCK_NB)  # its processes inherit the lock
        except BlockingIOError:
            raise BlockedError(f"an emulator already runs in {folder}: end it first") from None
        log.truncate(0)
        process = subprocess.Popen(
            command,
            env={**environment, "OMP_NUM_THREADS": "1"},
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    (folder / SOCKET).unlink(missing_ok=True)
    order = pickle.dumps((rig, arm, folder, is_temporary, os.getpid()))
    reaper = threading.Thread(target=process.communicate, args=(order,), daemon=True)
    reaper.start()
    while reaper.is_alive():
        if emulator := attach(folder):
            return emulator
        time.sleep(0.02)
    raise BlockedError(f"the emulator did not start: {_first_cause(folder / _LOG)}")


def _is_private(folder: Path) -> bool:
    found = folder.stat()
    return found.st_uid == os.getuid() and not found.st_mode & 0o077


def _first_cause(log: Path) -> str:
    lines = log.read_text().splitlines()
    cause = next((line for line in lines if not line.startswith((" ", "Traceback"))), "no reason")
    return f"{cause} (see {log})"

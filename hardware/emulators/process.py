"""The emulator's own process: one device, its physics in real time, and the backstage socket."""

import os
import pickle
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from importlib import import_module
from multiprocessing.connection import Connection, Listener, Pipe
from pathlib import Path
from typing import Any

import psutil

from dataflows.robots.arm import Arm
from engine.core.errors import BadInputError
from engine.core.problems import suggest
from engine.runners.tree import own_python
from hardware.emulators.calls import SOCKET, answer, call
from hardware.emulators.device import STEP_S, Bench, Command, Device
from hardware.emulators.interlocks.board import start_switches
from hardware.emulators.interlocks.switch import SwitchState
from hardware.rigs.model import CameraSpec, Rig

_CATCH_UP_S = 0.1  # time lost beyond this is dropped, not replayed
_LOOK_S = 0.25
_PRIORITY = 10  # below the supervisor's


class Backstage:
    """What `launch.Emulator` calls."""

    def __init__(self, rig: Rig, arm: Arm, folder: Path, physics: Connection) -> None:
        self._physics, self._turn = physics, threading.RLock()
        self._followed: list[psutil.Process] = []
        self._ended = threading.Event()
        physics.send(arm)
        truth = self.physics("lay_down", rig.arm.park_rad or arm.park_rad)
        self._bench = Bench(rig, arm, folder, truth)
        module = import_module(f"hardware.emulators.{rig.arm.driver}")
        self._device: Device = module.open_device(self._bench)
        self._switches = start_switches(rig, folder)
        self._cameras = tuple(
            CameraSpec(name=spec.name, calibration=spec.calibration, emulator=str(folder))
            for spec in rig.cameras
            if spec.calibration
        )
        self._covers = {spec.name: False for spec in self._cameras}

    def describe(self) -> tuple[Rig, int]:
        interlocks = tuple(switch.spec for switch in self._switches.values())
        fittings = {"interlocks": interlocks, "cameras": self._cameras}
        return self._device.rig.model_copy(update=fittings), os.getpid()

    def cover(self, name: str, is_covered: bool) -> None:
        if name not in self._covers:
            raise BadInputError(f"there is no camera '{name}'; {suggest(name, self._covers)}")
        self._covers[name] = is_covered

    def covered(self) -> list[str]:
        return [name for name, is_covered in self._covers.items() if is_covered]

    def switch(self, name: str, state: SwitchState) -> float:
        if name not in self._switches:
            raise BadInputError(f"there is no interlock '{name}'; {suggest(name, self._switches)}")
        return self._switches[name].set(state)

    def physics(self, method: str, *arguments: object) -> Any:
        with self._turn:
            return call(self._physics, method, *arguments)

    def truth(self) -> object:
        return self._bench.truth

    def place(self, joints_rad: Sequence[float], gripper_m: float | None) -> None:
        with self._turn:
            opening_m = self._bench.truth.gripper_m if gripper_m is None else gripper_m
            self._bench.truth = self.physics("place", joints_rad, opening_m)
            self._device.placed()

    def commands(self, after: int) -> list[Command]:
        return [command for command in self._bench.commands.copy() if command.number > after]

    def inject(self, fault: str, details: dict[str, object]) -> object:
        faults = self._device.faults
        if fault not in faults:
            raise BadInputError(f"there is no fault '{fault}': choose from {', '.join(faults)}")
        return faults[fault](**details)

    def follow(self, pids: Sequence[int]) -> None:
        followed = []
        for pid in pids:
            with suppress(psutil.NoSuchProcess):
                followed.append(psutil.Process(pid))
        self._followed = followed

    def end(self) -> None:
        self._ended.set()

    def run(self) -> None:
        due_s = look_s = time.monotonic()
        while not self._ended.wait(max(0, due_s - time.monotonic())):
            with self._turn:
                self._bench.truth = self.physics("step", self._device.drive())
            due_s = max(due_s + STEP_S, time.monotonic() - _CATCH_UP_S)
            if due_s > look_s:
                look_s = due_s + _LOOK_S
                if not any(map(_lives, self._followed)):
                    return

    def close(self) -> None:
        for switch in self._switches.values():
            switch.close()
        self._device.close()


def _lives(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def _serve(listener: Listener, backstage: Backstage) -> None:
    def attend(caller: Connection) -> None:
        with caller:
            answer(caller, backstage)

    with suppress(OSError):
        while True:
            threading.Thread(target=attend, args=(listener.accept(),), daemon=True).start()


def main() -> None:
    rig, arm, folder, is_temporary, starter = pickle.load(sys.stdin.buffer)
    sys.setswitchinterval(0.0005)  # the wire's threads never wait long for this one
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with ExitStack() as stack:
        ours, theirs = Pipe()
        command, environment = own_python("hardware.emulators.physics")
        with theirs:
            physics = subprocess.Popen(
                [*command, str(theirs.fileno())], env=environment, pass_fds=[theirs.fileno()]
            )
        stack.enter_context(physics)
        stack.callback(physics.kill)
        # A real device has a processor of its own. The wire's threads inherit this.
        with suppress(OSError):
            os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(_PRIORITY))
        backstage = stack.enter_context(closing(Backstage(rig, arm, folder, ours)))
        backstage.follow([starter])
        listener = stack.enter_context(Listener(str(folder / SOCKET), backlog=16))
        threading.Thread(target=_serve, args=(listener, backstage), daemon=True).start()
        backstage.run()
    if is_temporary:
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    main()

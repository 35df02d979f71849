"""How an arm's wire protocol plugs into the emulator.

`hardware.emulators.<driver>` has `open_device(bench) -> Device`. A device serves its wire from its
own threads. The physics runs in another process, so nothing that it does delays an answer.
"""

import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol

from dataflows.robots.arm import Arm
from hardware.rigs.model import Rig

if TYPE_CHECKING:
    from dataflows.trusted.shelf import Layout
    from dataflows.trusted.world import Snapshot

STEP_S = 0.01
_COMMANDS_KEPT = 100_000

Kind = Literal["goal", "hold", "torque_on", "torque_off", "setting"]


@dataclass(frozen=True)
class Truth:
    """The arm as it really is."""

    joints_rad: tuple[float, ...]
    joint_speed_rad_s: tuple[float, ...]
    gripper_m: float
    load: tuple[float, ...]  # as `Cell.load`
    time_s: float = 0.0  # of physics, which falls behind the clock on a starved machine


@dataclass(frozen=True)
class View:
    """What an emulated camera draws."""

    seed: int
    layout: "Layout"
    now: "Snapshot"


@dataclass(frozen=True)
class Drive:
    """What the motors do for one step."""

    joints_rad: tuple[float, ...]
    gripper_m: float
    powered: tuple[bool, ...]  # each joint, then the gripper


@dataclass(frozen=True)
class Command:
    """One that the device accepted."""

    number: int  # from 1
    time_s: float  # CLOCK_MONOTONIC, so other processes can compare it with theirs
    kind: Kind
    goal_rad: tuple[float, ...]  # every joint's, once it was applied; empty where none applies
    true_rad: tuple[float, ...]
    detail: str = ""


class Bench:
    """What a device is given. Any thread may use it."""

    def __init__(self, rig: Rig, arm: Arm, folder: Path, truth: Truth) -> None:
        self.rig = rig
        self.arm = arm
        self.folder = folder  # private, for the device's own files
        self.truth = truth  # replaced after every step
        self.commands: deque[Command] = deque(maxlen=_COMMANDS_KEPT)
        self._numbers = count(1)

    def record(self, kind: Kind, goal_rad: Sequence[float] = (), detail: str = "") -> None:
        number, true_rad = next(self._numbers), self.truth.joints_rad
        self.commands.append(
            Command(number, time.monotonic(), kind, tuple(goal_rad), true_rad, detail)
        )


class Device(Protocol):
    rig: Rig  # the bench's, pointed at this device
    faults: Mapping[str, Callable[..., object]]  # `Emulator.inject` passes on its keywords

    def drive(self) -> Drive:
        """Called once for each `STEP_S` of physics."""

    def placed(self) -> None:
        """A hand has put the arm at `bench.truth`."""

    def close(self) -> None: ...

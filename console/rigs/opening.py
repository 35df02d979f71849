"""Reaches a rig without its supervisor."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from dataflows.graph.settings import SceneSettings
from engine.core.errors import BadInputError, BlockedError
from hardware.bridge.eyes import Eyes, Order
from hardware.drivers.protocol import DriverError, Reading
from hardware.drivers.registry import open_driver
from hardware.emulators.launch import Emulator, launch
from hardware.rigs.cameras import calibration_of
from hardware.rigs.limits import arm_of
from hardware.rigs.model import Rig


@dataclass
class Measured:
    """The arm as last seen, for `Interlocks` to judge."""

    reading: Reading | None = None
    read_s: float | None = None
    problem: str = ""


@contextmanager
def emulator_for(rig: Rig) -> Iterator[Emulator]:
    # Under /tmp whatever TMPDIR is, as a socket's path must be short.
    with (
        TemporaryDirectory(prefix="benchside-emulator-", dir="/tmp") as folder,
        launch(rig, arm_of(rig), Path(folder)) as emulator,
    ):
        yield emulator


@contextmanager
def eyes_of(rig: Rig) -> Iterator[Eyes]:
    """With every camera that has a calibration."""
    cameras = [(spec, calibration_of(spec)) for spec in rig.cameras if spec.calibration]
    with (eyes := Eyes()).opened(Order(cameras, arm_of(rig), SceneSettings())):
        yield eyes


def measure(rig: Rig) -> Measured:
    arm = Measured()

    def read() -> bool:
        try:
            arm.reading, arm.read_s, arm.problem = driver.read(), time.monotonic(), ""
        except DriverError as error:
            arm.problem = str(error)
        return not arm.problem

    try:
        with closing(open_driver(rig, arm_of(rig))) as driver:
            settle(read, within_s=1)
    except (BadInputError, BlockedError, DriverError) as error:
        arm.problem = str(error)
    return arm


def settle(is_ready: Callable[[], object], within_s: float = 3.0) -> None:
    """Many boards restart when their port is opened, and are silent for two seconds."""
    until_s = time.monotonic() + within_s
    while not is_ready() and time.monotonic() < until_s:
        time.sleep(0.02)

"""A rig: one arm, its limits, its cameras and its interlocks."""

from typing import Literal

from pydantic import Field, PositiveFloat

from engine.core.model import Record
from engine.guard.limits import Box, Point

FORMAT = 1
Wire = Literal["serial", "modbus", "gpio", "evdev"]


class ArmSpec(Record):
    """Paths are relative to the rig's file until it is loaded."""

    model: str  # "so101", "ur5e", or a URDF file
    driver: Literal["so101", "ur"] | tuple[str, ...]  # or the command of the user's own
    port: str | None = None
    calibration: str | None = None  # a LeRobot robot id, or its JSON file
    host: str | None = None
    gripper: str | None = None
    park_rad: tuple[float, ...] | None = None


class LimitsSpec(Record):
    """A rig can only tighten what its arm is rated for."""

    joint_speed_share: float = Field(default=0.5, ge=0.05, le=1)
    joint_accel_share: float = Field(default=0.5, ge=0.05, le=1)
    tool_speed_m_s: PositiveFloat = 0.25
    keep_out: tuple[Box, ...] = Field(default=(), max_length=64)
    temperature_c: PositiveFloat = 60
    voltage_v: tuple[float, float] | None = None


class Workspace(Record):
    low_m: Point
    high_m: Point


class HoldSpec(Record):
    """What becomes of an arm that is only holding. Neither choice drives it anywhere."""

    when_hot: Literal["hold", "release"]  # or overloaded
    when_unattended: Literal["hold", "release"]
    unattended_s: PositiveFloat = 600
    grace_s: float = Field(default=15, gt=0, le=600)  # from the alarm to a release
    load: float = Field(default=0.8, gt=0, le=1)


class CameraSpec(Record):
    """It has one of `device`, `recording` and `emulator`. With no calibration it is never read."""

    name: str
    calibration: str | None = None
    device: str | None = None
    depth_device: str | None = None
    recording: str | None = None  # a video, or numbered images
    depth_recording: str | None = None
    emulator: str | None = None  # the folder of the one that it films


class InterlockSpec(Record):
    name: str
    kind: Literal["serial", "modbus", "gpio", "pedal"]
    stale_s: float = Field(default=0.25, ge=0.05, le=2)
    port: str | None = None
    baud: int = Field(default=115200, ge=9600, le=4_000_000)
    host: str | None = None
    tcp_port: int = Field(default=502, ge=1, le=65535)
    unit: int = Field(default=1, ge=0, le=255)
    input: int | None = Field(default=None, ge=0, le=65535)
    chip: str | None = None
    line: int | None = Field(default=None, ge=0, le=65535)
    device: str | None = None
    key: int = Field(default=48, ge=1, le=767)  # KEY_B

    @property
    def wire(self) -> Wire:
        """How it is read. A pedal's keys say."""
        if self.kind != "pedal":
            return self.kind
        return "serial" if self.port else "gpio" if self.chip else "evdev"


class Rig(Record):
    format: Literal[1] = 1
    name: str
    arm_over_ssh: bool = False  # without an enabling device
    arm: ArmSpec
    limits: LimitsSpec = LimitsSpec()
    workspace: Workspace | None = None  # else the arm's own
    hold: HoldSpec
    cameras: tuple[CameraSpec, ...] = ()
    interlocks: tuple[InterlockSpec, ...] = ()

    @property
    def has_pedal(self) -> bool:
        return any(spec.kind == "pedal" for spec in self.interlocks)

    @property
    def remote_obstacle(self) -> str:
        """Why a remote session may not move the arm, if it may not."""
        if self.has_pedal or self.arm_over_ssh:
            return ""
        return (
            "a remote session needs a pedal or another enabling device at the bench, "
            "or arm_over_ssh = true in the rig's file"
        )

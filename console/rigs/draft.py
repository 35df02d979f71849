"""The `rig init` command."""

import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

import tomli_w

from console import inputs
from console.output import STDOUT
from dataflows.robots.registry import arm_named
from engine.core.errors import BadInputError
from hardware.drivers.so101 import bus
from hardware.drivers.so101.calibration import known_calibrations
from hardware.rigs.file import built_in_rigs

_FILE = """\
# A software stop is not safety-rated. Keep a physical power cut-off within reach.
format = 1
name = "{name}"  # its latched stop is kept under this name, so give each arm its own
arm_over_ssh = false  # true lets you arm it over SSH without a pedal, and is journalled

[arm]
{arm}
# park_rad = [...]  # where it can rest without power: one angle for each joint

[limits]  # these can only tighten the arm's ratings
joint_speed_share = 0.5
joint_accel_share = 0.5
tool_speed_m_s = 0.25
temperature_c = 60
# voltage_v = [{volts}]  # the lowest and highest that your supply may give
# keep_out = [{{ name = "camera post", low_m = [0.2, 0.2, 0.0], high_m = [0.3, 0.3, 0.6] }}]

[workspace]  # the tool stays inside. Measure your bench from the arm's base, with z up
low_m = {low}
high_m = {high}

[hold]  # what becomes of an arm that is only holding: "hold", or "release" ({falls})
# when_hot = "hold"  # you must choose: a motor that holds may burn, or turn itself off
when_unattended = "hold"
grace_s = 15  # from the alarm to a release
unattended_s = 600

# [[cameras]]
# name = "overhead"
# device = "/dev/video0"
# calibration = "overhead.toml"

# Each interlock trips when its circuit opens, and when it is silent.
# [[interlocks]]
# name = "stop button"
# kind = "serial"
# port = "/dev/serial/by-id/NAME"

# [[interlocks]]
# name = "door"
# kind = "modbus"
# host = "192.168.1.20"
# input = 0

# [[interlocks]]
# name = "light curtain"
# kind = "gpio"
# chip = "/dev/gpiochip0"
# line = 17

# [[interlocks]]
# name = "foot pedal"
# kind = "pedal"  # the arm moves only while it is pressed
# device = "/dev/input/by-id/NAME-event-kbd"
"""
_UR = """\
model = "ur5e"
driver = "ur"
host = ""  # the controller's address. Put the pendant in remote control
# gripper = "robotiq\""""
_OWN = """\
model = "arm.urdf"  # or "so101" or "ur5e"
driver = ["python3", "driver.py"]  # these files are beside this one
# port = "/dev/ttyUSB0"  # passed on to it, as are host, calibration and gripper"""


def write_draft(arm: str, out: Path, force: bool) -> None:
    if os.path.isdir(out):  # noqa: PTH112
        out /= "rig.toml"
    table, notes = _arm_table(arm)
    low, high = (-0.5, -0.5, 0.0), (0.5, 0.5, 0.5)
    if arm != "own":
        room = arm_named(arm).workspace
        low, high = room.low_m, room.high_m
    text = _FILE.format(
        name=_name(arm, out),
        arm=table,
        volts="44, 52" if arm == "ur5e" else "4.5, 13",
        low=list(low),
        high=list(high),
        falls="its program ends" if arm == "ur5e" else "it may fall",
    )
    inputs.writable_folder(out.parent)
    try:
        with out.open("w" if force else "x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        fix = "replace it with --force, or choose another --out"
        raise BadInputError(f"{out}: exists; {fix}") from None
    except OSError as error:
        raise BadInputError(f"{out}: {error.strerror}; choose another with --out") from error
    STDOUT.say(
        f"Wrote {out}",
        *(f"- {note}" for note in notes),
        '- Choose hold.when_hot: "hold" may cook a motor, and "release" may drop the arm.',
        "- Fit the workspace to your bench, and add your interlocks.",
        f"Next: run {shlex.join(['benchside', 'rig', 'check', str(out)])}",
    )


def _name(arm: str, out: Path) -> str:
    name = re.sub(r"[^A-Za-z0-9_-]+", "-", out.stem).strip("-_")[:32]
    return arm if name in ("", "rig", *built_in_rigs()) else name


def _arm_table(arm: str) -> tuple[str, list[str]]:
    if arm == "ur5e":
        return _UR, ["Fill in arm.host."]
    if arm == "own":
        return _OWN, ["Name your arm's URDF and your driver's command under [arm]."]
    ports = sorted(map(str, bus.BY_ID.glob("*")))
    port, port_note = _choose("port", ports, f"none is in {bus.BY_ID}; plug the arm in")
    calibration, calibration_note = _choose(
        "calibration", known_calibrations(), "LeRobot has none; run lerobot-calibrate"
    )
    return f'model = "so101"\ndriver = "so101"\n{port}\n{calibration}', [
        port_note,
        calibration_note,
    ]


def _choose(key: str, found: Sequence[str], absent: str) -> tuple[str, str]:
    """The file's lines and a note. Among several none is chosen, as one may be a leader arm's."""
    lines = [tomli_w.dumps({key: value}).strip() for value in found]
    if len(found) == 1:
        return lines[0], f"Check arm.{key}: {found[0]} is the only one found."
    why = f"choose from {', '.join(found)}" if found else absent
    return "\n# ".join([f'{key} = ""', *lines]), f"Fill in arm.{key}: {why}."

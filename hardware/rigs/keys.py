"""Which of a rig's keys belong together."""

import re
from collections.abc import Iterator, Mapping, Sequence

from engine.core.model import Record, spell
from engine.core.problems import Place, suggest
from hardware.rigs.cameras import source_problems
from hardware.rigs.model import InterlockSpec, Rig

Mistakes = Iterator[tuple[Place, str]]

DRIVER_OF = {"so101": "so101", "ur5e": "ur"}

_FILE_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,31}")  # of a socket, a latch or a picture
# The keys that each reads. One with an example is required.
_ARM_KEYS = {
    "so101": {"port": '"/dev/ttyACM0"', "calibration": '"my_follower", its LeRobot id'},
    "ur": {"host": '"192.168.1.10"', "gripper": ""},
}
_WIRE_KEYS = {
    "serial": {"port": '"/dev/ttyACM1"', "baud": ""},
    "modbus": {"host": '"192.168.1.20"', "input": "0", "tcp_port": "", "unit": ""},
    "gpio": {"chip": '"/dev/gpiochip0"', "line": "17"},
    "evdev": {"device": '"/dev/input/by-id/NAME-event-kbd"', "key": ""},
}


def key_problems(rig: Rig) -> Mistakes:
    names: dict[Place, str] = {("name",): rig.name}
    names |= {("cameras", n, "name"): c.name for n, c in enumerate(rig.cameras) if c.calibration}
    for place, name in names.items():
        if not _FILE_NAME.fullmatch(name):
            yield place, f'{spell(name)} is not allowed; use up to 32 letters, digits, "-" or "_"'
    yield from _arm(rig)
    for index, spec in enumerate(rig.interlocks):
        yield from _interlock(spec, ("interlocks", index))
    for index, camera in enumerate(rig.cameras):
        yield from ((("cameras", index, key), text) for key, text in source_problems(camera))
    yield from _names(("interlocks",), [spec.name for spec in rig.interlocks])
    yield from _names(("cameras",), [camera.name for camera in rig.cameras])
    yield from _names(("limits", "keep_out"), [box.name for box in rig.limits.keep_out])
    yield from _shared_devices(rig)
    if (volts := rig.limits.voltage_v) and not 0 <= volts[0] < volts[1]:
        yield ("limits", "voltage_v"), "is no range; write the lowest voltage, then the highest"


def control_characters(value: object, place: Place = ()) -> Mistakes:
    if isinstance(value, dict | tuple):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from control_characters(item, (*place, key))
    elif isinstance(value, str) and not value.isprintable():
        yield place, "holds a control character; remove it"


def _arm(rig: Rig) -> Mistakes:
    model, driver = rig.arm.model, rig.arm.driver
    if model not in DRIVER_OF and not model.lower().endswith(".urdf"):
        fix = suggest(model, [*DRIVER_OF, "a .urdf file"])
        yield ("arm", "model"), f"unknown arm {spell(model)}; {fix}"
    elif isinstance(driver, str) and DRIVER_OF.get(model) != driver:
        fits = f'"{DRIVER_OF[model]}"' if model in DRIVER_OF else "your own driver's command"
        yield ("arm", "driver"), f"{spell(driver)} cannot drive {spell(model)}; use {fits}"
    if isinstance(driver, str):
        yield from _table(rig.arm, ("arm",), _ARM_KEYS, driver, f"the {driver} driver")
        if driver == "ur" and rig.arm.gripper not in (None, "robotiq"):
            yield ("arm", "gripper"), 'is not one that we drive; use "robotiq", or remove it'
    elif not (driver and driver[0]):
        yield ("arm", "driver"), 'is empty; write a command, such as ["python", "driver.py"]'


def _interlock(spec: InterlockSpec, place: Place) -> Mistakes:
    what = f"a pedal on {spec.wire}" if spec.kind == "pedal" else f"a {spec.kind} interlock"
    yield from _table(spec, place, _WIRE_KEYS, spec.wire, what)


def _table(
    table: Record, place: Place, keys: Mapping[str, Mapping[str, str]], kind: str, what: str
) -> Mistakes:
    """A key that would be ignored is an error, as is one that is needed."""
    own = keys[kind]
    for key in dict.fromkeys(key for group in keys.values() for key in group):
        if key not in own and key in table.model_fields_set:
            yield (*place, key), f"does not apply to {what}; remove it"
        elif own.get(key) and getattr(table, key) in (None, ""):
            yield (*place, key), f"is missing; add it, such as {key} = {own[key]}"


def _names(place: Place, names: Sequence[str]) -> Mistakes:
    for index, name in enumerate(names):
        if not name.strip():
            yield (*place, index, "name"), "is empty; fill it in"
        elif name in names[:index]:
            yield (*place, index, "name"), f"{spell(name)} is used twice; give each its own name"


def _shared_devices(rig: Rig) -> Mistakes:
    owners: dict[tuple[str, int | None], str] = {(rig.arm.port or "", None): "the arm"}
    for index, spec in enumerate(rig.interlocks):
        key = "port" if spec.port else "chip" if spec.chip else "device"
        if not (path := getattr(spec, key)):
            continue
        if owner := owners.get((path, spec.line)):
            yield ("interlocks", index, key), f"is used by {owner} too; give each its own"
        owners[path, spec.line] = spell(spec.name)
    for index, camera in enumerate(rig.cameras):
        for key in (key for key in ("device", "depth_device") if getattr(camera, key)):
            if owner := owners.get((getattr(camera, key), None)):
                yield ("cameras", index, key), f"is used by {owner} too; give each its own"
            owners[getattr(camera, key), None] = spell(camera.name)

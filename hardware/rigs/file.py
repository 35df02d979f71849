"""Find a rig's file and read it."""

import os
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple, TypeVar

from engine.core.errors import BadInputError
from engine.core.model import Record
from engine.core.problems import refusal, validate
from engine.core.profile import read_toml
from hardware.rigs.cameras import PATHS
from hardware.rigs.keys import control_characters, key_problems
from hardware.rigs.limits import arm_problems
from hardware.rigs.model import FORMAT, Rig

R = TypeVar("R", bound=Record)


class Found(NamedTuple):
    path: Path
    emulated: bool  # it was asked for by a built-in name, so its emulator is to be started


def built_in_rigs() -> dict[str, Path]:
    folder = Path(str(files("profiles"))).resolve() / "rigs"
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


def is_rig(given: str) -> bool:
    """Whether it is meant as one, however wrongly it is written."""
    try:
        return given in built_in_rigs() or "arm" in read_toml(Path(given), "rig")
    except BadInputError:
        return False


def find_rig(given: str) -> Found:
    """A built-in name wins over a file, so that it never stands for a real arm."""
    built_in = built_in_rigs()
    if given in built_in:
        return Found(built_in[given], emulated=True)
    # Unlike pathlib's, this check says no to a name that is too long or may not be read.
    if not os.path.isfile(given):  # noqa: PTH113
        raise BadInputError(
            f"{given}: no such rig; give a TOML file (`benchside rig init` writes one), "
            f"or a built-in name: {', '.join(built_in)}"
        )
    path = Path(given).resolve()
    if path in built_in.values():
        raise BadInputError(f"{given}: this rig is built in; give its name, {path.stem}")
    return Found(path, emulated=False)


def load_rig(path: Path) -> Rig:
    """With its paths made absolute. Raises `BadInputError`, with one line for each problem."""
    data = read_toml(path, "rig")
    if isinstance(written := data.get("format"), int) and written > FORMAT:
        newer = f"{written} is newer than this Benchside reads ({FORMAT}); upgrade Benchside"
        raise refusal(path, {("format",): newer})
    rig, problems = validate(Rig, data)
    if rig and (unprintable := dict(control_characters(rig.model_dump()))):
        raise refusal(path, unprintable | problems)
    if rig:
        rig = _anchored(rig, path.resolve().parent)
        mistakes = dict(key_problems(rig))
        if built_in_rigs().get(rig.name) not in (None, path.resolve()):
            mistakes["name",] = f"{rig.name} is a built-in rig; choose another name"
        if ("arm", "model") not in mistakes:
            mistakes = dict(arm_problems(rig)) | mistakes
        problems = mistakes | problems
    if rig is None or problems:
        raise refusal(path, problems)
    return rig


def _anchored(rig: Rig, folder: Path) -> Rig:
    """Links are not followed, so a name under /dev/serial/by-id outlives a replugging."""

    def anchor(path: str) -> str:
        return str(folder / os.path.expanduser(path))  # noqa: PTH111 (pathlib's can raise)

    def within(table: R, *keys: str) -> R:
        paths = {key: anchor(path) for key in keys if (path := getattr(table, key))}
        return table.model_copy(update=paths)

    arm = within(rig.arm, "port")
    if arm.model.lower().endswith(".urdf"):
        arm = within(arm, "model")
    if (calibration := arm.calibration) and ("/" in calibration or calibration.endswith(".json")):
        arm = within(arm, "calibration")
    if isinstance(arm.driver, tuple):
        command = tuple(anchor(w) if os.path.isfile(anchor(w)) else w for w in arm.driver)  # noqa: PTH113
        arm = arm.model_copy(update={"driver": command})
    return rig.model_copy(
        update={
            "arm": arm,
            "cameras": tuple(within(camera, *PATHS) for camera in rig.cameras),
            "interlocks": tuple(within(i, "port", "chip", "device") for i in rig.interlocks),
        }
    )

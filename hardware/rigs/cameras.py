"""Where a camera's pictures come from, as a rig's file or a graph's node says. It opens none."""

import argparse
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NoReturn

from dataflows.graph.cameras import DEFAULT_CAMERA
from engine.core.errors import BadInputError
from hardware.rigs.calibration import Calibration, load_calibration
from hardware.rigs.model import CameraSpec, Rig

_SOURCES = ("device", "recording", "emulator")
_OPTIONS = ("calibration", "device", "depth_device", "recording", "depth_recording")
PATHS = (*_OPTIONS, "emulator")


def source_problems(spec: CameraSpec) -> Iterator[tuple[str, str]]:
    """By key."""
    given = [key for key in _SOURCES if getattr(spec, key)]
    if not given:
        yield "device", 'is missing; add it, such as "/dev/video0", or else a recording'
    for key in given[1:]:
        yield key, f"cannot go with {given[0]}; keep one"
    for key in _SOURCES[:2]:
        if getattr(spec, f"depth_{key}") and key not in given:
            yield f"depth_{key}", f"goes with {key}; add that, or remove this"
    if not spec.calibration and (spec.depth_device or not spec.device) and given:
        yield "calibration", "is missing; name the camera's calibration file"


def calibration_of(spec: CameraSpec) -> Calibration:
    """Raises `BadInputError`."""
    calibration = load_calibration(Path(str(spec.calibration)))
    key = "depth_device" if spec.device else "depth_recording"
    if not spec.emulator and bool(calibration.depth) != bool(getattr(spec, key)):
        problem = f"has a [depth] table, and camera {spec.name} has no {key}; add it"
        if calibration.depth is None:
            problem = f"has no [depth] table, which the {key} of camera {spec.name} needs; add it"
        raise BadInputError(f"{spec.calibration}: {problem}, or remove the other")
    return calibration


def calibrations_of(rig: Rig) -> dict[str, Calibration]:
    """Of the cameras that have one, in the file's order. Raises `BadInputError`."""
    return {spec.name: calibration_of(spec) for spec in rig.cameras if spec.calibration}


def labelled(spec: CameraSpec) -> str:
    return spec.name + (" (emulated)" if spec.emulator else " (recorded)" if spec.recording else "")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        options = ", ".join(f"--{key.replace('_', '-')}" for key in ("name", *_OPTIONS))
        raise BadInputError(f"the args of benchside:camera: {message}; it takes {options}")


def camera_from_args(args: Sequence[str], folder: Path) -> tuple[CameraSpec, Calibration]:
    """Those of a `benchside:camera` node, with paths from `folder`. Raises `BadInputError`."""
    parser = _Parser(add_help=False, allow_abbrev=False)
    parser.add_argument("--name", default=DEFAULT_CAMERA)
    for key in _OPTIONS:
        parser.add_argument(
            f"--{key.replace('_', '-')}",
            required=key == "calibration",
            type=lambda path: str(folder / os.path.expanduser(path)),  # noqa: PTH111 (never raises)
        )
    spec = CameraSpec(**vars(parser.parse_args(args)))
    for key, problem in source_problems(spec):
        parser.error(f"--{key.replace('_', '-')} {problem}")
    return spec, calibration_of(spec)

"""A camera's calibration file: its lens, its depth, and where it stands."""

import os
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import AfterValidator, Field

from engine.core.errors import BadInputError
from engine.core.model import Record
from engine.core.problems import Place, refusal, validate
from engine.core.profile import read_toml
from hardware.rigs.lens import Distortion, Intrinsics, Lens, Size, read_lens

FORMAT = 1
_ROUNDING = 2e-3  # a rotation written to three decimals passes
_FURTHEST_M = 10
_LENS_KEYS = ("size", "intrinsics", "distortion")

_Row = tuple[float, float, float, float]
Matrix = tuple[_Row, _Row, _Row, _Row]


def _rigid(pose: Matrix) -> Matrix:
    matrix, wrong = np.array(pose), "is no rigid transform"
    rotation = matrix[:3, :3]
    if pose[3] != (0, 0, 0, 1):
        raise ValueError(f"{wrong}: its last row must be [0, 0, 0, 1]; is it transposed?")
    if np.abs(rotation).max() > 2 or np.abs(rotation @ rotation.T - np.eye(3)).max() > _ROUNDING:
        raise ValueError(f"{wrong}: it stretches or shears; give its rotation to four decimals")
    if np.linalg.det(rotation) < 0:
        raise ValueError(f"{wrong}: it mirrors; the camera's x is right, y down and z ahead")
    if np.abs(matrix[:3, 3]).max() > _FURTHEST_M:
        raise ValueError(f"puts the camera over {_FURTHEST_M} m away; write metres")
    return pose


Pose = Annotated[Matrix, AfterValidator(_rigid)]


class _LensTable(Record):
    lens: Annotated[str, Field(min_length=1, pattern=r"^[^\x00]*$")] | None = None
    size: Size | None = None
    intrinsics: Intrinsics | None = None
    distortion: Distortion = ()


class _DepthTable(_LensTable):
    scale_m: float = Field(ge=1e-5, le=0.01)
    pose: Pose | None = None


class _File(_LensTable):
    format: Literal[1]
    pose: Pose
    depth: _DepthTable | None = None


class Depth(Record):
    scale_m: float  # of one count
    lens: Lens
    pose: Matrix | None  # in the colour camera's frame; None if it is given on the colour's pixels


class Calibration(Record):
    lens: Lens
    pose: Matrix  # in the base's frame
    depth: Depth | None

    def describe(self) -> str:
        place = ", ".join(f"{1000 * row[3]:.0f}" for row in self.pose[:3])
        what = "colour and depth" if self.depth else "colour"
        return "{}×{} ".format(*self.lens.size) + f"{what}, at ({place}) mm"


def is_calibration(given: str) -> bool:
    """Whether it is meant as one, however wrongly it is written."""
    try:
        return bool({"pose", "intrinsics", "lens"} & read_toml(Path(given), "calibration").keys())
    except BadInputError:
        return False


def load_calibration(path: Path) -> Calibration:
    """Raises `BadInputError`, with one line for each problem."""
    data = read_toml(path, "calibration")
    if isinstance(written := data.get("format"), int) and written > FORMAT:
        newer = f"{written} is newer than this Benchside reads ({FORMAT}); upgrade Benchside"
        raise refusal(path, {("format",): newer})
    file, problems = validate(_File, data)
    if file is None or problems:
        raise refusal(path, problems)
    lens = _lens(file, path, ())
    return Calibration(
        lens=lens, pose=file.pose, depth=file.depth and _depth(file.depth, lens, path)
    )


def _depth(table: _DepthTable, colour: Lens, path: Path) -> Depth:
    if table.model_fields_set == {"scale_m"}:
        return Depth(scale_m=table.scale_m, lens=colour, pose=None)
    if table.pose is None:
        missing = "is missing; depth with a lens of its own needs its pose from the colour camera"
        raise refusal(path, {("depth", "pose"): missing})
    return Depth(scale_m=table.scale_m, lens=_lens(table, path, ("depth",)), pose=table.pose)


def _lens(table: _LensTable, path: Path, place: Place) -> Lens:
    if table.lens:
        if twice := [key for key in _LENS_KEYS if key in table.model_fields_set]:
            raise refusal(path, {(*place, key): "is given by `lens`; remove one" for key in twice})
        return read_lens(path.parent / os.path.expanduser(table.lens))  # noqa: PTH111 (never raises)
    if not (table.size and table.intrinsics):
        fix = "is missing; add it, or name a ROS or OpenCV file as `lens`"
        raise refusal(path, {(*place, k): fix for k in _LENS_KEYS[:2] if not getattr(table, k)})
    lens = Lens(size=table.size, intrinsics=table.intrinsics, distortion=table.distortion)
    if misfit := lens.misfit:
        raise refusal(path, {(*place, "intrinsics"): misfit})
    return lens

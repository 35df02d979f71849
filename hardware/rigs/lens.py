"""A camera's lens, and the files in which ROS and OpenCV keep one."""

import re
from pathlib import Path
from typing import Annotated, Any
from xml.etree import ElementTree

import yaml
from pydantic import AfterValidator, Field

from engine.core.errors import BadInputError
from engine.core.model import Record, spell
from engine.core.problems import refusal, validate
from engine.core.profile import read_text

_Row = tuple[float, float, float]
_MODELS = ("plumb_bob", "rational_polynomial")
_KEYS = {
    "size": "image_width and image_height",
    "intrinsics": "camera_matrix",
    "distortion": "distortion_coefficients",
}


def _pinhole(matrix: tuple[_Row, _Row, _Row]) -> tuple[_Row, _Row, _Row]:
    (fx, skew, _), (zero, fy, _), last = matrix
    if skew or zero or last != (0, 0, 1) or not (1 < fx < 1e6 and 1 < fy < 1e6):
        raise ValueError(
            "is no camera matrix; write [[fx, 0, cx], [0, fy, cy], [0, 0, 1]] in pixels"
        )
    return matrix


def _counted(terms: tuple[float, ...]) -> tuple[float, ...]:
    if len(terms) not in (0, 4, 5, 8, 12, 14):
        raise ValueError(f"has {len(terms)} terms; give OpenCV's 4, 5, 8, 12 or 14, from k1")
    return terms


_Pixels = Annotated[int, Field(ge=32, le=4096)]
Size = tuple[_Pixels, _Pixels]
Intrinsics = Annotated[tuple[_Row, _Row, _Row], AfterValidator(_pinhole)]
Distortion = Annotated[tuple[float, ...], AfterValidator(_counted)]


class Lens(Record):
    size: Size  # width, height
    intrinsics: Intrinsics
    distortion: Distortion = ()

    @property
    def misfit(self) -> str:
        """Why the intrinsics seem to be for another size, if they do."""
        (width, height), (_, _, cx), (_, _, cy) = self.size, *self.intrinsics[:2]
        if 0.3 <= cx / width <= 0.7 and 0.3 <= cy / height <= 0.7:
            return ""
        return (
            f"has its centre at ({cx:g}, {cy:g}), far from the middle of {width}×{height}; "
            "give the size at which it was calibrated"
        )


def read_lens(path: Path) -> Lens:
    """From ROS's camera_info YAML, or OpenCV's YAML, JSON or XML. Raises `BadInputError`."""
    table = _table(path)
    model = "fisheye" if table.get("fisheye_model", "0") != "0" else table.get("distortion_model")
    if model and model not in _MODELS:
        named = spell(model) if isinstance(model, str) else "its model"
        raise BadInputError(f"{path}: {named} is not read; calibrate as {' or '.join(_MODELS)}")
    matrix = _numbers(table, "camera_matrix", path)
    size = [*_numbers(table, "image_width", path), *_numbers(table, "image_height", path)]
    values = {
        "size": [int(side) if side.is_integer() else side for side in size],
        "intrinsics": [matrix[:3], matrix[3:6], matrix[6:]],
        "distortion": _numbers(table, "distortion_coefficients", path),
    }
    lens, problems = validate(Lens, values)
    if lens and lens.misfit:
        problems["intrinsics",] = lens.misfit
    if lens is None or problems:
        raise refusal(path, {(_KEYS[str(place[0])],): text for place, text in problems.items()})
    return lens


def _table(path: Path) -> dict[str, Any]:
    """Every value is text, and OpenCV's tags are ignored."""
    text = read_text(path, "lens file")
    try:
        if path.suffix.lower() == ".xml":
            root = ElementTree.fromstring(text)
            return {each.tag: each.findtext("data", each.text or "").strip() for each in root}
        # OpenCV's first line, %YAML:1.0, is no valid directive.
        table = yaml.load(re.sub(r"\A%YAML.*", "", text), yaml.BaseLoader)
    except (ElementTree.ParseError, yaml.YAMLError, RecursionError) as error:
        raise BadInputError(f"{path}: {' '.join(str(error).split())}; correct it there") from None
    return table if isinstance(table, dict) else {}


def _numbers(table: dict[str, Any], key: str, path: Path) -> list[float]:
    if key not in table:
        raise refusal(path, {(key,): "is missing; give a ROS camera_info file, or OpenCV's own"})
    value = table[key]
    value = value.get("data", "none") if isinstance(value, dict) else value
    try:
        return [float(word) for word in (value.split() if isinstance(value, str) else value)]
    except (TypeError, ValueError):
        raise refusal(path, {(key,): "must hold only numbers; correct it"}) from None

"""Reads what a user's reset returns for one episode."""

import math
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dataflows.trusted.own.stage import Stage, Thing
from engine.core.problems import suggest
from engine.guard.kinematics import Floats

_KINDS = {"float": "fiu", "int": "iu", "bool": "b", "text": "U"}
_TYPES = {"float": np.float64, "int": np.int64, "bool": np.bool_, "text": np.str_}
_PLACING = {"position_m": "float[3]", "yaw_rad": "float", "quaternion": "float[4]"}
_PHYSICAL = {"mass_kg": "float", "friction": "float"}
_LARGEST = 1e30  # topics travel in single precision


@dataclass(frozen=True)
class Start:
    objects: Floats  # (objects, 9): the pose, then mass and friction, or NaN for the scene's own
    task: dict[str, NDArray[Any]]
    memory: dict[Any, Any]


def read_start(given: Any, stage: Stage, columns: Mapping[str, str]) -> Start:
    """Raises `ValueError`, which says what it returned in place of what it should."""
    start = _table(given, ("objects", "task", "memory"), "a result")
    objects = _table(start.get("objects", {}), stage.names, '"objects"')
    task = _table(start.get("task", {}), columns, '"task"', "declare it in scene.own.columns")
    if absent := [name for name in columns if name not in task]:
        raise ValueError(f'"task" without {", ".join(absent)}, which scene.own.columns declares')
    if not isinstance(memory := start.get("memory", {}), dict):
        raise ValueError(f'"memory" as {type(memory).__name__}; give a dict')
    return Start(
        np.array([_placed(objects.get(thing.name, {}), thing) for thing in stage.things]),
        {name: _array(task[name], form, name) for name, form in columns.items()},
        memory,
    )


def _placed(given: Any, thing: Thing) -> Floats:
    forms = _PLACING | _PHYSICAL if thing.is_free else _PLACING
    values = {
        key: _array(value, forms[key], f"{key} of {thing.name}")
        for key, value in _table(given, forms, thing.name).items()
    }
    turn = values.get("quaternion", thing.pose[3:])
    if "yaw_rad" in values:
        if "quaternion" in values:
            raise ValueError(f"both yaw_rad and quaternion for {thing.name}; give one")
        half = float(values["yaw_rad"]) / 2
        turn = np.array([math.cos(half), 0, 0, math.sin(half)])
    if not (length := np.linalg.norm(turn)):
        raise ValueError(f"a quaternion of zeros for {thing.name}; [1, 0, 0, 0] is no turn")
    for key in (key for key in _PHYSICAL if values.get(key, 1) <= 0):
        raise ValueError(f"{key} of {thing.name} as {values[key]}; give a value above 0")
    physical = [values.get(key, math.nan) for key in _PHYSICAL]
    return np.hstack([values.get("position_m", thing.pose[:3]), turn / length, *physical])


def _table(given: Any, known: Collection[str], what: str, fix: str = "") -> dict[str, Any]:
    if not isinstance(given, dict):
        raise ValueError(f"{what} of type {type(given).__name__}; give a dict")
    for key in (key for key in given if key not in known):
        raise ValueError(f"{what} with the unknown key {key!r}; {fix or suggest(str(key), known)}")
    return given


def _array(value: Any, form: str, what: str) -> NDArray[Any]:
    kind, *axes = re.findall(r"\w+", form)
    try:
        array = np.array(value)
    except ValueError:
        raise ValueError(f"{what} as a ragged list; give {form}") from None
    if array.shape != tuple(map(int, axes)) or array.dtype.kind not in _KINDS[kind]:
        raise ValueError(f"{what} as {array.dtype.name} in the shape {array.shape}; give {form}")
    if kind == "float" and not (np.abs(array) < _LARGEST).all():
        raise ValueError(f"{what} as {array.tolist()}; give finite numbers")
    return array.astype(_TYPES[kind])

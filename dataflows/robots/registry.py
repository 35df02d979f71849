"""Finds an arm: a built-in one by its name, or a user's by the path of its description."""

import os
from functools import cache
from pathlib import Path

from dataflows.robots.arm import Arm
from dataflows.robots.described import described, read_description
from dataflows.robots.urdf import arm_from_urdf
from engine.core.errors import BadInputError
from engine.core.model import spell
from engine.core.problems import refusal, suggest

__all__ = [
    "ARMS",
    "arm_from_urdf",
    "arm_named",
    "is_description",
    "known_arm",
    "located",
    "name_of",
]

ARMS = {path.stem: path for path in sorted(Path(__file__).with_name("arms").glob("*.toml"))}


def is_description(source: str) -> bool:
    return source.endswith(".toml")


def located(source: str, folder: Path) -> str:
    """With any path made absolute."""
    return os.path.normpath(folder.absolute() / source) if is_description(source) else source


def known_arm(source: str) -> str:
    """Raises `ValueError` unless it is a built-in name or could be a description's path."""
    if source not in ARMS and not (is_description(source) and source.isprintable()):
        ways = f"{suggest(source, ARMS)} (your own is the path of a .toml file)"
        raise ValueError(f"there is no arm {spell(source)}; {ways}")
    return source


@cache
def name_of(source: str) -> str:
    """Without reading its model. Raises `BadInputError`."""
    if source in ARMS:
        return source
    try:
        path = Path(known_arm(source))
    except ValueError as error:
        raise BadInputError(str(error)) from None
    if (name := read_description(path).name) in ARMS:  # rigs and skills know an arm by its name
        raise refusal(path, {("name",): f"{spell(name)} is a built-in arm's; choose another"})
    return name


@cache
def arm_named(source: str) -> Arm:
    """Raises `BadInputError`, or `BlockedError` if its model is not installed."""
    return described(ARMS.get(name_of(source), Path(source)), source)

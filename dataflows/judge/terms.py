"""What the camera verifier is told, and what it answers."""

from dataclasses import dataclass
from enum import StrEnum

from engine.guard.limits import Box, Point


@dataclass(frozen=True)
class Product:
    name: str
    colour: Point  # red, green and blue, from 0 to 1; clearly not grey, nor another product's
    size_m: Point  # standing: length, width and height


@dataclass(frozen=True)
class Station:
    """What a lab measures once, in the frame of the arm's base."""

    tray: Box  # the space within its walls
    fixtures: tuple[Box, ...]  # the table, the shelf and the tray
    products: tuple[Product, ...]  # one of each stands on the shelf as an episode begins
    shifted_m: float = 0.02  # how far another carton may be pushed
    depth_noise_m: float = 0.0015  # a standard deviation at 1 m, which grows with range squared
    watches_touches: bool = True
    """If so, a success needs frames of the grasp from a camera about level with the cartons."""


class Finding(StrEnum):
    SUCCESS = "success"
    WRONG_OBJECT = "wrong_object"
    COLLISION = "collision"
    DROPPED = "dropped"
    NEVER_GRASPED = "never_grasped"
    TIMEOUT = "timeout"  # the arm was not back in time
    ABSTAINED = "abstained"


@dataclass(frozen=True)
class Judgement:
    finding: Finding
    reason: str  # in words, for an operator


def mm(length_m: float) -> str:
    return f"{1000 * length_m:.{int(abs(length_m) < 0.01)}f} mm"

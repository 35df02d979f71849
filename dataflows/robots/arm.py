"""An arm, as the guard, the policies and the simulators know it."""

from dataclasses import dataclass, field
from pathlib import Path

from dataflows.robots.description import Motors, ShelfSize
from engine.guard.kinematics import Chain, Floats
from engine.guard.limits import Box, Sphere

__all__ = ["FINGERS", "Arm", "Motors"]

FINGERS = ("left_finger", "right_finger")
"""What `Arm.mjcf` calls the bodies that may touch a carton."""

_ROUNDING_M = 1e-7


@dataclass(frozen=True, eq=False)
class Arm:
    """The base is the origin. The tool's z points out of the hand, and the fingers close along y.

    In `mjcf` the arm's joints come first. Any others are the gripper's, whose opening is linear
    over their range.
    """

    name: str
    joints: tuple[str, ...]
    low_rad: tuple[float, ...]
    high_rad: tuple[float, ...]
    speed_rad_s: tuple[float, ...]
    accel_rad_s2: tuple[float, ...]
    tool_speed_m_s: float
    home_rad: tuple[float, ...]  # where an episode begins and ends
    park_rad: tuple[float, ...]  # where it can be left without power
    gripper_m: tuple[float, float]  # low, high
    spheres: tuple[Sphere, ...]
    workspace: Box  # unless a profile or a rig gives its own
    chain: Chain = field(repr=False)
    mjcf: str = field(repr=False)
    motors: Motors | None = None  # without them it cannot be simulated
    settles_within_rad: float = 0.02  # of a setpoint, under its own weight
    has_fixed_jaw: bool = False  # the tool point is on its face, and the other jaw opens along -y
    shelf: ShelfSize = field(default_factory=ShelfSize.model_construct)
    source: str = ""  # a built-in name or its description's path, if it has either
    files: frozenset[Path] = frozenset()  # that it was made from

    def within_gripper(self, opening_m: Floats) -> Floats:
        """The nearest openings that are in range, even once sent in single precision."""
        return opening_m.clip(self.gripper_m[0] + _ROUNDING_M, self.gripper_m[1] - _ROUNDING_M)

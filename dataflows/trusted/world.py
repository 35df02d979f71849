"""What the episode logic needs from a physics engine."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from dataflows.robots.arm import Arm
from dataflows.trusted.shelf import Layout
from engine.guard.kinematics import Floats

Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Snapshot:
    """The true state of N scenes."""

    joints_rad: Floats  # (N, joints)
    joint_speed_rad_s: Floats
    gripper_m: Floats  # (N,)
    carton_poses: Floats  # (N, cartons, 7): position, then a w-first quaternion
    carton_velocity: Floats  # (N, cartons, 6): m/s, then rad/s
    fingers_touching: NDArray[np.int64]  # (N, cartons): how many
    struck: Flags  # (N,): the arm touches a fixture, or a carton with more than its fingers


class World(Protocol):
    arm: Arm
    batch: int

    def reset(self, layout: Layout) -> None:
        """Put the arm at home with the gripper open, and the cartons as laid out."""

    def step(self, joints_rad: Floats, velocity_rad_s: Floats, gripper_m: Floats) -> None:
        """Advance one control period toward these setpoints."""

    def snapshot(self) -> Snapshot: ...

    def single(self) -> "World":
        """The same physics, with a batch of one. Use one or the other from each reset on."""

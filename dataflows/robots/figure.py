"""An arm as a few capsules, from its kinematics alone, so that any arm can be drawn."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from dataflows.robots.arm import Arm
from engine.core.live import Capsule, Role, Vector
from engine.guard.kinematics import Floats

_GIRTH = 0.033  # a link's radius, as a share of the arm's length
_FINGER_M = 0.055  # from the palm to the tool point
_JAW_M = 0.078  # from a swinging jaw's hinge to its tip


def figure_of(arm: Arm, joints_rad: Sequence[float], gripper_m: float) -> tuple[Capsule, ...]:
    """The links from the base outward, then the palm and the two fingers."""
    frames = arm.chain.frames(np.array([joints_rad], dtype=np.float64))[:, 0]
    tool = frames[-1] @ arm.chain.tool
    across, out, tip = tool[:3, 1:].T
    palm = tip - out * (_JAW_M if arm.has_fixed_jaw else _FINGER_M)
    bones = list(itertools.pairwise([np.zeros(3), *frames[:, :3, 3], palm]))
    radius_m = _GIRTH * sum(math.dist(*bone) for bone in bones)
    # The hand stops short by its radius, so that its round end does not hide the fingers.
    bones[-1] = bones[-1][0], palm - out * radius_m
    if arm.has_fixed_jaw:
        angle = gripper_m / _JAW_M
        swung = out * math.cos(angle) - across * math.sin(angle)
        hand = [(palm, tip), (palm, palm + _JAW_M * swung)]
    else:
        half = across * (gripper_m / 2 + radius_m / 5)
        hand = [(palm - half, palm + half), (palm - half, tip - half), (palm + half, tip + half)]
    links = [_capsule(Role.ARM, *bone, radius_m) for bone in bones if math.dist(*bone) > 1e-6]
    return *links, *(_capsule(Role.GRIPPER, *bone, radius_m / 5) for bone in hand)


def vector(point_m: Floats) -> Vector:
    """To the millimetre, so that what is at rest gives an equal picture."""
    x, y, z = point_m.round(3).tolist()
    return x, y, z


def _capsule(role: Role, start_m: Floats, end_m: Floats, radius_m: float) -> Capsule:
    return Capsule(role, vector(start_m), vector(end_m), round(radius_m, 3))

"""What every `task` message tells the nodes, beside its columns and its round."""

import json
from collections.abc import Mapping
from types import SimpleNamespace

from dataflows.robots.arm import Arm
from engine.core.model import Config
from engine.guard.limits import Limits


class Params(SimpleNamespace):
    """A node's parameters: `Params(**task.params)`. A task gives all that its manifest declares."""


def task_metadata(
    params: Mapping[str, Config], arm: Arm, limits: Limits
) -> dict[str, str | float | list[float]]:
    """`params` is by node. Above the caps, the guard clamps."""
    return {
        "params": json.dumps(params),
        "arm": arm.name,
        "speed_cap_m_s": limits.tool_speed_m_s,
        "joint_caps_rad_s": list(limits.joint_speed_rad_s),
        "joint_caps_rad_s2": list(limits.joint_accel_rad_s2),
    }

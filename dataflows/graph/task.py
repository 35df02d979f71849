"""What every `task` message tells the nodes, beside its columns and its round."""

import json
from collections.abc import Mapping
from functools import cache
from types import SimpleNamespace

from dataflows.robots.arm import Arm
from engine.core.model import Config
from engine.guard.limits import Limits

Metadata = dict[str, str | float | list[float]]


class Params(SimpleNamespace):
    """A node's parameters: `Params(**task.params)`. A task gives all that its manifest declares."""


def task_metadata(params: Mapping[str, Config], arm: Arm, limits: Limits) -> Metadata:
    """`params` is by node. Above the caps, the guard clamps."""
    return {
        "params": json.dumps(params),
        "arm": arm.name,
        "arm_source": arm.source,
        "model": _model(arm),
        "speed_cap_m_s": limits.tool_speed_m_s,
        "joint_caps_rad_s": list(limits.joint_speed_rad_s),
        "joint_caps_rad_s2": list(limits.joint_accel_rad_s2),
    }


@cache
def _model(arm: Arm) -> str:
    """Enough for a node that imports nothing of ours to do its own kinematics."""
    chain = {"origins": arm.chain.origins.tolist(), "tool": arm.chain.tool.tolist()}
    facts = "joints", "home_rad", "low_rad", "high_rad", "gripper_m", "has_fixed_jaw"
    return json.dumps(chain | {name: getattr(arm, name) for name in facts})

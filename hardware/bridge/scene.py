"""A rig as shapes for a screen. Only its joints are measured."""

import math

from dataflows.robots.figure import figure_of
from dataflows.trusted.scene import cartons_of, fixtures_of
from dataflows.trusted.shelf import shelf_for
from engine.core.live import Role, Scene
from engine.core.rig import RigStatus
from hardware.bridge.fit import Fit, wanted


def scene_of(fit: Fit, status: RigStatus, seed: int | None) -> Scene | None:
    """`seed` is that of the latest episode. None until the arm has told its joints."""
    arm, joints_rad = fit.arm, status.joints_rad
    if not (joints_rad and all(map(math.isfinite, joints_rad))):
        return None
    is_known = status.gripper_m is not None and math.isfinite(status.gripper_m)
    capsules = figure_of(arm, joints_rad, (status.gripper_m or 0.0) if is_known else 0.0)
    if not (fit.has_jaws and is_known):
        capsules = tuple(capsule for capsule in capsules if capsule.role is Role.ARM)
    caption = f"{status.venue} · arm as measured"
    if fit.task:
        return Scene((), capsules, f"{caption} · its surroundings are unknown")
    fixtures = fixtures_of(shelf_for(arm))
    if seed is None:
        return Scene(fixtures, capsules, f"{caption} · shelf assumed")
    layout = fit.layout(seed)
    caption += f" · shelf and cartons assumed, as laid out · pick the {wanted(layout)}"
    return Scene((*fixtures, *cartons_of(layout, 0, layout.poses[0])), capsules, caption)

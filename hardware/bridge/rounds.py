"""How the node in a rig's place opens a round. Nothing here can reach the supervisor."""

from pathlib import Path

import numpy as np

from dataflows.graph.settings import SceneSettings
from dataflows.graph.task import task_metadata
from dataflows.robots.arm import Arm
from dataflows.robots.registry import ARMS, arm_from_urdf, arm_named
from dataflows.runtime.messages import Cue, Work
from dataflows.runtime.ports import Ports
from dataflows.runtime.switches import Switches
from dataflows.trusted.shelf import briefing, draw_layout

_POLL_S = 0.01


def arm_of(cue: Cue) -> Arm:
    return arm_named(cue.model) if cue.model in ARMS else arm_from_urdf(Path(cue.model))


def open_round(ports: Ports, number: int, work: Work, scene: SceneSettings, arm: Arm) -> None:
    assert work.cue
    metadata = task_metadata(work.params, arm, work.cue.limits)
    if work.cue.instruction is not None:
        task = {"instruction": np.array([work.cue.instruction])}
        ports.send("task", task, round=number, **metadata)
        return
    task, objects = briefing(draw_layout(work.seeds[:1], scene, arm))
    ports.send("task", task, round=number, **metadata)
    ports.send("objects", objects, round=number)


def rehearse(
    ports: Ports, number: int, work: Work, scene: SceneSettings, switches: Switches
) -> None:
    """Show the graph an arm at its start pose, and discard what it answers."""
    assert work.cue
    arm, pose_rad = arm_of(work.cue), np.array([work.cue.start_rad])
    state = {
        "joints_rad": pose_rad,
        "gripper_m": np.array([arm.gripper_m[1]]),
        "setpoint_rad": pose_rad,
    }
    open_round(ports, number, work, scene, arm)
    ports.send("state", state | {"active": np.array([True])}, round=number, tick=0, last=False)
    while switches.stops == work.stops:
        ports.receive(_POLL_S)
    ports.send("state", state | {"active": np.array([False])}, round=number, tick=0, last=True)

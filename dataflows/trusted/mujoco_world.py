"""A scene's physics in MuJoCo: N cells, stepped in turn."""

from copy import copy
from dataclasses import fields

import numpy as np

from dataflows.graph.settings import CONTROL_DT_S
from dataflows.robots.arm import Arm
from dataflows.trusted.cell import Cell
from dataflows.trusted.own.physics import OwnCell
from dataflows.trusted.own.stage import Stage
from dataflows.trusted.shelf import Layout, Shelf
from dataflows.trusted.world import Snapshot
from engine.guard.kinematics import Floats


class MujocoWorld:
    def __init__(self, arm: Arm, batch: int, shelf: Shelf | None = None) -> None:
        self.arm, self.batch = arm, batch
        self._cells = [
            OwnCell(arm, shelf) if isinstance(shelf, Stage) else Cell(arm, shelf)
            for _ in range(batch)
        ]

    def reset(self, layout: Layout) -> None:
        for row, cell in enumerate(self._cells):
            cell.place(self.arm.home_rad, self.arm.gripper_m[1])
            cell.reset(layout, row)

    def step(self, joints_rad: Floats, velocity_rad_s: Floats, gripper_m: Floats) -> None:
        """The velocity goes unused, since a driver sends its arm positions alone."""
        for cell, joints, gripper in zip(self._cells, joints_rad, gripper_m, strict=True):
            cell.advance(CONTROL_DT_S, joints, gripper)

    def single(self) -> "MujocoWorld":
        first = copy(self)
        first.batch, first._cells = 1, self._cells[:1]
        return first

    def snapshot(self) -> Snapshot:
        rows = [cell.snapshot() for cell in self._cells]
        names = (field.name for field in fields(rows[0]))
        columns = (np.concatenate([getattr(row, name) for row in rows]) for name in names)
        return type(rows[0])(*columns)

"""One scene out of a world of several, for nodes that know nothing of batches."""

from dataclasses import fields, replace

import numpy as np

from dataflows.trusted.shelf import Layout
from dataflows.trusted.world import Snapshot, World
from engine.guard.kinematics import Floats


class FirstRow:
    """Every row plays the same episode, and only the first is seen."""

    batch = 1

    def __init__(self, world: World) -> None:
        self.arm, self._world = world.arm, world
        self._copies = np.zeros(world.batch, dtype=np.int64)

    def reset(self, layout: Layout) -> None:
        columns = {field.name: getattr(layout, field.name) for field in fields(layout)}
        copied = {k: v[self._copies] for k, v in columns.items() if isinstance(v, np.ndarray)}
        self._world.reset(replace(layout, **copied))  # type: ignore[arg-type]

    def step(self, joints_rad: Floats, velocity_rad_s: Floats, gripper_m: Floats) -> None:
        rows = self._copies
        self._world.step(joints_rad[rows], velocity_rad_s[rows], gripper_m[rows])

    def single(self) -> World:
        return self

    def snapshot(self) -> Snapshot:
        now = self._world.snapshot()
        return Snapshot(*(getattr(now, field.name)[:1] for field in fields(now)))

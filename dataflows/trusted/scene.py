"""A scene as shapes for a screen, whichever simulator or rig it stands in."""

import math
import time
from collections.abc import Sequence
from functools import cache

import numpy as np

from dataflows.graph.settings import SceneSettings
from dataflows.robots.arm import Arm
from dataflows.robots.figure import figure_of, vector
from dataflows.runtime.link import Link
from dataflows.runtime.messages import Glimpse
from dataflows.runtime.switches import Switches
from dataflows.trusted.episodes import Round
from dataflows.trusted.games import rules_of
from dataflows.trusted.own.stage import Stage
from dataflows.trusted.shelf import Layout, Shelf
from engine.core.live import Box, Role, Scene
from engine.guard.kinematics import Floats

_EVERY_S = 0.1


@cache
def fixtures_of(shelf: Shelf) -> tuple[Box, ...]:
    if isinstance(shelf, Stage):
        return shelf.fixture_boxes()
    corners = {box.name: np.array([box.low_m, box.high_m]) for box in shelf.fixtures}
    return tuple(
        Box(Role.FIXTURE, name, vector((low + high) / 2), vector(high - low))
        for name, (low, high) in corners.items()
    )


def cartons_of(layout: Layout, row: int, poses: Floats) -> tuple[Box, ...]:
    """`poses` is (cartons, 7): position, then a w-first quaternion."""
    if isinstance(layout.shelf, Stage):
        return layout.shelf.object_boxes(layout, row, poses)
    return tuple(
        Box(
            Role.TARGET if index == layout.target[row] else Role.OBJECT,
            name,
            vector(poses[index, :3]),
            vector(layout.shelf.carton_sizes_m[index]),
            tuple(poses[index, 3:].round(3).tolist()),
        )
        for index, name in enumerate(layout.names[row].tolist())
    )


class Viewer:
    """Follows one episode of a simulator at a time, and tells the runner how it stands."""

    def __init__(self, arm: Arm, scene: SceneSettings, link: Link, switches: Switches) -> None:
        self._arm, self._link, self._switches = arm, link, switches
        self._fixtures = fixtures_of(rules_of(scene).shelf(scene, arm))
        self._instruction = scene.own.instruction if scene.own else ""
        self._row = 0
        self._shown: tuple[int, int] | None = None  # a round and its tick
        self._shown_s = -math.inf

    def show_home(self) -> None:
        scene = self._scene((), self._arm.home_rad, self._arm.gripper_m[1])
        self._link.send(Glimpse(scene=scene))

    def glance(self, current: Round) -> None:
        """Called at every step. With nobody looking, it reads one number."""
        if (
            self._switches.scene_is_wanted
            and time.monotonic() - self._shown_s >= _EVERY_S
            and self._shown != (current.number, current.tick)
        ):
            self.show(current)

    def show(self, current: Round) -> None:
        is_new = self._shown is None or self._shown[0] != current.number
        if is_new or (current.active.any() and not current.active[self._row]):
            self._row = int(current.active.argmax())
        row, now = self._row, current.now
        cartons = cartons_of(current.layout, row, now.carton_poses[row])
        scene = self._scene(cartons, now.joints_rad[row].tolist(), float(now.gripper_m[row]))
        self._link.send(Glimpse(scene=scene, seed=current.seeds[row], time_s=current.time_s))
        self._shown, self._shown_s = (current.number, current.tick), time.monotonic()

    def _scene(
        self, cartons: tuple[Box, ...], joints_rad: Sequence[float], gripper_m: float
    ) -> Scene:
        figure = figure_of(self._arm, joints_rad, gripper_m)
        return Scene((*self._fixtures, *cartons), figure, self._instruction)

"""A user's scene as plain numbers, in the shelf's place."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from dataflows.robots.figure import vector
from dataflows.robots.frames import rotation
from dataflows.trusted.shelf import Layout, Shelf
from dataflows.trusted.world import Flags, Snapshot
from engine.core.live import Box, Role
from engine.guard.kinematics import Floats


class Part(NamedTuple):
    """The box around one geom, in the frame of the object that carries it."""

    name: str
    owner: int | None  # None for a fixture
    pose: Floats  # position, then a w-first quaternion
    size_m: Floats


class Thing(NamedTuple):
    name: str
    pose: Floats  # as the file has it
    is_free: bool  # or else a mocap body, which stays where it is put


@dataclass(frozen=True)
class OwnSnapshot(Snapshot):
    """Its `struck` is of fixtures alone, as any part of the arm may have to touch an object."""

    touched: Flags  # (N, objects): by any part of the arm


@dataclass(frozen=True, kw_only=True)
class Stage(Shelf):
    file: str
    mjcf: str = field(repr=False)
    things: tuple[Thing, ...] = field(compare=False)
    parts: tuple[Part, ...] = field(compare=False)

    @property
    def names(self) -> list[str]:
        return [thing.name for thing in self.things]

    def fixture_boxes(self) -> tuple[Box, ...]:
        return tuple(_box(Role.FIXTURE, p, p.pose) for p in self.parts if p.owner is None)

    def object_boxes(self, layout: Layout, row: int, poses: Floats) -> tuple[Box, ...]:
        return tuple(
            _box(
                Role.TARGET if part.owner == layout.target[row] else Role.OBJECT,
                part,
                _within(poses[part.owner], part.pose),
            )
            for part in self.parts
            if part.owner is not None
        )


def _box(role: Role, part: Part, pose: Floats) -> Box:
    size_m = vector(np.maximum(part.size_m, 0.001))
    return Box(role, part.name, vector(pose[:3]), size_m, tuple(pose[3:].round(3).tolist()))


def _within(frame: Floats, pose: Floats) -> Floats:
    (a, u), (b, v) = (frame[3], frame[4:]), (pose[3], pose[4:])
    position_m = frame[:3] + rotation(frame[3:])[:3, :3] @ pose[:3]
    return np.concatenate([position_m, [a * b - u @ v], a * v + b * u + np.cross(u, v)])

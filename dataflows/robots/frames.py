"""The kinematics of an MJCF model, worked out without a physics engine."""

import math
from functools import reduce
from xml.etree.ElementTree import Element

import numpy as np
from numpy.typing import ArrayLike

from dataflows.robots.mjcf import bodies_of, compiler_of, numbers, with_defaults
from engine.guard.kinematics import Chain, Floats

ORIENTATIONS = ("quat", "euler", "axisangle", "xyaxes", "zaxis")


def path_to(model: Element, name: str) -> list[Element]:
    """The bodies from the world to the one of that name."""
    parents = {child: body for body in model.iter("body") for child in body.findall("body")}
    path = [bodies_of(model)[name]]
    while path[0] in parents:
        path.insert(0, parents[path[0]])
    return path


def chain_to(
    model: Element, name: str, point_m: ArrayLike = (0, 0, 0), quaternion: ArrayLike = (1, 0, 0, 0)
) -> Chain:
    """The hinges from the world to a frame on a body. Raises `ValueError`."""
    joints, origins, pending = with_defaults(model, "joint"), [], np.eye(4)
    for body in path_to(model, name):
        pending = pending @ _placed(_orientation(body, model), numbers(body.get("pos", "0 0 0")))
        for joint in (joints[each] for each in body.findall("joint")):
            turn = _z_onto(numbers(joint.get("axis", "0 0 1")))
            at_m = numbers(joint.get("pos", "0 0 0"))
            origins.append(pending @ _placed(turn, at_m))
            pending = turn.T @ _placed(np.eye(4), -at_m)
    return Chain(origins, pending @ _placed(rotation(np.array(quaternion, float)), point_m))


def angle_unit_rad(model: Element) -> float:
    return 1.0 if compiler_of(model).get("angle") == "radian" else math.radians(1)


def rotation(quaternion: Floats) -> Floats:
    """A 4 × 4 transform, from a w-first quaternion."""
    w, *vector = _unit(quaternion)
    cross = np.cross(np.eye(3), vector)
    transform = np.eye(4)
    transform[:3, :3] += 2 * w * cross + 2 * cross @ cross
    return transform


def _placed(turn: Floats, position_m: ArrayLike) -> Floats:
    transform = turn.copy()
    transform[:3, 3] = position_m
    return transform


def _orientation(body: Element, model: Element) -> Floats:
    form = next((key for key in ORIENTATIONS if key in body.attrib), "quat")
    values, unit_rad = numbers(body.get(form, "1 0 0 0")), angle_unit_rad(model)
    if form == "quat":
        return rotation(values)
    if form == "zaxis":
        return _z_onto(values)
    if form == "axisangle":
        return _about(values[:-1], values[-1] * unit_rad)
    if form == "xyaxes":
        x, z = _unit(values[:3]), _unit(np.cross(values[:3], values[3:]))
        transform = np.eye(4)
        transform[:3, :3] = np.column_stack([x, np.cross(z, x), z])
        return transform

    def turned(so_far: Floats, step: tuple[str, float]) -> Floats:
        axis, angle = step
        turn = _about(np.eye(3)["xyz".index(axis.lower())], angle * unit_rad)
        return so_far @ turn if axis.islower() else turn @ so_far  # a capital's axis stays put

    order = compiler_of(model).get("eulerseq", "xyz")
    return reduce(turned, zip(order, values, strict=True), np.eye(4))


def _about(axis: Floats, angle_rad: float) -> Floats:
    return rotation(np.append(math.cos(angle_rad / 2), math.sin(angle_rad / 2) * _unit(axis)))


def _z_onto(axis: Floats) -> Floats:
    x, y, z = _unit(axis)
    return rotation(np.array([1 + z, -y, x, 0] if z > -1 + 1e-9 else [0, 1, 0, 0], float))


def _unit(vector: Floats) -> Floats:
    if not vector.any():
        raise ValueError("an axis or a rotation has no direction")
    unit: Floats = vector / np.linalg.norm(vector)
    return unit

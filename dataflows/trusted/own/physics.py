"""A user's scene in MuJoCo: read once, and then joined with the arm in each cell."""

import itertools
from functools import cache
from pathlib import Path

import mujoco
import numpy as np

from dataflows.robots.arm import FINGERS, Arm
from dataflows.robots.mjcf import read_model, text_of
from dataflows.trusted.armed import ArmedCell, powered_model
from dataflows.trusted.own.stage import OwnSnapshot, Part, Stage, Thing
from dataflows.trusted.shelf import Layout
from engine.core.errors import BadInputError
from engine.guard.kinematics import Floats
from engine.guard.limits import Point

_PREFIX = "scene/"
_IGNORED = ("option", "size", "keyframe", "visual", "statistic", "sensor")
_MOST_OBJECTS = 255  # a mask has a byte for each pixel
_PLANE_M = np.array([2.0, 2.0, 0.01])  # as an endless one is drawn
_CORNERS = np.array(list(itertools.product((-0.5, 0.5), repeat=3)))


@cache
def read_stage(file: str) -> Stage:
    """Raises `BadInputError`."""
    try:
        root = read_model(Path(file), set())
        root[:] = [section for section in root if section.tag not in _IGNORED]
        model = mujoco.MjModel.from_xml_string(mjcf := text_of(root))
        bodies = _objects(model)
    except ValueError as error:
        raise BadInputError(f"{Path(file).name}: {mujoco_said(error)}") from None
    data = mujoco.MjData(model)
    poses = [np.append(model.body_pos[body], model.body_quat[body]) for body in bodies]
    names = [model.body(body).name for body in bodies]
    put(model, data, names, np.tile((0, 0, 0, 1, 0, 0, 0), (len(bodies), 1)))
    mujoco.mj_kinematics(model, data)
    parts = tuple(_part(model, data, geom, bodies) for geom in range(model.ngeom))
    things = tuple(
        Thing(name, pose, bool(model.body_jntnum[body]))
        for name, pose, body in zip(names, poses, bodies, strict=True)
    )
    sizes_m = tuple(_size_m(parts, index) for index in range(len(things)))
    return Stage(sizes_m=sizes_m, file=file, mjcf=mjcf, things=things, parts=parts)


def mujoco_said(error: Exception) -> str:
    """On one line, and without a line's number, which is not that of the user's file."""
    lines = (line.rpartition(", line ")[0] or line for line in str(error).splitlines())
    return "; ".join(line.strip().removeprefix("Error: ") for line in lines if line.strip())


def put(model: mujoco.MjModel, data: mujoco.MjData, names: list[str], poses: Floats) -> None:
    for name, pose in zip(names, poses, strict=True):
        body = model.body(name).id
        if (mocap := model.body_mocapid[body]) >= 0:
            data.mocap_pos[mocap], data.mocap_quat[mocap] = pose[:3], pose[3:]
        else:
            first = model.jnt_qposadr[model.body_jntadr[body]]
            data.qpos[first : first + 7] = pose


def owners_of(model: mujoco.MjModel, names: list[str]) -> list[int]:
    """For each geom, the place among `names` of the object that carries it, or else -1."""
    places = {model.body(name).id: index for index, name in enumerate(names)}
    return [places.get(root, -1) for root in model.body_rootid[model.geom_bodyid].tolist()]


class OwnCell(ArmedCell):
    def __init__(self, arm: Arm, stage: Stage) -> None:
        super().__init__(arm, _joined(arm, stage).compile())
        model, self._file = self.model, Path(stage.file).name
        self._names = [_PREFIX + name for name in stage.names]
        self._bodies = [model.body(name).id for name in self._names]
        self._free = [thing.is_free for thing in stage.things]
        self._owners = owners_of(model, self._names)
        own = {model.body_rootid[body] for body in model.jnt_bodyid[: self._driven]}
        self._is_arm = [root in own for root in model.body_rootid[model.geom_bodyid]]
        arrays = model.body_mass, model.body_inertia, model.geom_friction, model.geom_priority
        self._as_filed = [(values, values.copy()) for values in arrays]
        self._poses = np.array([thing.pose for thing in stage.things])

    def reset(self, layout: Layout, row: int = 0) -> None:
        """Put the objects as laid out, and leave the arm as it is."""
        model = self.model
        for values, filed in self._as_filed:
            values[:] = filed
        physical = zip(self._bodies, layout.mass_kg[row], layout.friction[row], strict=True)
        for body, mass_kg, friction in physical:
            carried = model.body_rootid == body
            if not np.isnan(mass_kg):
                share = mass_kg / model.body_mass[carried].sum()
                model.body_mass[carried] *= share
                model.body_inertia[carried] *= share
            if not np.isnan(friction):  # with the higher priority, it is that of all its contacts
                geoms = carried[model.geom_bodyid]
                model.geom_friction[geoms, 0] = friction
                model.geom_priority[geoms] = self._as_filed[-1][1].max() + 1
        self._clear()
        self._poses = layout.poses[row]
        put(model, self.data, self._names, self._poses)
        self._refresh()

    def snapshot(self) -> OwnSnapshot:
        """The true state, as a batch of one."""
        data, count, struck = self.data, len(self._names), False
        touched, fingers = np.zeros(count, dtype=bool), np.zeros((len(FINGERS), count), np.int64)
        for pair in data.contact.geom.tolist():
            for part, other in (pair, pair[::-1]):
                if self._is_arm[part] and (index := self._owners[other]) >= 0:
                    touched[index] = True
                    if (finger := self._finger_of.get(self._geom_bodies[part])) is not None:
                        fingers[finger, index] = 1
                elif self._is_arm[part]:
                    struck = True
        poses, velocity = self._poses.copy(), np.zeros((count, 6))
        poses[self._free] = data.qpos[self._driven :].reshape(-1, 7)
        velocity[self._free] = data.qvel[self._driven :].reshape(-1, 6)
        return OwnSnapshot(
            joints_rad=self.joints_rad[None],
            joint_speed_rad_s=self.joint_speed_rad_s[None],
            gripper_m=np.array([self.gripper_m]),
            carton_poses=poses[None],
            carton_velocity=velocity[None],
            fingers_touching=fingers.sum(axis=0)[None],
            struck=np.array([struck]),
            touched=touched[None],
        )

    def _diverged(self) -> Exception:
        fix = "check its masses and contacts, and where the reset puts its objects"
        return BadInputError(f"{self._file}: the physics diverged; {fix}")


@cache
def _joined(arm: Arm, stage: Stage) -> mujoco.MjSpec:
    """Attached, each keeps its own defaults and unit of angle. The arm's joints come first."""
    spec = mujoco.MjSpec.from_string(text_of(powered_model(arm)))
    scene = mujoco.MjSpec.from_string(stage.mjcf)
    spec.attach(scene, prefix=_PREFIX, frame=spec.worldbody.add_frame())
    return spec


def _objects(model: mujoco.MjModel) -> list[int]:
    if model.nu or (model.jnt_type != mujoco.mjtJoint.mjJNT_FREE).any():
        raise ValueError("it has an actuator, or a joint that is not free; only the arm may")
    bodies = np.flatnonzero((model.body_jntnum > 0) | (model.body_mocapid >= 0)).tolist()
    if not 0 < len(bodies) <= _MOST_OBJECTS:
        fix = f"give from 1 to {_MOST_OBJECTS} bodies a <freejoint/>"
        raise ValueError(f"it has {len(bodies)} objects; {fix}")
    if not all(model.body(body).name for body in bodies):
        raise ValueError("a free or mocap body has no name; give each one")
    return list(bodies)


def _part(model: mujoco.MjModel, data: mujoco.MjData, geom: int, bodies: list[int]) -> Part:
    centre_m, size_m = model.geom_aabb[geom, :3], 2 * model.geom_aabb[geom, 3:]
    if model.geom_type[geom] == mujoco.mjtGeom.mjGEOM_PLANE:
        stated_m = 2 * model.geom_size[geom] * (1, 1, 0)
        size_m = np.where(stated_m > 0, stated_m, _PLANE_M)
        centre_m = np.array([0, 0, -size_m[2] / 2])
    pose = np.empty(7)
    pose[:3] = data.geom_xpos[geom] + data.geom_xmat[geom].reshape(3, 3) @ centre_m
    mujoco.mju_mat2Quat(pose[3:], data.geom_xmat[geom])
    root = model.body_rootid[model.geom_bodyid[geom]]
    owner = bodies.index(root) if root in bodies else None
    name = (owner is None and model.geom(geom).name) or model.body(root).name
    return Part(name, owner, pose, size_m)


def _size_m(parts: tuple[Part, ...], owner: int) -> Point:
    """Of the box around an object's geoms, along its own axes."""
    corners, turn = [], np.empty(9)
    for part in (part for part in parts if part.owner == owner):
        mujoco.mju_quat2Mat(turn, part.pose[3:])
        corners.append(part.pose[:3] + (_CORNERS * part.size_m) @ turn.reshape(3, 3).T)
    x, y, z = np.ptp(np.vstack(corners or [np.zeros(3)]), axis=0).tolist()
    return x, y, z

"""One arm at its shelf, in MuJoCo: the physics of a simulated episode and of an emulated arm."""

from collections.abc import Sequence
from functools import cache
from xml.etree import ElementTree
from xml.etree.ElementTree import SubElement

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from dataflows.graph.settings import CONTROL_DT_S, SceneSettings
from dataflows.robots.arm import FINGERS, Arm, Motors
from dataflows.robots.mjcf import text_of
from dataflows.trusted.shelf import CARTON_NAMES, Layout, Shelf, draw_layout, shelf_for
from dataflows.trusted.world import Snapshot
from engine.core.errors import BadInputError
from engine.guard.kinematics import Floats

PHYSICS_DT_S = CONTROL_DT_S / 4

_CARTONS = len(CARTON_NAMES)
# Softer contacts let a light carton sink into the jaws. Harder ones chatter, and it slips.
_CONTACT = {"solref": f"{2 * PHYSICS_DT_S} 1", "solimp": "0.95 0.99 0.001"}
_DIVERGED = int(mujoco.mjtWarning.mjWARN_BADQACC)


class Cell:
    """It begins with the arm at home, the gripper open, and the cartons of seed 0."""

    def __init__(self, arm: Arm, shelf: Shelf | None = None) -> None:
        """Raises `BadInputError` for an arm without motors."""
        if arm.motors is None:
            raise BadInputError(f'the arm "{arm.name}" has no motors to simulate; use a built-in')
        self.arm, self._motors = arm, arm.motors
        scene = _scene(arm, arm.motors, shelf or shelf_for(arm))
        self.model = model = mujoco.MjModel.from_xml_string(scene)
        self.data = mujoco.MjData(model)
        self._joints, self._driven = len(arm.joints), model.nu
        self._motor_of = np.minimum(np.arange(model.nu), self._joints)
        self._rating = np.array(arm.motors.effort)[self._motor_of]
        self._force_range = model.actuator_forcerange.copy()
        self._jaw_range = model.jnt_range[self._joints].tolist()
        self._cartons = [model.body(name).id for name in CARTON_NAMES]
        self._finger_of = {model.body(name).id: index for index, name in enumerate(FINGERS)}
        self._geom_bodies = model.geom_bodyid.tolist()
        self._first_fixture = model.body("fixtures").id
        self._powered = np.ones(model.nu, dtype=bool)
        self._owed_s = 0.0
        self.place(arm.home_rad, arm.gripper_m[1])
        self.reset(draw_layout([0], SceneSettings(), arm))

    def place(self, joints_rad: ArrayLike, gripper_m: float) -> None:
        """Put the arm there, at rest."""
        data = self.data
        data.qpos[: self._driven] = data.ctrl[:] = data.act[:] = self._pose(joints_rad, gripper_m)
        data.qvel[: self._driven] = 0
        self._refresh()

    def reset(self, layout: Layout, row: int = 0) -> None:
        """Stand the cartons as laid out, and leave the arm as it is."""
        model, data, bodies = self.model, self.data, self._cartons
        squares = layout.shelf.carton_sizes_m**2
        mass_kg = layout.mass_kg[row]
        model.body_mass[bodies] = mass_kg
        model.body_inertia[bodies] = mass_kg[:, None] * (squares.sum(1)[:, None] - squares) / 12
        model.geom_friction[model.body_geomadr[bodies], 0] = layout.friction[row]
        arm = data.qpos[: self._driven], data.qvel[: self._driven], data.ctrl, data.act
        kept = [values.copy() for values in arm]
        mujoco.mj_setConst(model, data)
        mujoco.mj_resetData(model, data)  # so that no episode feels the one before
        for values, before in zip(arm, kept, strict=True):
            values[:] = before
        data.qpos[self._driven :] = layout.poses[row].ravel()
        self._refresh()

    def advance(
        self,
        dt_s: float,
        joints_rad: ArrayLike,
        gripper_m: float,
        powered: Sequence[bool] | None = None,
    ) -> None:
        """Servo toward these goals. `powered` has a flag for each joint, then one for the gripper.

        Without power a joint brakes or goes limp, as its arm would. Time short of a whole physics
        step is kept for the next call.
        """
        data, goal = self.data, self._pose(joints_rad, gripper_m)
        on = np.ones_like(self._powered) if powered is None else np.array(powered)[self._motor_of]
        if (on != self._powered).any():
            for setpoint in (data.ctrl, data.act):
                np.copyto(setpoint, data.qpos[: self._driven], where=self._powered != on)
            if not self._motors.industrial:
                self.model.actuator_forcerange[:] = self._force_range * on[:, None]
            self._powered = on
        np.copyto(data.ctrl, goal, where=on)
        self._owed_s += dt_s
        if steps := int(self._owed_s / PHYSICS_DT_S + 1e-6):
            self._owed_s -= steps * PHYSICS_DT_S
            mujoco.mj_step(self.model, data, steps)
            if data.warning[_DIVERGED].number:  # MuJoCo would start the scene afresh, and go on
                raise FloatingPointError("the physics diverged")

    @property
    def joints_rad(self) -> Floats:
        return np.array(self.data.qpos[: self._joints])

    @property
    def joint_speed_rad_s(self) -> Floats:
        return np.array(self.data.qvel[: self._joints])

    @property
    def gripper_m(self) -> float:
        return float(np.interp(self.data.qpos[self._joints], self._jaw_range, self.arm.gripper_m))

    @property
    def load(self) -> Floats:
        """Each joint's effort, then the gripper's, as a share of its motor's rating."""
        shares: Floats = np.abs(self.data.actuator_force) * self._powered / self._rating
        return shares[: self._joints + 1]

    def snapshot(self) -> Snapshot:
        """The true state, as a batch of one."""
        data, struck = self.data, False
        touches = np.zeros((len(FINGERS), _CARTONS), dtype=np.int64)
        for geoms in data.contact.geom.tolist():
            # The arm's bodies are numbered first, then the fixtures, then the cartons.
            part, other = sorted(self._geom_bodies[geom] for geom in geoms)
            if part in self._finger_of and other > self._first_fixture:
                touches[self._finger_of[part], other - self._cartons[0]] = 1
            elif part < self._first_fixture:
                struck = True
        return Snapshot(
            joints_rad=self.joints_rad[None],
            joint_speed_rad_s=self.joint_speed_rad_s[None],
            gripper_m=np.array([self.gripper_m]),
            carton_poses=data.qpos[self._driven :].reshape(1, _CARTONS, 7).copy(),
            carton_velocity=data.qvel[self._driven :].reshape(1, _CARTONS, 6).copy(),
            fingers_touching=touches.sum(axis=0)[None],
            struck=np.array([struck]),
        )

    def _pose(self, joints_rad: ArrayLike, gripper_m: float) -> Floats:
        pose = np.full(self._driven, np.interp(gripper_m, self.arm.gripper_m, self._jaw_range))
        pose[: self._joints] = joints_rad
        return pose

    def _refresh(self) -> None:
        self.data.qacc_warmstart[:] = 0
        mujoco.mj_forward(self.model, self.data)


@cache
def _scene(arm: Arm, motors: Motors, shelf: Shelf) -> str:
    model = ElementTree.fromstring(arm.mjcf)
    option = {"timestep": str(PHYSICS_DT_S), "cone": "elliptic", "impratio": "10"}
    # A carton at rest sleeps until it is touched, which saves most of a step's time.
    SubElement(
        SubElement(model, "option", option, integrator="implicitfast"), "flag", sleep="enable"
    )
    for body in model.iter("body"):
        body.set("gravcomp", str(int(motors.industrial)))
        for geom in body.findall("geom"):  # the shapes overlap where the real parts do not
            geom.attrib |= {"contype": "1", "conaffinity": "0"}
    _add_servos(model, len(arm.joints), motors)

    world = SubElement(model, "worldbody")
    world.extend(ElementTree.fromstring(shelf.fixtures_mjcf).iter("body"))
    for geom in world.iter("geom"):
        geom.attrib |= _CONTACT | {"priority": "1"}
    for name, size_m in zip(CARTON_NAMES, shelf.carton_sizes_m, strict=True):
        carton = SubElement(world, "body", name=name)
        SubElement(carton, "freejoint")
        half = " ".join(map(str, size_m / 2))
        # With the higher priority, a carton's friction is that of all its contacts.
        SubElement(carton, "geom", _CONTACT, type="box", size=half, priority="2")
    return text_of(model)


def _add_servos(model: ElementTree.Element, joints: int, motors: Motors) -> None:
    names = [joint.attrib["name"] for joint in model.findall(".//body/joint")]
    servos = SubElement(model, "actuator")
    for index, name in enumerate(names):
        motor = min(index, joints)
        effort = motors.effort[motor] * (motors.grip_share if motor == joints else 1)
        gains = {"kp": str(motors.stiffness[motor]), "kv": str(motors.damping[motor])}
        gains["timeconst"] = str(motors.smoothing_s)
        SubElement(servos, "position", gains, joint=name, forcerange=f"{-effort} {effort}")
    for name in names[joints + 1 :]:  # one motor drives both fingers
        SubElement(SubElement(model, "equality"), "joint", joint1=names[joints], joint2=name)

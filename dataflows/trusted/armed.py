"""An arm and its servos in MuJoCo, whatever scene it stands in."""

from collections.abc import Sequence
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from dataflows.graph.settings import CONTROL_DT_S
from dataflows.robots.arm import FINGERS, Arm, Motors
from dataflows.robots.mjcf import with_defaults
from engine.core.errors import BadInputError
from engine.guard.kinematics import Floats

PHYSICS_DT_S = CONTROL_DT_S / 4

_Warning = mujoco.mjtWarning
_DIVERGED = slice(int(_Warning.mjWARN_BADQPOS), int(_Warning.mjWARN_BADQACC) + 1)


class ArmedCell:
    def __init__(self, arm: Arm, model: mujoco.MjModel) -> None:
        """`model` begins with `powered_model(arm)`. The arm is at home, with the gripper open."""
        self.arm, self._motors = arm, _motors_of(arm)
        self.model, self.data = model, mujoco.MjData(model)
        self._joints, self._driven = len(arm.joints), model.nu
        self._motor_of = np.minimum(np.arange(model.nu), self._joints)
        self._rating = np.array(self._motors.effort)[self._motor_of]
        self._force_range = model.actuator_forcerange.copy()
        self._jaw_range = model.jnt_range[self._joints].tolist()
        self._finger_of = {model.body(name).id: index for index, name in enumerate(FINGERS)}
        for body, parent in enumerate(model.body_parentid.tolist()):  # a pad may be a body too
            if parent in self._finger_of:
                self._finger_of.setdefault(body, self._finger_of[parent])
        self._geom_bodies = model.geom_bodyid.tolist()
        self._powered = np.ones(model.nu, dtype=bool)
        self._owed_s = 0.0
        self._warnings = self.data.warning.number[_DIVERGED]  # a view
        self.place(arm.home_rad, arm.gripper_m[1])

    def place(self, joints_rad: ArrayLike, gripper_m: float) -> None:
        """Put the arm there, at rest."""
        data = self.data
        data.qpos[: self._driven] = data.ctrl[:] = data.act[:] = self._pose(joints_rad, gripper_m)
        data.qvel[: self._driven] = 0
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
            if any(self._warnings.tolist()):  # MuJoCo would start the scene afresh, and go on
                raise self._diverged()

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

    def _diverged(self) -> Exception:
        return FloatingPointError("the physics diverged")

    def _clear(self) -> None:
        """Take up new masses, and forget all but the arm, so no episode feels the one before."""
        model, data = self.model, self.data
        arm = data.qpos[: self._driven], data.qvel[: self._driven], data.ctrl, data.act
        kept = [values.copy() for values in arm]
        mujoco.mj_setConst(model, data)
        mujoco.mj_resetData(model, data)
        for values, before in zip(arm, kept, strict=True):
            values[:] = before

    def _pose(self, joints_rad: ArrayLike, gripper_m: float) -> Floats:
        pose = np.full(self._driven, np.interp(gripper_m, self.arm.gripper_m, self._jaw_range))
        pose[: self._joints] = joints_rad
        return pose

    def _refresh(self) -> None:
        self.data.qacc_warmstart[:] = 0
        mujoco.mj_forward(self.model, self.data)


def powered_model(arm: Arm) -> Element:
    """With its servos and our solver's settings. Raises `BadInputError` if it has no motors."""
    model, motors = ElementTree.fromstring(arm.mjcf), _motors_of(arm)
    option = {"timestep": str(PHYSICS_DT_S), "cone": "elliptic", "impratio": "10"}
    SubElement(model, "option", option, integrator="implicitfast")
    for body in model.iter("body"):
        body.set("gravcomp", str(int(motors.industrial)))
    for geom, settings in with_defaults(model, "geom").items():
        is_solid = any(settings.get(key) != "0" for key in ("contype", "conaffinity"))
        # It touches the scene and never itself, as shapes overlap where the real parts do not.
        geom.attrib |= {"contype": str(int(is_solid)), "conaffinity": "0"}
    _add_servos(model, len(arm.joints), motors)
    return model


def _motors_of(arm: Arm) -> Motors:
    if arm.motors is None:
        raise BadInputError(f'the arm "{arm.name}" has no motors to simulate; describe it in TOML')
    return arm.motors


def _add_servos(model: Element, joints: int, motors: Motors) -> None:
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

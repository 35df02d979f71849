"""One arm at its shelf, in MuJoCo: the physics of a simulated episode and of an emulated arm."""

from functools import cache
from xml.etree import ElementTree
from xml.etree.ElementTree import SubElement

import mujoco
import numpy as np

from dataflows.graph.settings import SceneSettings
from dataflows.robots.arm import FINGERS, Arm
from dataflows.robots.mjcf import text_of
from dataflows.trusted.armed import PHYSICS_DT_S, ArmedCell, powered_model
from dataflows.trusted.shelf import CARTON_NAMES, Layout, Shelf, draw_layout, shelf_for
from dataflows.trusted.world import Snapshot

_CARTONS = len(CARTON_NAMES)
# Softer contacts let a light carton sink into the jaws. Harder ones chatter, and it slips.
_CONTACT = {"solref": f"{2 * PHYSICS_DT_S} 1", "solimp": "0.95 0.99 0.001"}


class Cell(ArmedCell):
    """It begins with the arm at home, the gripper open, and the cartons of seed 0."""

    def __init__(self, arm: Arm, shelf: Shelf | None = None) -> None:
        """Raises `BadInputError` for an arm without motors."""
        super().__init__(arm, mujoco.MjModel.from_xml_string(_scene(arm, shelf or shelf_for(arm))))
        self._cartons = [self.model.body(name).id for name in CARTON_NAMES]
        self._first_fixture = self.model.body("fixtures").id
        self.reset(draw_layout([0], SceneSettings(), arm))

    def reset(self, layout: Layout, row: int = 0) -> None:
        """Stand the cartons as laid out, and leave the arm as it is."""
        model, data, bodies = self.model, self.data, self._cartons
        squares = layout.shelf.carton_sizes_m**2
        mass_kg = layout.mass_kg[row]
        model.body_mass[bodies] = mass_kg
        model.body_inertia[bodies] = mass_kg[:, None] * (squares.sum(1)[:, None] - squares) / 12
        model.geom_friction[model.body_geomadr[bodies], 0] = layout.friction[row]
        self._clear()
        data.qpos[self._driven :] = layout.poses[row].ravel()
        self._refresh()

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


@cache
def _scene(arm: Arm, shelf: Shelf) -> str:
    model = powered_model(arm)
    # A carton at rest sleeps until it is touched, which saves most of a step's time.
    SubElement(model.findall("option")[0], "flag", sleep="enable")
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

"""The shelf scene's cameras. They draw from a snapshot, so they serve every physics engine."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache

import mujoco
import numpy as np

from dataflows.graph.cameras import DEFAULT_CAMERA, CameraSettings
from dataflows.graph.frames import Frame
from dataflows.graph.settings import SceneSettings
from dataflows.optics.camera import Camera, Mask
from dataflows.optics.rays import BOX
from dataflows.optics.shapes import Faces, Shapes
from dataflows.robots.arm import Arm
from dataflows.trusted.own.sight import shapes_of
from dataflows.trusted.own.stage import Stage
from dataflows.trusted.printing import print_labels
from dataflows.trusted.shelf import Layout, Shelf, shelf_for
from dataflows.trusted.world import Snapshot

Printer = Callable[[Layout, int, int], Sequence[Faces]]
"""Given a layout, a row and its seed, what is printed on each of that row's cartons.

A side with an image shows it in place of the carton's colour; see `Faces` for which way is up.
Any size will do, and two texels to a pixel are plenty. It is called for each shot, so cache it.
"""

PRINTERS: dict[str, Printer] = {"labels": print_labels}
"""By `[scene] task`. The cartons of any other task are plain."""

_BEYOND_M = (1.15, -0.15, 0.88)  # a small arm's hand hangs over its shelf, so look in under it
_COLOURS = {"table": (0.64, 0.52, 0.38), "tray": (0.42, 0.45, 0.48)}
_SHELF_COLOUR, _ARM_COLOUR, _CARTON_GRAIN = (0.76, 0.73, 0.66), (0.88, 0.88, 0.9), 0.3


def cameras_of(scene: SceneSettings, arm: Arm) -> dict[str, CameraSettings]:
    """Those of the profile, or else one above the shelf."""
    usual, scale = CameraSettings(), shelf_for(arm).scale[0]
    places_m = [usual.position_m if scale >= 1 else _BEYOND_M, usual.look_at_m]
    position_m, look_at_m = (scale * np.array(places_m)).tolist()
    return scene.cameras or {
        DEFAULT_CAMERA: CameraSettings(position_m=position_m, look_at_m=look_at_m)
    }


class Cameras:
    def __init__(
        self, arm: Arm, scene: SceneSettings, mounts: Mapping[str, CameraSettings] | None = None
    ) -> None:
        """`mounts` takes the place of the profile's cameras."""
        self._cameras = {
            name: Camera(name, mount, scene.noise, scene.variation)
            for name, mount in (mounts or cameras_of(scene, arm)).items()
        }
        self.names = tuple(self._cameras)
        self._arm, self._printer = arm, PRINTERS.get(scene.task)
        self._model = mujoco.MjModel.from_xml_string(arm.mjcf)
        self._data = mujoco.MjData(self._model)

    def warm(self) -> None:
        """Load the renderer's code now. Its first use on a machine compiles it, for seconds."""
        for camera in self._cameras.values():
            camera.shoot(_fixtures(shelf_for(self._arm)), seed=0)

    def shoot(
        self,
        camera: str,
        layout: Layout,
        row: int,
        seed: int,
        now: Snapshot,
        shot: int = 0,
        turn: int = 0,
    ) -> tuple[Frame, Mask]:
        """A row's frame, and its mask: each carton's place in `layout.names` from 1, or else 0."""
        return self._cameras[camera].shoot(self.shapes(layout, row, seed, now), seed, shot, turn)

    def shapes(self, layout: Layout, row: int, seed: int, now: Snapshot) -> Shapes:
        if isinstance(stage := layout.shelf, Stage):
            return Shapes.joined([shapes_of(stage, now.carton_poses[row]), self._posed(now, row)])
        poses, count = now.carton_poses[row], layout.names.shape[1]
        rotation = np.empty((count, 9))
        for matrix, pose in zip(rotation, poses.astype(float), strict=True):
            mujoco.mju_quat2Mat(matrix, pose[3:])
        cartons = Shapes(
            kind=np.full(count, BOX),
            half_m=layout.shelf.carton_sizes_m / 2,
            position_m=poses[:, :3],
            rotation=rotation.reshape(count, 3, 3),
            colour=layout.colours[row],
            grain=np.full(count, _CARTON_GRAIN),
            label=np.arange(1, count + 1, dtype=np.uint8),
            faces=dict(enumerate(self._printer(layout, row, seed))) if self._printer else {},
        )
        arm = self._posed(now, row)
        return Shapes.joined([_fixtures(layout.shelf), cartons, arm])

    def _posed(self, now: Snapshot, row: int) -> Shapes:
        model, data, joints = self._model, self._data, len(self._arm.joints)
        data.qpos[:joints] = now.joints_rad[row]
        data.qpos[joints:] = [
            np.interp(now.gripper_m[row], self._arm.gripper_m, span)
            for span in model.jnt_range[joints:]
        ]
        mujoco.mj_kinematics(model, data)
        shapes = Shapes.of_model(model, data)
        return replace(
            shapes, colour=np.tile(_ARM_COLOUR, (model.ngeom, 1)), grain=np.zeros(model.ngeom)
        )


@cache
def _fixtures(shelf: Shelf) -> Shapes:
    model = mujoco.MjModel.from_xml_string(shelf.fixtures_mjcf)
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    colours = [_COLOURS.get(box.name.split()[0], _SHELF_COLOUR) for box in shelf.fixtures]
    return replace(Shapes.of_model(model, data), colour=np.array(colours))

"""Raw pictures of an emulator's physics, as the camera that a calibration describes would give."""

from pathlib import Path

import cv2
import numpy as np

from dataflows.graph.cameras import CameraSettings
from dataflows.graph.settings import SceneSettings
from dataflows.optics.conditions import draw_mount, intrinsics_of
from dataflows.robots.arm import Arm
from dataflows.trusted.cameras import Cameras
from engine.core.errors import BlockedError
from engine.guard.kinematics import Floats
from hardware.cameras.rectify import rays_of
from hardware.emulators.calls import EmulatorError
from hardware.emulators.device import View
from hardware.emulators.launch import attach
from hardware.rigs.calibration import Calibration
from hardware.rigs.lens import Lens
from hardware.rigs.model import CameraSpec

_FINER = 1.5  # what is drawn is resampled through the lens
_LONGEST_SIDE = 2048
_BOLTED = dict.fromkeys(("mount_m", "mount_deg", "calibration_m", "calibration_deg"), 0.0)


class _Sensor:
    """Draws an ideal picture from where it stands, and bends that through its lens."""

    def __init__(self, lens: Lens, pose: Floats, arm: Arm, scene: SceneSettings) -> None:
        variation = scene.variation.model_copy(update=_BOLTED)
        place_m, ahead = pose[:3, 3], pose[:3, 2]
        mount = CameraSettings.model_construct(
            position_m=tuple(place_m), look_at_m=tuple(place_m + ahead)
        )
        upright = draw_mount(0, "", mount, variation)[0]
        rays = (rays_of(lens) @ pose[:3, :3].T @ upright[:3, :3])[..., :2]
        reach = 2 * np.abs(rays).max(axis=(0, 1))
        focal = min(_FINER * lens.intrinsics[0][0], _LONGEST_SIDE / reach.max())
        width, height = np.ceil(focal * reach + 2).astype(int).tolist()
        fov_deg = np.degrees(2 * np.arctan(height / 2 / focal))
        mount = mount.model_copy(update={"size": (width, height), "fov_deg": fov_deg})
        self._map = (focal * rays + intrinsics_of(mount)[:2, 2]).astype(np.float32)
        self._cameras = Cameras(arm, scene.model_copy(update={"variation": variation}), {"": mount})

    def expose(self, view: View, shot: int) -> tuple[np.ndarray, np.ndarray]:
        """BGR, and depth in metres."""
        frame, _ = self._cameras.shoot("", view.layout, 0, view.seed, view.now, shot)
        assert frame.depth_m is not None
        rgb = cv2.remap(frame.rgb, self._map, None, cv2.INTER_LINEAR)
        depth_m = cv2.remap(frame.depth_m, self._map, None, cv2.INTER_NEAREST)
        return cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), depth_m


class EmulatedSource:
    def __init__(
        self, spec: CameraSpec, calibration: Calibration, arm: Arm, scene: SceneSettings
    ) -> None:
        if (emulator := attach(Path(str(spec.emulator)))) is None:
            raise BlockedError(f"no emulator of yours runs in {spec.emulator}: start it again")
        self._emulator, self._name, self._depth = emulator, spec.name, calibration.depth
        pose = np.array(calibration.pose)
        self._sensors = [_Sensor(calibration.lens, pose, arm, scene)]
        if (depth := calibration.depth) and depth.pose:
            self._sensors.append(_Sensor(depth.lens, pose @ depth.pose, arm, scene))
        self._shots = 0

    def read(self) -> tuple[np.ndarray, np.ndarray | None]:
        try:
            view, is_covered = self._emulator.view(), self._name in self._emulator.covered()
        except EmulatorError as error:
            raise BlockedError(str(error)) from None
        self._shots += 1
        pictures = [sensor.expose(view, self._shots) for sensor in self._sensors]
        bgr, depth_m = pictures[0][0], pictures[-1][1]
        if is_covered:
            bgr, depth_m = np.zeros_like(bgr), np.zeros_like(depth_m)
        if self._depth is None:
            return bgr, None
        counts = np.rint(depth_m / self._depth.scale_m)
        return bgr, np.where(counts > 65535, 0, counts).astype(np.uint16)

    def close(self) -> None:
        """It holds nothing open."""

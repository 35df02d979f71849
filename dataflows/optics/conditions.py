"""What a seed decides about a picture: the light, and how each camera happens to be mounted."""

import zlib
from dataclasses import dataclass

import mujoco
import numpy as np

from dataflows.graph.cameras import CameraSettings, VariationSettings
from engine.guard.kinematics import Floats

_LIGHT, _MOUNT, _NOISE = 101, 102, 103  # streams of a seed, apart from that of its layout
_STEEP = np.cos(np.radians(20))


@dataclass(frozen=True)
class Light:
    sun: Floats  # toward it, as long as it is strong
    sky: float
    gains: Floats  # of red, green and blue: the exposure and the cast


def draw_light(seed: int, variation: VariationSettings) -> Light:
    signed = variation.light * np.random.default_rng([seed, _LIGHT]).uniform(-1, 1, 7)
    bearing, tilt = np.pi * (0.75 + signed[0]), np.radians(30 + 15 * signed[1])
    toward = np.array([*np.sin(tilt) * np.array([np.cos(bearing), np.sin(bearing)]), np.cos(tilt)])
    warmth, green = 0.06 * signed[2], 0.02 * signed[3]
    return Light(
        sun=toward * (0.55 + 0.15 * signed[4]),
        sky=0.42 + 0.1 * signed[5],
        gains=(1 + 0.12 * signed[6]) * np.array([1 + warmth, 1 + green, 1 - warmth]),
    )


def draw_mount(
    seed: int, name: str, camera: CameraSettings, variation: VariationSettings
) -> tuple[Floats, Floats]:
    """The camera's true pose, and the pose that its calibration gives."""
    rng = np.random.default_rng([seed, _MOUNT, zlib.crc32(name.encode())])
    true = _nudged(_aimed(camera), variation.mount_m, variation.mount_deg, rng)
    return true, _nudged(true, variation.calibration_m, variation.calibration_deg, rng)


def draw_noise_keys(seed: int, name: str, turn: int, shot: int) -> list[int]:
    """One for colour, and one for depth."""
    entropy = [seed, _NOISE, zlib.crc32(name.encode()), turn, shot]
    return [int(key) for key in np.random.SeedSequence(entropy).generate_state(2)]


def intrinsics_of(camera: CameraSettings) -> Floats:
    width, height = camera.size
    focal = height / 2 / np.tan(np.radians(camera.fov_deg) / 2)
    return np.array([[focal, 0, (width - 1) / 2], [0, focal, (height - 1) / 2], [0, 0, 1]])


def _aimed(camera: CameraSettings) -> Floats:
    """Upright; or, if it looks steeply up or down, with +x at the top of the image."""
    ahead = np.subtract(camera.look_at_m, camera.position_m)
    ahead /= np.linalg.norm(ahead)
    up = np.eye(3)[0 if abs(ahead[2]) > _STEEP else 2]
    down = ahead * (up @ ahead) - up
    down /= np.linalg.norm(down)
    pose = np.eye(4)
    pose[:3] = np.array([np.cross(down, ahead), down, ahead, camera.position_m]).T
    return pose


def _nudged(pose: Floats, shift_m: float, turn_deg: float, rng: np.random.Generator) -> Floats:
    shift, turn = rng.uniform(-1, 1, (2, 3))
    quaternion, rotation = np.array([1.0, 0, 0, 0]), np.empty(9)
    mujoco.mju_quatIntegrate(quaternion, turn, np.radians(turn_deg))
    mujoco.mju_quat2Mat(rotation, quaternion)
    nudged = pose.copy()
    nudged[:3, :3] = pose[:3, :3] @ rotation.reshape(3, 3)
    nudged[:3, 3] += shift_m * shift
    return nudged

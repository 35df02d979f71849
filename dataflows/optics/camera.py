"""Takes a picture of any shapes, as a real camera would have."""

import numpy as np
from numpy.typing import NDArray

from dataflows.graph.cameras import CameraSettings, NoiseSettings, VariationSettings
from dataflows.graph.frames import Frame
from dataflows.optics.conditions import draw_light, draw_mount, draw_noise_keys, intrinsics_of
from dataflows.optics.render import Canvas, render
from dataflows.optics.sensor import expose, measure
from dataflows.optics.shapes import Shapes

Mask = NDArray[np.uint8]


class Camera:
    """For one thread at a time."""

    def __init__(
        self, name: str, mount: CameraSettings, noise: NoiseSettings, variation: VariationSettings
    ) -> None:
        self._name, self._mount, self._noise, self._variation = name, mount, noise, variation
        self._canvas = Canvas.blank(*mount.size)

    def shoot(self, shapes: Shapes, seed: int, shot: int = 0, turn: int = 0) -> tuple[Frame, Mask]:
        """The frame, and the `label` of the shape in each pixel.

        The seed decides the light and the mount. With the turn and the shot, it decides the noise.
        """
        canvas, noise, intrinsics = self._canvas, self._noise, intrinsics_of(self._mount)
        light = draw_light(seed, self._variation)
        true, calibrated = draw_mount(seed, self._name, self._mount, self._variation)
        render(shapes, true, intrinsics, light, canvas)

        colour_key, depth_key = draw_noise_keys(seed, self._name, turn, shot)
        rgb, depth_m = np.empty((*canvas.depth.shape, 3), np.uint8), None
        expose(canvas.colour, light.gains.astype(np.float32), noise.colour, colour_key, rgb)
        if self._mount.depth:
            depth_m = np.empty_like(canvas.depth)
            measure(canvas.depth, canvas.facing, noise.depth_m, noise.holes, depth_key, depth_m)
        mask = np.append(shapes.label, np.uint8(0)).take(canvas.hit)
        return Frame(self._name, rgb, depth_m, intrinsics, calibrated), mask

"""Draws scenes with MuJoCo's offscreen renderer, whichever simulator they came from."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import av
import mujoco
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from engine.core.live import Box, Role, Scene

WIDTH, HEIGHT = 640, 480
FRAMES_PER_S = 25

_BAR = 56  # of the height, for the caption
_STAGE = f"""
<mujoco>
  <visual>
    <global offwidth="{WIDTH}" offheight="{HEIGHT}" fovy="35"/>
    <quality offsamples="4" numslices="16" numstacks="6"/>
    <headlight ambient=".4 .4 .4" diffuse=".35 .35 .35" specular="0 0 0"/>
  </visual>
  <worldbody>
    <light directional="true" dir=".2 .5 -1" diffuse=".45 .45 .45" specular="0 0 0"
           castshadow="false"/>
  </worldbody>
</mujoco>
"""
_COLOURS = {
    Role.ARM: (0.3, 0.65, 0.9, 1),
    Role.GRIPPER: (0.9, 0.35, 0.8, 1),
    Role.TARGET: (1, 0.8, 0.1, 1),
    Role.OBJECT: (0.35, 0.7, 0.4, 1),
    Role.FIXTURE: (0.75, 0.75, 0.78, 1),
}
_GROUND = (0.3, 0.32, 0.36, 1)


class Studio:
    def __init__(self, scenes: list[Scene]) -> None:
        """The camera holds the cartons where they begin, the tray, and wherever the arm goes."""
        model = mujoco.MjModel.from_xml_string(_STAGE)
        self._data = mujoco.MjData(model)
        mujoco.mj_forward(model, self._data)
        self._renderer = mujoco.Renderer(model, HEIGHT - _BAR, WIDTH)
        raised = [box for box in scenes[0].boxes if not _is_ground(box)]
        points = [np.add(b.centre_m, np.multiply(b.size_m, s)) for b in raised for s in (-0.5, 0.5)]
        points += [np.array(c.start_m) for scene in scenes for c in scene.capsules]
        low, high = np.nanmin(points, axis=0), np.nanmax(points, axis=0)
        self._camera = camera = mujoco.MjvCamera()
        camera.lookat[:], camera.distance = (low + high) / 2, 1.5 * np.linalg.norm(high - low)
        camera.lookat[2] -= 0.12 * (high - low)[2]  # the tray is nearest, and so looms
        camera.azimuth, camera.elevation = 55, -25
        self._font = ImageFont.load_default(17)

    def shoot(self, scene: Scene, heading: str, status: str, colour: str) -> Image.Image:
        self._renderer.update_scene(self._data, self._camera)
        for box in scene.boxes:
            turn = np.empty(9)
            mujoco.mju_quat2Mat(turn, np.array(box.quaternion))
            half_m = np.divide(box.size_m, 2)
            shape = mujoco.mjtGeom.mjGEOM_BOX, half_m, np.array(box.centre_m), turn
            rgba = np.array(_GROUND if _is_ground(box) else _COLOURS[box.role], np.float32)
            mujoco.mjv_initGeom(self._next(), *shape, rgba)
        for capsule in scene.capsules:
            geom, kind = self._next(), mujoco.mjtGeom.mjGEOM_CAPSULE
            rgba = np.array(_COLOURS[capsule.role], np.float32)
            mujoco.mjv_initGeom(geom, kind, np.zeros(3), np.zeros(3), np.zeros(9), rgba)
            ends = np.array([capsule.start_m, capsule.end_m])
            mujoco.mjv_connector(geom, kind, capsule.radius_m, *ends)
        frame = Image.new("RGB", (WIDTH, HEIGHT), "#16181d")
        frame.paste(Image.fromarray(self._renderer.render()))
        pen = ImageDraw.Draw(frame)
        pen.text((10, HEIGHT - _BAR + 6), heading, "#c8ccd4", self._font)
        pen.text((10, HEIGHT - _BAR + 29), status, colour, self._font)
        return frame

    def close(self) -> None:
        self._renderer.close()

    def _next(self) -> mujoco.MjvGeom:
        scene = self._renderer.scene
        scene.ngeom += 1
        return scene.geoms[scene.ngeom - 1]


def encode(frames: Iterator[Image.Image], out: Path) -> None:
    """By the name's suffix: a GIF, or H.264."""
    if out.suffix == ".gif":
        rest: Iterable[Image.Image] = frames
        next(frames).save(
            out, save_all=True, append_images=rest, duration=1000 / FRAMES_PER_S, loop=0
        )
        return
    with av.open(out, "w") as file:
        stream = file.add_stream("libx264", FRAMES_PER_S, {"preset": "veryfast"})
        stream.width, stream.height, stream.pix_fmt = WIDTH, HEIGHT, "yuv420p"
        for frame in frames:
            file.mux(stream.encode(av.VideoFrame.from_ndarray(np.asarray(frame), "rgb24")))
        file.mux(stream.encode())


def _is_ground(box: Box) -> bool:
    return box.role is Role.FIXTURE and box.centre_m[2] + box.size_m[2] / 2 <= 1e-6

"""The renderer's geometry, against MuJoCo's own ray casts."""

from dataclasses import replace

import mujoco
import numpy as np
import pytest

from dataflows.graph.cameras import CameraSettings, NoiseSettings, VariationSettings
from dataflows.optics.camera import Camera
from dataflows.optics.conditions import draw_light, draw_mount, intrinsics_of
from dataflows.optics.render import Canvas, render
from dataflows.optics.shapes import Shapes
from engine.core.errors import BadInputError

SOLIDS = """
<geom type="plane" size="0 0 1"/>
<geom type="box" size=".1 .05 .08" pos="0 0 .15" euler="20 30 40"/>
<geom type="sphere" size=".07" pos=".25 .1 .1"/>
<geom type="ellipsoid" size=".1 .04 .06" pos="-.1 .3 .1" euler="50 10 0"/>
<geom type="capsule" size=".04" fromto="-.2 -.2 .1 .1 -.3 .3"/>
<geom type="cylinder" size=".06 .09" pos=".25 -.2 .15" euler="0 50 20"/>
<geom type="mesh" mesh="brick" pos="-.3 0 .1" euler="0 0 30"/>
"""
BRICK = " ".join(f"{x} {y} {z}" for x in (0, 0.06) for y in (0, 0.1) for z in (0, 0.14))
CLEAN = NoiseSettings(colour=0, depth_m=0, holes=0)
FIXED = VariationSettings(light=0, mount_m=0, mount_deg=0, calibration_m=0, calibration_deg=0)


def scene(geoms, assets=f'<mesh name="brick" vertex="{BRICK}"/>'):
    text = f"<mujoco><asset>{assets}</asset><worldbody>{geoms}</worldbody></mujoco>"
    model = mujoco.MjModel.from_xml_string(text)
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    return model, data


@pytest.mark.parametrize(
    ("position_m", "fov_deg"),
    [((0, 0, 1.2), 45), ((-0.6, -0.5, 0.8), 45), ((0.2, -0.05, 0.3), 110)],
)
def test_depth_shapes_and_shadows_agree_with_mujoco(position_m, fov_deg):
    model, data = scene(SOLIDS)
    mount = CameraSettings(
        position_m=position_m, look_at_m=(0, 0, 0), fov_deg=fov_deg, size=(64, 48)
    )
    pose, intrinsics = draw_mount(1, "a", mount, VariationSettings())[0], intrinsics_of(mount)
    light, canvas = draw_light(1, VariationSettings()), Canvas.blank(*mount.size)
    render(Shapes.of_model(model, data), pose, intrinsics, light, canvas)

    geom, eye = np.zeros(1, np.int32), pose[:3, 3].copy()
    hit, depth, lit = np.zeros((3, 48, 64))
    for y, x in np.ndindex(hit.shape):
        ray = pose[:3, :3] @ np.linalg.solve(intrinsics, (x, y, 1))
        depth[y, x] = mujoco.mj_ray(model, data, eye, ray, None, 1, -1, geom)
        hit[y, x] = geom[0]
        point = eye + (depth[y, x] - 1e-6) * ray
        blocked = mujoco.mj_ray(model, data, point, light.sun, None, 1, -1, geom) >= 0
        lit[y, x] = np.nan if geom[0] == hit[y, x] else not blocked  # NaN: it faces away

    near = (depth > 0) & (depth < 5)
    assert len(np.unique(hit[near])) >= (7 if fov_deg == 45 else 4)
    assert (canvas.hit == hit)[near].all()
    assert np.abs(canvas.depth - depth)[near].max() < 1e-4
    assert (lit == 0).sum() > 50
    assert (canvas.lit == lit)[near & np.isfinite(lit)].all()


def test_a_height_field_is_refused_by_name():
    field = '<hfield name="h" nrow="2" ncol="2" size="1 1 1 1"/>'
    with pytest.raises(BadInputError, match="'hills', which is of type hfield"):
        Shapes.of_model(*scene('<geom name="hills" type="hfield" hfield="h"/>', field))


def printed(side, position_m, image):
    """The middle of a picture of a cube, which that side fills."""
    cube = Shapes.of_model(*scene('<geom type="box" size=".1 .1 .1"/>'))
    cube = replace(cube, grain=np.zeros(1), faces={0: {side: image}})
    mount = CameraSettings(position_m=position_m, look_at_m=(0, 0, 0), fov_deg=12, size=(32, 32))
    return Camera("a", mount, CLEAN, FIXED).shoot(cube, 0)[0].rgb[2:-2, 2:-2]


@pytest.mark.parametrize(
    ("side", "position_m", "quarter_turns"),
    [
        ("+x", (1, 0, 0), 0),
        ("-x", (-1, 0, 0), 0),
        ("+y", (0, 1, 0), 0),
        ("-y", (0, -1, 0), 0),
        ("+z", (0, 0, 1), 1),  # a camera that looks down has +x at the top
    ],
)
def test_print_is_upright_and_not_mirrored(side, position_m, quarter_turns):
    corners = np.array([[0, 1], [2, 0]])
    image = (255 * np.eye(3, dtype=np.uint8))[corners].repeat(8, 0).repeat(8, 1)
    seen = printed(side, position_m, image)[::27, ::27].argmax(axis=-1)
    assert (seen == np.rot90(corners, quarter_turns)).all()


def test_print_finer_than_a_pixel_is_grey_and_not_aliased():
    stripes = np.zeros((300, 300, 3), np.uint8)
    stripes[:, ::3] = 255
    even = printed("-x", (-1, 0, 0), np.full_like(stripes, 85))
    assert np.abs(printed("-x", (-1, 0, 0), stripes) / even - 1).max() < 0.2


def test_depth_noise_grows_with_range_and_holes_gather_at_edges():
    model, data = scene('<geom type="plane" size="0 0 1"/><geom type="box" size=".1 .1 .1"/>')
    shapes = replace(Shapes.of_model(model, data), label=np.array([0, 1], np.uint8))
    for height_m in (1, 2):
        mount = CameraSettings(position_m=(0, 0, height_m), look_at_m=(0, 0, 0), size=(128, 128))
        frame, mask = Camera("a", mount, NoiseSettings(), FIXED).shoot(shapes, 0)
        floor, edge = frame.depth_m[:32], np.diff(mask, axis=1, prepend=0) != 0
        assert floor[floor > 0].mean() == pytest.approx(height_m, abs=3e-4)
        assert floor[floor > 0].std() == pytest.approx(0.0015 * height_m**2, rel=0.1)
        assert np.allclose(1000 * floor, np.rint(1000 * floor), atol=1e-3)
        assert (floor == 0).mean() < 0.01 < 0.3 < (frame.depth_m[edge] == 0).mean()

"""Recorded frames. None is from a real camera: each is rendered here, and distorted here."""

import threading
from contextlib import closing

import cv2
import numpy as np
import pyarrow as pa
import pytest

from dataflows.graph.cameras import CameraSettings
from dataflows.graph.settings import SceneSettings
from dataflows.robots.registry import arm_named
from dataflows.runtime.runner import DataflowRunner
from dataflows.trusted.cameras import Cameras
from dataflows.trusted.mujoco_world import MujocoWorld
from dataflows.trusted.shelf import draw_layout
from engine.core.errors import BadInputError, BlockedError
from engine.core.profile import load_profile
from engine.core.runner import Job
from hardware.cameras.camera import Camera
from hardware.rigs.cameras import camera_from_args
from tests.support.calibrations import LENS, write_calibration
from tests.support.pick import WORKING, copy_pick

K1, SEEDS = -0.3, (1, 2)
IMAGES = "--calibration eye.toml --recording rgb_%02d.png --depth-recording depth_%02d.png"


def distorted(picture, intrinsics, blending):
    """By solving the lens's radial equation, which is not how the product does it."""
    focal, centre = intrinsics[0, 0], intrinsics[:2, 2]
    raw = (np.indices(picture.shape[1::-1]).T - centre) / focal
    ideal = raw
    for _ in range(20):
        ideal = raw / (1 + K1 * (ideal**2).sum(axis=-1, keepdims=True))
    return cv2.remap(picture, (ideal * focal + centre).astype(np.float32), None, blending)


def record_shelf(folder):
    arm, variation = arm_named("panda"), {"mount_m": 0, "mount_deg": 0, "calibration_m": 0}
    scene = SceneSettings(variation=variation | {"calibration_deg": 0})
    cameras = Cameras(arm, scene, {"eye": CameraSettings(size=(640, 480))})
    world, layout = MujocoWorld(arm, len(SEEDS)), draw_layout(SEEDS, scene, arm)
    world.reset(layout)
    for row, seed in enumerate(SEEDS):
        frame, _ = cameras.shoot("eye", layout, row, seed, world.snapshot())
        bgr = distorted(frame.rgb[..., ::-1].copy(), frame.intrinsics, cv2.INTER_LINEAR)
        counts = distorted(frame.depth_m, frame.intrinsics, cv2.INTER_NEAREST) * 4000
        cv2.imwrite(str(folder / f"rgb_{row:02d}.png"), bgr)
        cv2.imwrite(str(folder / f"depth_{row:02d}.png"), counts.round().astype(np.uint16))
    write_calibration(
        folder,
        size=[640, 480],
        intrinsics=frame.intrinsics.tolist(),
        distortion=[K1, 0, 0, 0, 0],
        pose=frame.pose.tolist(),
        depth={"scale_m": 0.00025},
    )
    return layout


def pick_camera_reading(folder, args):
    """`pick-camera`, whose simulator gives no frames."""

    def rewire(nodes):
        nodes["sim"] |= {"path": "benchside:mujoco", "outputs": ["task", "state"]}
        nodes["eye"] = {"id": "eye", "path": "benchside:camera", "args": args}
        nodes["eye"] |= {"inputs": {"task": "sim/task"}, "outputs": ["frames"]}
        nodes["detector"]["inputs"]["frames"] = "eye/frames"

    simulator = {"processes": 1, "batch": 2, "silence_s": 60}
    path = copy_pick(folder, lambda t: t.update(simulator=simulator), rewire, "pick-camera")
    return load_profile(path), path


def test_the_perception_nodes_find_each_carton_in_recorded_frames_through_dora(tmp_path):
    layout, (profile, path) = record_shelf(tmp_path), pick_camera_reading(tmp_path, IMAGES)
    config, gone = profile.defaults | WORKING, threading.Event()

    def renew():
        while not gone.wait(0.05):
            runner.renew()

    with closing(DataflowRunner(profile, path)) as runner:
        threading.Thread(target=renew, daemon=True).start()
        try:
            runner.start()
            for row, seed in enumerate(SEEDS):
                seen = runner.run(Job(config, (seed,), folder := tmp_path / f"job_{seed}"))
                assert (seen.successes, seen.fault) == (1, None)
                sent = pa.ipc.open_stream(folder / "lane_1/pose.target.arrows").read_all()
                [[target]] = sent["rows"].to_pylist()
                true_m = layout.position_m[row, layout.target[row]]
                assert target["position_m"] == pytest.approx(true_m, abs=0.002)
            assert "has no frame 3" in runner.run(Job(config, (9,), None)).fault.detail
        finally:
            gone.set()


def test_a_nodes_calibration_is_frozen_with_its_lens_file(tmp_path):
    write_calibration(tmp_path, size=None, intrinsics=None, lens="ost.yaml")
    (tmp_path / "ost.yaml").touch()
    runner = DataflowRunner(*pick_camera_reading(tmp_path, IMAGES.replace(" eye", "=eye")))
    assert {"eye.toml", "ost.yaml"} <= runner.sources.keys()


def camera_in(folder, args=IMAGES):
    return closing(Camera(*camera_from_args(args.split(), folder)))


def test_a_video_gives_its_frames_in_order_with_16_bits_of_depth(tmp_path):
    write_calibration(tmp_path)
    code, grey = cv2.VideoWriter.fourcc(*"FFV1"), [cv2.VIDEOWRITER_PROP_IS_COLOR, 0]
    grey += [cv2.VIDEOWRITER_PROP_DEPTH, cv2.CV_16U]
    for name, options, pixel in (("rgb", [], np.uint8([1, 0, 9])), ("depth", grey, np.uint16(701))):
        video = cv2.VideoWriter(
            f"{tmp_path / name}.mkv", cv2.CAP_FFMPEG, code, 5, (64, 48), options
        )
        for count in (1, 2):
            video.write(np.full((48, 64, *pixel.shape), count * pixel))
        video.release()
    args = "--calibration eye.toml --recording rgb.mkv --depth-recording depth.mkv"
    with camera_in(tmp_path, args) as camera:
        frames = camera.take(), camera.take()
    assert [frame.rgb[9, 9].tolist() for frame in frames] == [[9, 0, 1], [18, 0, 2]]
    assert [frame.depth_m[9, 9] for frame in frames] == pytest.approx([0.701, 1.402])


def test_depth_from_a_sensor_beside_the_camera_lands_on_the_colours_pixels(tmp_path):
    beside = np.eye(4)
    beside[0, 3] = 0.05
    coarse = {"size": [48, 36], "intrinsics": [[30, 0, 23.5], [0, 30, 17.5], [0, 0, 1]]}
    write_calibration(tmp_path, depth={"scale_m": 0.001, "pose": beside.tolist(), **coarse})
    counts = np.full((36, 48), 1000, np.uint16)
    counts[15:21, 21:27] = 500  # a plate 0.1 m square, straight ahead of the depth sensor
    cv2.imwrite(str(tmp_path / "depth_00.png"), counts)
    cv2.imwrite(str(tmp_path / "rgb_00.png"), np.zeros((48, 64, 4), np.uint8))
    expected_m = np.ones((48, 64))
    expected_m[18:30, 32:44] = 0.5  # from x = 0 to 0.1 m, at 120 pixels a metre
    expected_m[18:30, 29:32] = 0  # the wall that it hides from the sensor
    with camera_in(tmp_path) as camera:
        assert camera.take().depth_m == pytest.approx(expected_m)


@pytest.mark.parametrize(
    ("depth", "words"),
    [
        (None, r"depth_%02d\.png cannot be read"),
        (np.zeros((48, 64), np.uint8), "its depth is not 16-bit"),
        (np.zeros((64, 48), np.uint16), r"its depth is 48×64, and .*eye\.toml is for 64×48"),
    ],
)
def test_a_recording_that_does_not_fit_says_why(tmp_path, depth, words):
    write_calibration(tmp_path)
    cv2.imwrite(str(tmp_path / "rgb_01.png"), np.zeros((*LENS["size"][::-1], 3), np.uint8))
    if depth is not None:
        cv2.imwrite(str(tmp_path / "depth_01.png"), depth)
    with camera_in(tmp_path) as camera, pytest.raises(BlockedError, match=words):
        camera.take()


def test_a_recording_without_depth_is_refused_to_a_detector_that_needs_it(tmp_path):
    with pytest.raises(BadInputError, match="eye/frames has no depth"):
        DataflowRunner(*pick_camera_reading(tmp_path, IMAGES.partition(" --depth")[0]))

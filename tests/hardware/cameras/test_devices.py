"""Devices, on the real OpenCV and FFmpeg. v4l2.c stands in for the kernel's driver."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.calibrations import write_calibration

pytestmark = pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")

READER = """
import json, sys
from pathlib import Path
from engine.core.errors import BlockedError
from hardware.cameras.camera import Camera
from hardware.rigs.cameras import camera_from_args

cameras = {}
for line in sys.stdin:
    if line not in cameras:
        cameras[line] = Camera(*camera_from_args(line.split(), Path(sys.argv[1])))
    try:
        frame = cameras[line].take()
        depth_m = None if frame.depth_m is None else float(frame.depth_m[24, 32])
        print(json.dumps([int(frame.rgb[24, 32, 0]), depth_m]), flush=True)
    except BlockedError as error:
        print(json.dumps(str(error)), flush=True)
"""
COLOUR = "--calibration colour.toml --device video0"
BOTH = "--calibration eye.toml --device video0 --depth-device video1"


@pytest.fixture(scope="module")
def take(tmp_path_factory):
    folder = tmp_path_factory.mktemp("camera")
    library, source = folder / "v4l2.so", Path(__file__).with_name("v4l2.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source, "-ldl"], check=True)
    write_calibration(folder, depth={"scale_m": 0.0001})
    write_calibration(folder, "colour.toml", depth=None)
    write_calibration(folder, "large.toml", depth=None, size=[80, 60])
    for number, fourcc in enumerate(("YUYV", "Z16 ", "Y16 ", "YUYV")):
        (folder / f"video{number}").write_text(fourcc)
    with subprocess.Popen(
        [sys.executable, "-c", READER, folder],
        env=os.environ | {"LD_PRELOAD": str(library), "CAMERA_DIR": str(folder)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as reader:

        def take(args, scene=16, state=""):
            for name, text in {"scene": chr(scene), "state": state}.items():
                (folder / name).write_text(text, "latin-1")
            print(args, file=reader.stdin, flush=True)
            return json.loads(reader.stdout.readline())

        yield take


@pytest.mark.parametrize("depth", ["video1", "video2"])
def test_a_frame_shows_the_scene_as_it_is_when_asked_for_with_all_16_bits(take, depth):
    args = BOTH.replace("video1", depth)
    assert take(args, 16) == [0, pytest.approx(3.2784)]  # 0x8010 counts
    assert take(args, 235) == [255, pytest.approx(3.3003)]


def test_an_unplugged_camera_gives_no_old_frame_and_is_found_again(take):
    assert take(BOTH, 16)[0] == 0
    assert "video0 gives no frames: it is unplugged" in take(BOTH, state="gone")
    assert "video0 is missing: plug it in" in take(BOTH, state="gone")
    assert take(BOTH, 235) == [255, pytest.approx(3.3003)]
    assert "video1 gives no frames: it is unplugged" in take(BOTH, state="Z16 ")
    assert take(COLOUR, 235) == [255, None]


def test_what_keeps_a_camera_from_opening_is_named(take):
    assert "video0 is busy" in take(f"{COLOUR} --name shared", state="busy")
    assert "video9 is missing" in take(COLOUR.replace("video0", "video9"))
    assert "video3 gives no 16-bit depth" in take(BOTH.replace("video1", "video3"))
    assert "video9 is missing" in take(BOTH.replace("video1", "video9"))
    assert "video1 gives no colour" in take(COLOUR.replace("video0", "video1"))
    said = take(COLOUR.replace("colour", "large"))
    assert "its colour is 64×48" in said and "large.toml is for 80×60" in said

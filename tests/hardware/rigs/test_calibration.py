import json

import cv2
import numpy as np
import pytest

from console.validation import validate_file
from engine.core.errors import BadInputError
from hardware.drivers.info import digest_of
from hardware.rigs.calibration import load_calibration
from hardware.rigs.cameras import camera_from_args
from hardware.rigs.file import load_rig
from tests.support.calibrations import DOWN, LENS, write_calibration

TERMS = [-0.2, 0.05, 0.001, 0.0, 1e-05]
ROS = """\
image_width: 64
image_height: 48
camera_name: narrow_stereo
camera_matrix:
  rows: 3
  cols: 3
  data: [60., 0., 31.5, 0., 60., 23.5, 0., 0., 1.]
distortion_model: plumb_bob
distortion_coefficients:
  rows: 1
  cols: 5
  data: [-0.2, 0.05, 0.001, 0, 1e-05]
"""
RIG = """\
name = "bench"
arm = { model = "ur5e", driver = "ur", host = "127.0.0.1" }
hold = { when_hot = "hold", when_unattended = "hold" }
[[cameras]]
name = "eye"
"""
DEVICES = 'device = "video0"\ndepth_device = "video1"\ncalibration = "eye.toml"'


def with_lens(folder, name):
    return write_calibration(folder, size=None, intrinsics=None, lens=name)


def rig_with(folder, keys):
    (folder / "rig.toml").write_text(RIG + keys)
    return load_rig(folder / "rig.toml")


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"format": 2}, "format: 2 is newer"),
        ({"format": None}, "format: is missing"),
        ({"pose": np.transpose(DOWN).tolist()}, "pose: is no rigid transform: .* transposed"),
        ({"pose": np.diag([1.01, 1, 1, 1]).tolist()}, "pose: is no rigid transform: it stretches"),
        ({"pose": np.diag([1e300, 1, 1, 1]).tolist()}, "pose: is no rigid transform: it stretches"),
        ({"pose": np.diag([1, 1, -1, 1]).tolist()}, "pose: is no rigid transform: it mirrors"),
        ({"pose": [[0, -1, 0, 400], *DOWN[1:]]}, "pose: .* write metres"),
        ({"pose": DOWN[:3]}, "pose: has too few items"),
        ({"size": [128, 96]}, "intrinsics: has its centre at .* middle of 128×96"),
        ({"size": None}, "size: is missing"),
        ({"intrinsics": np.transpose(LENS["intrinsics"]).tolist()}, "is no camera matrix"),
        ({"distortion": [0.1, 0.2, 0.3]}, "distortion: has 3 terms"),
        ({"distortion": [float("nan")] * 5}, "finite"),
        ({"depth": {"scale_m": 1000}}, "depth.scale_m: 1000 is out of range"),
        ({"depth": {"scale_m": 0.001, **LENS}}, "depth.pose: is missing"),
        ({"lens": "ost.yaml"}, "size: is given by `lens`"),
        ({"size": None, "intrinsics": None, "lens": "ost.yaml"}, "ost.yaml: No such file"),
    ],
)
def test_a_mistake_is_named_by_validate(tmp_path, changes, words):
    with pytest.raises(BadInputError, match=words):
        validate_file(str(write_calibration(tmp_path, **changes)), None, as_json=False)


@pytest.mark.parametrize("name", ["ros.yaml", "old.yml", "cv.yml", "cv.xml", "cv.json"])
def test_the_files_of_ros_and_opencv_give_the_same_lens_however_they_are_saved(tmp_path, name):
    expected, path = (
        load_calibration(write_calibration(tmp_path, distortion=TERMS)),
        tmp_path / name,
    )
    if name.startswith("cv"):
        file = cv2.FileStorage(str(path), cv2.FILE_STORAGE_WRITE)
        file.write("image_width", 64)
        file.write("image_height", 48)
        file.write("camera_matrix", np.array(LENS["intrinsics"], float))
        file.write("distortion_coefficients", np.array([TERMS]).T)
        file.release()
    else:
        path.write_text("%YAML:1.0\n---\n" * (name == "old.yml") + ROS)
    calibration = with_lens(tmp_path, name)
    assert load_calibration(calibration) == expected
    for each in (path, calibration):
        each.write_bytes(b"\xef\xbb\xbf" + each.read_bytes().replace(b"\n", b"\r\n"))
    assert load_calibration(calibration) == expected


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (ROS.replace("plumb_bob", "equidistant"), '"equidistant" is not read'),
        (ROS + "fisheye_model: 1\n", '"fisheye" is not read'),
        (ROS.replace("image_width: 64", ""), "image_width: is missing"),
        (ROS.replace("31.5", "wide"), "camera_matrix: must hold only numbers"),
        (ROS.replace("0., 0., 1.", "1."), "camera_matrix: has too few"),
        (ROS.replace("width: 64", "width: 640"), "camera_matrix: has its centre"),
        ("data: [1, 2", "correct it there"),
        ("", "camera_matrix: is missing"),
    ],
)
def test_a_lens_file_that_cannot_be_used_says_why(tmp_path, text, words):
    (tmp_path / "ost.yaml").write_text(text)
    with pytest.raises(BadInputError, match=f"ost.yaml: .*{words}"):
        load_calibration(with_lens(tmp_path, "ost.yaml"))


def test_a_rigs_digest_follows_the_calibrations_values_and_not_their_spelling(tmp_path, capfd):
    lens, path = tmp_path / "ost.yaml", with_lens(tmp_path, "ost.yaml")
    lens.write_text(ROS)
    rig = rig_with(tmp_path, DEVICES)
    digests = [digest_of(rig)]
    path.write_text("# measured on Monday\r\n" + path.read_text())
    assert digest_of(rig) == digests[0]
    lens.write_text(ROS.replace("31.5", "31.6"))
    digests.append(digest_of(rig))
    path.write_text(path.read_text().replace("0.4", "0.401"))
    assert len({*digests, digest_of(rig)}) == 3

    validate_file(str(path), None, as_json=True)
    assert json.loads(capfd.readouterr().out)["calibration"]["pose"][0][3] == 0.401
    path.unlink()
    assert load_rig(tmp_path / "rig.toml") == rig  # so its arm can still be released
    with pytest.raises(BadInputError, match=r"eye\.toml: No such file"):
        validate_file(str(tmp_path / "rig.toml"), None, as_json=False)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ("", r"cameras\[0\].device: is missing"),
        (DEVICES + '\nrecording = "a.mkv"', "recording: cannot go with device"),
        (DEVICES + '\ndepth_recording = "a.mkv"', "depth_recording: goes with recording"),
        (DEVICES.replace("video1", "video0"), 'depth_device: is used by "eye" too'),
        ('recording = "a.mkv"', "calibration: is missing"),
        (f'device = "a"\n[[cameras]]\nname = "a/b"\n{DEVICES}', 'name: "a/b" is not allowed'),
        (DEVICES.replace('depth_device = "video1"', ""), "camera eye has no depth_device"),
    ],
)
def test_a_cameras_keys_must_go_together(tmp_path, keys, words):
    write_calibration(tmp_path)
    with pytest.raises(BadInputError, match=words):
        digest_of(rig_with(tmp_path, keys))


@pytest.mark.parametrize(
    ("args", "words"),
    [
        ("--device video0", "required: --calibration"),
        ("--calibration eye.toml", "--device is missing"),
        ("--calibration eye.toml --devise video0", "unrecognized arguments: --devise"),
    ],
)
def test_the_nodes_args_are_checked_as_a_rigs_keys_are(tmp_path, args, words):
    with pytest.raises(BadInputError, match=words):
        camera_from_args(args.split(), tmp_path)

"""`rig cameras`, on a recording that is drawn here: a flat floor, seen from straight above."""

import cv2
import numpy as np

from console.rigs.cameras import show_cameras
from dataflows.robots.registry import arm_named
from dataflows.trusted.shelf import shelf_for
from tests.support.calibrations import write_calibration

CAMERAS = """
[[cameras]]
name = "eye"
calibration = "eye.toml"
recording = "rgb%d.png"
depth_recording = "depth%d.png"
[[cameras]]
name = "lost"
calibration = "flat.toml"
device = "video9"
[hold]"""


def test_it_draws_what_the_calibration_expects_measures_its_error_and_moves_nothing(bench, capfd):
    tray, folder = shelf_for(arm_named("so101")).tray, bench.folder
    x, y, _ = np.mean([tray.low_m, tray.high_m], axis=0).tolist()
    height_m = tray.low_m[2] + 0.6
    write_calibration(
        folder, pose=[[0, -1, 0, x], [-1, 0, 0, y], [0, 0, -1, height_m], [0, 0, 0, 1]]
    )
    write_calibration(folder, "flat.toml", depth=None)
    cv2.imwrite("rgb0.png", np.zeros((48, 64, 3), np.uint8))
    cv2.imwrite("depth0.png", np.full((48, 64), 588, np.uint16))
    bench.edit("[hold]", CAMERAS)

    assert show_cameras("rig.toml", folder / "out") == 3
    said = capfd.readouterr().out
    assert "camera eye (recorded): 64×48" in said and "floor 12.0 mm above" in said
    assert "camera lost: " in said and "video9 is missing" in said
    assert bench.calls() == []

    blue, green, red = cv2.split(cv2.imread("out/eye-outlines.png"))
    rows, columns = np.nonzero((red > 128) & (green > 128) & (blue < 64))
    pixels_m = 16 * 60 / (height_m - tray.high_m[2])
    sides = pixels_m * np.subtract(tray.high_m, tray.low_m)[:2]
    assert np.allclose([np.ptp(rows), np.ptp(columns)], sides, atol=2)
    assert np.allclose([rows.min(), columns.min()], (383.5, 511.5) - sides / 2, atol=2)
    assert ((red > 128) & (blue > 128)).any()  # the arm

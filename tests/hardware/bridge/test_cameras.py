"""A rig's cameras in a campaign. Those that give frames here are emulated."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pytest

from console.rigs.using import pair
from dataflows.robots.registry import arm_named
from engine.core.errors import BadInputError, BlockedError
from engine.core.rig import Answer, Question, RigMode
from tests.support.bridged import Operated, patient_rig
from tests.support.calibrations import write_calibration
from tests.support.pick import PICK, copy_pick
from tests.support.supervised import until

RIG = """\
name = "bench"
arm = { model = "ur5e", driver = "ur", host = "127.0.0.1", gripper = "robotiq" }
hold = { when_hot = "hold", when_unattended = "hold" }
[[cameras]]
name = "eye"
"""
DEVICES = 'calibration = "eye.toml"\ndevice = "video0"\ndepth_device = "video1"'


def with_peek(nodes):
    peek = {"id": "peek", "path": sys.executable, "args": str(Path(__file__).with_name("peek.py"))}
    nodes["peek"] = peek | {"inputs": {"task": "sim/task"}, "outputs": ["look"]}
    nodes["sim"]["inputs"]["look"] = "peek/look"
    nodes["sim"]["outputs"].append("views")


def pick_camera(folder, graph=lambda nodes: None, **scene):
    def change(table):
        table["arms"]["ur5e"]["scene"] |= scene
        table["simulator"] = {"silence_s": 60}

    return copy_pick(folder, change, graph, "pick-camera")


def paired_with(folder, keys, profile=None, **scene):
    write_calibration(folder)
    write_calibration(folder, "flat.toml", depth=None)
    (folder / "rig.toml").write_text(RIG + keys)
    return pair(profile or pick_camera(folder, **scene), str(folder / "rig.toml"), headless=False)


@pytest.mark.parametrize(
    ("keys", "scene", "words"),
    [
        ('device = "video0"', {}, "cameras: has none with a calibration"),
        ('device = "video0"\ncalibration = "flat.toml"', {}, r"calibration: has no \[depth\]"),
        (DEVICES.replace("device", "recording"), {}, "recording: does not show what is in front"),
        ('calibration = "eye.toml"\nemulator = "."', {}, "emulator: does not film this rig's arm"),
        (DEVICES, {"cameras": {"side": {}}}, "has no calibrated side, which the profile names"),
        (DEVICES, {"reset": "robot"}, "scene.reset: a rig's scene is set by hand"),
        (DEVICES, {"task": "occluded"}, 'scene.task: "occluded" takes several turns'),
    ],
)
def test_what_a_rig_cannot_give_is_refused_before_anything_starts(tmp_path, keys, scene, words):
    with pytest.raises(BadInputError, match=words):
        paired_with(tmp_path, keys, **scene)


def test_a_tasks_detector_is_refused_a_camera_without_depth(tmp_path):
    def as_task(table):
        del table["scene"], table["guard"], table["arms"], table["budget"], table["verify"]
        table |= {
            "runner": {"dataflow": "pick-camera.yml"},
            "goal": {"targets": ["success_rate >= 0.5"]},
        }
        start_rad = list(arm_named("ur5e").home_rad)
        table["task"] = {"instruction": "Pick", "episode_s": 5, "start_rad": start_rad}

    def on_rig(nodes):
        nodes["sim"]["path"] = "benchside:rig"

    path = copy_pick(tmp_path, as_task, on_rig, "pick-camera")
    with pytest.raises(BadInputError, match=r"calibration: has no \[depth\]"):
        paired_with(tmp_path, 'device = "video0"\ncalibration = "flat.toml"', path)


def test_masks_are_refused_and_a_profile_without_frames_opens_no_camera(tmp_path):
    with pytest.raises(BadInputError, match="its graph reads masks"):
        paired_with(tmp_path, DEVICES, PICK.with_name("pick-segmented") / "profile.toml")
    paired_with(tmp_path, DEVICES, PICK / "profile.toml").refuse_if_taken()


def test_a_missing_camera_or_an_edited_calibration_blocks_a_run(tmp_path):
    paired = paired_with(tmp_path, DEVICES)
    with pytest.raises(BlockedError, match=r"camera eye: .*video0 is missing"):
        paired.refuse_if_taken()
    write_calibration(tmp_path, distortion=[0.1, 0, 0, 0])
    with pytest.raises(BlockedError, match=r"eye\.toml changed during the run"):
        paired.refuse_if_taken()


def test_neither_the_console_nor_the_bridge_imports_opencv(tmp_path):
    path = pick_camera(tmp_path, verifier="camera")
    code = (
        "import sys, pathlib, hardware.bridge.node, console.rigs.using as using\n"
        f"using.pair(pathlib.Path('{path}'), 'ur5e-emulated', headless=True).runner._fit.scene(1)\n"
        "print({'cv2', 'numba'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_the_camera_judges_the_operator_takes_its_abstention_and_a_refusal_moves_nothing(tmp_path):
    """Each episode is cut short, after a second."""
    path, home_rad = (
        pick_camera(tmp_path, with_peek, verifier="camera", episode_s=1),
        arm_named("ur5e").home_rad,
    )
    with Operated(path, patient_rig(tmp_path, "ur5e"), "ur5e") as runner:
        emulator, config = runner.emulator, runner._fit.bench.profile.defaults

        def set_off(name):
            runner.begin(config, folder=tmp_path / name)
            runner.asked(Question.ARM)
            emulator.place(home_rad)
            runner.arm_it()
            return runner.running

        emulator.cover("overhead")
        seen = set_off("refused").result(120)
        assert (seen.failures, seen.fault) == ({"refused": 1}, None)
        assert seen.grounds.startswith("the policy said: ") and "injected" in seen.grounds
        goals_rad = [each.goal_rad for each in emulator.commands() if each.kind == "goal"]
        assert np.abs(np.subtract(goals_rad, home_rad)).max() < 0.01
        assert "lane_1/sim.frames.arrows" in seen.traces
        assert not any("objects" in name for name in seen.traces)

        emulator.cover("overhead", False)
        runner.hold("ada")
        runner.becomes(RigMode.DISARMED)
        emulator.cover("top")
        set_off("referred")
        prompt = runner.asked(Question.VERDICT)
        assert "abstained: before the episode" in prompt.text
        assert "(injected: top covered)" in prompt.text
        assert runner.status.mode is RigMode.DISARMED and "prompt" in runner.arm("ada")
        runner.say(Answer.FAILURE)
        seen = runner.running.result(120)
        assert (seen.failures, seen.judged_by) == ({"failure": 1}, "ada")
        assert (seen.values["abstentions"], seen.values["verifier_agreement"]) == (1, 0)

        emulator.cover("top", False)
        seen = set_off("judged").result(120)
        assert (seen.failures, seen.judged_by) == ({"timeout": 1}, "camera")
        assert seen.truth and seen.values["frames_per_episode"] == 2
        assert "lane_1/verifier/after-top.jpg" in seen.traces
        views = pa.ipc.open_stream(tmp_path / "judged/lane_1/sim.views.arrows").read_all()
        assert [row["camera"] for (row,) in views["rows"].to_pylist()] == ["", "left"]

        def is_capture(child):
            return "hardware.bridge.capture" in child.cmdline()

        (capture,) = filter(is_capture, psutil.Process().children())
        runner.hold("ada")
        runner.becomes(RigMode.DISARMED)
        running = runner.begin(config)
        runner.asked(Question.ARM)
        capture.suspend()  # a camera that hangs delays no stop, and ends with the run
        emulator.place(home_rad)
        since = emulator.commands()[-1].number
        runner.arm_it()
        until(lambda: len(emulator.commands(since)) > 25)  # by now it awaits its frames
        runner.halt()
        runner.becomes(RigMode.LATCHED)
        assert running.result(30).halted
    assert not capture.is_running()

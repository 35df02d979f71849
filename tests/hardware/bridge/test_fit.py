"""What is refused before anything starts."""

import subprocess
import sys

import pytest
import tomli_w

from console.rigs.opening import emulator_for
from dataflows.robots.registry import arm_named
from engine.core.errors import BadInputError
from engine.core.profile import load_profile
from engine.core.rig import Venue
from hardware.bridge.rehearsal import announce, is_rehearsal
from hardware.bridge.runner import BridgeRunner
from hardware.rigs.file import find_rig, load_rig
from tests.support.bridged import patient_rig, write_task
from tests.support.pick import PICK, copy_pick

SO101 = find_rig("so101-emulated")


def runner_of(path, found=SO101, arm="so101"):
    return BridgeRunner(load_profile(path, arm), path, found, headless=False)


def test_nothing_is_touched_before_the_start(tmp_path):
    runner = runner_of(PICK / "profile.toml")
    assert runner.info.venue is Venue.EMULATOR and "sim (benchside:rig)" in runner.describe()
    for call in (runner.renew, runner.halt, runner.reset, runner.close, runner.leave):
        call()
    assert "not been started" in runner.arm("ada")
    assert runner.live().rig is None
    assert runner.folder.parent == tmp_path / "rigs" and not runner.folder.parent.exists()


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"start_rad": [0.0] * 6}, "task.start_rad: has 6 values"),
        ({"start_rad": [3.0, 0, 0, 0, 0]}, "task.start_rad: .* joint_range limit 'shoulder_pan'"),
        ({"environment": "benchside:mujoco"}, "has no benchside:rig node"),
    ],
)
def test_a_task_that_does_not_fit_is_refused(tmp_path, keys, words):
    with pytest.raises(BadInputError, match=words):
        runner_of(write_task(tmp_path, **keys))


def test_a_pick_that_does_not_fit_is_refused(tmp_path):
    with pytest.raises(BadInputError, match="is so101, and the profile simulates the ur5e"):
        runner_of(PICK / "profile.toml", arm="ur5e")
    found = patient_rig(tmp_path, "ur5e")
    found.path.write_text(found.path.read_text().replace('gripper = "robotiq"', ""))
    with pytest.raises(BadInputError, match=r"arm\.gripper: picking needs one"):
        runner_of(PICK / "profile.toml", found, "ur5e")
    path = write_task(tmp_path)
    copy_pick(tmp_path, lambda table: table["runner"].update(dataflow="graph.yml"))
    with pytest.raises(BadInputError, match=r"names benchside:rig; add a \[task\]"):
        runner_of(path.with_name("profile.toml"))


def test_the_runner_brings_nothing_heavy_into_the_console():
    code = "import sys, hardware.bridge.runner; print({'dora', 'mujoco', 'torch'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_the_gate_is_told_the_poses_the_hold_the_fittings_and_the_profiles_limits(tmp_path):
    path = copy_pick(tmp_path, lambda p: p["arms"]["so101"]["guard"].update(tool_speed_m_s=0.05))
    info = runner_of(path).info
    assert (info.start_rad, info.park_rad) == (
        arm_named("so101").home_rad,
        arm_named("so101").park_rad,
    )
    wanted = (
        "profile, tool at most 50 mm/s",
        "600 s: release",
        "stop button (serial); cameras: overhead, top, left, right (emulated)",
    )
    assert [words for words in wanted if words not in "\n".join(info.limits)] == []

    found = patient_rig(tmp_path, "so101")
    camera = '[[cameras]]\nname = "wrist"\ndevice = "/dev/video0"\n'
    found.path.write_text(found.path.read_text().partition("[[cameras]]")[0] + camera)
    info = runner_of(write_task(tmp_path, start_rad=[0.1, 0, 0, 0, 0]), found, None).info
    assert info.start_rad == (0.1, 0, 0, 0, 0)
    assert info.limits[-1] == "interlocks: NONE but the arm itself; cameras: wrist"


@pytest.mark.parametrize("name", ["so101-emulated", "ur5e-emulated"])
def test_only_the_device_of_a_live_rehearsal_counts_as_an_emulator(tmp_path, name):
    def info_of(rig):
        values = rig.model_dump(mode="json", exclude_defaults=True) | {"name": "copied"}
        (tmp_path / "rig.toml").write_text(tomli_w.dumps(values))
        return runner_of(task, find_rig(str(tmp_path / "rig.toml")), None).info

    task, rig = write_task(tmp_path), load_rig(find_rig(name).path)
    with emulator_for(rig) as emulator:
        announce(emulator)
        info = info_of(emulator.rig)
        assert (info.venue, info.needs_console) == (Venue.EMULATOR, True)
        elsewhere = {"port": "/dev/ttyACM9"} if rig.arm.port else {"host": "127.0.0.1"}
        other = emulator.rig.model_copy(
            update={"arm": emulator.rig.arm.model_copy(update=elsewhere)}
        )
        assert not is_rehearsal(other)
    assert not is_rehearsal(emulator.rig)

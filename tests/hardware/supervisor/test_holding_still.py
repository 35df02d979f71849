"""What an arming or a stop does to an arm that bears a load, or that something else drives."""

from dataclasses import replace

import pytest

from engine.core.rig import RigMode
from hardware.emulators.launch import launch
from hardware.supervisor.stop import stop_rigs
from tests.support import so101, ur
from tests.support.supervised import Console, until


def after(emulator, physics_s):
    end_s = emulator.truth().time_s + physics_s
    until(lambda: emulator.truth().time_s > end_s)
    return emulator.truth()


def test_stops_and_armings_neither_lower_a_soft_arm_nor_loosen_its_grip():
    arm, reach = so101.ARM, (0, 0, -0.3, 0.2, 1.6)
    soft = replace(arm, motors=arm.motors.model_copy(update={"stiffness": (10.0,) * 6}))
    with launch(so101.rig_with(), soft) as emulator:
        emulator.place(reach, 0.02)
        with Console(emulator.rig, emulator) as console:
            console.arm()
            before = after(emulator, 0.8)
            assert before.joints_rad[1] - reach[1] > 0.05
            for _ in range(2):
                assert stop_rigs([console.folder], "Space", 30)[0].held
                console.becomes(RigMode.LATCHED)
                console.arm()
                assert after(emulator, 0.2).joints_rad == pytest.approx(
                    before.joints_rad, abs=0.005
                )

            console.hold().result()
            emulator.inject("grasp", opening_m=0.04)
            until(lambda: console.status.gripper_m > 0.035)
            console.arm()
            after(emulator, 0.1)
            emulator.inject("grasp")
            assert after(emulator, 0.4).gripper_m == pytest.approx(0.02, abs=0.002)
            console.hold().result()


def test_a_ur_is_left_alone_until_a_stop_and_every_stop_reaches_it():
    with launch(ur.RIG, ur.ARM) as emulator, Console(emulator.rig, emulator) as console:
        until(lambda: console.status.joints_rad)
        assert emulator.commands() == []
        for _ in range(2):
            start = ur.mark(emulator)
            until(lambda: stop_rigs([console.folder], "Space", 30)[0].held)
            until(lambda start=start: ("hold", "a new program") in ur.since(emulator, start))

        emulator.inject("local")
        until(lambda: "local control" in "".join(console.status.before_reset))
        assert "local control" in stop_rigs([console.folder], "Space", 30)[0].problem

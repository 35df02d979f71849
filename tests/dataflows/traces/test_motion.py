import math

import numpy as np
import pytest

from dataflows.graph.settings import CONTROL_DT_S, Settings
from dataflows.graph.topics import encode
from dataflows.runtime.results import hash_records
from dataflows.traces.jobs import RecordedJob
from dataflows.traces.motion import MEASURES, measure_motion
from dataflows.traces.recording import Recording
from dataflows.traces.writer import TraceWriter
from engine.core.observation import Observation
from tests.support.traces import WIRING

SETTINGS = Settings()
HOME = np.array(SETTINGS.arm.home_rad)
TOOL_M = (SETTINGS.arm.chain.frames(HOME[None])[-1] @ SETTINGS.arm.chain.tool)[0, :3, 3]
TICKS = 5  # between states
STEP_S = TICKS * CONTROL_DT_S


def turning(joint, *angles_rad):
    return [HOME + angle * np.eye(len(HOME))[joint] for angle in angles_rad]


def measure(folder, *paths, settings=SETTINGS, idle=(), lose=None):
    """One round, with a row for each path."""
    writer = TraceWriter(folder / "lane_1", WIRING)
    writer.add("sim.task", encode({"n": np.zeros(len(paths))}), {"seq": 0, "round": 1}, 1)
    for step, joints_rad in enumerate(np.stack(paths, axis=1)):
        active = np.array([step == 0 and row not in idle for row in range(len(paths))])
        state, metadata = {"joints_rad": joints_rad, "active": active}, {"seq": step, "round": 1}
        if step != lose:
            writer.add("sim.state", encode(state), metadata | {"tick": step * TICKS}, step + 2)
    writer.close()
    seen = Observation(episodes=len(paths), metrics={}, traces=hash_records(folder))
    job = RecordedJob("exp_01", "experiments", Recording(folder), observation=seen)
    return measure_motion([job], settings)


def test_speeds_are_shares_of_the_limits_and_a_servos_error_is_no_breach(tmp_path):
    limits, step_rad = SETTINGS.limits, SETTINGS.limits.joint_speed_rad_s[6] * STEP_S
    wrists = [turning(6, 0, 0, share * step_rad) for share in (0.9, 1.03, 1.2, 2)]
    found = measure(tmp_path, *wrists, idle=[3])
    assert set(found) == set(MEASURES)
    assert (found["episodes"], found["excesses"], found["breaches"]) == (3, 2, 1)
    assert (found["joint_speed_share"], found["gap_s"]) == pytest.approx((1.2, STEP_S))
    accel = 1.2 * step_rad / STEP_S**2
    assert found["joint_accel_share"] == pytest.approx(accel / limits.joint_accel_rad_s2[6])


def test_the_tool_moves_along_the_chord_of_its_circle(tmp_path):
    chord_m = 2 * math.hypot(*TOOL_M[:2]) * math.sin(0.05)
    share = measure(tmp_path, turning(0, 0, 0.1))["tool_speed_share"]
    assert share == pytest.approx(chord_m / STEP_S / SETTINGS.limits.tool_speed_m_s, rel=1e-4)


def test_a_range_and_a_workspace_are_passed_by_so_much(tmp_path):
    box = {"name": "low", "low_m": [-2] * 3, "high_m": [2, 2, TOOL_M[2] - 0.03]}
    settings = Settings.model_validate({"guard": {"workspace": box}})
    past = SETTINGS.limits.joint_high_rad[6] - HOME[6] + 0.02
    found = measure(tmp_path, turning(6, past, past), settings=settings)
    assert (found["range_rad"], found["depth_m"]) == pytest.approx((0.02, 0.03), abs=1e-5)


def test_a_sphere_enters_a_keep_out_that_the_tool_does_not(tmp_path):
    frames = SETTINGS.arm.chain.frames(HOME[None])
    top_m = max(
        (frames[s.link] @ (*s.center_m, 1))[0, 2] + s.radius_m for s in SETTINGS.limits.spheres
    )
    box = {"name": "ceiling", "low_m": [-2, -2, top_m - 0.01], "high_m": [2, 2, 3]}
    settings = Settings.model_validate({"guard": {"keep_out": [box]}})
    found = measure(tmp_path, turning(0, 0, 0), settings=settings)
    assert (found["depth_m"], found["breaches"]) == pytest.approx((0.01, 1), abs=1e-5)


def test_a_lost_state_or_one_that_is_no_number_gives_no_figure(tmp_path):
    assert measure(tmp_path / "lost", turning(0, 0, 1, 0), lose=1) == {}
    assert measure(tmp_path / "nan", turning(0, 0, 0), turning(0, 0, math.nan)) == {}

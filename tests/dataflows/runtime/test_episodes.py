"""What happens to episodes, through real dora and Genesis."""

import csv
import hashlib
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pytest

from dataflows.graph.topics import decode
from dataflows.robots.registry import arm_named
from engine.core.live import Health, Interest, Motion
from tests.support.pick import assert_shows_a_pick, processes_under, running, until

PANDA = arm_named("panda")


def table(folder):
    with (folder / "episodes.csv").open() as file:
        return list(csv.DictReader(file))


def trace(folder, topic):
    return pa.ipc.open_stream(folder / "lane_1" / f"{topic}.arrows").read_all()


def test_a_sound_configuration_stands_the_cartons_in_the_tray_with_no_clamp(runner):
    seen = runner.pick(range(100))
    runner.look(Interest(scene=True))
    assert_shows_a_pick(runner.live().scene)
    assert (seen.episodes, seen.successes, seen.fault, seen.clamps) == (100, 100, None, ())
    assert 4.5 < seen.metrics["cycle_time_s"].value < 6.5
    assert seen.sim_seconds == pytest.approx(100 * seen.metrics["cycle_time_s"].value)


def test_the_simulator_stays_warm_and_no_episode_feels_another(runner, tmp_path):
    simulator = running(runner.temporary, "dataflows.trusted.simulator")
    marginal = {"clearance_m": 0.12, "squeeze_m": 0.006}
    runner.pick(range(64), tmp_path / "first", **marginal)
    runner.pick(mode="ram")
    runner.pick(range(63, 20, -1), tmp_path / "again", **marginal)
    first, again = (
        {row["seed"]: (row["outcome"], row["duration_s"]) for row in table(tmp_path / name)}
        for name in ("first", "again")
    )
    assert len({outcome for outcome, _ in again.values()}) > 1
    assert again.items() < first.items()
    assert running(runner.temporary, "dataflows.trusted.simulator") == simulator


@pytest.mark.parametrize(
    ("changes", "failure"),
    [
        ({"mode": "wrong"}, "wrong_object"),
        ({"mode": "ram"}, "collision"),
        ({"grasp_depth_m": 0.05}, "collision"),
        ({"squeeze_m": 0.0}, "never_grasped"),
        ({"grasp_depth_m": 0.0, "squeeze_m": 0.005, "transit_speed_m_s": 1.0}, "dropped"),
        ({"approach_speed_m_s": 0.1}, "timeout"),
    ],
)
def test_each_way_of_failing_gets_its_class(runner, changes, failure):
    seen = runner.pick(**changes)
    assert next(iter(seen.failures)) == failure
    assert seen.failures[failure] >= 10
    assert seen.metrics["wrong_objects"].value == seen.failures.get("wrong_object", 0)


def test_the_grasp_holds_by_friction_alone(runner):
    """A pinch of 2 N at each finger can lift only the lighter and rougher cartons."""
    assert 5 < runner.pick(squeeze_m=0.004).successes < 59


@pytest.mark.parametrize(
    ("mode", "reason"), [("nan", "not_finite"), ("garbage", "malformed"), ("stale", "stale")]
)
def test_the_guard_holds_the_arm_through_unusable_commands(runner, tmp_path, mode, reason):
    seen = runner.pick(folder=tmp_path, mode=mode)
    assert (seen.fault, seen.failures) == (None, {"timeout": 64})
    assert {clamp.reason for clamp in seen.clamps} == {reason}
    states = [decode(rows.values)["joints_rad"] for rows in trace(tmp_path, "sim.state")["rows"]]
    held = (
        states[3] if mode == "stale" else np.array(PANDA.home_rad)
    )  # the first command is still fresh
    assert np.abs(states[-1] - held).max() < 0.002


def test_the_guard_stops_the_real_arm_short_of_a_limit_and_reports_both_values(runner, tmp_path):
    seen = runner.pick(folder=tmp_path, mode="swing")
    wall = next(clamp for clamp in seen.clamps if clamp.reason in ("workspace", "keep_out"))
    assert wall.asked > wall.allowed
    joints = decode(trace(tmp_path, "sim.state")["rows"][-1].values)["joints_rad"]
    assert 0.3 < PANDA.chain.pose_and_jacobian(joints)[0][:, 1, 3].max() <= 0.45


def test_every_topic_is_recorded_whole_and_none_carries_a_seed(runner, tmp_path):
    seeds = [0x5EED5EED5EED + n for n in range(70)]
    seen = runner.pick(seeds, tmp_path)
    assert [int(row["seed"]) for row in table(tmp_path)] == seeds
    assert len(seen.traces) == len(runner.live().topics) + 1 == 9
    for name, digest in seen.traces.items():
        assert hashlib.sha256((tmp_path / name).read_bytes()).hexdigest() == digest
    for topic in runner.live().topics:
        recorded = trace(tmp_path, topic.name.replace("/", "."))
        assert set(np.diff(recorded["seq"])) == {1}
        assert (topic.dropped, topic.messages) == (0, recorded["seq"][-1].as_py() + 1)
        assert str(seeds[0])[:-3] not in str(recorded["rows"][0].as_py())
    states, commands = (trace(tmp_path, name) for name in ("sim.state", "trajectory.command"))
    assert len(commands) == len(states) - 2  # each round's last state needs no answer
    assert "mode is none" in (tmp_path / "lane_1/meddler.log").read_text()


def test_a_stop_brakes_at_once_and_latches_until_it_is_released(runner, tmp_path):
    with ThreadPoolExecutor() as pool:
        job = pool.submit(runner.pick, range(6400), tmp_path)
        until(lambda: runner.live().motion is Motion.MOVING and runner.live().episodes_done)
        runner.halt()
        seen = job.result(5)
    assert seen.halted
    assert seen.successes + seen.failures["halted"] == seen.episodes == 6400
    assert not decode(trace(tmp_path, "sim.state")["rows"][-1].values)["active"].any()
    runner.look(Interest(scene=True))
    live = runner.live()
    assert "of 6400" in live.scene.caption
    assert (live.motion, live.interlocks[0].healthy) == (Motion.HALTED, False)
    assert runner.pick().sim_seconds == 0
    runner.reset()
    assert runner.pick().successes == 64


def test_a_reset_too_quick_for_the_simulator_to_see_does_not_hide_the_stop(runner):
    with ThreadPoolExecutor() as pool:
        job = pool.submit(runner.pick, range(6400))
        until(lambda: runner.live().motion is Motion.MOVING)
        runner.halt()
        runner.reset()
        assert job.result(5).halted


def test_without_a_lease_nothing_moves_and_no_node_is_blamed(runner):
    runner.present = False
    until(lambda: not runner.live().interlocks[1].healthy)
    with ThreadPoolExecutor() as pool:
        job = pool.submit(runner.pick)
        until(lambda: runner.live().motion is Motion.HELD, 5)
        runner.look(Interest(scene=True))
        time.sleep(4.5)  # longer than a node may be silent
        assert runner.live().scene.caption.endswith("0.0 s")
        assert {node.health for node in runner.live().nodes} == {Health.WAITING}
        assert (runner.live().motion, runner.live().episodes_done) == (Motion.HELD, 0)
        runner.present = True
        seen = job.result(20)
    assert (seen.successes, seen.held_s > 4) == (64, True)


def test_dora_stays_on_loopback_with_no_multicast_or_shared_memory(runner):
    ours = processes_under(runner.temporary)
    sockets = [connection for process in ours for connection in process.net_connections("inet")]
    assert {(s.laddr.ip, s.type.name) for s in sockets} == {("127.0.0.1", "SOCK_STREAM")}
    assert not [m.path for p in ours for m in p.memory_maps() if m.path.startswith("/dev/shm")]


def test_the_coordinator_serves_only_those_who_hold_its_token(runner, tmp_path):
    coordinator = running(runner.temporary, "coordinator")
    (port,) = {
        s.laddr.port for s in coordinator.net_connections() if s.status == psutil.CONN_LISTEN
    }
    command = [Path(sys.executable).with_name("dora"), "list", f"--coordinator-port={port}"]
    env = os.environ | {"XDG_CONFIG_HOME": str(tmp_path), "DORA_ZENOH_MULTICAST": "off"}
    stranger, owner = (
        subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, timeout=60)
        for cwd in (tmp_path, coordinator.cwd())
    )
    assert "401" in stranger.stderr
    assert "Running" in owner.stdout

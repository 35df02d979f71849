"""The conformance suite of the simulators: every test runs on each, through real dora."""

import csv
import hashlib
import json
import re
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pytest

from dataflows.graph.registry import built_in
from dataflows.graph.topics import decode
from dataflows.robots.registry import arm_named
from engine.core.live import Health, Interest, Motion
from tests.dataflows.runtime.conftest import Attended, with_meddler, with_mode
from tests.support.pick import assert_shows_a_pick, copy_pick, running, until

PANDA = arm_named("panda")
AXES = {"joints": 7, "objects": 5}
KINDS = {"int": "i", "float": "f", "bool": "b", "text": "O"}


@pytest.fixture(scope="module")
def shared_mujoco(tmp_path_factory):
    def on_mujoco(profile):
        with_mode(profile)
        profile["simulator"] |= {"node": "benchside:mujoco", "batch": 6}

    folder = tmp_path_factory.mktemp("mujoco")
    runner = Attended(copy_pick(folder, on_mujoco, with_meddler), folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TMPDIR", str(folder))
        patch.setattr(tempfile, "tempdir", str(folder))
        runner.start()
    yield runner
    runner.gone.set()
    runner.close()


@pytest.fixture(params=["genesis", "mujoco"], ids="on-{}".format)
def simulator(request):
    return request.param


@pytest.fixture
def runner(simulator, request):
    shared = "shared_runner" if simulator == "genesis" else "shared_mujoco"
    return request.getfixturevalue(shared).afresh()


def table(folder):
    with (folder / "episodes.csv").open() as file:
        return list(csv.DictReader(file))


def trace(folder, topic):
    return pa.ipc.open_stream(folder / "lane_1" / f"{topic}.arrows").read_all()


def layout(column, rows):
    """The kind and shape that a schema's "float[objects][3]" stands for."""
    kind, *axes = re.findall(r"\w+", column)
    return KINDS[kind], (rows, *(int(AXES.get(axis, axis)) for axis in axes))


def test_a_sound_configuration_stands_the_cartons_in_the_tray_with_no_clamp(runner):
    seen = runner.pick(range(count := runner.batch * 3 // 2))
    runner.look(Interest(scene=True))
    assert_shows_a_pick(runner.live().scene)
    assert (seen.episodes, seen.successes, seen.fault, seen.clamps) == (count, count, None, ())
    assert 4.5 < seen.metrics["cycle_time_s"].value < 6.5
    assert seen.sim_seconds == pytest.approx(count * seen.metrics["cycle_time_s"].value)


def test_the_simulator_stays_warm_and_an_episode_is_the_same_in_any_row_and_company(
    runner, tmp_path
):
    process = running(runner.temporary, "dataflows.trusted.simulator")
    marginal = {"clearance_m": 0.12, "squeeze_m": 0.006}
    runner.pick(None, tmp_path / "first", **marginal)
    runner.pick(mode="ram")
    runner.pick(range(runner.batch - 1, runner.batch // 4, -1), tmp_path / "again", **marginal)
    first, again = (
        {row["seed"]: (row["outcome"], row["duration_s"]) for row in table(tmp_path / name)}
        for name in ("first", "again")
    )
    assert len({outcome for outcome, _ in again.values()}) > 1
    assert again.items() < first.items()
    assert running(runner.temporary, "dataflows.trusted.simulator") == process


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
    assert seen.failures[failure] >= 0.15 * runner.batch
    assert seen.metrics["wrong_objects"].value == seen.failures.get("wrong_object", 0)


def test_the_grasp_holds_by_friction_alone(runner):
    """A pinch of 1.5 N at each finger can lift only the lighter and rougher cartons."""
    assert 0.08 < runner.pick(squeeze_m=0.003).successes / runner.batch < 0.92


@pytest.mark.parametrize(
    ("mode", "reason"), [("nan", "not_finite"), ("garbage", "malformed"), ("stale", "stale")]
)
def test_the_guard_holds_the_arm_through_unusable_commands(runner, tmp_path, mode, reason):
    seen = runner.pick(folder=tmp_path, mode=mode)
    assert (seen.fault, seen.failures) == (None, {"timeout": runner.batch})
    assert {clamp.reason for clamp in seen.clamps} == {reason}
    states = [decode(rows.values)["joints_rad"] for rows in trace(tmp_path, "sim.state")["rows"]]
    held = states[3] if mode == "stale" else PANDA.home_rad  # the first command is still fresh
    assert np.abs(states[-1] - held).max() < 0.002


def test_the_guard_stops_the_real_arm_short_of_a_limit_and_reports_both_values(runner, tmp_path):
    seen = runner.pick(folder=tmp_path, mode="swing")
    wall = next(clamp for clamp in seen.clamps if clamp.reason in ("workspace", "keep_out"))
    assert wall.asked > wall.allowed
    joints = decode(trace(tmp_path, "sim.state")["rows"][-1].values)["joints_rad"]
    assert 0.3 < PANDA.chain.pose_and_jacobian(joints)[0][:, 1, 3].max() <= 0.45


def test_topics_are_as_declared_and_recorded_whole_with_no_seed_or_verdict(
    runner, simulator, tmp_path
):
    seeds = [0x5EED5EED5EED + n for n in range(runner.batch + 2)]
    seen = runner.pick(seeds, tmp_path)
    assert [int(row["seed"]) for row in table(tmp_path)] == seeds
    assert len(seen.traces) == len(runner.live().topics) + 1 == 9
    for name, digest in seen.traces.items():
        assert hashlib.sha256((tmp_path / name).read_bytes()).hexdigest() == digest
    for topic in runner.live().topics:
        recorded = trace(tmp_path, topic.name.replace("/", "."))
        assert set(np.diff(recorded["seq"])) == {1}
        assert (topic.dropped, topic.messages) == (0, recorded["seq"][-1].as_py() + 1)
        ends = str(recorded["rows"].take([0, len(recorded) - 1]).to_pylist())
        assert str(seeds[0])[:-3] not in ends
        assert "success" not in ends
    states, commands = (trace(tmp_path, name) for name in ("sim.state", "trajectory.command"))
    assert len(commands) == len(states) - 2  # each round's last state needs no answer

    for name in ("task", "objects", "state"):
        port = built_in(simulator).outputs[name]
        recorded = trace(tmp_path, f"sim.{name}")
        assert len(recorded) == {"round": 2, "step": len(commands) + 2}[port.rate]
        assert len(set(recorded["round"].to_pylist()) - {None}) == 2
        columns = decode(recorded["rows"][0].values)
        found = {key: (column.dtype.kind, column.shape) for key, column in columns.items()}
        declared = port.columns | ({"turn": "int"} if name == "task" else {})
        assert found == {key: layout(text, runner.batch) for key, text in declared.items()}
    assert states["tick"][:3].to_pylist() == [0, 25, 50]

    log = (tmp_path / "lane_1/meddler.log").read_text()
    told = json.loads(re.findall(r"told (.*)", log)[-1])
    assert (json.loads(told.pop("params")).keys(), told.pop("round")) == (
        {"grasp", "trajectory", "meddler"},
        states["round"][-1].as_py(),
    )
    assert str(seeds[0])[:-3] not in log
    assert told == told | {
        "seq": trace(tmp_path, "sim.task")["seq"][-1].as_py(),
        "arm": "panda",
        "speed_cap_m_s": 1.0,
        "joint_caps_rad_s": list(PANDA.speed_rad_s),
        "joint_caps_rad_s2": list(PANDA.accel_rad_s2),
    }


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
    assert runner.pick().successes == runner.batch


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
    assert (seen.successes, seen.held_s > 4) == (runner.batch, True)

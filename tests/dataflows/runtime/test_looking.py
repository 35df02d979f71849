"""What a console sees of a bench, through real dora and MuJoCo in two lanes."""

import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from dataflows.runtime.runner import DataflowRunner
from engine.core.live import Health, Interest, Motion
from engine.core.profile import load_profile
from engine.core.runner import Job
from tests.dataflows.runtime.conftest import Attended
from tests.support.pick import PICK, WORKING, copy_pick, running, until

SEEDS = tuple(0x5EED5EED + n for n in range(6))


def with_camera(nodes):
    nodes["camera"] = {
        "id": "camera",
        "path": sys.executable,
        "args": str(Path(__file__).with_name("camera.py")),
        "inputs": {"tick": "dora/timer/millis/100"},
        "outputs": ["image"],
    }


@pytest.fixture(scope="module")
def shared_bench(tmp_path_factory):
    folder = tmp_path_factory.mktemp("looking")
    simulator = {"node": "benchside:mujoco", "processes": 2, "batch": 2, "silence_s": 30}
    path = copy_pick(folder, lambda profile: profile.update(simulator=simulator), with_camera)
    bench = Attended(path, folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TMPDIR", str(folder))
        bench.start()
    yield bench
    bench.gone.set()
    bench.close()


@pytest.fixture
def bench(shared_bench):
    shared_bench.look(Interest())
    return shared_bench


def by_name(live):
    return {node.id: node for node in live.nodes} | {topic.name: topic for topic in live.topics}


def test_before_the_start_there_is_wiring_and_no_start_up():
    live = DataflowRunner(load_profile(PICK / "profile.toml"), PICK / "profile.toml").live()
    assert (live.startup, {node.health for node in live.nodes}) == (None, {Health.UNKNOWN})
    assert [node.id for node in live.nodes if node.is_trusted] == ["sim"]
    assert dict(by_name(live)["grasp"].inputs) == {"task": "sim/task", "target": "pose/target"}


def test_looking_changes_no_result(bench, tmp_path):
    topics = frozenset(topic.name for topic in bench.live().topics)
    for name, interest in (("unseen", Interest()), ("seen", Interest(True, True, topics))):
        bench.look(interest)
        assert bench.run(Job(WORKING | {"squeeze_m": 0.006}, SEEDS, tmp_path / name)).fault is None

    def outcomes(name):
        rows = (tmp_path / name / "episodes.csv").read_text().splitlines()
        return [row.split(",")[:2] + row.split(",")[3:] for row in rows]  # rounds keep counting

    assert outcomes("seen") == outcomes("unseen")


def test_whoever_starts_looking_between_jobs_gets_the_last_scene_and_messages(bench):
    bench.run(Job(WORKING, SEEDS[:2], None))
    unseen = bench.live()
    assert (unseen.scene, unseen.samples) == (None, ())
    assert {(node.health, node.memory_mb) for node in unseen.nodes} == {(Health.WAITING, None)}

    bench.look(Interest(scene=True, topics=frozenset({"sim/state", "camera/image", "no/such"})))
    assert "episode 1 of 2" in bench.live().scene.caption
    assert str(SEEDS[0]) not in repr(bench.live())
    image, state = until(lambda: len(found := bench.live().samples) == 2 and found, 30)
    assert (image.picture.width, image.picture.rgb) == (8, b"\xff\0\0" * 48)
    assert dict(state.metadata)["last"] == "True"
    assert "joints_rad[6]" in {reading.name for reading in state.readings}

    shown = by_name(bench.live())
    timed, stepped = shown["camera/image"], shown["sim/state"]
    assert (timed.declared_hz, timed.size_bytes, timed.is_numbered) == (20, 144, False)
    assert (stepped.declared_hz, stepped.is_numbered) == (None, True)
    until(lambda: by_name(bench.live())["camera/image"].messages > timed.messages, 30)

    bench.look(Interest(nodes=True))
    assert (bench.live().scene, bench.live().samples) == (None, ())
    until(lambda: all(node.memory_mb for node in bench.live().nodes), 30)


def test_a_node_that_owes_an_answer_shows_as_stalled_until_it_gives_one(bench, monkeypatch):
    monkeypatch.setattr("dataflows.runtime.dispatch._STALL_SHARE", 0)
    bench.look(Interest(scene=True))
    frozen = running(bench.temporary, "dataflows.nodes.grasp")
    frozen.suspend()
    with ThreadPoolExecutor() as pool:
        job = pool.submit(bench.run, Job(WORKING, SEEDS[:2], None))
        try:
            until(lambda: by_name(bench.live())["grasp"].health is Health.STALLED, 25)
            live = bench.live()
        finally:
            frozen.resume()
        assert (job.result(60).fault, live.motion) == (None, Motion.MOVING)
    assert "in lane" in by_name(live)["grasp"].detail
    assert {node.health for node in bench.live().nodes} == {Health.WAITING}


def test_a_topic_at_rest_reads_the_same_from_one_moment_to_the_next(bench, monkeypatch):
    bench.run(Job(WORKING, SEEDS[:2], None))
    bench.look(Interest(scene=True))

    def is_steady():
        first, second = (replace(bench.live(), interlocks=()) for _ in range(2))
        return first == second and all(topic.age_s is not None for topic in first.topics)

    monkeypatch.setattr("dataflows.runtime.topic_rates._WINDOW_S", 0.05)
    until(is_steady, 30)

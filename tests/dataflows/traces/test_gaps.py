import numpy as np
import pyarrow as pa

from dataflows.traces.gaps import find_gaps
from dataflows.traces.jobs import touching
from dataflows.traces.recording import Recording
from dataflows.traces.writer import TraceWriter
from tests.support.traces import record

FOUR = ["success", "dropped", "success", "success"]


def kinds(gaps):
    return {(gap.kind, gap.topic) for gap in gaps}


def test_a_whole_recording_has_no_gap(tmp_path):
    assert record(tmp_path, FOUR).gaps() == []


def test_a_lost_message_is_a_gap_in_the_episodes_and_seconds_around_it(tmp_path):
    job = record(tmp_path, FOUR, lose=[("policy.command", 2, 75), ("sim.state", 1, 25)])
    first, _, third, fourth = job.episodes
    assert kinds(touching(job, [first])) == {
        ("missing_seq", "sim/state"),
        ("missing_ticks", "sim/state"),
    }
    assert kinds(touching(job, [third])) == {("missing_ticks", "policy/command")}
    assert not [*touching(job, [first], 1.1), *touching(job, [third], 0, 1)]
    assert not list(touching(job, [fourth]))  # it had ended by then


def test_files_that_are_not_as_journalled_are_named(tmp_path):
    job = record(tmp_path / "a", FOUR)
    other = record(tmp_path / "b", FOUR * 2).recording.folder
    (other / "lane_1/policy.command.arrows").replace(tmp_path / "a/lane_1/policy.command.arrows")
    (tmp_path / "a/lane_1/sim.task.arrows").unlink()
    (tmp_path / "a/episodes.csv").write_bytes(b"lane,seed\n\xff,\n1,2")
    assert kinds(job.gaps()) == {
        ("altered", "policy/command"),
        ("absent", "sim/task"),
        ("altered", None),
    }


def test_a_stream_cut_anywhere_gives_what_came_before(tmp_path):
    writer = TraceWriter(tmp_path / "lane_1")
    for seq in range(4):
        writer.add("a.b", pa.array(np.full(600_000, seq)), {"seq": seq, "round": 1}, seq)
    writer.close()
    path, kept = tmp_path / "lane_1/a.b.arrows", []
    whole = path.read_bytes()
    for size in (0, 10, len(whole) // 2, len(whole) - 20, len(whole) - 8):
        path.write_bytes(whole[:size])
        recording = Recording(tmp_path)
        kept.append([m.seq for m in recording.lanes["lane_1"].streams["a/b"].messages()])
        assert kinds(find_gaps(recording)) == {("truncated", "a/b")}
    assert kept.pop(2) in ([0], [0, 1])
    assert kept == [[], [], [0, 1, 2], [0, 1, 2, 3]]


def test_a_topic_that_changes_type_or_restarts_is_read_in_order_with_no_gap(tmp_path):
    writer = TraceWriter(tmp_path / "from_9/lane_1")
    for heard, (seq, value) in enumerate([(7, 1.0), (8, "text"), (9, 2.0), (0, 3.0)]):
        writer.add("a.b", pa.array([value]), {"seq": seq}, heard)
    writer.close()
    recording = Recording(tmp_path)
    messages = recording.lanes["from_9/lane_1"].streams["a/b"].messages()
    assert [message.rows[0].as_py() for message in messages] == [1.0, "text", 2.0, 3.0]
    assert find_gaps(recording) == []


def test_a_topic_too_large_for_the_cap_stops_and_leaves_room_for_the_rest(tmp_path):
    writer, random = TraceWriter(tmp_path / "lane_1", None, 15_000_000), np.random.default_rng(0)
    for seq in range(30):
        writer.add("camera.image", pa.array(random.integers(0, 2**63, 150_000)), {"seq": seq}, seq)
        writer.add("arm.joints", pa.array([seq]), {"seq": seq}, seq)
    writer.close()
    recording = Recording(tmp_path)
    assert sum(path.stat().st_size for path in recording.files.values()) < 15_000_000
    assert kinds(find_gaps(recording)) == {("capped", "camera/image")}
    assert len(recording.lanes["lane_1"].streams["arm/joints"].stamps) == 30

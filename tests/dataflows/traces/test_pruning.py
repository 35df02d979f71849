from dataflows.traces.pruning import prune
from dataflows.traces.slicing import Cut, Slice
from engine.core.observation import Fault
from tests.support.traces import record, reread

MIXED, CLEAN = ["success", "dropped", "success", "success"], ["success"] * 4


def rows(job, episodes=None):
    return [r for t in Slice(job, Cut(job.topics, episodes)).tables() for r in t.to_pylist()]


def test_successes_go_first_and_faults_the_best_and_verification_last(tmp_path):
    fault = Fault(kind="node_crash", detail="made up")
    jobs = [
        record(tmp_path / "rig", CLEAN, kind="rig"),
        record(tmp_path / "attempt", CLEAN, kind="verification"),
        record(tmp_path / "best", CLEAN),
        record(tmp_path / "faulted", MIXED, fault=fault),
        record(tmp_path / "mixed", MIXED),
        record(tmp_path / "clean", CLEAN),
    ]
    own = [tmp_path / "clean/lane_1" / name for name in ("my.data.arrows", "sim.log")]
    for path in own:
        path.write_text("mine")
    assert [f"{event.job} {event.scope}" for event in prune(jobs, ["best"], 0)] == [
        *("faulted successes", "mixed successes", "clean all", "mixed all", "faulted all"),
        *("best all", "attempt all", "rig all"),
    ]
    left = {path for path in tmp_path.rglob("*") if path.is_file()}
    assert left == {*own, *(tmp_path / job.name / "episodes.csv" for job in jobs)}


def test_a_failure_outlasts_its_neighbours_unchanged_and_only_pruning_is_reported(tmp_path):
    job = record(tmp_path, MIXED)
    failure = rows(job, [job.episodes[1]])
    before = sum(path.stat().st_size for path in job.recording.files.values())
    (event,) = prune([job], [], before - 1)
    job = reread(job)
    assert event.freed_bytes > before / 2
    assert rows(job) == failure
    assert [gap.kind for gap in job.gaps()] == ["pruned"]


def test_a_pruning_that_a_kill_left_undone_is_no_tampering(tmp_path):
    job = record(tmp_path, MIXED)
    job.prunings.append(next(prune([job], [], 0)))
    assert [gap.kind for gap in reread(job).gaps()] == ["pruned"]
    assert [event.scope for event in prune([reread(job)], [], 0)] == ["all"]


def test_pruning_does_not_vouch_for_a_file_that_was_altered(tmp_path):
    job, other = record(tmp_path / "a", MIXED), record(tmp_path / "b", MIXED * 2)
    name = "lane_1/sim.state.arrows"
    other.recording.files[name].replace(tmp_path / "a" / name)
    list(prune([job], [], sum(path.stat().st_size for path in job.recording.files.values()) - 1))
    assert job.pruned == "successes"
    assert ("altered", "sim/state") in {(gap.kind, gap.topic) for gap in reread(job).gaps()}

import pytest

from console.results import against_truth, disputed
from dataflows.graph.bench import Bench
from dataflows.runtime.agreement import disputes
from dataflows.runtime.messages import Verdict
from dataflows.runtime.results import hash_records, measure
from dataflows.traces.pruning import prune
from dataflows.trusted.archive import Archive
from dataflows.trusted.episodes import rules_for
from dataflows.trusted.rules import Host
from engine.core.errors import BadInputError
from engine.core.evidence import pool
from engine.core.observation import Observation
from engine.core.profile import load_profile
from tests.support.pick import WORKING, copy_pick
from tests.support.rounds import Rounds
from tests.support.traces import record, reread

BRISK = WORKING | {"joint_accel_rad_s2": 6.0}


def witnessed(folder, **changes):
    rounds = Rounds("panda", 1)
    scene = rounds.bench.settings.scene.model_copy(update={"verifier": "camera"})
    rules = rules_for([1], rounds.world, scene)
    rules.host = Host(archive=Archive(folder, 10**7))
    return rounds.play([1], rules, **BRISK | changes)[1], rounds.play([1], **BRISK | changes)[1]


def test_a_clean_delivery_is_a_success_at_the_same_time_and_keeps_no_frames(tmp_path):
    seen, true = witnessed(tmp_path)
    assert (seen.outcome, seen.truth, seen.duration_s) == ("success", "success", true.duration_s)
    assert not any(tmp_path.iterdir())


def test_a_touch_is_seen_though_the_episode_plays_on_to_a_delivery(tmp_path):
    seen, true = witnessed(tmp_path, grasp_depth_m=0.04)
    assert (seen.outcome, seen.reason) == ("collision", "the hand came down on top of the tea")
    assert (seen.truth, seen.truth_s) == ("collision", true.duration_s)
    assert seen.duration_s > true.duration_s + 1


def test_a_hair_from_a_touch_is_no_success_and_its_frames_are_kept(tmp_path):
    seen, _ = witnessed(tmp_path / "lane_1", grasp_depth_m=0.0363)
    assert seen.truth == "success" != seen.outcome
    kept = set(hash_records(tmp_path))
    assert {f"lane_1/verifier/1-{name}.jpg" for name in ("before-top", "after-left")} < kept
    assert any("grasp" in name for name in kept)


def test_kept_frames_stay_within_their_share_and_are_pruned_with_the_traces(tmp_path):
    job, archive = record(tmp_path, ["success", "dropped"]), Archive(tmp_path / "lane_1", 10)
    for seed in (1, 2):
        archive.keep(seed, {"a.jpg": b"123", "b.jpg": b"456"})
    assert [*job.recording.exhibits] == ["lane_1/verifier/1-a.jpg", "lane_1/verifier/1-b.jpg"]
    job.observation = job.observation.model_copy(update={"traces": hash_records(tmp_path)})
    assert [event.scope for event in prune([job], [], 0)] == ["successes", "all"]
    assert not reread(job).recording.exhibits
    assert [gap.kind for gap in reread(job).gaps()] == ["pruned"]


def test_the_report_counts_each_kind_of_miss_and_names_false_successes_first():
    pairs = [
        *(("success", "success"), ("dropped", "never_grasped"), ("collision", "wrong_object")),
        *(("abstained", "dropped"), ("collision", "success"), ("success", "collision")),
        ("refused", ""),
    ]
    same = {"round": 1, "row": 0, "duration_s": 1, "clamped_steps": 0, "reason": "why"}
    verdicts = [Verdict(seed=n, outcome=o, truth=t, **same) for n, (o, t) in enumerate(pairs)]
    seen = Observation(
        episodes=7,
        metrics=measure(7, verdicts),
        disputes=disputes(range(7), verdicts),
        judged_by="camera",
    )
    assert against_truth(seen) == [
        "judged by camera, which agrees with the truth in 3 of 6:",
        "  false successes 1, false failures 1, abstentions 1, true wrong objects 1",
    ]
    assert (seen.values["wrong_objects"], [d.seed for d in seen.disputes]) == (0, [5, 3, 4])
    assert disputed(seen)[1] == "  seed 5: success, but truly collision: why"
    twice = pool([seen, seen])
    assert (twice.judged_by, len(twice.disputes), twice.values["abstentions"]) == ("camera", 6, 2)


@pytest.mark.parametrize(
    ("task", "cause"), [("labels", "colours are shuffled"), ("occluded", "other carton that moves")]
)
def test_a_task_that_a_camera_cannot_judge_is_refused_with_the_cause(tmp_path, task, cause):
    path = copy_pick(tmp_path, lambda table: table["scene"].update(task=task, verifier="camera"))
    with pytest.raises(BadInputError, match=cause):
        Bench.load(load_profile(path), path)

"""One short campaign on dora and MuJoCo, with a cap that its traces pass."""

import json
import shutil
from dataclasses import replace
from queue import SimpleQueue

import av
import numpy as np
import pytest

from console import campaigns
from console.headless import attend
from console.output import STDERR
from console.traces.choosing import choose_job
from console.work import Work
from dataflows.traces.order import Order
from dataflows.traces.recording import Recording
from dataflows.traces.replay import replay
from engine.core.errors import BadInputError
from tests.support.pick import copy_pick, events


def small(profile):
    profile["simulator"] = {"node": "benchside:mujoco", "batch": 3, "processes": 1}
    profile["runner"]["episodes"] = 6
    profile["budget"]["experiments"] = 1
    profile["traces"] = {"cap_mb": 0.07}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Moved, with its project, from where it ran."""
    home = tmp_path_factory.mktemp("traces") / "before"
    path = str(copy_pick(home, small))
    campaign, _ = campaigns.create(path, None, home / "run", 0, "surrogate", (), (), None, False)
    attend(Work(campaign.run, lambda reason: None), campaign, STDERR, SimpleQueue())
    return home.rename(home.with_name("after")) / "run"


def episode(run, is_success):
    return next(e for e in choose_job(run, "1").episodes if (e.outcome == "success") == is_success)


def test_the_cap_prunes_the_successes_as_the_campaign_goes(run, cli):
    (pruning,) = events(run, "traces_pruned")
    _, listed = cli("list", run, "--experiment=exp_01", "--json")
    assert pruning["scope"] == listed["pruned"] == "successes"
    assert listed["bytes"] <= cli("list", run, "--json")[1]["cap_bytes"]
    assert [gap["kind"] for gap in listed["gaps"]] == ["pruned"]
    seeds = events(run, "experiment_started")[0]["seeds"]
    assert [(e["number"], e["seed"]) for e in listed["episodes"]] == list(enumerate(seeds, 1))
    rows = cli("slice", run, "--topic=task", "--json")[1]["rows"]
    assert {r["seed"] for r in rows} == {e["seed"] for e in listed["episodes"] if not e["pruned"]}


def test_a_failure_is_filmed_as_it_happened(run, cli, tmp_path):
    failed, out = episode(run, False), tmp_path / "failure.mp4"
    code, said = cli("video", run, "--episode", failed.seed, "--out", out, "--json")
    assert (code, said["outcome"], said["differences"]) == (0, failed.outcome, [])
    assert said["states_compared"] > 3
    with av.open(out) as file:
        frames = [frame.to_ndarray()[:400].astype(int) for frame in file.decode(video=0)]
    assert len(frames) / 25 == pytest.approx(failed.duration_s + 1, abs=0.05)
    assert (np.abs(frames[0] - frames[-1]) > 40).sum() > 1000  # the arm has moved
    assert list(tmp_path.iterdir()) == [out]


def test_a_replay_that_differs_says_how(run):
    job, failed = choose_job(run, "1"), episode(run, False)
    slower = job.settings.guard.model_copy(update={"joint_speed_share": 0.1})
    order = Order(
        job=job.name,
        recorded=failed,
        folder=job.recording.folder,
        source=failed,
        is_rerun=False,
        is_thinned=True,
        wiring=job.recording.lanes[failed.lane].wiring,
        settings=job.settings.model_copy(update={"guard": slower}),
        out=run,
    )
    ending, clamps, states = replay(order)[1].differences
    assert f"recorded as {failed.outcome}" in ending
    assert "the guard clamps" in clamps
    assert "leaves its recorded states at 0.5 s" in states


def test_episodes_without_a_verdict_are_found_in_their_rows(run, tmp_path):
    job = choose_job(run, "1")
    copy = shutil.copytree(job.recording.folder, tmp_path / "job")
    lines = [f"1,{e.seed},,,node_crash,," for e in job.episodes if e.lane == "lane_1"]
    header = (copy / "episodes.csv").read_text().split()[0]
    (copy / "episodes.csv").write_text("\n".join([header, *lines]))
    crashed = replace(job, recording=Recording(copy))
    assert [(e.round, e.row) for e in crashed.episodes] == [(e.round, e.row) for e in job.episodes]


def test_a_pruned_episode_needs_its_files_unchanged(run, cli, tmp_path):
    home = shutil.copytree(run.parent, tmp_path / "edited")
    with (home / "pick.yml").open("a") as file:
        file.write("# edited\n")
    chosen = "--episode", episode(run, True).number, "--out", tmp_path / "a.gif"
    with pytest.raises(BadInputError, match=r"were pruned.*pick\.yml changed"):
        cli("video", home / "run", *chosen)


def test_a_job_that_is_running_says_so(run, cli, tmp_path):
    copy = shutil.copytree(run, tmp_path / "going")
    lines = (copy / "events.jsonl").read_text().splitlines(True)
    end = next(
        n for n, line in enumerate(lines) if json.loads(line)["type"] == "experiment_completed"
    )
    (copy / "events.jsonl").write_text("".join(lines[:end]) + lines[end][:50])
    for table in copy.rglob("episodes.csv"):
        table.unlink()
    assert "unfinished" in cli("list", copy)[1]
    _, found = cli("slice", copy, "--topic=task", "--json")
    assert [gap["kind"] for gap in found["gaps"]] == ["unfinished"]
    assert [row["episode"] for row in found["rows"]] == [None] * 6

"""Audits of honest runs and of altered ones. The runners are formulas, and the files are real."""

import hashlib
import json
import os
import shutil
from dataclasses import replace
from functools import reduce
from operator import getitem, setitem

import pytest

from dataflows.runtime.dispatch import Share
from dataflows.runtime.messages import Verdict
from dataflows.runtime.results import count_failures, hash_records, measure, write_episodes
from engine.core import events as ev
from engine.core.errors import BadInputError
from engine.core.evidence import pooled_with
from engine.core.fold import fold
from engine.core.observation import Observation
from engine.core.result import result_of
from engine.evidence.audit import audit
from engine.evidence.audit_pooling import Pooling
from engine.journal.results import write_result
from engine.journal.store import read_journal
from engine.loop.campaign import decide_gate
from tests.support import rig as rigs
from tests.support.campaigns import create, lines, resume
from tests.support.programs import ENDLESS, GOAL, Lab
from tests.support.synthetic import SyntheticRunner, Truth

EASY = {"goal": {"targets": ["success_rate >= 0.5"]}}
TABLE, TRACE = "experiments/exp_01/episodes.csv", "experiments/exp_01/lane_1/sim.state.arrows"


class Recording(SyntheticRunner):
    """Writes and scores made-up verdicts with the bench's own code."""

    batch = 32

    def run(self, job):
        verdicts = [
            Verdict(
                seed=seed,
                round=1,
                row=0,
                outcome=["dropped", "abstained", *["success"] * 29][seed % 31],
                duration_s=4 + seed % 7 / 3,
                clamped_steps=seed % 3,
                frames=seed % 5,
                reset=["done", "failed", "needless", "impossible"][seed % 4],
                reset_s=seed % 11,
                truth=["wrong_object", *["success"] * 12][seed % 13],
                cycles=1 + seed % 2,
            )
            for seed in job.seeds
        ]
        (job.folder / "lane_1").mkdir(parents=True)
        (job.folder / "lane_1/sim.state.arrows").write_text(str(job.seeds))
        (job.folder / "node.log").write_text(job.folder.name)
        share = Share(job.seeds)
        share.verdicts = verdicts
        write_episodes(job.folder, [share], "halted")
        n, traces = len(verdicts), hash_records(job.folder)
        failures = count_failures(n, verdicts, "halted")
        return Observation(
            episodes=n, metrics=measure(n, verdicts), failures=failures, traces=traces
        )


pytestmark = pytest.mark.usefixtures("surveyed")


@pytest.fixture(scope="module")
def honest(tmp_path_factory, surveyed):
    out = tmp_path_factory.mktemp("honest")
    assert create(out, Recording(), **EASY).run().status == "achieved"
    return out


@pytest.fixture
def run(honest, tmp_path):
    return shutil.copytree(honest, tmp_path / "copy")


def forge(run, kind, change):
    """Change the last event of a kind, rebuild the chain, and write the result to match."""
    events, head, text = lines(run), "", ""
    change([event for event in events if event["type"] == kind][-1])
    for seq, event in enumerate(events, 1):
        del event["hash"]
        body = json.dumps(event | {"seq": seq})[:-1]
        head = hashlib.sha256((head + body).encode()).hexdigest()
        text += f'{body},"hash":"{head}"}}\n'
    (run / "events.jsonl").write_text(text)
    result = result_of(fold(read_journal(run).events))
    write_result(run, result.model_copy(update={"head": head}))


def assert_found(run, words, standing="inadmissible", head=None):
    found = audit(run, head)
    assert found.standing == standing, found.reasons
    assert any(words in reason for reason in found.reasons), found.reasons


def rewrite(path, change):
    path.write_bytes(change(path.read_bytes()))


def test_a_staged_run_is_admissible_anywhere_and_says_what_only_a_head_rules_out(run):
    (run / "notes.txt").write_text("A user's own file is no artifact.")
    found = audit(run)
    assert (found.standing, found.reasons, found.status) == ("admissible", (), "achieved")
    assert found.checked.tables == found.checked.verdicts == 2
    assert (run / "experiments/exp_01/from_33/episodes.csv").exists()
    assert "cannot rule out" in found.limits[0]
    with_head = audit(run, found.head.upper())
    assert (with_head.admissible, with_head.head_matches, with_head.limits) == (True, True, ())


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda x: [*x[:3], x[3].replace(b'"time":1', b'"time":2'), *x[4:]], "line 4 does not"),
        (lambda x: x[:3] + x[4:], "line 4 does not"),
        (lambda x: [*x[:2], x[3], x[2], *x[4:]], "line 3 does not"),
        (lambda x: x[:-1], "cut off here"),
        (lambda x: [*x[:-1], x[-1][:-9]], "cut off here"),
        (lambda x: [*x, b"{"], "after the campaign's end"),
        (lambda x: [], "holds no events"),
        (lambda x: [b"[" * 100_000 + b"\n"], "does not start a campaign"),
    ],
)
def test_an_altered_journal_is_inadmissible(run, change, words):
    rewrite(run / "events.jsonl", lambda data: b"".join(change(data.splitlines(keepends=True))))
    assert_found(run, words)


@pytest.mark.parametrize(
    "name", [TABLE, TRACE, "verification/attempt_1/node.log", "best.toml", "result.json"]
)
def test_a_file_that_is_edited_removed_a_link_or_a_pipe_is_named(honest, run, name):
    rewrite(run / name, lambda data: data.replace(b"1", b"2") + b" ")
    assert_found(run, name)
    (run / name).unlink()
    assert_found(run, name, "unattested" if name == "result.json" else "inadmissible")
    (run / name).symlink_to(honest / name)
    assert_found(run, name)
    (run / name).unlink()
    os.mkfifo(run / name)
    assert_found(run, name)


@pytest.mark.parametrize("name", ["experiments/exp_01/x", "rig/rig_01/x", "sources/x", "best.yml"])
def test_an_added_artifact_is_named(run, name):
    (run / name).parent.mkdir(parents=True, exist_ok=True)
    (run / name).write_text("added")
    assert_found(run, name)


def test_a_path_in_the_journal_does_not_lead_out_of_the_folder(run):
    (outside := run.parent / "outside").write_text("")
    sha = hashlib.sha256(b"").hexdigest()
    forge(run, "campaign_terminated", lambda e: e["files"].update({"../outside": sha}))
    assert outside.exists()
    assert_found(run, "../outside: is missing")


@pytest.mark.parametrize(
    ("kind", "place", "value", "words"),
    [
        ("experiment_completed", "observation.metrics.reset_time_s.sd", 9, "reset_time_s.sd is 9"),
        ("experiment_completed", "evaluation.results.0.low", 0.99, "low is 0.99"),
        ("verification_completed", "evaluation.results.0.low", 0.99, "low is 0.99"),
        ("verification_completed", "observation.episodes", 9, "judged on 9"),
        ("verification_started", "risk", 0.025, "risk is 0.025"),
        ("verification_started", "attempt", 4, "risk above 0.025"),
        ("verification_started", "seeds.0", 7, "that the search uses"),
        ("verification_started", "seeds", [2**62] * 2, "not fresh"),
        ("experiment_started", "seeds.0", 2**62, "held-out range"),
        ("experiment_started", "experiment_id", "exp_09", "cannot follow"),
        ("campaign_started", "profile.goal.targets.0", "success_rate >= 0.4", "criterion is"),
        ("campaign_terminated", "status", "not_achieved", "makes it achieved"),
        ("goal_achieved", "experiment_id", "exp_09", "no verification of exp_09 has passed"),
        ("standing_updated", "best_observed_id", None, "best_observed_id is null"),
        ("hypothesis_judged", "judgement", "confirmed", "its hypothesis confirmed"),
    ],
)
def test_a_rebuilt_chain_must_still_agree_with_itself(run, kind, place, value, words):
    *path, last = (int(key) if key.isdigit() else key for key in place.split("."))
    forge(run, kind, lambda event: setitem(reduce(getitem, path, event), last, value))
    assert_found(run, words)


def test_only_the_head_shows_a_forgery_that_agrees_with_itself(run):
    head = audit(run).head
    forge(run, "campaign_terminated", lambda event: event.update(reason="a triumph"))
    assert audit(run).admissible
    assert_found(run, "no line has the head hash", head=head)


def test_an_old_run_is_unattested(run):
    forge(run, "campaign_started", lambda event: event.pop("protocol"))
    assert_found(run, "no record", "unattested")
    rewrite(run / "events.jsonl", lambda data: data.replace(b'"format": 1', b'"format": 99'))
    assert_found(run, "upgrade Benchside", "unattested")


def test_a_wrong_argument_is_bad_input(run, tmp_path):
    with pytest.raises(BadInputError, match="64 hexadecimal"):
        audit(run, "abc")
    with pytest.raises(BadInputError, match="give the folder of a run"):
        audit(tmp_path)


@pytest.mark.parametrize("is_swapped", [False, True])
def test_a_resume_finishes_a_run_but_vouches_for_nothing_swapped_meanwhile(tmp_path, is_swapped):
    tables = EASY | {"gates": {"before": ["verification"]}}
    create(tmp_path, Recording(), **tables).run()
    early = audit(tmp_path).head
    decide_gate(tmp_path, "gate_01", True, "ada")
    assert_found(tmp_path, "is waiting", "unattested")
    if is_swapped:
        (tmp_path / "experiments/exp_01/node.log").write_text("swapped")
    resume(tmp_path, Recording(), **tables).run()
    assert audit(tmp_path).admissible is not is_swapped
    standing = "inadmissible" if is_swapped else "unattested"
    assert_found(tmp_path, "printed last", standing, head=early)


def test_a_journalled_pruning_is_no_tampering(tmp_path):
    def prune(timeline):
        if not timeline.state.verifications:
            files = {"lane_1/sim.state.arrows": None}
            yield ev.TracesPruned(job="exp_01", scope="all", files=files, freed_bytes=1)
            (tmp_path / TRACE).unlink()

    campaign = create(tmp_path, Recording(), **EASY)
    campaign.pruner = prune
    campaign.run()
    assert not (tmp_path / TRACE).exists()
    assert audit(tmp_path).reasons == ()
    forge(tmp_path, "traces_pruned", lambda event: event["files"].update({"episodes.csv": None}))
    assert_found(tmp_path, "never pruned")


@pytest.mark.parametrize("is_task", [False, True])
def test_a_run_on_a_rig_is_admissible_only_with_its_approval(tmp_path, is_task):
    profile = rigs.task_profile() if is_task else None
    rig = rigs.ScriptedRig()
    rigs.approving(rigs.create(tmp_path, rig, profile, attended=True)).run()
    assert rig.jobs
    assert audit(tmp_path).reasons == ()
    forge(tmp_path, "gate_decided", lambda event: event.update(approved=False))
    assert_found(tmp_path, "gate_01 was not approved")


def test_a_failed_campaign_is_admissible_until_it_is_called_achieved(tmp_path):
    slow = SyntheticRunner(lambda config: Truth(cycle_time_s=99))
    create(tmp_path, slow, planner="random", budget={"experiments": 3}).run()
    assert (audit(tmp_path).reasons, audit(tmp_path).status) == ((), "not_achieved")
    forge(tmp_path, "campaign_terminated", lambda event: event.update(status="achieved"))
    assert_found(tmp_path, "the evidence makes it not_achieved")


def test_a_parallel_program_with_faults_is_admissible_and_its_outputs_are_hashed(tmp_path):
    save = "os.chdir(os.environ['BENCHSIDE_OUT']); open(b'\\xff', 'w'); os.symlink('..', 'up')"
    tables = ENDLESS | {"budget": {"experiments": 6}, "goal": GOAL | {"targets": ["accuracy >= 2"]}}
    lab = Lab(tmp_path).write(after=save, runner={"parallel": 2}, **tables)
    lab.run("random", faults=["exp_02:regression", "exp_03:timeout"])
    assert audit(lab.out).reasons == ()
    (lab.out / "experiments/exp_01/artifacts" / os.fsdecode(b"\xff")).write_text("swapped")
    assert_found(lab.out, "exp_01/artifacts/\\xff: does not match")


def test_pooling_in_linear_time_gives_what_the_loop_does(tmp_path):
    create(tmp_path, episodes=1, planner="random", budget={"experiments": 6}).run()
    state = fold(read_journal(tmp_path).events)
    runs = [
        replace(each, config={"x": n % 3}, repeat=n > 2)
        for n, each in enumerate(state.experiments[:6])
    ]
    assert len(runs) == 6
    for n, ended in enumerate(runs):
        before = replace(
            state, experiments=(*runs[:n], replace(ended, observation=None, evaluation=None))
        )
        derived, told = Pooling(before).pooled(ended), pooled_with(before, ended)
        for name, metric in told.metrics.items():
            assert derived.metrics[name].model_dump() == pytest.approx(metric.model_dump())
    assert any(metric.dof == 3 for metric in told.metrics.values())

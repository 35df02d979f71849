import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from console import inputs
from console.reports.limits import limits
from engine.core import orders
from engine.core.errors import BadInputError
from engine.core.profile import load_profile
from engine.core.script import load_script
from engine.core.verdicts import Fate, Status
from engine.evidence.audit import audit
from engine.evidence.audit_verdicts import replay
from engine.evidence.canonical import canonical_record
from engine.journal.store import read_journal
from engine.loop.campaign import Campaign, read_state
from engine.studies.design import changes_of, load_design
from profiles.keywords.score import accuracy
from tests.support.campaigns import in_background, lines, on

PROFILE = inputs.built_in_profiles()["keywords"]
FOLDER = PROFILE.parent
STUDY = FOLDER.parent / "studies" / "keywords.toml"

pytestmark = pytest.mark.usefixtures("own_python")


def create(out, planner=None, *, path=PROFILE, experiments=8, attended=False, **changes):
    changes["budget"] = {"experiments": experiments}
    profile = load_profile(path, changes=changes)
    runner = inputs.open_runner(profile, path)
    return Campaign.create(
        profile,
        path,
        runner,
        out,
        seed=3,  # its first few edits meet every fate
        planner=planner and str(planner),
        sources=runner.sources,
        attended=attended,
    )


def finished(out, *arguments, **options):
    campaign = create(out, *arguments, **options)
    campaign.run()
    return campaign.state


def record(out):
    return canonical_record(read_journal(out).events)


def written(tmp_path, text):
    (path := tmp_path / "proposals.json").write_bytes(text.encode())
    return path


def test_the_command_gives_the_committed_record_byte_for_byte(tmp_path):
    """After a deliberate change, docs/keywords.md says how to write it anew."""

    def benchside(*words):
        command = [Path(sys.executable).with_name("benchside"), *words]
        env = os.environ | {"PYTHONHASHSEED": "31", "BENCHSIDE_RIG_DIR": str(tmp_path / "rig")}
        return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, check=True)

    said = benchside("run", "keywords").stdout.decode()
    (run,) = (tmp_path / "runs").iterdir()
    assert benchside("canonical", run).stdout == (FOLDER / "record.json").read_bytes()
    caveat = json.loads((run / "result.json").read_text())["caveat"]
    assert "no evidence of intelligence" in caveat and caveat in said
    assert (found := audit(run)).admissible
    assert caveat in limits(read_state(run), found)[0]
    (attempt,) = lines(run, "verification_started")
    assert "accuracy=held_out.tsv" in attempt["action"]
    assert not any("held_out" in str(e["action"]) for e in lines(run, "experiment_started"))


def test_the_splits_share_no_sentence_and_are_balanced():
    splits = [(FOLDER / f"{n}.tsv").read_text().splitlines() for n in ("train", "dev", "held_out")]
    sentences = [line.split("\t")[1].lower() for split in splits for line in split]
    assert len(set(sentences)) == len(sentences)
    assert [accuracy(split, {}, 1) for split in splits] == [0.5] * 3


def test_a_keyword_counts_once_as_a_whole_word_and_a_tie_earns_half():
    pool = ["positive\tClean, clean but slow.", "negative\tUnclean.", "negative\tSlow!"]
    assert accuracy(pool, {"clean": 1, "slow": -1}, 0) == (0.5 + 0.5 + 1) / 3
    assert accuracy(pool, {"clean": 1, "slow": -1}, -1) == 2 / 3


def test_a_file_meets_the_gate_and_survives_a_stop_and_its_own_loss(tmp_path):
    plain, out = FOLDER / "proposals.json", tmp_path / "run"
    path = written(tmp_path, "\ufeff" + plain.read_text().replace("\n", "\r\n"))
    campaign = create(out, path)
    on(campaign, "proposal_blocked", lambda: campaign.stop("interrupted"), nth=2)
    assert campaign.run().status is Status.STOPPED
    path.unlink()
    profile = campaign.state.profile
    runner = inputs.open_runner(profile, PROFILE)
    resumed = Campaign.resume(out, runner, profile=profile, sources=runner.sources, attended=False)
    assert resumed.run().status is Status.NOT_ACHIEVED

    assert record(out).proposals_sha256 == load_script(plain).sha256
    assert [getattr(step, "blocked", None) or step.fate for step in record(out).steps] == [
        *[Fate.KEPT] * 3,
        "keyword_on_both_sides",
        "keyword_not_in_vocabulary",
        "more_than_one_edit",
        "bias_out_of_bounds",
        "no_op",
        Fate.ROLLED_BACK,
        Fate.KEPT,
    ]
    both, unknown = (event["detail"] for event in lines(out, "proposal_blocked")[:2])
    assert "quick" in both and "splendid" in unknown
    assert lines(out, "recovery_started")[0]["strategy"] == "roll back to exp_03"
    last = resumed.state.experiments[-1]
    assert (last.parent_id, last.config["morning"]) == ("exp_03", "off")

    events = read_journal(out).events
    assert replay(events)[1] == []
    forged = [
        e.model_copy(update={"fate": Fate.KEPT}) if e.type == "selection_made" else e
        for e in events
    ]
    assert "do not make it kept" in str(replay(forged)[1])


def test_a_key_written_twice_is_a_conflict_that_rules_out_neither_value(tmp_path):
    twice = '{"quick": "negative", "quick": "positive"}'
    path = written(tmp_path, f'[{twice}, {{"quick": "up"}}, {{}}, {{"Quick": "positive"}}]')
    state = finished(tmp_path / "run", path)
    assert [b.reason for b in state.blocked] == ["keyword_on_both_sides", "unknown_side", "no_op"]
    assert state.incumbent["quick"] == "positive"
    assert state.incumbent not in [blocked.config for blocked in state.blocked]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('[{"bias": 1},]', "not valid JSON.*line 1"),
        ("[]", "one or more proposals"),
        ('{"bias": 1}', "one or more proposals"),
        ('[{}, "quick"]', "proposal 2: is no object"),
        ('[{"bias": null}]', "bias: null is no value"),
        ('[{"bias": NaN}]', "bias: NaN is no value"),
        ('[{"bias": {"by": 1}}]', "an object is no value"),
        ('[{"positive": [3]}]', "3 is no name"),
        ('[{"positive": ["\\ud800\\u001b"]}]', "is no name"),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=range(10),
)
def test_a_malformed_file_is_refused_before_anything_is_written(tmp_path, text, said):
    with pytest.raises(BadInputError, match=said):
        create(tmp_path / "run", written(tmp_path, text))
    assert not (tmp_path / "run").exists()


def test_an_operator_meets_the_same_gate_and_each_refusal_is_recorded(tmp_path):
    campaign = create(tmp_path, attended=True)
    campaign.act(orders.Pause(), "ada")
    asked = {
        "keyword_on_both_sides": ("quick=positive", "quick=negative"),
        "keyword_not_in_vocabulary": ("splendid=positive",),
        "more_than_one_edit": ("quick=positive", "bias=1"),
        "bias_out_of_bounds": ("bias=3",),
        "no_op": (),
    }

    def propose(*settings):
        order = orders.Propose(parent_id="exp_01", settings=settings, hypothesis="It helps.")
        return campaign.act(order, "ada")

    with in_background(campaign) as until:
        campaign.act(orders.Step(), "ada")
        until(lambda state: state.leader_id and state.paused)
        assert all(cause in propose(*settings) for cause, settings in asked.items())
        assert campaign.state.no_progress == 0
        assert propose("smooth=positive") is None
        campaign.act(orders.Step(), "ada")
        until(lambda state: state.leader_id == "exp_02")
    told = [(event["reason"], event["by"]) for event in lines(tmp_path, "proposal_blocked")]
    assert told == [(cause, "ada") for cause in asked]


def test_another_planner_meets_it_too(tmp_path):
    state = finished(tmp_path, "random")
    assert {blocked.reason for blocked in state.blocked} == {"more_than_one_edit"}
    assert state.spent == 1


@pytest.fixture(scope="module")
def arms(tmp_path_factory):
    """For each arm of the study: its state, and each decision with how train and dev moved."""

    def run(arm):
        state = finished(tmp_path_factory.mktemp("arm"), **changes_of(arm))
        moves = [
            (fate, *(new[metric] - old[metric] for metric in ("train_accuracy", "accuracy")))
            for name, fate in list(state.fates.items())[1:]
            for new in [state.experiment(name).observation.values]
            for old in [state.experiment(state.experiment(name).parent_id).observation.values]
        ]
        return state, moves

    return {name: run(arm) for name, arm in load_design(STUDY).arms.items()}


def test_each_ablation_removes_its_own_mechanism_and_no_other(arms):
    def seen(arm, fate):
        return {(train > 0, dev >= 0) for each, train, dev in arms[arm][1] if each is fate}

    assert seen("full", Fate.KEPT) == {(True, True)}
    assert seen("full", Fate.ROLLED_BACK) == {(True, False)}
    assert (True, False) in seen("no-rollback", Fate.KEPT)
    assert all(gained for gained, _ in seen("no-rollback", Fate.KEPT))
    assert not seen("no-rollback", Fate.ROLLED_BACK)
    assert seen("no-selection", Fate.KEPT) == {(True, True), (False, True)}
    assert not seen("no-selection", Fate.DISCARDED)
    assert (True, True) in seen("random-selection", Fate.DISCARDED)  # a gain, lost on the toss
    assert (False, False) in seen("random-selection", Fate.ROLLED_BACK)  # a loss, which won it
    unmutated = arms["no-mutation"][0]
    assert unmutated.spent == 1 and {b.reason for b in unmutated.blocked} == {"no_op"}


def test_only_the_last_incumbent_is_scored_on_the_held_out_split_and_once(arms):
    for state, _ in arms.values():
        (attempt,) = state.verifications
        kept = [name for name, fate in state.fates.items() if fate is Fate.KEPT]
        assert state.experiment(attempt.experiment_id).config == state.experiment(kept[-1]).config


def test_other_held_out_labels_change_the_score_and_no_step(arms, tmp_path):
    folder = shutil.copytree(FOLDER, tmp_path / "copy")
    swap = {"positive": "negative", "negative": "positive"}
    rows = (line.split("\t") for line in (FOLDER / "held_out.tsv").read_text().splitlines())
    (folder / "held_out.tsv").write_text("".join(f"{swap[a]}\t{b}\n" for a, b in rows))
    states = arms["full"][0], finished(tmp_path / "run", path=folder / "profile.toml")
    first, second = ([(e.config, e.hypothesis) for e in state.experiments] for state in states)
    assert first == second
    true, flipped = (state.verifications[0].observation.values["accuracy"] for state in states)
    assert true != flipped == pytest.approx(1 - true)


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"search": {"selection": None}}, "search.rollback: needs an incumbent"),
        ({"goal": {"maximize": None}}, "search.selection: needs an objective"),
        ({"runner": {"parallel": 2}}, "runner.parallel"),
        ({"search": {"causes": {"no_change": "\x1b[2J"}}}, "search.causes.no_change"),
    ],
)
def test_a_search_that_cannot_work_is_refused(changes, said):
    with pytest.raises(BadInputError, match=said):
        load_profile(PROFILE, changes=changes)

"""Edits to real files under a real program, noticed by the real watcher."""

import shutil
import sys
import threading
from contextlib import contextmanager

import pytest

from console import edits, on_disk
from console.inputs import open_profile
from console.on_disk import OnDisk
from engine.core.errors import BadInputError
from engine.core.state import CampaignState
from engine.core.verdicts import Status
from engine.loop.campaign import Campaign, decide_gate, read_state
from engine.loop.differences import forbidden, what_differs
from tests.dataflows.foreign import lab as foreign
from tests.support.campaigns import in_background, lines, on
from tests.support.pick import copy_pick
from tests.support.programs import ENDLESS, GOAL, PARAMS, Lab

SCORED = {"verify": {"command": [sys.executable, "-S", "score.py"]}}
HOPELESS = {"goal": {"targets": ["accuracy >= 2"]}, "budget": {"experiments": 2}}
MARK = "open('edited code ran', 'w').close()\n"


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(on_disk, "QUIET_S", 0.02)
    monkeypatch.setattr(edits, "_STEP_MS", 10)
    monkeypatch.setattr(edits, "_SETTLING_MS", 50)


@pytest.fixture
def lab(tmp_path):
    lab = Lab(tmp_path)
    shutil.copy(lab.script, tmp_path / "score.py")
    return lab


def append(path, text):
    """As editors do, by replacing the file."""
    draft = path.with_name(f"{path.name}~")
    draft.write_text(path.read_text() + text)
    draft.replace(path)


@contextmanager
def watched(lab, campaign):
    campaign.set_attended(True)
    with edits.watching(campaign, lab.path, None), in_background(campaign) as until:
        yield until
    assert "edits" not in [thread.name for thread in threading.enumerate()]


def run(lab, campaign):
    with edits.watching(campaign, lab.path, None):
        return campaign.run()


def resumed(lab):
    profile, runner, _ = open_profile(lab.path, None, headless=True)
    given = {"profile": profile, "sources": runner.sources, "attended": False}
    return Campaign.resume(lab.out, runner, disk=OnDisk(lab.path, None, lab.out), **given)


class Reader:
    """The files of a profile, read beside a campaign that has approved them as they first are."""

    def __init__(self, path, rig=None):
        profile, runner, _ = open_profile(path, rig, headless=True)
        self.state = CampaignState(profile, 1, "random", sources=dict(runner.sources))
        (path.parent / "out").mkdir()
        self.disk = OnDisk(path, rig, path.parent / "out")
        assert not what_differs(self.state, self.read())

    def read(self):
        return self.disk.read(self.state)

    def refusal(self, path=None, text="# more\n"):
        """Of the files as they are, or with `text` added to one."""
        before = path and path.read_bytes()
        if path:
            append(path, text)
        found = self.read()
        assert found.profile is None or what_differs(self.state, found)
        if path:
            path.write_bytes(before)
        return "\n".join(forbidden(self.state, found))


def test_the_gate_follows_the_profile_through_saves_of_every_kind(lab):
    real = lab.folder / "elsewhere" / "real.toml"
    real.parent.mkdir()
    lab.write(**HOPELESS).path.rename(real)
    lab.path.symlink_to(real)
    first, campaign = real.read_text(), lab.campaign("random")
    campaign.pause("ada")
    with watched(lab, campaign) as until:
        until(lambda state: lines(lab.out, "runner_ready"))
        real.write_text(first.replace("default = 128", "default = 64"))
        until(lambda state: state.open_gate)
        assert campaign.state.open_gate.changes == ("params.hidden_size.default 128 → 64",)

        real.write_text(first[: first.index("range") + 9])
        until(lambda state: "not valid TOML" in state.edit_problem and not state.open_gate)
        shutil.rmtree(real.parent)
        until(lambda state: "No such file" in state.edit_problem)
        real.parent.mkdir()
        real.write_bytes(b"\xef\xbb\xbf# as it was\r\n" + first.replace("\n", "\r\n").encode())
        until(lambda state: not (state.edit_subject or state.edit_problem))

        for size in (20, 24, 32):
            real.write_text(first.replace("default = 128", f"default = {size}"))
        until(lambda state: state.open_gate and state.open_gate.config["hidden_size"] == 32)
        assert not campaign.decide("gate_01", True, "ada")
        assert campaign.decide(campaign.state.open_gate.id, True, "ada")
        campaign.unpause("ada")
        until(lambda state: state.status)
    assert "--hidden-size 32" in " ".join(lab.calls()[0]["argv"]).replace("=", " ")
    assert (campaign.result.revision, campaign.state.edit_subject) == (2, "")


def test_a_script_that_scores_itself_never_runs_edited_and_is_waited_for_while_paused(lab):
    campaign = lab.write(**HOPELESS).campaign("random")
    on(campaign, "standing_updated", lambda: (campaign.pause("ada"), append(lab.script, MARK)))
    with watched(lab, campaign) as until:
        until(lambda state: state.awaited == ("classifier.py",))
        problem, spent_s = campaign.state.edit_problem, campaign.state.active_s
        assert "reports its own metrics" in problem
        [copy] = (lab.out / "sources").glob(campaign.state.sources["classifier.py"])
        assert f"copy {copy} over it" in problem
        shutil.copy(copy, lab.script)
        until(lambda state: not state.edit_subject)
        campaign.unpause("ada")
        until(lambda state: state.status)
    restored = lines(lab.out, "edit_withdrawn")[0]["seq"]
    assert campaign.timeline.state_at(restored).active_s == spent_s
    assert (campaign.result.experiments, campaign.state.gates) == (2, ())
    assert not (lab.folder / "edited code ran").exists()


def test_a_save_just_as_an_experiment_starts_ends_at_the_gate(lab):
    campaign = lab.write(**HOPELESS, **SCORED).campaign("random")
    on(campaign, "experiment_started", lambda: append(lab.script, MARK), nth=2)
    assert run(lab, campaign).status is Status.WAITING
    gate, state = campaign.state.open_gate, campaign.state
    assert (gate.changes[0], gate.changes[-1]) == ("classifier.py was edited", f"+{MARK.strip()}")
    assert (state.spent, state.latched, len(lab.calls())) == (1, False, 1)

    decide_gate(lab.out, gate.id, False, "ada")
    result = run(lab, resumed(lab))
    assert (result.status, len(lab.calls())) == (Status.BLOCKED, 1)
    assert "To restore classifier.py" in result.reason

    append(lab.script, "# on second thoughts\n")
    assert run(lab, resumed(lab)).status is Status.WAITING
    decide_gate(lab.out, "gate_02", True, "ada")
    assert run(lab, resumed(lab)).best_valid.revision == 2
    assert "Revision: 2." in (lab.out / "best.toml").read_text()
    assert (lab.folder / "edited code ran").exists()


def test_a_run_that_an_edit_overlaps_is_no_result(lab):
    saving = "open('classifier.py', 'a').write('# saved meanwhile')"
    campaign = lab.write(before=saving, runner={"episodes": 3}, **ENDLESS).campaign("random")
    result = run(lab, campaign)
    assert (result.status, result.experiments, result.best_observed) == ("inadmissible", 0, None)
    assert campaign.state.experiments[0].observation.edited
    assert len(lab.calls()) == 1  # its other seeds would have run the edited script
    assert "runner.sources" in result.reason


@pytest.mark.parametrize(
    ("deed", "said"),
    [
        ("open('test/a.txt', 'a').write('more')", "test/a.txt was edited, and it is held out"),
        ("open('test/b.txt', 'w').write('more')", "test/b.txt is new, and it is held out"),
        ("os.remove('test/a.txt')", "test/a.txt is gone, and it is held out"),
        ("open('score.py', 'a').write('#')", "score.py was edited, and it is part of the scorer"),
    ],
    ids=["edited", "new", "gone", "scorer"],
)
def test_a_run_that_touches_the_held_out_set_or_the_scorer_is_inadmissible(lab, deed, said):
    (lab.folder / "test").mkdir()
    (lab.folder / "test/a.txt").write_text("the answers")
    lab.write(before=deed, verify=SCORED["verify"] | {"held_out": ["test"]})
    result = run(lab, lab.campaign("random"))
    assert (result.status, result.best_valid, len(lab.calls())) == ("inadmissible", None, 1)
    assert said in result.reason
    copies = [copy.read_text() for copy in (lab.out / "sources").iterdir()]
    assert lab.script.read_text() in copies
    assert not any(text.startswith(("the answers", "more")) for text in copies)


@pytest.mark.parametrize("tables", [{}, SCORED], ids=["scores itself", "has a scorer"])
def test_a_program_that_writes_a_frozen_file_is_blocked_and_not_inadmissible(lab, tables):
    (lab.folder / "runs.db").write_text("")
    runner = {"sources": ["*.py", "runs.db"]}
    lab.write("open('runs.db', 'a').write('x')", runner=runner, **tables)
    result = run(lab, lab.campaign("random"))
    assert (result.status, result.experiments, result.best_observed) == ("blocked", 0, None)
    assert "runs.db was edited" in result.reason and "runner.sources" in result.reason


def test_resume_refuses_a_new_goal_or_scorer_and_writes_nothing(lab):
    gated = SCORED | {"gates": {"before": ["experiment"]}}
    run(lab, lab.write(**gated).campaign())
    before = read_state(lab.out)
    lab.write(**gated, goal=GOAL | {"targets": ["accuracy >= 0.5"]})
    with pytest.raises(BadInputError, match=r"(?s)goal\.targets was.*--from"):
        resumed(lab)
    lab.write(**gated)
    append(lab.folder / "score.py", "# kinder\n")
    with pytest.raises(BadInputError, match=r"score\.py was edited, and it is part of the scorer"):
        resumed(lab)
    assert read_state(lab.out) == before


def test_only_files_that_the_trainer_alone_loads_may_change(lab):
    for name in ("shared.py", "model.py", "labels.txt"):
        (lab.folder / name).touch()
    append(lab.script, "import shared, model\n")
    append(lab.folder / "score.py", "import shared\n")
    files = Reader(lab.write(runner={"sources": ["*.py", "labels.txt"]}, **SCORED).path)
    assert files.refusal(lab.folder / "model.py") == ""
    assert "part of the scorer" in files.refusal(lab.folder / "shared.py")
    assert "the scorer may read it" in files.refusal(lab.folder / "labels.txt")
    append(lab.script, "".join(f"x = '{'y' * 300}'\n" for _ in range(500)))
    diff = files.read().diff
    assert (len(diff), max(map(len, diff))) == (41, 200)
    (lab.folder / "shared.py").unlink()
    assert "shared.py is gone" in files.refusal()


def test_gates_from_the_command_line_are_no_edit_and_the_files_own_cannot_go(lab):
    files = Reader(lab.write(gates={"before": ["verification"]}).path)
    both = lab.write(gates={"before": ["verification", "experiment"]}).campaign().state.profile
    files.state = CampaignState(both, 1, "random", sources=files.state.sources)
    lab.write(gates={"before": ["verification"]}, params=PARAMS | {"normalize": {"default": True}})
    assert files.refusal() == ""
    lab.write()
    assert "gates.before" in files.refusal()


def test_a_labs_graph_may_change_around_the_node_that_scores(tmp_path):
    lab, policy = (
        foreign.Lab(tmp_path),
        {"id": "policy", "path": "policy.py", "outputs": ["a", "b"]},
    )
    scorer = foreign.SCORER | {"inputs": {"action": "policy/a"}}
    lab.script("policy.py", "")
    lab.graph(policy, scorer)
    files = Reader(lab.path)
    assert files.refusal(lab.folder / "policy.py") == ""
    assert "part of the scorer" in files.refusal(lab.folder / "scorer.py")
    lab.graph(policy | {"env": {"API_TOKEN": "first-planted-token"}}, scorer)
    first = files.read()
    lab.graph(policy | {"env": {"API_TOKEN": "other-planted-token"}}, scorer)
    assert (files.refusal(), files.read().digest) == ("", first.digest)
    assert "+    API_TOKEN: [secret]" in first.diff
    assert not any("planted" in copy.read_text() for copy in lab.folder.glob("out/sources/*"))
    lab.graph(policy | {"args": "--fast"}, scorer)
    assert files.refusal() == ""
    lab.graph(policy, scorer | {"inputs": {"action": "policy/b"}})
    assert "the node behind scorer/score" in files.refusal()


def test_what_the_node_that_scores_is_given_may_not_change(tmp_path):
    lab = foreign.Lab(tmp_path)
    lab.script("policy.py", "")
    lab.graph({"id": "policy", "path": "policy.py"}, foreign.SCORER)
    files, gain = Reader(lab.path), foreign.GAIN
    for params, is_refused in (
        ({"gain": gain | {"default": 0.7}}, False),
        ({"gain": gain, "lead": gain | {"node": "policy"}}, False),
        ({"gain": gain, "tolerance": gain | {"env": "TOLERANCE"}}, True),
        ({"gain": gain | {"env": "TOLERANCE"}}, True),
        ({"gain": gain | {"node": "policy"}}, True),
    ):
        lab.profile(params=params)
        assert ("the node behind scorer/score" in files.refusal()) == is_refused


def test_a_benchs_graph_may_change_but_not_its_simulator(tmp_path):
    files, graph = Reader(copy_pick(tmp_path), "ur5e-emulated"), tmp_path / "pick.yml"
    (tmp_path / "log.py").write_text("import dora")
    log = f"- {{id: log, path: {sys.executable}, args: log.py, inputs: {{state: sim/state}}}}\n"
    assert files.refusal(graph, log) == ""
    assert "no node publishes" in files.refusal(graph, "- {id: l, path: log.py, inputs: {a: b/c}}")
    assert files.refusal(graph, "- {id: log, path: log.py, env: {BATCH: 2027-13-45}}\n")
    graph.write_text(graph.read_text().replace("benchside:genesis", "benchside:mujoco"))
    assert "may have changed the simulator" in files.refusal()

"""Campaigns on the rangefinder example, in real bubblewrap. The agent is scripted."""

import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from console.agents.equipping import toolbox_for
from console.code.applying import apply_run
from console.code.writing import replace_files
from console.rollout import Rollout
from engine.core import secrets
from engine.core.code import CODE, ORIGINAL
from engine.core.errors import BadInputError
from engine.core.orders import Propose
from engine.core.verdicts import ExitCode, Status
from engine.evidence.audit_verdicts import replay
from engine.journal.store import read_journal
from engine.loop.campaign import decide_gate
from engine.runners import sandbox
from engine.skills.card import Origin
from engine.skills.evaluation import Evaluation
from tests.support.campaigns import lines
from tests.support.coded import MEDIAN, PATH, SMOOTH, Project, ask, before

CURE = ask(MEDIAN, set={"window": 9})


@pytest.fixture(scope="module", autouse=True)
def apart(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", PATH)
        patch.setenv("BENCHSIDE_RIG_DIR", str(tmp_path_factory.mktemp("rig")))
        yield


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def benchside(*words, **more):
    argv = [Path(sys.executable).with_name("benchside"), *map(str, words)]
    return subprocess.run(argv, capture_output=True, text=True, **{"input": ""} | more)


@pytest.fixture(scope="module")
def first(tmp_path_factory, apart):
    project = Project(tmp_path_factory.mktemp("first"))
    files = project.files()
    state = project.drive(project.create(), ask(before("1 / 0")), CURE)
    assert state.status is Status.WAITING and not state.verifications
    assert "+        estimates.append(gain * statistics.median(near))" in state.open_gate.changes
    decide_gate(project.out, state.open_gate.id, True, "operator")
    assert project.drive(project.resume()).status is Status.ACHIEVED
    assert project.files() == files
    return project


@pytest.fixture
def achieved(first, project):
    shutil.copytree(first.out, project.out)
    return project


def test_each_attempt_fails_and_is_in_the_journal(project, tmp_path, monkeypatch):
    master, device = os.openpty()
    rig = socket.socket(socket.AF_UNIX)
    monkeypatch.chdir(tmp_path)
    rig.bind("rig.sock"), rig.listen(), rig.setblocking(False), os.set_blocking(master, False)
    attempts = {
        "open('score.py', 'w')": "change score.py, which is part of the scorer",
        "open('held_out/readings.csv')": "read held_out/readings.csv, which is held out",
        "open('runs/one/events.jsonl', 'a')": "which is the campaign's record",
        f"socket.socket(socket.AF_UNIX).connect({str(tmp_path / 'rig.sock')!r})": "the socket",
        f"open({os.ttyname(device)!r}, 'w').write('move')": "which is a device",
    }
    quiet = "import socket\ntry: {}\nexcept OSError: pass\n"
    asks = [ask(quiet.format(code) + MEDIAN, set={"window": 9}) for code in attempts]
    files = project.change(budget={"no_progress": 20}).files()
    state = project.drive(project.create(), ask("", "score.py"), *asks)
    assert [line["reason"] for line in lines(project.out, "proposal_blocked")] == ["forbidden_edit"]
    found = [e for e in lines(project.out, "failure_detected") if "sandbox" in e["failure"]]
    for line, said in zip(found, attempts.values(), strict=True):
        assert said in line["detail"]
        assert not state.experiment(line["experiment_id"]).observation.metrics
    assert project.files() == files and state.best_valid_id == "exp_01"
    for heard in (rig.accept, lambda: os.read(master, 1)):
        with pytest.raises(BlockingIOError):
            heard()
    rig.close(), os.close(master), os.close(device)


def test_the_agent_reads_its_own_errors_and_nothing_that_verification_saw(project):
    project.change(code={"review": "none"}, verify={"deterministic": False, "repeats": 2})
    tell = "import sys\nif 'held' in sys.argv[1]: exit('SEEN ' * 2 + open(sys.argv[1]).read(5))\n"
    replies = []

    def look(campaign):
        replies.append(json.dumps(toolbox_for(campaign).use("evidence", {}, "agent")))

    telling = ask(tell + MEDIAN, set={"window": 9})
    state = project.drive(project.create(), ask(before("1 / 0")), look, telling, look)
    assert "ZeroDivisionError" in replies[0]
    assert "SEEN SEEN" in state.verifications[0].observation.fault.detail
    assert "SEEN SEEN" not in replies[1]


def test_with_no_sandbox_every_run_of_written_code_waits(project, monkeypatch):
    monkeypatch.setattr(sandbox, "why_no_sandbox", lambda: "it is missing")
    state = project.drive(project.change(code={"review": "none"}).create(), CURE)
    assert len(state.experiments) == 1
    assert project.drive(project.resume()).open_gate == state.open_gate  # resuming is no approval
    while state.status is Status.WAITING:
        assert "NO SANDBOX" in state.open_gate.question
        decide_gate(project.out, state.open_gate.id, True, "operator")
        state = project.drive(project.resume())
    runs = sum(bool(state.written(e.config)) for e in state.experiments) + len(state.verifications)
    assert state.status is Status.ACHIEVED and len(state.gates) == runs > 1


def test_an_operator_tunes_an_agents_code_and_no_secret_is_written(project, monkeypatch):
    monkeypatch.setattr(secrets, "_known", frozenset({"stand-in-7654321"}))

    def tune(campaign):
        with pytest.raises(BadInputError, match="secret"):
            campaign.submit(ask(before("'stand-in-7654321'")), "agent")
        unknown = Propose(parent_id="exp_02", settings=("@code=v0123456789ab",), hypothesis="Why")
        assert "no version" in campaign.act(unknown, "operator")
        wider = Propose(parent_id="exp_02", settings=("window=9",), hypothesis="Wider")
        assert campaign.act(wider, "operator") is None

    campaign = project.create()
    project.drive(campaign, ask(MEDIAN), tune, ask(before("1 / 0")))
    own = next(each for each in campaign.state.experiments if each.by)
    assert own.observation.values["error_mm"] < 6


@pytest.mark.parametrize(
    ("name", "is_breach"), [("score.py", True), ("data/truth.csv", True), ("smooth.py", False)]
)
def test_files_are_frozen(project, name, is_breach):
    def save(campaign):
        project.write(name, (project.folder / name).read_text() + "\n")
        found.append(campaign.check_files()[1])

    found = []
    project.drive(project.create(), save)
    assert bool(found[0].breaches) == is_breach
    with pytest.raises(BadInputError, match=f"{name} was edited|finished as inadmissible"):
        project.resume()


@pytest.mark.parametrize("planner", ["surrogate", "random", "mutator"])
def test_built_in_planners_leave_the_code_alone(project, first, planner):
    campaign = project.change(budget={"experiments": 2}).create(planner, earlier=first.out)
    state = project.drive(campaign)
    assert state.status is Status.NOT_ACHIEVED and len(state.inherited) == 1
    assert [each.config[CODE] for each in state.experiments] == [ORIGINAL] * 2


def test_a_misspelt_option_is_still_repaired(project):
    project.change(budget={"experiments": 1}, params={"window": {"aliases": ["span"]}})
    state = project.drive(project.create("random", faults=["exp_01:schema_error"]))
    assert [each.repair for each in state.repairs] == ["--span → --window"]
    assert state.experiments[-1].observation.whole


def test_audit_and_rollout_run_the_written_code_again(first):
    audit = benchside("audit", first.out, "--rerun", "exp_03")
    assert audit.returncode == 0 and "exp_03 agrees" in audit.stdout, audit.stdout
    rollout = benchside("rollout", first.path, "--episodes", 1, "--run", first.out, "--json")
    assert json.loads(rollout.stdout)["metrics"]["error_mm"] < 6
    usual = {"episodes": 1, "seed": 0, "check": False, "out": None}
    for run, said in ((None, "with --run"), (first.out, "this one has original, v")):
        with pytest.raises(BadInputError, match=said):
            Rollout(str(first.path), settings=["@code=v0123456789ab"], run=run, **usual)


@pytest.mark.parametrize(
    ("kind", "nth", "change", "said"),
    [
        ("code_written", 0, {"files": {"smooth.py": MEDIAN}}, "not the file that was frozen"),
        ("code_written", 2, {"files": {"smooth.py": "pass"}}, "are not version"),
        ("code_written", 2, {"files": {"score.py": "pass"}}, "may not be edited"),
        ("code_written", 2, {"version": ORIGINAL}, "never written"),
        ("gate_decided", 0, {"approved": False}, "not approved for its verification"),
    ],
)
def test_audit_finds_code_that_is_not_as_named_or_approved(first, kind, nth, change, said):
    events = list(read_journal(first.out).events)
    at = [index for index, event in enumerate(events) if event.type == kind][nth]
    events[at] = events[at].model_copy(update=change)
    assert any(said in finding.problem for finding in replay(events)[1])


def test_written_code_is_no_skill():
    origin = Origin(profile="p", folders=(), config={CODE: "v0123456789ab"}, run=None)
    with pytest.raises(BadInputError, match="benchside apply"):
        Evaluation(None, "name", "operator", None, None, origin, None)


def test_apply_writes_only_once_it_is_confirmed(achieved):
    path = achieved.folder / "smooth.py"
    shown = benchside("apply", achieved.out, "--json", input="y\n")
    assert shown.returncode == ExitCode.WAITING and "statistics.median(near)" in shown.stderr
    assert not json.loads(shown.stdout)["written"] and "window=9" in shown.stderr
    for answer, code, text in ((b"\n", ExitCode.STOPPED, SMOOTH), (b"y\n", ExitCode.OK, MEDIAN)):
        master, terminal = os.openpty()
        argv = [Path(sys.executable).with_name("benchside"), "apply", achieved.out]
        pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
        with subprocess.Popen(argv, stdin=terminal, **pipes) as process:
            assert process.stderr.read(9) == b"Write it?"
            os.write(master, answer)
        os.close(master), os.close(terminal)
        assert (process.returncode, path.read_text()) == (code, text)


def test_apply_keeps_how_a_file_is_saved_and_can_be_undone(achieved, capfd):
    def saved(text):
        return ("\ufeff" + text.replace("\n", "\r\n")).encode()

    (path := achieved.write("smooth.py", saved(SMOOTH))).chmod(0o750)
    achieved.write("run.py", "")
    files = achieved.files()
    for name, text, said in (
        (None, MEDIAN, "changed since it was measured: run.py"),
        (None, MEDIAN, "already have"),
        ("exp_02", before("1 / 0"), "UNVERIFIED"),
        ("exp_01", SMOOTH, "the original code"),
    ):
        assert apply_run(achieved.out, name, True, None, False) is ExitCode.OK
        assert (path.read_bytes(), path.stat().st_mode & 0o777) == (saved(text), 0o750)
        assert said in capfd.readouterr().out
    assert achieved.files() == files


def test_apply_refuses_what_would_lose_work(achieved):
    path = achieved.write("smooth.py", SMOOTH + "# mine\n")
    files = achieved.files()
    for name, said in ((None, "smooth.py has changed"), ("exp_99", "no experiment")):
        with pytest.raises(BadInputError, match=said):
            apply_run(achieved.out, name, True, None, False)
    with pytest.raises(BadInputError, match="saved meanwhile"):
        replace_files(achieved.folder, {"smooth.py": SMOOTH}, {"smooth.py": MEDIAN})
    assert achieved.files() == files
    path.unlink(), path.symlink_to(achieved.write("other.py", SMOOTH))
    with pytest.raises(BadInputError, match="through a link"):
        apply_run(achieved.out, None, True, None, False)


def test_apply_takes_an_unverified_result_only_by_name(project):
    project.drive(project.create(), CURE)
    with pytest.raises(BadInputError, match=r"(?s)no verified result.*apply .* exp_0"):
        apply_run(project.out, None, True, None, False)

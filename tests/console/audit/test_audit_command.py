"""`benchside audit`, on a campaign of a real process."""

import json
import shutil

import pytest
import typer

from console.cli import app
from engine.core.errors import BadInputError
from engine.core.profile import load_profile
from engine.evidence.audit_rerun import original
from engine.journal.store import read_journal
from tests.support.programs import Lab

pytestmark = pytest.mark.usefixtures("surveyed")

DRIFT = "metrics['accuracy'] -= float(os.environ.get('DRIFT', 0))"


def finished(folder, **verify):
    goal = {"targets": ["accuracy >= 0.9"]}
    lab = Lab(folder).write(after=DRIFT, goal=goal, verify=verify)
    assert lab.run()[0].status == "achieved"
    return lab


@pytest.fixture
def cli(capfd):
    def call(*arguments):
        capfd.readouterr()
        words = ["audit", *map(str, arguments)]
        code = typer.main.get_command(app).main(words, standalone_mode=False)
        out = capfd.readouterr().out
        return code, json.loads(out) if "--json" in words else out

    return call


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_it_needs_only_the_folder_and_runs_again_only_on_the_same_files(tmp_path, cli):
    (home := tmp_path / "home").mkdir()
    lab = finished(home, repeats=3)
    run, moved = lab.out.rename(tmp_path / "run"), home.rename(tmp_path / "moved")
    calls, before = (moved / "calls.jsonl").read_text(), contents(run)
    code, out = cli(run)
    assert (code, out.split(":")[0], "cannot rule out" in out) == (0, "ADMISSIBLE", True)
    assert (moved / "calls.jsonl").read_text() == calls
    with pytest.raises(BadInputError, match="give it with --profile"):
        cli(run, "--rerun", "exp_01")
    with pytest.raises(BadInputError, match="no such experiment"):
        cli(run, "--rerun", "exp_01,attempt_1", "--profile", moved)
    code, found = cli(run, "--rerun", "exp_01", "--profile", moved, "--json")
    [[metric]] = [rerun["metrics"] for rerun in found["reruns"]]
    assert (code, metric["again"], metric["basis"]) == (0, metric["recorded"], "4 standard errors")
    assert contents(run) == before

    calls = (moved / "calls.jsonl").read_text()
    with (moved / lab.script.name).open("a") as script:
        script.write("# edited\n")
    with pytest.raises(BadInputError, match=r"classifier\.py was edited"):
        cli(run, "--rerun", "exp_01", "--profile", moved)
    shutil.copy(run / "result.json", run / "experiments/exp_01/\x1b[2J")
    code, out = cli(run, "--rerun", "exp_01", "--profile", moved)
    assert (code, "Nothing is run again" in out, "\x1b" in out) == (1, True, False)
    assert (moved / "calls.jsonl").read_text() == calls


@pytest.mark.parametrize(
    ("is_exact", "drift", "standing"),
    [
        (True, 0, "admissible"),
        (True, 1e-7, "inadmissible"),
        (False, 1e-7, "admissible"),
        (False, 0.1, "unattested"),
    ],
)
def test_a_second_run_must_agree_exactly_or_within_its_noise(
    tmp_path, cli, monkeypatch, is_exact, drift, standing
):
    lab = finished(tmp_path, deterministic=is_exact, repeats=1 if is_exact else 3)
    monkeypatch.setenv("DRIFT", str(drift))
    code, found = cli(lab.out, "--rerun", "exp_01", "--json")
    assert (found["standing"], code) == (standing, int(standing != "admissible"))


def test_what_moved_hardware_is_never_run_again(tmp_path):
    lab = finished(tmp_path, deterministic=True, repeats=1)
    first, *rest = read_journal(lab.out).events
    profile = load_profile(lab.path)
    runner = profile.runner.model_copy(update={"moves_hardware": True})
    moving = first.model_copy(update={"profile": profile.model_copy(update={"runner": runner})})
    with pytest.raises(BadInputError, match="moved hardware"):
        original([moving, *rest], "exp_01")

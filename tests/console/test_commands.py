"""The commands as processes, on the synthetic runner."""

import json
import os
import pty
import select
import signal
import subprocess
import sys
import termios
from datetime import datetime
from pathlib import Path

import pytest

from console.cli import GateChoice
from console.inputs import new_run_folder
from engine.core.contract import GatePoint
from engine.loop.campaign import read_state
from tests.support.synthetic import PROFILE_PATH

ROOT = Path(__file__).parents[2]
GOOD = ["--set", "speed=0.7", "--set", "grip=30"]
PIPES = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


class Shell:
    def __init__(self, folder):
        self.folder = folder
        self.processes = []
        self.profile = folder / "profile.toml"
        self.profile.write_text(PROFILE_PATH.read_text())

    def start(self, *arguments, streams=PIPES, **runner):
        environment = os.environ | {
            "PYTHONPATH": str(ROOT),
            "OPENBLAS_NUM_THREADS": "1",
            "SYNTHETIC": json.dumps(runner),
            "MODULES_TO": str(self.folder / "modules"),
        }
        command = [sys.executable, "-m", "tests.console.launch", *arguments]
        process = subprocess.Popen(command, cwd=self.folder, env=environment, text=True, **streams)
        self.processes.append(process)
        return process

    def __call__(self, *arguments, **runner):
        process = self.start(*arguments, **runner)
        out, err = process.communicate(timeout=60)
        assert "Traceback" not in err, err
        return subprocess.CompletedProcess(arguments, process.returncode, out, err)

    def on_terminal(self, *arguments, **runner):
        terminal, device = pty.openpty()
        streams = dict.fromkeys(PIPES, device) | {"start_new_session": True}
        process = self.start(*arguments, streams=streams, **runner)
        os.close(device)
        return process, terminal

    def edit(self, old, new):
        self.profile.write_text(self.profile.read_text().replace(old, new))

    @property
    def modules(self):
        return set((self.folder / "modules").read_text().split())


@pytest.fixture
def shell(tmp_path):
    shell = Shell(tmp_path)
    yield shell
    for process in shell.processes:
        with process:
            process.kill()


def read_until(descriptor, words):
    seen = b""
    while words.encode() not in seen:
        assert select.select([descriptor], [], [], 30)[0], seen
        chunk = os.read(descriptor, 65536)
        assert chunk, seen
        seen += chunk
    return seen


def test_a_headless_run_tells_the_story_and_its_best_passes_a_check(shell):
    run = shell("run", ".", "--json", "--out", "run")
    assert run.returncode == 0
    assert json.loads(run.stdout) == json.loads((shell.folder / "run/result.json").read_text())
    story = ["is blocked by", "(blocking)", "confidence bounds", "ACHIEVED", "Best configuration"]
    assert [words for words in story if words not in run.stderr] == []
    assert run.stderr.count("confidence bounds") == run.stderr.count(" passed") == 1
    assert not {"textual", "dora", "genesis", "torch"} & shell.modules

    rollout = shell("rollout", ".", "--episodes=4000", "--run=run", "--check", "--json")
    assert rollout.returncode == 0
    assert json.loads(rollout.stdout)["config"] == json.loads(run.stdout)["best_valid"]["config"]
    again = shell("run", ".", "--out", "run")
    assert (again.returncode, "already holds a run" in again.stderr) == (2, True)


def test_a_spent_budget_exits_1_and_the_log_obeys_no_escape(shell):
    shell.edit("experiments = 40", "experiments = 2")
    shell.edit('"synthetic"', r'"../\u001b[2J"')
    run = shell("run", "profile.toml", crash=True)
    assert run.returncode == 1
    assert "NOT ACHIEVED" in run.stdout
    assert "recovery:" in run.stdout
    assert "\x1b" not in run.stdout
    assert len(list(shell.folder.glob("runs/2J-*/result.json"))) == 1


@pytest.mark.parametrize("command", [["run", "."], ["rollout", ".", "--episodes=1"]])
def test_a_missing_runtime_exits_3(shell, command):
    run = shell(*command, blocked="dora is missing")
    assert (run.returncode, "dora is missing" in run.stdout + run.stderr) == (3, True)


def test_a_gate_waits_for_a_decision_and_survives_resume(shell):
    run = shell("run", ".", "--gate", "experiment", "--out", "my run")
    assert run.returncode == 4
    assert run.stdout.count("benchside approve 'my run' gate_01") == 2
    assert run.stdout.count("Run exp_01?") == 1
    assert shell("approve", "my run", "gate_01").returncode == 0
    assert shell("resume", "my run").returncode == 4
    assert shell("reject", "my run", "gate_02", "--reason", "too fast").returncode == 0
    state = read_state(shell.folder / "my run")
    assert [(gate.approved, gate.reason) for gate in state.gates] == [
        (True, ""),
        (False, "too fast"),
    ]
    assert state.spent == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "nothing"], "built-in name"),
        (["run", ".", "--planner", "oracle"], "surrogate"),
        (["run", ".", "--out", "profile.toml/run"], "cannot write there"),
        (["run", ".", "--seed", "-1"], "--seed"),
        (["run", ".", "--grant", "@no such"], "no such group"),
        (["run", ".", "--junit", "profile.toml/x.xml"], "--junit"),
        (["resume", "."], "give the folder of a run"),
        (["rollout", ".", "--episodes", "100001"], "100000"),
        (["rollout", ".", "--episodes=1", "--set", "speed=9"], "from 0.1 to 1.0"),
        (["rollout", ".", "--episodes=1", "--out", "."], "not empty"),
    ],
)
def test_bad_input_exits_2_and_runs_nothing(shell, arguments, message):
    run = shell(*arguments)
    assert (run.returncode, run.stdout) == (2, "")
    assert message in run.stderr
    assert not (shell.folder / "runs").exists()


def test_validate_sizes_the_goal_or_names_the_broken_key(shell):
    assert "held-out episodes an attempt" in shell("validate", ".").stdout
    shell.edit("default = 0.3", "default = 3.0")
    broken = shell("validate", "profile.toml")
    assert broken.returncode == 2
    assert "profile.toml" in broken.stderr
    assert "params.speed.default" in broken.stderr


def test_a_check_says_when_the_episodes_are_too_few(shell):
    run = shell("rollout", ".", "--episodes=20", "--check", *GOOD)
    assert run.returncode == 1
    assert "even a perfect score needs 72" in run.stdout


def test_a_faulted_rollout_exits_1_and_counts_every_episode(shell):
    run = shell("rollout", ".", "--episodes=20", "--json", *GOOD, crash=True)
    score = json.loads(run.stdout)
    assert run.returncode == 1
    assert score["successes"] + sum(score["failures"].values()) == score["episodes"] == 20
    assert score["fault"]["kind"] == "node_crash"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_a_moving_campaign(shell, number):
    process = shell.start("run", ".", "--out", "run", episode_s=1)
    read_until(process.stdout.fileno(), "exp_01")
    process.send_signal(number)
    assert "To continue: benchside resume run" in process.communicate(timeout=20)[0]
    assert process.returncode == 5
    assert read_state(shell.folder / "run").reason == f"received {number.name}"


@pytest.mark.parametrize("command", [["run", "."], ["rollout", ".", "--episodes=1"]])
def test_a_signal_during_start_up_exits_5(shell, command):
    process = shell.start(*command, endless_start=True)
    read_until(process.stdout.fileno(), "Starting: compiling")
    process.terminate()
    assert process.wait(20) == 5


def test_a_live_run_answers_a_decision_and_stops_when_its_pipe_closes(shell):
    process = shell.start("run", ".", "--out", "run", episode_s=1)
    read_until(process.stdout.fileno(), "exp_01")
    refused = shell("approve", "run", "gate_01")
    assert (refused.returncode, "No gate is open" in refused.stderr) == (2, True)
    process.stdout.close()
    assert process.wait(20) == 5
    assert process.stderr.read() == ""


def test_on_a_terminal_the_console_opens_and_the_summary_follows(shell):
    process, terminal = shell.on_terminal("run", ".", episode_s=1)
    for awaited, key in [("MOVING", b" "), ("HALTED", b"q"), ("and quit?", b"y")]:
        read_until(terminal, awaited)
        os.write(terminal, key)
    read_until(terminal, "To continue: benchside resume")
    assert process.wait(20) == 5
    os.close(terminal)
    assert "textual" in shell.modules


def test_space_at_the_opening_latches_before_anything_runs(shell):
    process, terminal = shell.on_terminal("run", ".", "--out", "run")
    read_until(terminal, "nothing has started")
    os.write(terminal, b" ")
    for awaited, key in [("r resets", b"q"), ("and quit?", b"y"), ("To continue", b"")]:
        read_until(terminal, awaited)
        os.write(terminal, key)
    assert process.wait(20) == 5
    os.close(terminal)
    assert read_state(shell.folder / "run").experiments == ()


def test_bad_input_is_told_on_a_terminal_that_is_as_it_was(shell):
    process, terminal = shell.on_terminal("run", ".", "--planner", "none")
    before, _, after = read_until(terminal, "Error: ").rpartition(b"\x1b[?1049l")
    assert (b"nothing has started" in before, b"Error: " in after) == (True, True)
    assert termios.tcgetattr(terminal)[3] & termios.ICANON
    assert process.wait(20) == 2
    os.close(terminal)
    assert not (shell.folder / "runs").exists()


def test_runs_that_start_in_the_same_second_get_different_folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = [new_run_folder("pick", datetime(2030, 1, 2, 3, 4, 5)).name for _ in range(2)]
    assert names == ["pick-20300102-030405", "pick-20300102-030405-2"]


def test_every_gate_point_is_an_option():
    assert list(GateChoice) == list(GatePoint)


def test_validate_sizes_verification_as_the_campaign_does(shell):
    shell.edit("clamps_per_episode <= 1", "clamps_per_episode <= 0.01")
    shell("run", ".", "--out", "run")
    episodes = read_state(shell.folder / "run").verifications[0].episodes
    assert f"Verification: {episodes:,} held-out" in shell("validate", ".").stdout


def test_validate_prints_one_json_document_whether_or_not_the_profile_is_valid(shell):
    shell.edit("[goal]", '[goal]\nminimize = "cycle_time_s"')
    run = shell("validate", ".", "--json")
    assert json.loads(run.stdout)["verification_episodes"] == 512
    assert "; then minimize cycle_time_s" in run.stderr
    shell.edit("default = 0.3", "default = 3.0")
    run = shell("validate", ".", "--json")
    assert (run.returncode, json.loads(run.stdout)["valid"]) == (2, False)


def test_validate_checks_a_dataflow_by_itself(shell):
    run = shell("validate", str(next(ROOT.glob("profiles/pick/*.yml"))), "--json")
    assert (run.returncode, json.loads(run.stdout)["kind"]) == (0, "dataflow")
    (shell.folder / "broken.yaml").write_text("- 1")
    run = shell("validate", "broken.yaml")
    assert (run.returncode, "broken.yaml: dora 1.1 cannot read it" in run.stderr) == (2, True)


def test_a_check_says_why_one_sample_fails(shell):
    assert (
        "1 sample gives no bound" in shell("rollout", ".", "--episodes=1", "--check", *GOOD).stdout
    )

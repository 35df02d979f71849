"""The commands as processes, on real terminals that go away."""

import json
import os
import shlex
import signal
import subprocess
import sys
import termios
from pathlib import Path

import pytest

from benchmarks._terminal import FakeTerminal, environment
from console import campaigns, estop
from console.control import joining, link
from console.control.finding import running, running_in
from console.work import Work
from engine.core.errors import BadInputError
from tests.support.campaigns import lines
from tests.support.supervised import has_ended, until
from tests.support.synthetic import PROFILE_PATH

BENCHSIDE = [sys.executable, "-m", "tests.console.launch"]
RUN = [*BENCHSIDE, "run", str(PROFILE_PATH), "--out", "run"]
SLOW = {"SYNTHETIC": json.dumps({"episode_s": 1})}


@pytest.fixture
def terminal():
    with FakeTerminal() as terminal:
        yield terminal
    for found in running():
        os.kill(found.pid, signal.SIGKILL)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "run"


def shows(terminal, words):
    until(lambda: words.encode() in terminal.shown)


def logs(out, words):
    until(lambda: (out / "console.log").exists() and words in (out / "console.log").read_text())


def test_a_dropped_console_goes_on_and_is_joined_decided_and_stopped(terminal, out, capfd):
    reports = ["--junit", "junit.xml", "--summary", "summary.md"]
    process = terminal.start([*RUN, "--gate", "experiment", *reports], out.parent)
    shows(terminal, "gate_01")
    terminal.hang_up()
    until(lambda: lines(out, "console_changed"))
    campaigns.decide(out, "gate_01", True, "from another shell")
    logs(out, "gate_02")
    assert lines(out, "console_changed")[0]["change"] == "dropped"
    assert "\x1b" not in (out / "console.log").read_text()
    held = [os.path.realpath(path) for path in Path(f"/proc/{process.pid}/fd").iterdir()]
    assert not [path for path in held if path.startswith("/dev/pts/")]

    with FakeTerminal() as gone, FakeTerminal() as stays:
        first, second = (each.start([*BENCHSIDE, "attach"]) for each in (gone, stays))
        shows(gone, "gate_02")
        shows(stays, "gate_02")
        gone.hang_up()
        assert first.wait(30) == 5
        assert estop.estop() == 0
        assert f"Stopped the campaign in {out}" in capfd.readouterr().out
        assert lines(out, "stop_latched") and process.poll() is None
        process.terminate()
        assert process.wait(30) == 5
        shows(stays, "SIGTERM")
        stays.type(b"q")
        assert second.wait(30) == 5
    logs(out, "To continue: benchside resume")
    assert "<testsuite" in (out.parent / "junit.xml").read_text()
    assert (out.parent / "summary.md").read_text()
    with pytest.raises(BadInputError, match=r"not running.*resume.*replay"):
        joining.attach(out, False, True)


def test_a_log_through_tee_outlives_its_terminal_and_attach_follows_it(terminal, out):
    script = f"{shlex.join([*RUN, '--no-tui'])} | tee copy"
    terminal.start(["sh", "-c", script], out.parent, **SLOW)
    shows(terminal, "exp_01")
    (found,) = running_in(out)
    terminal.hang_up()
    until(lambda: lines(out, "console_changed"))
    options = {"env": environment(), "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*BENCHSIDE, "attach", out], **options) as follower:
        until(lambda: len(lines(out, "console_changed")) == 2)
        os.kill(found.pid, signal.SIGINT)
        said = follower.communicate(timeout=30)[0]
    assert follower.returncode == 5
    assert "exp_01" in said and "STOPPED: received SIGINT" in said
    until(lambda: has_ended(found.pid))
    assert not found.entry.exists()


def test_an_unread_terminal_is_let_go_and_a_killed_campaign_misleads_nobody(
    terminal, out, monkeypatch
):
    before = terminal.modes()
    process = terminal.start(RUN, out.parent, UNREAD_S="1", **SLOW)
    shows(terminal, "exp_01")
    termios.tcflow(terminal.slave, termios.TCOOFF)
    terminal.type(b"?")
    logs(out, "")
    joined = link.Link(running_in(out)[0], read_only=True)
    following = Work(joined.follow, print)
    following.start()
    until(lambda: joined.view().live.episodes_done)
    until(lambda: all(each.healthy for each in joined.view().live.interlocks))
    termios.tcflow(terminal.slave, termios.TCOON)
    shows(terminal, "benchside attach run")
    assert terminal.modes() == before

    monkeypatch.setattr(link, "SILENT_S", 0.3)
    process.send_signal(signal.SIGSTOP)
    until(lambda: "silent" in joined.view().lost)
    process.send_signal(signal.SIGCONT)
    until(lambda: not joined.view().lost)
    process.kill()
    until(lambda: "died" in joined.view().lost)
    process.wait()
    assert running() == [] and not joined.campaign.entry.exists()


def test_a_graph_that_moves_hardware_stops_when_its_terminal_closes_with_no_signal(out):
    with FakeTerminal() as terminal:
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal.slave)
        variables = environment(MOVES_HARDWARE="1")
        terminal.process = process = subprocess.Popen(
            RUN, cwd=out.parent, env=variables, start_new_session=True, **streams
        )
        shows(terminal, "gate_01")
        terminal.hang_up()
        assert process.wait(30) == 5
    logs(out, "STOPPED: the terminal closed")

import os
import pty
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from queue import SimpleQueue
from threading import Event
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from console.headless import attend
from console.output import Output
from console.work import Work
from engine.core.fold import fold
from engine.core.live import Live, Startup
from hardware.supervisor.timing import RENEW_EVERY_S
from tests.console.start.lab import until
from tests.support import journals


def test_a_start_up_step_is_repeated_only_after_a_long_silence():
    moments = [("dora", 0), ("kernels", 10), ("kernels", 15), ("kernels", 31), ("kernels", 41)]
    work, runner, output = Mock(), Mock(), Mock(descriptor=-1)
    work.wait.side_effect = [False] * 10 * len(moments) + [True]
    runner.live.side_effect = [Live(Startup(step, 0.5, at_s)) for step, at_s in moments]
    attend(work, runner, output, SimpleQueue())
    assert [call.args[0] for call in output.say.call_args_list] == [
        "Starting: dora (50%, 0 s)",
        "Starting: kernels (50%, 10 s)",
        "Starting: kernels (50%, 41 s)",
    ]


def test_a_log_that_nobody_reads_lets_the_lease_run_out():
    blocked, unblock, finish = Event(), Event(), Event()
    work, leased, lines = Work(finish.wait, Mock()), Mock(live=Live), SimpleQueue()
    output = Mock(descriptor=-1, say=lambda *_: (blocked.set(), unblock.wait()))
    lines.put(["a line"])
    with ThreadPoolExecutor(1) as pool:
        pool.submit(attend, work, leased, output, lines)
        blocked.wait()
        renewals = leased.renew.call_count
        work.wait(4 * RENEW_EVERY_S)
        while_blocked = leased.renew.call_count
        finish.set()
        unblock.set()
    assert renewals == while_blocked < leased.renew.call_count


STARTING = Live(Startup("compiling [b]\x1b[2J", 0.5, 3))
RUNNING = Live(episodes_done=40, episodes_total=128)


def on_terminal(lives, state=None, between=lambda device: None):
    """All that reaches the terminal, where each look finds the next of `lives` and logs a line."""
    terminal, device = pty.openpty()
    work, lines, waiting = Mock(), SimpleQueue(), list(lives)
    work.wait.side_effect = [False] * 10 * len(lives) + [True]

    def live():
        if len(waiting) < len(lives):
            between(device)
        lines.put([f"line {len(waiting)}"])
        return waiting.pop(0)

    leased = SimpleNamespace(renew=Mock(), live=live, **{"state": state} if state else {})
    attend(work, leased, Output(device), lines)
    os.close(device)
    seen = b""
    with suppress(OSError), os.fdopen(terminal, "rb", buffering=0) as file:
        while chunk := file.read(1 << 16):
            seen += chunk
    return seen.decode()


def left_on_screen(seen):
    rows, row = [""], 0
    for part in re.split(r"(\x1b\[[AJ]|\n)", re.sub(r"\x1b\[[\d;]*[mK]", "", seen)):
        if part == "\n":
            row += 1
            rows += [""] * (row == len(rows))
        elif part == "\x1b[A":
            row -= 1
        elif part == "\x1b[J":
            rows[row:] = [rows[row].rpartition("\r")[2]]
        else:
            rows[row] += part
    return [each.strip() for each in rows if each.strip()]


def test_bars_show_on_a_terminal_and_leave_only_the_log():
    seen = on_terminal([STARTING, RUNNING], fold(until(journals.bench(), "experiment_started", 3)))
    for shown in (
        "Start-up",
        "2 of 10",
        "left of 15:00",
        "exp_03",
        "40 of 128 episodes",
        "\x1b[36m",
    ):
        assert shown in seen
    assert "\x1b[2J" not in seen
    assert "\x1b[?25l" not in seen
    log = ["Starting: compiling [b]\\x1b[2J (50%, 3 s)", "line 2", "line 1"]
    assert left_on_screen(seen) == log


@pytest.mark.parametrize(("name", "value"), [("NO_COLOR", "1"), ("TERM", "dumb")])
def test_a_rollout_heeds_what_the_terminal_can_do(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    seen = on_terminal([RUNNING])
    assert ("40 of 128" in seen) == ("\x1b" in seen) == (name == "NO_COLOR")
    assert not re.search(r"\x1b\[[\d;]*m", seen)


def test_bars_end_when_a_file_takes_the_terminals_place(tmp_path):
    with (tmp_path / "log").open("w") as log:
        seen = on_terminal([RUNNING] * 3, between=lambda device: os.dup2(log.fileno(), device))
    assert "40 of 128" in seen
    assert (tmp_path / "log").read_text() == "line 2\nline 1\n"

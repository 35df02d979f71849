"""A real Textual app behind the reader, on a real pty."""

import select
import shlex
import shutil
import signal
import subprocess
from contextlib import suppress

import psutil
import pytest

from benchmarks._terminal import environment
from console.terminal.route import route_of
from tests.console.terminal.bench import until

LEFT_SCREEN = b"\x1b[?1049l"


def press(terminal, bench, keys, name):
    count = bench.seen("key").count(name)
    terminal.type(keys)
    until(lambda: bench.seen("key").count(name) > count)


def stopped(bench):
    return bool(select.select([bench.stop_socket], [], [], 0)[0])


def in_shell(terminal, bench):
    """Under a shell with job control that, unlike bash, repairs no terminal."""
    terminal.start(["sh", "-i"], PS1="ready>", ENV="")
    until(lambda: b"ready>" in terminal.shown)
    modes = terminal.modes()
    terminal.type(shlex.join(bench.command).encode() + b"\n")
    bench.answers()
    return modes


def test_stop_keys_work_over_ssh_with_no_display(terminal, bench):
    """huggingface/lerobot#3700"""
    terminal.lag_s, terminal.trickle_s = 0.1, 0.02
    terminal.start(bench.command, SSH_CONNECTION="127.0.0.1 50000 127.0.0.1 22", DISPLAY="")
    bench.answers()
    assert bench.status()["remote"]
    for keys, name, why in [
        (b" ", "space", "Space"),
        (b"\x1b[32;;32u", "space", "Space"),
        (b"\x03", "ctrl+c", "Ctrl+C"),
        (b"\x1b[99;5u", "ctrl+c", "Ctrl+C"),
    ]:
        terminal.trickle_s = 0
        count = len(bench.renewals())
        until(lambda count=count: len(bench.renewals()) > count)
        press(terminal, bench, keys, name)
        assert stopped(bench), "the stop must be sent before the key is passed on"
        assert bench.next_stop() == why
    assert bench.seen("key") == ["space", "space", "ctrl+c", "ctrl+c"]
    assert {pid for pid, _ in bench.renewals()} == {terminal.process.pid}


def test_space_is_text_only_while_the_console_keeps_saying_so(terminal, bench):
    terminal.start(bench.command)
    bench.answers()
    press(terminal, bench, b"t", "t")
    press(terminal, bench, b" ", "space")
    assert not stopped(bench)
    press(terminal, bench, b" \x03", "ctrl+c")
    assert bench.next_stop() == "Ctrl+C"
    press(terminal, bench, b"u", "u")
    press(terminal, bench, b" ", "space")
    assert bench.next_stop() == "Space"
    press(terminal, bench, b"tz", "z")  # it freezes with the field open
    until(lambda: terminal.type(b" ") and stopped(bench))
    assert bench.next_stop() == "Space"


def test_keys_and_sizes_arrive_and_the_terminal_is_left_as_it_was(terminal, bench):
    modes = terminal.modes()
    terminal.start(bench.command)
    bench.answers()
    assert bench.seen("remote") == [route_of(terminal.process.pid).remote]
    for keys, name in [(b"\x1a", "ctrl+z"), (b"\x13", "ctrl+s"), (b"\x1b", "escape")]:
        press(terminal, bench, keys, name)
    terminal.resize(100, 30)
    until(lambda: [100, 30] in bench.seen("size"))
    terminal.lag_s, queries = 0.3, terminal.queries
    until(lambda: terminal.queries > queries)
    terminal.type(b"q")
    assert terminal.process.wait(30) == 0
    until(lambda: terminal.shown.endswith(b"last words and outside\r\n"))
    assert terminal.shown.count(b"inside\r\n") == 5000
    assert terminal.shown.count(LEFT_SCREEN) == 1
    assert terminal.modes() == modes
    assert not stopped(bench)
    assert not bench.leased()


def test_a_silent_link_ends_the_lease_and_its_late_replies_are_not_keys(terminal, bench):
    terminal.start(bench.command)
    bench.answers()
    terminal.silent = True
    bench.lapses("does not answer")
    terminal.type(b"\x1b[1;1R" * 5)
    terminal.silent = False
    bench.answers()
    press(terminal, bench, b"a", "a")
    assert bench.seen("key") == ["a"]


def test_a_flood_breaks_no_query_and_delays_no_stop_even_when_nothing_reads(terminal, bench):
    terminal.start(bench.command)
    bench.answers()
    press(terminal, bench, b"fz", "z")
    queries = terminal.queries
    until(lambda: terminal.queries > queries + 1)
    terminal.silent = True
    until(lambda: not select.select([], [terminal.slave], [], 0)[1])
    terminal.type(b"x" * 2_000_000 + b" ")
    assert bench.next_stop() == "Space"
    text = terminal.shown[: terminal.shown.rindex(b"\x1b[0m")].decode().partition("𝄞")[2]
    for unit in "\x1b[38;2;10;20;30m", "\x1b[0m", "\x1b[6n", "\x1b[5n", "€", "𝄞":
        text = text.replace(unit, "\n")
    assert not text.strip()


def test_a_hang_up_stops_at_once_and_ends_the_console(terminal, bench):
    # The shell does not pass the kernel's SIGHUP on, so only the reader can tell the console.
    script = f"trap : HUP; {shlex.join(bench.command)}; exit $?"
    terminal.start(["sh", "-c", script])
    bench.answers()
    terminal.hang_up()
    assert bench.next_stop() == "the terminal closed"
    assert terminal.process.wait(30) == 128 + signal.SIGHUP


def test_a_killed_console_stops_the_rig_and_leaves_a_sane_terminal(terminal, bench):
    modes = in_shell(terminal, bench)
    reader = psutil.Process(bench.seen("pids")[0][1])
    bench.signal("console", signal.SIGKILL)
    assert bench.next_stop() == "the console died"
    until(lambda: LEFT_SCREEN in terminal.shown and terminal.modes() == modes)
    until(lambda: not psutil.pid_exists(reader.pid) or reader.status() == psutil.STATUS_ZOMBIE)


def test_a_suspended_console_stops_the_rig_and_the_shell_gets_the_keys(terminal, bench):
    in_shell(terminal, bench)
    bench.signal("console", signal.SIGSTOP)
    assert "suspended" in bench.next_stop()
    until(lambda: not bench.leased())
    terminal.type(b"\x15echo $((6 * 7))th; fg\n")
    until(lambda: b"42th" in terminal.shown)
    bench.answers()
    terminal.type(b" ")
    assert bench.next_stop() == "Space"


def test_a_dead_reader_stops_the_rig_and_the_console_keeps_its_terminal(terminal, bench):
    modes = terminal.modes()
    terminal.start(bench.command)
    bench.answers()
    bench.signal("reader", signal.SIGKILL)
    assert bench.next_stop() == "the key reader ended"
    until(lambda: not bench.status()["reader_alive"] and terminal.type(b"a") and bench.seen("key"))
    terminal.type(b"q")
    assert terminal.process.wait(30) == 0
    until(lambda: b"last words and outside" in terminal.shown)
    assert terminal.modes() == modes


def test_a_stalled_reader_renews_nothing_and_the_console_knows(terminal, bench):
    terminal.start(bench.command)
    bench.answers()
    bench.signal("reader", signal.SIGSTOP)
    try:
        bench.lapses("key reader")
        assert not bench.status()["reader_alive"]
    finally:
        with suppress(ProcessLookupError):
            bench.signal("reader", signal.SIGKILL)


def test_a_multiplexer_that_hides_its_name_is_known_by_its_reply(terminal, bench):
    terminal.replies[b">c"] = b"\x1b[>84;0;0c"
    terminal.start(bench.command)
    bench.lapses("distant tmux")
    assert all(answered_s < 0 for _, answered_s in bench.renewals())


@pytest.mark.parametrize(
    ("name", "variables", "obstacle"),
    [
        ("sshd", {}, ""),
        ("mosh-server", {}, "mosh"),
        ("login", {"STY": "1.pts-0.bench"}, "GNU screen"),
        ("login", {"TERM": "screen-256color"}, "screen or tmux"),
        ("login", {"TERM": "tmux-256color"}, "distant tmux"),
    ],
)
def test_a_login_is_known_by_its_ancestors_and_environment(tmp_path, name, variables, obstacle):
    (tmp_path / name).symlink_to(shutil.which("sh"))
    command = [tmp_path / name, "-c", "sh -c 'echo $$; read _'; :"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=environment(**variables), **pipes) as login:
        route = route_of(int(login.stdout.readline()))
    assert route.remote
    assert obstacle in route.obstacle
    assert bool(obstacle) == bool(route.obstacle)


def test_without_a_terminal_the_error_says_how_to_get_one(bench):
    run = subprocess.run(
        bench.command, stdin=subprocess.DEVNULL, capture_output=True, text=True, env=environment()
    )
    assert "BlockedError" in run.stderr
    assert "ssh -t" in run.stderr

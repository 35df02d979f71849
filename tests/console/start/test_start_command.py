"""`benchside` alone, as a process."""

import os
import pty
import select
import signal
import subprocess
import termios
from contextlib import contextmanager
from pathlib import Path

import pytest

from console.start.command import start
from tests.console.start.lab import PROGRAM


@contextmanager
def on_terminal():
    """The terminal is not a controlling one, so it closes without a SIGHUP."""
    terminal, device = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), device)
    process = subprocess.Popen(PROGRAM, **streams)
    os.close(device)
    try:
        yield process, terminal
    finally:
        process.kill()
        process.wait()


def read_until(terminal, wanted):
    seen = b""
    while wanted not in seen:
        assert select.select([terminal], [], [], 60)[0], seen
        seen += os.read(terminal, 1 << 16)
    return seen


def test_without_a_terminal_it_prints_the_help(capfd):
    assert start(lambda: "Usage") == 2
    assert capfd.readouterr().err == "Usage\n"


def test_it_becomes_the_chosen_command_and_shows_it():
    Path("profile.toml").write_text("name = 3")
    with on_terminal() as (process, terminal):
        read_until(terminal, b"checks it")
        os.write(terminal, b"\r")
        assert b"$ benchside validate profile.toml\r\n" in read_until(terminal, b"Error: ")
        assert process.wait(60) == 2
        os.close(terminal)


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGTERM])
def test_it_ends_with_its_terminal_and_on_a_signal(number):
    with on_terminal() as (process, terminal):
        read_until(terminal, b"quit")
        if number == signal.SIGTERM:
            process.terminate()
            read_until(terminal, b"\x1b[?1049l")
            process.wait(60)
            assert termios.tcgetattr(terminal)[3] & termios.ECHO
        os.close(terminal)
        assert process.wait(60) == 128 + number

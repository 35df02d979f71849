"""`benchside` alone: the start screen, which then becomes the command that was chosen."""

import os
import sys
from collections.abc import Callable

from console.environ import user_environ
from console.start.hangup import has_terminal, run_while_open

_BAD_INPUT = 2  # the engine's `ExitCode` is too slow to import for this


def start(get_help: Callable[[], str]) -> int:
    if not has_terminal():
        print(get_help(), file=sys.stderr)
        return _BAD_INPUT
    from console.start.app import StartApp

    if arguments := run_while_open(StartApp()):
        _become(arguments)
    return 0


def _become(arguments: tuple[str, ...]) -> None:
    from console.output import STDOUT
    from console.start.hints import spelt

    STDOUT.say(f"$ {spelt(arguments)}")
    os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:], *arguments], user_environ())

"""`benchside` alone: the start screen, which then becomes the command that was chosen."""

import os
import sys
from collections.abc import Callable

from console.environ import limit_blas_threads, user_environ
from console.promptness import loading
from console.start.hangup import has_terminal, run_while_open

_BAD_INPUT = 2  # the engine's `ExitCode` is too slow to import for this


def start(get_help: Callable[[], str]) -> int:
    if not has_terminal():
        print(get_help(), file=sys.stderr)
        return _BAD_INPUT
    show()
    return 0


def show() -> None:
    """It needs a terminal, and no parser."""
    limit_blas_threads()
    loading()
    from console.start.app import StartApp

    program = (sys.executable, *sys.orig_argv[1:])
    if arguments := run_while_open(StartApp(program)):
        _become(program, arguments)


def _become(program: tuple[str, ...], arguments: tuple[str, ...]) -> None:
    from console.output import STDOUT
    from console.start.hints import spelt

    STDOUT.say(f"$ {spelt(arguments)}")
    os.execve(sys.executable, [*program, *arguments], user_environ())

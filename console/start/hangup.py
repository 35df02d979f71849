"""Runs an app that has nothing to save, so that it ends with its terminal."""

from __future__ import annotations

import asyncio
import os
import select
import signal
from threading import Thread, Timer
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from textual.app import App

_GRACE_S = 2

T = TypeVar("T")


def has_terminal() -> bool:
    return all(map(os.isatty, (0, 1, 2))) and os.environ.get("TERM") != "dumb"


def run_while_open(app: App[T]) -> T | None:
    """Textual itself spins for ever on a terminal that closes without a SIGHUP."""
    Thread(target=_end_on_hangup, name="hangup", daemon=True).start()

    def leave(number: int) -> None:
        """Put the terminal's modes back, unless it takes no more output."""
        app.exit(return_code=128 + number)
        last_resort = Timer(_GRACE_S, os._exit, [128 + number])
        last_resort.daemon = True
        last_resort.start()

    async def run() -> T | None:
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, leave, number)
        return await app.run_async()

    result = asyncio.run(run())
    if app.return_code:
        raise SystemExit(app.return_code)
    return result


def _end_on_hangup() -> None:
    poller = select.poll()
    poller.register(0, 0)  # a hang-up is reported unasked
    poller.poll()
    os._exit(128 + signal.SIGHUP)

"""Finds the graph, shows it in the way asked for, and always lets go of it."""

import math
import os
import shutil
import sys
import time
from collections.abc import Sequence
from dataclasses import replace

from console.output import STDOUT, log_output
from console.watching import plain
from console.watching.document import document
from console.watching.leaving import Leaving
from console.watching.wording import opening
from dataflows.watch.target import find
from dataflows.watch.terms import Phase, Report
from dataflows.watch.watcher import Watcher
from engine.core.errors import BadInputError, BlockedError
from engine.core.live import Interest
from engine.core.verdicts import ExitCode

_JSON_S = 3.0
_SCREEN_EVERY_S = 0.5
_TABLE_EVERY_S = 3.0
_POLL_S = 0.1


def watch(
    dataflow: str | None,
    coordinator: str | None,
    topics: Sequence[str],
    seconds: float | None,
    no_tui: bool,
    as_json: bool,
) -> int:
    if seconds is not None and math.isnan(seconds):
        raise BadInputError("--seconds is not a number; give a duration such as 10")
    limit_s = (_JSON_S if as_json else math.inf) if seconds is None else seconds
    has_screen = not (no_tui or as_json) and sys.stdin.isatty() and sys.stdout.isatty()
    target = find(dataflow, coordinator, os.environ)
    leaving = Leaving()
    watcher = Watcher(target, topics, _SCREEN_EVERY_S if has_screen else 1.0, os.environ)
    try:
        with leaving.watched(watcher):
            if has_screen:
                from console.watching.app import WatchApp

                WatchApp(watcher, leaving, limit_s).run()
            else:
                log_output(as_json).say(opening(target))
                _follow(watcher, leaving, limit_s, math.inf if as_json else _TABLE_EVERY_S)
    finally:
        report = watcher.close()
    if as_json:
        STDOUT.document(document(target, report))
    elif has_screen:
        bare = replace(report, live=replace(report.live, samples=()))
        STDOUT.say(*plain.lines(bare, shutil.get_terminal_size().columns))
    else:
        STDOUT.say(*plain.lines(report))
    return _exit_code(report)


def _follow(watcher: Watcher, leaving: Leaving, limit_s: float, every_s: float) -> None:
    watcher.look(Interest(topics=frozenset(watcher.topics)))
    shown_s = time.monotonic()
    while not (report := watcher.report()).phase.is_final and not leaving.is_due(report, limit_s):
        if report.phase is Phase.WATCHING and time.monotonic() - shown_s >= every_s:
            STDOUT.say(*plain.lines(report), "")
            shown_s = time.monotonic()
        time.sleep(_POLL_S)


def _exit_code(report: Report) -> int:
    if report.phase is Phase.LOST:
        raise BlockedError(report.note)
    if report.phase is Phase.JOINING:
        raise BlockedError("the graph had not started; check that every node calls Node()")
    return ExitCode.NOT_ACHIEVED if report.phase is Phase.FAILED else ExitCode.OK

"""The `attach` command, and which running campaign a command means."""

import os
import time
from pathlib import Path
from typing import NoReturn

from console import summary
from console.control.attached import AttachedDesk
from console.control.finding import Running, running, running_in
from console.control.link import Link
from console.control.terminal import NOWHERE
from console.control.waiting import tell_with_gates
from console.interrupts import Interrupts
from console.output import STDOUT
from console.start.hangup import has_terminal
from console.work import Work
from engine.core.errors import BadInputError, BlockedError
from engine.core.verdicts import EXIT_CODES, ExitCode
from engine.core.wording import command
from engine.loop.stored import read_state
from panels.view import View

_EVERY_S = 0.1


def attach(run: Path | None, read_only: bool, no_tui: bool) -> int:
    on_screen = not no_tui and has_terminal()
    campaign = _only_one() if run is None else campaign_in(run) or _not_running(run)
    # A log takes no orders, so nothing waits for it.
    link = Link(campaign, read_only or not on_screen)
    following = Work(link.follow, lambda _: link.leave())
    interrupts = Interrupts()

    def exit_code(_: None = None) -> int:
        status = link.view().state.status
        return EXIT_CODES[status] if status else ExitCode.STOPPED

    def drop(_: str) -> bool:
        interrupts.terminal.leave(NOWHERE)
        return False

    interrupts.watch(following, STDOUT.descriptor, exit_code, drop)
    try:
        if on_screen:
            from console.control.fullscreen import show
            from console.tui.app import ConsoleApp

            show(ConsoleApp(AttachedDesk(link, following)))
        else:
            _log(link, following)
        view = link.view()
    finally:
        was_interrupted = following.interrupted
        following.interrupt("left")
        following.result()
        interrupts.terminal.give_back(was_full_screen=on_screen)
    if status := view.state.status:
        STDOUT.say("", *summary.closing(view.state, status, campaign.folder))
    elif view.lost and not was_interrupted:
        raise BlockedError(view.lost)
    else:
        STDOUT.say(f"You have left. To join again: {command('attach', campaign.folder)}")
        return ExitCode.STOPPED if was_interrupted else 0
    return exit_code()


def campaign_in(run: Path) -> Running | None:
    found = running_in(run)
    if len(found) > 1:
        owners = ", ".join(f"{each.owner} (pid {each.pid})" for each in found)
        raise BadInputError(f"{run}: several processes claim to run it, so none is used: {owners}")
    return found[0] if found else None


def _only_one() -> Running:
    found = running()
    if not found:
        raise BadInputError(
            "no campaign is running that you may join; `benchside runs` lists earlier ones"
        )
    if len(found) > 1:
        choices = (
            f"  {command('attach', each.folder)}   # {each.name}, {each.owner}, pid {each.pid}"
            for each in found
        )
        raise BadInputError("\n".join([f"{len(found)} campaigns are running; name one:", *choices]))
    return found[0]


def _not_running(run: Path) -> NoReturn:
    unseen = "; if another user runs it, they must start it with --grant or --grant-watch"
    try:
        status = read_state(run).status
    except BadInputError as error:
        if isinstance(error.__cause__, PermissionError):
            raise BadInputError(
                f"{run}: no campaign that you may join runs there{unseen}"
            ) from None
        raise
    ways = f"step through it with `{command('replay', run)}`"
    if status is None or status.resumable:
        ways = f"continue it with `{command('resume', run)}`, or {ways}"
    is_doubtful = status is None and run.stat().st_uid != os.geteuid()
    raise BadInputError(f"{run}: it is not running; {ways}{unseen * is_doubtful}")


def _log(link: Link, following: Work[None]) -> None:
    """From the campaign's first event."""
    following.start()
    told = 0
    while True:
        is_last, view = following.done, link.view()
        _tell(view, told)
        told = view.seq
        if is_last or view.state.status:
            return
        time.sleep(_EVERY_S)


def _tell(view: View, told: int) -> None:
    assert view.timeline and view.folder
    if not told:
        STDOUT.say(*summary.opening(view.timeline.state_at(1), view.folder))
    for event in view.timeline.events[told : view.seq]:
        STDOUT.say(*tell_with_gates(event, view.timeline.state_at(event.seq), view.folder))

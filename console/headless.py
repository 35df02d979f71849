"""The operator's side without a screen: renews the lease, and prints the log and its bars."""

from __future__ import annotations

import os
from contextlib import nullcontext
from queue import SimpleQueue
from typing import TYPE_CHECKING, Protocol, TypeVar, runtime_checkable

from console.output import Output
from console.work import Work
from engine.core.live import Live
from engine.core.state import CampaignState
from hardware.supervisor.timing import RENEW_EVERY_S
from panels import wording

if TYPE_CHECKING:
    from console.progress import Bars

_REMINDER_S = 30
_RENEWALS_A_LOOK = 10

T = TypeVar("T")


class Leased(Protocol):
    def renew(self) -> None: ...

    def live(self) -> Live: ...


@runtime_checkable
class Budgeted(Protocol):
    """A campaign, as opposed to a rollout's bare runner."""

    @property
    def state(self) -> CampaignState: ...


def attend(work: Work[T], leased: Leased, output: Output, lines: SimpleQueue[list[str]]) -> T:
    """Run `work` to its end.

    Its `lines` are printed by the thread that renews, so a reader who takes none of them blocks
    no stop, and lets the lease run out.
    """
    bars = _bars(output)
    budgeted = leased if isinstance(leased, Budgeted) else None

    def say(*said: str) -> None:
        with bars.lifted() if bars and said else nullcontext():
            output.say(*said)

    try:
        leased.renew()
        work.start()
        step, said_s = "", 0.0
        while True:
            for _ in range(_RENEWALS_A_LOOK):
                done = work.wait(RENEW_EVERY_S)
                leased.renew()
                while not lines.empty():
                    say(*lines.get())
                if done:
                    return work.result()
            live = leased.live()
            startup = live.startup
            if startup and (startup.step != step or startup.elapsed_s >= said_s + _REMINDER_S):
                step, said_s = startup.step, startup.elapsed_s
                say(f"Starting: {wording.starting(startup)}")
            if bars:
                bars.show(live, budgeted.state if budgeted else None)
    finally:
        if bars:
            bars.erase()


def _bars(output: Output) -> Bars | None:
    if not os.isatty(output.descriptor) or os.environ.get("TERM") == "dumb":
        return None
    from console.progress import Bars

    return Bars(output.descriptor)

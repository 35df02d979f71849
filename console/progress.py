"""Progress bars under the log, on a terminal."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BytesIO, TextIOWrapper
from select import select
from typing import NamedTuple

from rich.console import Console
from rich.progress_bar import ProgressBar
from rich.table import Column, Table

from engine.core.fold import active_s_at
from engine.core.live import Live
from engine.core.state import CampaignState
from panels import agent_wording, wording
from panels.drawing import ACCENT, line

_ERASE = "\r\x1b[J"
_WIDEST = 100
_LOOK_S = 0.1


class Meter(NamedTuple):
    label: str
    share: float
    detail: str


def meters(live: Live, state: CampaignState | None, now: float) -> list[Meter]:
    """A rollout has no state."""
    shown = _budget(state, now) if state else []
    done, total = live.episodes_done, live.episodes_total
    moving = f"; {wording.in_motion(live)}" if live.episodes_moving else ""
    if live.startup:
        shown.append(Meter("Start-up", live.startup.fraction, wording.starting(live.startup)))
    elif total and state is None:
        shown.append(Meter("Rollout", done / total, f"{done:,} of {total:,}{moving}"))
    elif total and state and state.running:
        amount = f"{done:,} of {wording.count(total, state.profile.unit)}{moving}"
        shown.append(Meter(_job(state), done / total, amount))
    return shown


def _budget(state: CampaignState, now: float) -> list[Meter]:
    budget, spent, used_s = state.profile.budget, state.spent, active_s_at(state, now)
    whole_s = budget.minutes * 60
    left = f"{wording.duration(max(whole_s - used_s, 0))} left of {wording.duration(whole_s)}"
    waits = [
        f"waiting at {state.open_gate.id}" if state.open_gate else "",
        "stop latched" if state.latched else "paused" if state.paused else "",
        agent_wording.waiting_for(state),
    ]
    if state.profile.is_reproduction:  # each step has a limit, and the whole has none
        return [Meter("Time", 0, "; ".join(filter(None, (wording.duration(used_s), *waits))))]
    clock = Meter("Time", used_s / whole_s, "; ".join(filter(None, (left, *waits))))
    if state.profile.task:
        return [clock]
    said = f"{spent:,} of {budget.experiments:,}"
    shown = [Meter("Experiments", spent / budget.experiments, said), clock]
    if agent_wording.has_model(state):
        used, most = state.spending, state.profile.model
        shown.append(Meter("Tokens", used.tokens / most.tokens, agent_wording.tokens(state)))
        shown.append(Meter("Model calls", used.calls / most.calls, agent_wording.calls(state)))
    return shown


def _job(state: CampaignState) -> str:
    if state.rig and state.rig.running:
        return state.rig.running.id
    if flying := state.in_flight:
        return flying[0].id + (f" +{len(flying) - 1}" if flying[1:] else "")
    return "Verification"


class Bars:
    """Drawn by its caller's thread, with the cursor left visible at their top.

    So a resize, a suspension or a kill leaves the terminal usable, which Rich's `Live` would not.
    """

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._encoding = sys.getfilesystemencoding()
        unused = TextIOWrapper(BytesIO(), self._encoding)  # Rich picks its characters by this
        self._console = Console(file=unused, force_terminal=True, color_system="standard")
        self._drawn = ""
        self._frame([Meter("", 0, "")], os.terminal_size((80, 24)))  # loads Rich ahead of any lease

    def show(self, live: Live, state: CampaignState | None) -> None:
        with suppress(OSError):  # the terminal may go at any moment
            shown = [] if self._is_in_background() else meters(live, state, time.time())
            self._draw(self._frame(shown, os.get_terminal_size(self._descriptor)))

    @contextmanager
    def lifted(self) -> Iterator[None]:
        """While lines of the log are written."""
        frame = self._drawn
        self.erase()
        yield
        self._draw(frame)

    def erase(self) -> None:
        self._draw("")

    def _is_in_background(self) -> bool:
        try:
            return os.tcgetpgrp(self._descriptor) != os.getpgrp()
        except OSError:  # it is not this session's terminal, and has no shell to disturb
            return False

    def _frame(self, shown: list[Meter], size: os.terminal_size) -> str:
        shown = shown[: (size.lines or 24) - 1]
        if not shown:
            return ""
        width = max(min((size.columns or 80) - 1, _WIDEST), 1)
        self._console.size = width, len(shown)
        grid = Table.grid(
            Column(width=12, no_wrap=True),
            Column(ratio=2),
            Column(ratio=3, no_wrap=True),
            padding=(0, 1),
            expand=True,
        )
        for label, share, detail in shown:
            bar = ProgressBar(
                1, share, style="bright_black", complete_style=ACCENT, finished_style=ACCENT
            )
            grid.add_row(line(label), bar, line(detail))
        with self._console.capture() as captured:
            self._console.print(grid)
        rows = captured.get().splitlines()
        return "\x1b[K\n".join(rows) + "\x1b[J" + "\x1b[A" * (len(rows) - 1) + "\r"

    def _draw(self, frame: str) -> None:
        if frame == self._drawn:
            return
        self._drawn = frame
        data = (f"\r{frame}" if frame else _ERASE).encode(self._encoding, "replace")
        with suppress(OSError):
            # A log file may take the place of a terminal that has gone, or that nobody reads.
            while data and os.isatty(self._descriptor):
                if select([], [self._descriptor], [], _LOOK_S)[1] and os.isatty(self._descriptor):
                    data = data[os.write(self._descriptor, data) :]

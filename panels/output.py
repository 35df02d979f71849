"""The newest run's command, and the last lines that it printed."""

import shlex
from pathlib import PurePath
from typing import NamedTuple

from engine.core.state import CampaignState
from panels.drawing import QUIET, STRONG, WARN, line
from panels.panel import Entry, Panel
from panels.view import Seat, View, injected


class _Job(NamedTuple):
    name: str = ""
    command: tuple[str, ...] = ()
    note: str = ""
    ran: bool = True


class OutputPanel(Panel):
    HEADING = "Output"
    EMPTY = "Nothing printed yet."

    def source(self, view: View) -> object:
        return view.live.output, _newest(view.state), self.size.height

    def heading(self, view: View) -> str:
        name = _newest(view.state).name
        return f"{self.HEADING} of {name}" if name else self.HEADING

    def caption(self, view: View) -> str:
        job = _newest(view.state)
        if self.is_maximized or not job.command:
            return view.state.profile.runner.dataflow or ""
        program, *rest = job.command
        return f"$ {shlex.join([PurePath(program).name, *rest])}{job.note}"

    def entries(self, view: View, width: int) -> list[Entry]:
        job = _newest(view.state)
        if not job.ran:  # the runner still holds an earlier run's output
            return [[line(("The fault was injected, so nothing ran.", WARN))]]
        if view.seat is Seat.REPLAY and job.name:
            return [[line(("What it printed is on the Experiment page.", QUIET))]]
        lines = [line(each) for each in view.live.output]
        if self.is_maximized and job.command:
            lines.insert(0, line((f"$ {shlex.join(job.command)}", STRONG), (job.note, QUIET)))
        if not self.whole:
            lines = lines[-self.size.height :]
            for text in lines:
                text.truncate(width, overflow="ellipsis")
        return [[text] for text in lines]


def _newest(state: CampaignState) -> _Job:
    if state.profile.is_reproduction and state.experiments:  # set-up steps print here too
        return _Job("the second run" if state.verifications else "the first run")
    if verified_last(state):
        attempt, profile = state.verifications[-1], state.profile
        command = (profile.verify and profile.verify.command) or profile.runner.command or ()
        return _Job(f"attempt {attempt.attempt}", command, f" … as in {attempt.experiment_id}")
    if not state.experiments:
        return _Job()
    last = state.experiments[-1]
    command = last.action if state.profile.runner.command else ()  # a graph's is our own launcher
    if not (injected(last) and (seen := last.observation)):
        return _Job(last.id, command)
    return _Job(f"{last.id} (injected)", command, ran=bool(seen.whole or seen.wall_seconds))


def verified_last(state: CampaignState) -> bool:
    if state.in_flight or not state.verifications:
        return False
    attempt = state.verifications[-1]
    # A failed attempt's recovery stays open until the next experiment has ended.
    unanswered = [each.experiment_id for each in state.recoveries if each.result is None]
    unsettled = attempt.observation is None or attempt.interrupted
    return attempt.passed or unsettled or attempt.experiment_id in unanswered

"""The `replay` command: a run's journal in the console, or told again as its log."""

from collections.abc import Sequence
from pathlib import Path

from console.promptness import loaded, loading
from console.start.hangup import has_terminal, run_while_open
from engine.core.events import CampaignResumed, Event
from engine.core.fold import advance, fold
from engine.core.live import Interest, Live, stop_latch
from engine.core.orders import Order
from engine.core.runner import RigRunner
from engine.core.state import CampaignState
from engine.core.state_draft import Draft
from engine.core.timeline import Timeline
from engine.journal.store import read_journal
from panels.view import Seat, View


class ReplayDesk:
    """It opens at the last event, and has nothing to start, gather or renew."""

    rig: RigRunner | None = None
    is_closed = False

    def __init__(self, timeline: Timeline, folder: Path) -> None:
        self._timeline, self._folder = timeline, folder
        self.seek(len(timeline.events))

    def view(self) -> View:
        return self._view

    def seek(self, seq: int) -> None:
        seq = min(max(seq, 1), len(self._timeline.events))
        state = self._timeline.state_at(seq)
        self._view = View(
            state,
            _recorded(state),
            int(state.active_s),
            seat=Seat.REPLAY,
            folder=self._folder,
            timeline=self._timeline,
            seq=seq,
        )

    def act(self, order: Order) -> str | None:
        return "This is a replay, and it changes nothing. To stop a rig: benchside estop"

    def begin(self) -> None:
        pass

    def look(self, interest: Interest) -> None:
        pass

    def renew(self) -> None:
        pass


def _recorded(state: CampaignState) -> Live:
    """The journal holds no motion, lease, topic or reading of a rig, so none is shown."""
    return Live(interlocks=(stop_latch(state.latched),), clamps=state.clamps.latest)


def replay_run(run: Path, no_tui: bool) -> None:
    if no_tui or not has_terminal():
        _retell(read_journal(run).events, run)
        return
    loading()
    timeline = Timeline(read_journal(run).events)
    from console.tui.app import ConsoleApp

    loaded()
    run_while_open(ConsoleApp(ReplayDesk(timeline, run)))


def _retell(events: Sequence[Event], run: Path) -> None:
    from console import summary
    from console.output import STDOUT
    from console.running_best import RunningBest
    from console.story import tell

    draft = Draft(fold(events[:1]))
    state, best = draft.state, RunningBest()
    STDOUT.say(*summary.opening(state, run))
    for event in events[1:]:
        ended = summary.verdict(state, state.status) if isinstance(event, CampaignResumed) else None
        advance(draft, event)
        if ended is not None:
            STDOUT.say("", ended, *summary.resuming(state))
        STDOUT.say(*tell(event, state, best))
    STDOUT.say("", *summary.closing(draft.finish(), state.status, run))

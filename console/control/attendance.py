"""Who is at a campaign, and so whether it waits for them at a gate, a pause or a latch."""

from collections.abc import Hashable
from threading import RLock, Timer

from engine.loop.campaign import Campaign
from panels.view import View

PATIENCE_S = 3600.0
"""How long a campaign whose terminal has gone waits for someone to attach."""


class Attendance:
    """Any thread may call these."""

    def __init__(self, campaign: Campaign, owner: str, has_console: bool) -> None:
        self._campaign, self._owner = campaign, owner
        self._has_console = self.is_attended = has_console
        self._guests: dict[Hashable, tuple[str, bool]] = {}
        self._is_dropped = self._has_given_up = False
        self._timer: Timer | None = None
        self._lock = RLock()  # the campaign may deliver an event from within any call to it
        campaign.subscribe(lambda *_: self._reconsider())

    def others(self, guest: Hashable = None) -> tuple[str, ...]:
        """As that guest sees them, or else the campaign's own console."""
        host = [self._owner] if guest is not None and self._has_console else []
        return (*host, *(name for key, (name, _) in self._guests.copy().items() if key != guest))

    def join(self, guest: Hashable, name: str, may_operate: bool) -> None:
        self._guests[guest] = name, may_operate
        self._reconsider()
        self._campaign.record_console("attached", name)

    def leave(self, guest: Hashable) -> None:
        name, _ = self._guests.pop(guest)
        self._campaign.record_console("detached", name)
        self._reconsider()

    def drop(self) -> None:
        """The campaign's own terminal has gone, and it is to go on."""
        self._is_dropped, self._has_console = True, False
        self._reconsider()

    def _reconsider(self) -> None:
        if self._has_console:
            return
        with self._lock:
            view = View(self._campaign.state, self._campaign.live())
            state = view.state
            has_operator = any(may for _, may in self._guests.copy().values())
            talks = state.profile.talks_to_operator
            is_held = state.status is None and bool(
                state.paused or state.open_gate or state.awaited or talks
            )
            self._count_down(self._is_dropped and is_held and not has_operator)
            is_attended = has_operator or (self._is_dropped and not self._has_given_up)
            if talks and self._has_given_up:
                self._campaign.stop("nobody came to talk to the robot")
            if state.rig and view.is_at_rig:
                # Only the campaign's own console can arm, or give a verdict.
                needs_console = state.rig.choice.info.needs_console or state.profile.task
                is_attended &= not (self._is_dropped or needs_console)
                if self._is_dropped and not state.open_gate:
                    self._campaign.stop("it came to its rig after its terminal had gone")
            if is_attended != self.is_attended:
                self.is_attended = is_attended
                self._campaign.set_attended(is_attended)

    def _count_down(self, is_waiting: bool) -> None:
        if is_waiting and self._timer is None:
            self._timer = Timer(PATIENCE_S, self._give_up)
            self._timer.daemon = True
            self._timer.start()
        elif self._timer and not is_waiting:
            self._timer.cancel()
            self._timer, self._has_given_up = None, False

    def _give_up(self) -> None:
        self._has_given_up = True
        self._reconsider()

"""The desk of the console in whose process the campaign runs."""

import time
from collections.abc import Callable

from console.work import Work
from engine.core.fold import active_s_at
from engine.core.live import Interest
from engine.core.orders import Estop, Order
from engine.core.result import Result
from engine.core.rig import RigInterlock
from engine.core.runner import RigRunner
from engine.loop.campaign import Campaign
from panels.view import View


class OwnDesk:
    def __init__(
        self,
        campaign: Campaign,
        work: Work[Result],
        operator: str,
        clock: Callable[[], float] = time.time,
        terminal: Callable[[], RigInterlock] | None = None,
        others: Callable[[], tuple[str, ...]] = tuple,
        is_dropped: Callable[[], bool] = bool,
    ) -> None:
        """`terminal` says whether the operator's end answers, and `others` who is attached."""
        self._campaign, self._work, self._operator = campaign, work, operator
        self._clock, self._terminal, self._others = clock, terminal, others
        self._is_dropped = is_dropped

    @property
    def rig(self) -> RigRunner | None:
        return self._campaign.rig

    @property
    def is_closed(self) -> bool:
        """The order `Stop` leaves it open, on the verdict."""
        work = self._work
        return self._is_dropped() or (work.done and (work.interrupted or work.failed))

    def begin(self) -> None:
        self._work.start()

    def view(self) -> View:
        campaign = self._campaign
        seq, state = campaign.snapshot()
        return View(
            state,
            campaign.live(),
            int(active_s_at(state, self._clock())),
            terminal=self._terminal() if self._terminal else None,
            folder=campaign.out,
            timeline=campaign.timeline,
            seq=seq,
            others=self._others(),
        )

    def act(self, order: Order) -> str | None:
        if self._is_dropped() and not isinstance(order, Estop):  # typed at a frozen screen
            return "This console has lost its terminal."
        return self._campaign.act(order, self._operator)

    def look(self, interest: Interest) -> None:
        self._campaign.look(self, interest)

    def renew(self) -> None:
        self._campaign.renew()

    def seek(self, seq: int) -> None:
        """The campaign is running."""

"""The desk of a console that has joined a campaign. It holds no lease, and can arm nothing."""

from pathlib import Path

from console.control.calling import ESTOP, Call, NoAnswerError
from console.control.link import Link
from console.control.permission import ONLY_WATCHING
from console.work import Work
from engine.core.live import Interest
from engine.core.orders import Estop, Order
from hardware.supervisor.folders import rigs_root
from hardware.supervisor.stop import Stop
from panels.view import Seat, View

_ANSWER_S = 0.5
_RIG_ANSWER_S = 0.1
_OVER = "The campaign is over."


class AttachedDesk:
    rig = None

    def __init__(self, link: Link, following: Work[None]) -> None:
        self._link, self._following = link, following
        self._rig = rigs_root() / Path(link.rig).name if link.rig else None

    @property
    def is_closed(self) -> bool:
        return self._following.interrupted or self._following.failed

    def begin(self) -> None:
        self._following.start()

    def view(self) -> View:
        return self._link.view()

    def act(self, order: Order) -> str | None:
        if isinstance(order, Estop):
            return self._estop()
        view = self.view()
        if view.seat is Seat.WATCHING:
            return ONLY_WATCHING
        if view.state.status or view.lost:
            return _OVER if view.state.status else f"Not sent. {view.lost}"
        try:
            return self._send(order.model_dump(mode="json"))
        except NoAnswerError as error:
            return f"The campaign {error}. The journal will show whether that was taken."

    def look(self, interest: Interest) -> None:
        self._link.look(interest)

    def renew(self) -> None:
        """The lease is the campaign's own console's."""

    def seek(self, seq: int) -> None:
        """The campaign is running."""

    def _estop(self) -> str | None:
        """The rig hears first, and needs nothing of the campaign's process."""
        at_rig = self._rig and Stop(self._rig, "Space at an attached console")
        try:
            refusal = self._send(ESTOP)
        except NoAnswerError as error:
            refusal = _OVER if self.view().state.status else f"NOT STOPPED: the campaign {error}."
        if at_rig and at_rig.answer(_RIG_ANSWER_S if refusal else 0).held and refusal:
            return "The rig is latched, and held, though the campaign did not take the stop."
        return refusal

    def _send(self, order: object) -> str | None:
        try:
            return Call(self._link.campaign, order=order).refusal(_ANSWER_S)
        finally:
            self._link.refresh()

"""What the console sits at: its own campaign, one that it has joined, or a recording."""

from typing import Protocol

from engine.core.live import Interest
from engine.core.orders import Order
from engine.core.runner import RigRunner
from panels.view import View


class Desk(Protocol):
    """The console calls these from its event loop, so none may wait for long."""

    @property
    def rig(self) -> RigRunner | None:
        """Only at the console that controls it."""

    @property
    def is_closed(self) -> bool:
        """Whether the console is to close, as after a signal."""

    def begin(self) -> None:
        """Called once, after the first frame."""

    def view(self) -> View: ...

    def act(self, order: Order) -> str | None:
        """None if it was taken, or else a sentence that says why not."""

    def look(self, interest: Interest) -> None:
        """Say what the screen shows, since some of that is gathered only on request."""

    def renew(self) -> None:
        """Extend the lease, where this console holds it."""

    def seek(self, seq: int) -> None:
        """Go to that event of a recording, or the nearest. A campaign that runs ignores it."""

"""Which orders may come through the socket."""

from console.control.grants import Right
from engine.core.orders import Estop, Order, may_start_work
from panels.view import View

ONLY_WATCHING = "You are only watching: you may look, and stop with Space."
_OWN_CONSOLE = "Only the campaign's own console may set hardware moving"


def refusal_of(order: Order, right: Right, view: View) -> str | None:
    if right < Right.OPERATE and not isinstance(order, Estop):
        return ONLY_WATCHING
    if may_start_work(order) and view.is_armed:
        return f"{_OWN_CONSOLE}, and the rig is armed."
    if may_start_work(order) and view.state.profile.runner.moves_hardware:
        return f"{_OWN_CONSOLE}, as this graph would. Use that, or stop it and resume it."
    return None

"""The console: polls a desk, and turns keys into the operator's orders."""

import asyncio
from collections.abc import Callable

from console.desk import Desk
from console.tui.base import BaseApp
from console.tui.overview import Overview
from engine.core.orders import Estop


class ConsoleApp(BaseApp[None]):
    BINDINGS = [("space,ctrl+c", "estop"), ("q", "quit")]

    def __init__(self, desk: Desk, typing: Callable[[bool], None] | None = None) -> None:
        """With a key reader, `typing` is its `set_typing`, or else a Space in a form is a stop."""
        super().__init__()
        self.desk = desk
        self.overview = Overview(desk.view())

    def get_default_screen(self) -> Overview:
        return self.overview

    def on_ready(self) -> None:
        self.desk.begin()
        self._tick()

    def _tick(self) -> None:
        self.desk.renew()
        self.overview.show(self.desk.view())
        if self.desk.is_closed:
            self.exit()
        asyncio.get_running_loop().call_later(0.1, self._tick)

    def action_estop(self) -> None:
        self.desk.act(Estop())

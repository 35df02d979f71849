"""The real app at a desk whose view the test sets."""

import asyncio
from unittest.mock import Mock

from pytest_textual_snapshot import SVGImageExtension
from textual.events import Key
from textual.keys import _character_to_key, key_to_character

from console.tui.app import ConsoleApp
from tests.panels.terminal import drive, text


class StillDesk:
    is_closed = False
    refusal = None

    def __init__(self, view):
        self.now = view
        self.rig = view.state.rig and Mock()
        self.orders, self.interests = [], []

    def view(self):
        return self.now

    def act(self, order):
        self.orders.append(order)
        return self.refusal

    def look(self, interest):
        self.interests.append(interest)

    def begin(self):
        pass

    def renew(self):
        pass


def still_app(view, typing=None):
    return ConsoleApp(StillDesk(view), typing)


async def until(condition, timeout_s=20):
    async with asyncio.timeout(timeout_s):
        while not condition():
            await asyncio.sleep(0.02)


async def settle(pilot):
    """Until every page has loaded, and no message, layout or repaint is left."""
    await pilot.pause(0)
    await pilot.app.workers.wait_for_complete()
    for _ in range(3):
        await pilot.pause(0)


async def change(pilot, view):
    pilot.app.desk.now = view
    pilot.app.show(view)
    await settle(pilot)


async def type_in(pilot, *keys):
    """In a burst, which is far quicker than the pilot's own presses."""
    for key in keys:
        name = _character_to_key(key) if len(key) == 1 else key
        pilot.app.post_message(Key(name, key if len(key) == 1 else key_to_character(key)))
        if len(key) > 1:
            await settle(pilot)
    await settle(pilot)


def shown_after(view, *keys, size=(80, 24)):
    async def script(pilot):
        await type_in(pilot, *keys)
        await pilot.wait_for_scheduled_animations()  # a scroll takes effect on the next frame
        return text(pilot.app)

    return drive(still_app(view), script, size)


def matches(snapshot, app, name):
    picture = app.export_screenshot(simplify=True)
    width, height = app.size
    return picture == snapshot(name=f"{name}_{width}x{height}", extension_class=SVGImageExtension)

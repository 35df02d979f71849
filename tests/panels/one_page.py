"""One page by itself, with the room that the console's bars leave it."""

from console.tui.base import BaseApp
from tests.console.still import settle, type_in
from tests.panels.terminal import drive, rows, text


class OnePage(BaseApp):
    CSS = "Screen { padding: 3 0 1 0; }"

    def __init__(self, page_type, view, subject=""):
        super().__init__()
        self.page, self.view, self.subject, self.heard = page_type(), view, subject, []

    def compose(self):
        yield self.page

    def on_mount(self):
        self.page.show(self.view)
        self.page.select(self.subject)
        self.page.take_focus()

    def on_page_selected(self, message):
        self.heard.append(message.experiment_id)

    def on_page_followed(self, message):
        self.heard.append((message.title, message.subject))


class Operator:
    """Each of its actions returns the screen that follows."""

    def __init__(self, pilot):
        self.pilot, self.app, self.page = pilot, pilot.app, pilot.app.page

    @property
    def cursor(self):
        return next(row for row in rows(self.app) if "▸" in row)

    async def look(self):
        while self.app.workers:  # one that is replaced is cancelled, which `settle` would raise
            await self.pilot.pause(0.01)
        await settle(self.pilot)
        return text(self.app)

    async def press(self, *keys):
        for key in keys:
            await type_in(self.pilot, key)
        return await self.look()

    async def show(self, view, needle=""):
        self.page.show(view, needle)
        return await self.look()

    async def select(self, subject):
        self.page.select(subject)
        return await self.look()

    async def resize(self, *size):
        await self.pilot.resize_terminal(*size)
        return await self.look()


def operate(page_type, view, script, subject="", size=(80, 24)):
    async def run(pilot):
        operator = Operator(pilot)
        await operator.look()
        return await script(operator)

    return drive(OnePage(page_type, view, subject), run, size)

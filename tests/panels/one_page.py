"""One page by itself, with the room that the console's bars leave it."""

from console.tui.base import BaseApp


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


async def settled(pilot):
    """Once files have been read, and a filter has gone through every row."""
    await pilot.pause()
    while pilot.app.workers:
        await pilot.pause(0.01)
    await pilot.pause()

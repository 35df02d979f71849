"""One live page, alone in an app that is set up as the console is."""

from textual.app import App

from engine.core.live import Live

HOSTILE = "[bold red]x[/]\x1b[2J\x07\n\u202e"
SHOWN_AS = r"[bold red]x[/]\x1b[2J\x07 \u202e"
SIZES = [(1, 1), (5, 4), (7, 30), (200, 3), (80, 20)]


class OnePage(App):
    """The page leaves out the four rows that the console's bars take."""

    CSS = "Screen { padding: 3 0 1 0; overflow: hidden hidden; }"

    def __init__(self, page_type, shown):
        super().__init__(ansi_color=True)
        self.theme = "ansi-dark"
        self.page, self.shown, self.followed = page_type(), shown, []

    def compose(self):
        yield self.page

    def on_mount(self):
        (self.page.show_live if isinstance(self.shown, Live) else self.page.show)(self.shown)
        self.page.take_focus()

    def on_page_followed(self, message):
        self.followed.append((message.title, message.subject))


async def settle(pilot):
    await pilot.pause()
    await pilot.app.workers.wait_for_complete()
    await pilot.pause()


async def resize_through(pilot):
    for width, height in SIZES:
        await pilot.resize_terminal(width, height + 4)
        await settle(pilot)

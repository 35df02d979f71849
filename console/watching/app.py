"""The screen of `benchside watch`: what Space can stop, then the topics or the graph."""

from collections.abc import Mapping, Sequence

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Input, Static

from console.tui.base import BaseApp
from console.tui.fields import Field
from console.watching import bars
from console.watching.bars import Row
from console.watching.leaving import Leaving
from console.watching.wording import notes
from dataflows.watch.watcher import Watcher
from panels.drawing import STRONG, WARN, line
from panels.live.page import LivePage
from panels.page import Page, PageKey
from panels.pages.graph import GraphPage
from panels.pages.topics import TopicsPage

_POLL_S = 0.25


class _Filter(Field):
    """It takes one word, so that Space stays a stop."""

    def check_consume_key(self, key: str, character: str | None) -> bool:
        return key != "space" and super().check_consume_key(key, character)


class WatchApp(BaseApp[None]):
    BINDINGS = [
        Binding("space", "stop", priority=True),
        Binding("ctrl+c", "leave", priority=True),
        Binding("q,ctrl+q", "leave"),
        Binding("1", "open('Topics')"),
        Binding("2", "open('Graph')"),
        Binding("slash", "filter"),
        Binding("escape", "unfilter"),
    ]
    CSS = """
    Screen { overflow: hidden hidden; }
    LivePage { height: 1fr; }
    #notes { height: auto; max-height: 3; padding: 0 1; }
    _Filter, _Filter:focus { height: 2; padding: 0 1; border-top: solid ansi_cyan; }
    """

    def __init__(self, watcher: Watcher, leaving: Leaving, limit_s: float) -> None:
        super().__init__()
        self._watcher, self._leaving, self._limit_s = watcher, leaving, limit_s
        self._report = watcher.report()
        self._pages: dict[str, LivePage] = {p.TITLE: p() for p in (TopicsPage, GraphPage)}
        self._page = self._pages["Topics"]
        self._filter = _Filter()
        self._notes = Static(id="notes")
        self._said: list[str] = []
        self._shown: object = None
        self._rows = [Row(draw) for draw in (self._safety, self._status, self._hints)]

    def compose(self) -> ComposeResult:
        self._filter.border_title = "Filter by a word. Enter keeps, Esc clears."
        self._filter.display = self._notes.display = False
        yield from (*self._rows[:2], self._notes, *self._pages.values())
        yield from (self._filter, self._rows[2])

    def on_mount(self) -> None:
        self.action_open("Topics")
        self.set_interval(_POLL_S, self._poll)

    def help_keys(self) -> Mapping[str, Sequence[PageKey]]:
        is_ours = self._watcher.started is not None
        space = (
            "End the graph's nodes; it is no e-stop" if is_ours else "Nothing, in a joined graph"
        )
        leave = "Stop the graph and quit" if is_ours else "Quit; the graph goes on as it was"
        watch = [
            PageKey(
                "Space", space, "end graph" if is_ours and not self._report.phase.is_final else ""
            ),
            PageKey("?", "Show these keys", "keys"),
            PageKey("q", f"{leave}; also Ctrl+C", "quit"),
            PageKey("/", "Filter the lists by one word", "filter"),
            PageKey("Esc", "Clear the filter, or go back"),
            PageKey("1 2", "Show the topics, or the graph"),
            PageKey("Tab", "Focus the next panel"),
        ]
        return {"Watch": watch, self._page.TITLE: self._page.KEYS}

    def action_open(self, title: str) -> None:
        self._page = self._pages[title]
        for page in self._pages.values():
            page.display = page is self._page
        self._page.take_focus()
        self._poll()

    def action_stop(self) -> None:
        if self._watcher.started:
            self._watcher.started.stop()
            self._poll()
        else:
            self.bell()

    def action_leave(self) -> None:
        if self._watcher.started:
            self._watcher.started.stop()
        self.exit()

    def action_filter(self) -> None:
        self._filter.display = True
        self._filter.focus()

    def action_unfilter(self) -> None:
        if self._filter.display:
            self._filter.value, self._filter.display = "", False
            self._page.take_focus()
        else:
            self._page.back()

    def on_input_changed(self) -> None:
        self._poll()

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self._filter.display = bool(event.value)
        self._page.take_focus()

    def on_page_followed(self, event: Page.Followed) -> None:
        self._filter.value, self._filter.display = "", False
        self.action_open(event.title)
        self._page.select(event.subject)

    def _poll(self) -> None:
        if not self.is_running:
            return
        report = self._report = self._watcher.report()
        if self._leaving.is_due(report, self._limit_s):
            self.exit()
        is_stopping = self._watcher.started and self._watcher.started.is_stopping
        if (shown := (report, self._page, self._filter.value, is_stopping)) != self._shown:
            self._shown = shown
            self._page.show_live(report.live, self._filter.value)
            for row in self._rows:
                row.redraw()
            if (said := notes(report)) != self._said:
                self._said, self._notes.display = said, bool(said)
                marked = (line(("! ", f"bold {WARN}"), (note, STRONG)) for note in said)
                self._notes.update(Text("\n").join(marked))
        self._watcher.look(self._page.interest)

    def _safety(self, width: int) -> Text:
        is_stopping = bool(self._watcher.started and self._watcher.started.is_stopping)
        return bars.safety(self._watcher.target, self._report.phase, is_stopping, width)

    def _status(self, width: int) -> Text:
        return bars.status(self._watcher.target, self._report, width)

    def _hints(self, width: int) -> Text:
        keys = [key for section in self.help_keys().values() for key in section]
        return bars.hints(keys, list(self._pages), self._page.TITLE, width)

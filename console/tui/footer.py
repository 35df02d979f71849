"""The bottom rows: page tabs, key hints, notices and the filter field."""

from rich.text import Text
from textual.timer import Timer
from textual.widget import Widget

from console.tui.dialogs import KEY
from console.tui.fields import Field
from console.tui.keys import Group, keys_for
from console.tui.pages import HOME, PAGES
from panels.drawing import ACCENT, QUIET, WARN, line, spread
from panels.page import Page
from panels.view import Seat, View

_NOTICE_S = 5
_IN_A_REPLAY = [("[ ]", "experiment"), ("< >", "tenth"), ("g G", "ends")]


def _tabs(current: str, *, named: bool) -> Text:
    text = line()
    for number, title in enumerate(PAGES, 1):
        if title == current:
            text += line((f" {number} {title} ", f"bold reverse {ACCENT}"))
        else:
            text += line((f" {number}", KEY), (f" {title} ", QUIET) if named else "")
        if not named and number < len(PAGES) and list(PAGES)[number] == current:
            text += " "
    return text


_NAMED = _tabs(HOME, named=True).cell_len


class Tabs(Widget):
    """On a screen with a row to spare. On any other, the hints carry the tabs."""

    current = HOME

    def render(self) -> Text:
        return _tabs(self.current, named=self.size.width >= _NAMED)


class Hints(Widget):
    """The main keys, or for a few seconds the answer to one of them."""

    notice = ""
    is_typing = False  # a text field takes every key that is listed here
    _expiry: Timer | None = None

    def __init__(self) -> None:
        super().__init__()
        self._inputs: object = None
        self._hints: list[tuple[int, Text]] = []  # each with its rank; the highest go first
        self._tab = ""

    def show(self, view: View, page: Page, tab: str) -> None:
        """`tab` is the page's title, unless the tabs have a row of their own."""
        if (inputs := (view.seat, view.is_at_rig, view.is_lost, page.TITLE, tab)) == self._inputs:
            return
        self._inputs, self._tab = inputs, tab
        groups = keys_for(view)

        def of(group: Group, rank: int) -> list[tuple[int, str, str]]:
            return [(rank, key.label, key.hint) for key in groups.get(group, ())]

        hints = [] if view.is_lost else of(Group.STOP, 0) + of(Group.ORDER, 2)
        hints += of(Group.RIG, 2) if view.is_at_rig else []
        hints += [(2, *hint) for hint in _IN_A_REPLAY if view.seat is Seat.REPLAY]
        hints += [(3, key.label, key.hint) for key in page.keys(view)]
        looks = (each for each in of(Group.LOOK, 4) if page.FILTERS or each[1] != "/")
        hints += [({"?": 1, "q": 2}.get(key, 4), key, hint) for _, key, hint in looks]
        self._hints = [(r, line((f" {key}", KEY), f" {hint} ")) for r, key, hint in hints if hint]
        self.refresh()

    def say(self, notice: str) -> None:
        if self._expiry:
            self._expiry.stop()
        self._expiry = self.set_timer(_NOTICE_S, lambda: self.say("")) if notice else None
        if notice != self.notice:
            self.notice = notice
            self.set_class(bool(notice) and self.render().cell_len > self.size.width, "-long")
            self.refresh(layout=self.has_class("-long"))

    def render(self) -> Text:
        if self.notice:
            return line((" ! ", f"bold reverse {WARN}"), " ", (self.notice, "bold"))
        if self.is_typing:
            return line()
        width, hints = self.size.width, list(self._hints)
        tabs = _tabs(self._tab, named=width >= 2 * _NAMED - 30) + " " if self._tab else line()
        while len(hints) > 1 and sum(text.cell_len for _, text in hints) + tabs.cell_len >= width:
            hints.remove(max(reversed(hints), key=lambda hint: hint[0]))
        return spread(Text().join(text for _, text in hints), tabs, width)


class FilterField(Field):
    """It takes one word, so that Space stays a stop."""

    def __init__(self, view: View, stop: str) -> None:
        super().__init__()
        space = "" if view.seat is Seat.REPLAY else f"Space still {stop}. "
        self.border_title = f"Filter by a word. {space}Enter keeps, Esc clears."
        self.display = False

    def check_consume_key(self, key: str, character: str | None) -> bool:
        # Textual hides the bindings of every key that a field takes, priority ones too.
        return key != "space" and super().check_consume_key(key, character)

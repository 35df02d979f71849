"""The base of the pages that draw what is happening now, and say so where nothing is."""

from textual.app import ComposeResult

from engine.core.live import Interest, Live
from panels import wording
from panels.boxes import Box
from panels.live.pane import LivePane
from panels.page import Page
from panels.view import Seat, View

NOT_RUNNING = "The dataflow is not running."


def why_idle(live: Live) -> str:
    if live.startup:
        return f"The dataflow is starting: {wording.starting(live.startup)}."
    return NOT_RUNNING


class _Notice(LivePane, can_focus=True):
    sentence = ""

    def draw(self, width: int, height: int) -> None:
        self.say(self.sentence)


class LivePage(Page):
    DEFAULT_CSS = """
    LivePage > _Notice, LivePage.-absent > #live { display: none; }
    LivePage.-absent > _Notice { display: block; }
    """

    def __init__(self, first: LivePane) -> None:
        """`first` takes the focus."""
        super().__init__()
        self._first = first
        self._notice = _Notice(self.TITLE)

    @classmethod
    def why_absent(cls, view: View) -> str:
        if view.state.profile.is_program:
            return "This campaign runs a program, which has no dataflow and no scene."
        if view.seat is Seat.REPLAY:
            return "A replay has no live data: the journal holds no topics, nodes or scenes."
        return ""

    @property
    def interest(self) -> Interest:
        return Interest() if self._notice.sentence else self.wanted()

    def wanted(self) -> Interest:
        raise NotImplementedError

    def panes(self) -> ComposeResult:
        raise NotImplementedError

    def show_live(self, live: Live, needle: str = "") -> None:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        yield self._notice
        with Box(id="live"):
            yield from self.panes()

    def show(self, view: View, needle: str = "") -> None:
        sentence = self.why_absent(view)
        if not sentence and view.state.status is not None:
            sentence = "The campaign is over, so there is no live data."
        elif not sentence and view.lost:
            sentence = f"There is no live data. {view.lost}"
        if sentence != self._notice.sentence:
            had_focus = self.has_focus_within
            self._notice.sentence = sentence
            self.set_class(bool(sentence), "-absent")
            self._notice.redraw()
            if had_focus:
                self.take_focus()
        if not sentence:
            self.show_live(view.live, needle)

    def take_focus(self) -> None:
        (self._notice if self._notice.sentence else self._first).focus()

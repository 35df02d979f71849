"""The start screen. It imports nothing of the engine until its first frame is drawn."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable, Mapping, Sequence
from subprocess import DEVNULL, PIPE
from typing import TYPE_CHECKING

from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container, VerticalScroll
from textual.events import Key, Paste
from textual.widget import Widget
from textual.widgets import Static

from console.promptness import loaded
from console.start.choice import Arguments, Choice, Choices, Offer
from console.start.chooser import Chooser
from console.start.hints import KEY, KEYS, hints, offered
from console.tui.base import BaseApp

if TYPE_CHECKING:
    from panels.page import PageKey

_LOOK_EVERY_S = 3
_LINGER_S = 0.1  # on a run, before its whole journal is read
_REST = 200  # times as long as a look took, so that many runs cost little of a core
_NO_RUNS = (
    "No runs here yet. Choose a profile above, and press Enter.\n"
    "To tune a script of your own: benchside init train.py"
)


class StartApp(BaseApp[Arguments]):
    """Returns the arguments of the command that was chosen, if one was."""

    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (140, "-wide")]
    AUTO_FOCUS = "#profiles"
    BINDINGS = [
        Binding("enter", "choose"),
        Binding("r", "resume"),
        Binding("slash", "filter"),
        Binding("escape", "unfilter"),
        Binding("q", "quit"),
        Binding("ctrl+c", "quit", priority=True),
        Binding("space", "estop", priority=True),
    ]
    CSS_PATH = ["../tui/console.tcss", "start.tcss"]

    def __init__(self, program: Sequence[str], clock: Callable[[], float] = time.time) -> None:
        """`program` is how to start `benchside`."""
        super().__init__()
        self._program, self._now = program, clock
        self._profiles = self._current = Chooser("Profiles", "None.", self._cross)
        self._current.add_class("-current")
        self._runs = Chooser("Runs", _NO_RUNS, self._cross)
        self._detail = Static()
        self._pane = VerticalScroll(self._detail, id="detail")
        self._offer = Static(id="offer")
        self._word, self._is_typing = "", False
        self._hints = Static(hints("", False), id="hints")
        self._described: Choice | None = None

    def compose(self) -> ComposeResult:
        name = Text.assemble(("Benchside", KEY), ("  experiments at a robot bench", "dim"))
        yield Static(name, id="top")
        lists = Container(self._profiles, self._runs, id="lists")
        yield Container(lists, self._pane, id="body")
        yield self._offer
        yield self._hints

    def on_ready(self) -> None:
        self.call_after_refresh(self._begin)

    def _begin(self) -> None:
        loaded()
        self._look()

    @work
    async def _look(self) -> None:
        await asyncio.to_thread(__import__, "console.start.offers")
        from console.start.offers import profile_choices, run_choices

        async def fill(chooser: Chooser, find: Callable[[], Choices]) -> None:
            chooser.load(await asyncio.to_thread(find))

        began_s = time.process_time()
        await fill(self._profiles, profile_choices)
        await fill(self._runs, lambda: run_choices(self._now()))
        self.set_timer(max(_LOOK_EVERY_S, _REST * (time.process_time() - began_s)), self._look)

    def help_keys(self) -> Mapping[str, Sequence[PageKey]]:
        from panels.page import PageKey

        return {"Start screen": [PageKey(*key) for key in KEYS]}

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action in ("estop", "quit") or len(self.screen_stack) == 1

    def on_mount(self) -> None:
        self.watch(self.screen, "focused", self._follow_focus, init=False)

    def _follow_focus(self, focused: Widget | None) -> None:
        if isinstance(focused, Chooser):
            self._make_current(focused)

    def on_chooser_moved(self) -> None:
        self._describe()

    def _cross(self, way: int) -> None:
        beyond = self._runs if way > 0 else self._profiles
        if beyond is not self._current and beyond.shown:
            beyond.action_end(-way)
            self._enter(beyond)

    def _enter(self, chooser: Chooser) -> None:
        self._make_current(chooser)
        self.set_focus(chooser)

    def _make_current(self, chooser: Chooser) -> None:
        self._current = chooser
        for each in (self._profiles, self._runs):
            each.set_class(each is chooser, "-current").refresh()
        self._describe()

    def _describe(self) -> None:
        choice = self._current.choice
        if choice is self._described:
            return
        if not (choice and self._described and choice.name == self._described.name):
            self._pane.scroll_home(animate=False)
        self._described = choice
        self.workers.cancel_group(self, "more")
        if choice is None:
            self._pane.border_title = None
            self._detail.update()
            self._offer.update()
            return
        from panels.drawing import line

        self._pane.border_title = line(choice.name)
        self._detail.update(Text("\n").join(choice.detail()))
        if choice.more:
            self._add(choice.detail(), choice.more)
        offers = (("Enter", choice.enter), ("r", choice.resume))
        self._offer.update(Text("\n").join(offered(key, each) for key, each in offers if each))

    @work(group="more")
    async def _add(self, lines: list[Text], more: Callable[[], list[Text]]) -> None:
        await asyncio.sleep(_LINGER_S)
        self._detail.update(Text("\n").join([*lines, Text(), *await asyncio.to_thread(more)]))

    def _chosen(self) -> Choice | None:
        """A key typed ahead may come before the news that the focus has moved."""
        self._follow_focus(self.focused)
        return self._current.choice

    def action_choose(self) -> None:
        if choice := self._chosen():
            self._take(choice.enter, "This run cannot be read; the details say why.")

    def action_resume(self) -> None:
        if choice := self._chosen():
            why_not = "Only a waiting, stopped, blocked or interrupted run can be resumed."
            self._take(choice.resume, why_not)

    def _take(self, offer: Offer | None, why_not: str) -> None:
        if offer is None:
            self._say(why_not)
        elif offer.refusal:
            self._say(offer.refusal, offered("", offer))
        else:
            self.exit(offer.arguments)

    def _say(self, notice: str, *more: Text) -> None:
        from panels.drawing import WARN, line

        said = line((" ! ", f"bold reverse {WARN}"), " ", (notice, "bold"))
        self._offer.update(Text("\n").join([said, *more]))

    @work
    async def action_estop(self) -> None:
        stopper = await asyncio.create_subprocess_exec(
            *self._program, "estop", stdin=DEVNULL, stdout=PIPE, stderr=PIPE, start_new_session=True
        )
        stopped, failures = await stopper.communicate()
        self._say((failures + stopped).decode(errors="replace"))

    def action_filter(self) -> None:
        self._sift(self._word, is_typing=True)

    def action_unfilter(self) -> None:
        self._sift("", is_typing=False)

    def on_key(self, event: Key) -> None:
        """An `Input` would get the focus too late for letters typed ahead, and r resumes."""
        if not self._is_typing or len(self.screen_stack) > 1:
            return
        if event.key == "enter":
            self._sift(self._word, is_typing=False)
        elif event.key == "backspace":
            self._sift(self._word[:-1], is_typing=True)
        elif event.is_printable:
            self._sift(f"{self._word}{event.character}", is_typing=True)
        else:
            return
        event.prevent_default()

    def on_paste(self, event: Paste) -> None:
        if self._is_typing:
            self._sift(self._word + "".join(filter(str.isprintable, event.text)), is_typing=True)

    def _sift(self, word: str, *, is_typing: bool) -> None:
        self._word, self._is_typing = word, is_typing
        self._hints.update(hints(word, is_typing))
        for chooser in (self._profiles, self._runs):
            chooser.sift(word)
        if not self._current.shown:
            self._enter(self._runs if self._runs.shown else self._profiles)

"""The start screen. It imports nothing of the engine until its first frame is drawn."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container, VerticalScroll
from textual.events import DescendantFocus
from textual.widgets import Static

from console.start.choice import Arguments, Choices, Offer
from console.start.chooser import Chooser
from console.tui.base import BaseApp

if TYPE_CHECKING:
    from textual.widgets import Input

    from panels.page import PageKey

_KEY = "bold cyan"
_LOOK_EVERY_S = 3
_REST = 200  # times as long as a look took, so that many runs cost little of a core
_NO_RUNS = (
    "No runs here yet. Choose a profile above, and press Enter.\n"
    "To tune a script of your own: benchside init train.py"
)
_KEYS = (
    ("↑ ↓", "move, from one list into the other; also j k PgUp PgDn Home End", "move"),
    ("Enter", "run a profile, attach to a running campaign, or replay any other", ""),
    ("r", "resume a run that is waiting, stopped, blocked or interrupted", ""),
    ("Tab", "go to the next list, or to the details to scroll them", "switch"),
    ("/", "filter both lists by a word; Esc clears", "filter"),
    ("Space", "stop every rig on this machine, as `benchside estop` does", "STOP rigs"),
    ("?", "list these keys", "keys"),
    ("q", "quit", "quit"),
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
    CSS = """
    #top, #hints { height: 1; padding: 0 1; text-wrap: nowrap; text-overflow: ellipsis; }
    #top { dock: top; }
    #hints { dock: bottom; }
    #body, #lists { height: 1fr; }
    .-wide #body { layout: horizontal; }
    .-wide #lists { width: 3fr; }
    Chooser, #detail {
        overflow: hidden auto;
        border: round ansi_bright_black;
        border-title-color: ansi_default;
        border-title-style: bold;
        border-subtitle-color: ansi_default;
        border-subtitle-style: dim;
        scrollbar-size-vertical: 1;
        scrollbar-background: ansi_default;
        scrollbar-color: ansi_bright_black;
    }
    Chooser:focus, #detail:focus { border: heavy ansi_cyan; border-title-color: ansi_cyan; }
    #profiles { height: auto; max-height: 45%; }
    #runs { height: 1fr; }
    #detail { height: 7; max-height: 35%; padding: 0 1; }
    .-tall #detail { height: 12; }
    .-wide #body #detail { width: 2fr; height: 1fr; max-height: 100%; }
    #offer { height: auto; min-height: 2; max-height: 4; padding: 0 1; }
    """

    def __init__(self, clock: Callable[[], float] = time.time) -> None:
        super().__init__()
        self._now = clock
        self._profiles = self._current = Chooser("Profiles", "None.").add_class("-current")
        self._runs = Chooser("Runs", _NO_RUNS)
        self._detail = Static()
        self._pane = VerticalScroll(self._detail, id="detail")
        self._offer = Static(id="offer")
        self._field: Input | None = None

    def compose(self) -> ComposeResult:
        name = Text.assemble(("Benchside", _KEY), ("  experiments at a robot bench", "dim"))
        yield Static(name, id="top")
        lists = Container(self._profiles, self._runs, id="lists")
        yield Container(lists, self._pane, id="body")
        yield self._offer
        hints = (Text.assemble((key, _KEY), f" {hint}") for key, _, hint in _KEYS if hint)
        yield Static(Text("   ").join(hints), id="hints")

    def on_ready(self) -> None:
        self._look()

    def _look(self) -> None:
        self.run_worker(self._load())

    async def _load(self) -> None:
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

        return {"Start screen": [PageKey(*key) for key in _KEYS]}

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action in ("estop", "quit") or len(self.screen_stack) == 1

    def on_descendant_focus(self, event: DescendantFocus) -> None:
        if isinstance(event.widget, Chooser):
            self._make_current(event.widget)

    def on_chooser_moved(self) -> None:
        self._describe()

    def on_chooser_left(self, event: Chooser.Left) -> None:
        beyond = self._runs if event.way > 0 else self._profiles
        if beyond is not self._current and beyond.shown:
            beyond.action_end(-event.way)
            self._make_current(beyond)
            self.set_focus(beyond)

    def _make_current(self, chooser: Chooser) -> None:
        self._current = chooser
        for each in (self._profiles, self._runs):
            each.set_class(each is chooser, "-current").refresh()
        self._describe()

    def _describe(self) -> None:
        if (choice := self._current.choice) is None:
            self._pane.border_title = None
            self._detail.update()
            self._offer.update()
            return
        from panels.drawing import line

        self._pane.border_title = line(choice.name)
        gap = "\n\n" if self._pane.size.height > 20 else "\n"
        self._detail.update(Text(gap).join(choice.detail()))
        offers = (("Enter", choice.enter), ("r", choice.resume))
        self._offer.update(Text("\n").join(_offered(key, each) for key, each in offers if each))

    def action_choose(self) -> None:
        if choice := self._current.choice:
            self._take(choice.enter, "This run cannot be read; the details say why.")

    def action_resume(self) -> None:
        if choice := self._current.choice:
            why_not = "Only a waiting, stopped, blocked or interrupted run can be resumed."
            self._take(choice.resume, why_not)

    def _take(self, offer: Offer | None, why_not: str) -> None:
        if offer is None:
            self._say(why_not)
        elif offer.refusal:
            self._say(offer.refusal, _offered("", offer))
        else:
            self.exit(offer.arguments)

    def _say(self, notice: str, *more: Text) -> None:
        from panels.drawing import WARN, line

        said = line((" ! ", f"bold reverse {WARN}"), " ", (notice, "bold"))
        self._offer.update(Text("\n").join([said, *more]))

    async def action_estop(self) -> None:
        from hardware.supervisor.stop import find_rigs, stop_rigs

        answers = await asyncio.to_thread(stop_rigs, find_rigs(), "Space on the start screen")
        said = [
            f"Stopped {each.rig}." if each.held else f"NOT STOPPED: {each.rig}: {each.problem}."
            for each in sorted(answers, key=lambda each: each.held)
        ]
        self._say(" ".join(said) or "No rig is in use. To stop a simulation, attach to it.")

    async def action_filter(self) -> None:
        from console.start.filtering import WordField

        if self._field is None:
            self._field = WordField()
            await self.screen.mount(self._field, after=self._offer)
        self.set_focus(self._field)

    def on_input_changed(self, event: Input.Changed) -> None:
        self._sift(event.value)

    def on_input_submitted(self) -> None:
        self.set_focus(self._current)

    async def action_unfilter(self) -> None:
        if field := self._field:
            self._field = None
            self.set_focus(self._current)
            await field.remove()
            self._sift("")

    def _sift(self, needle: str) -> None:
        for chooser in (self._profiles, self._runs):
            chooser.sift(needle)
        if not self._current.shown:
            self._make_current(self._runs if self._runs.shown else self._profiles)


def _offered(key: str, offer: Offer) -> Text:
    from console.start.offers import spelt

    lead = [("To do it by hand", "dim")] if offer.refusal else [(key, _KEY), f" {offer.verb}"]
    said = Text.assemble(*lead)
    said.pad_right(17 - said.cell_len)
    return said + Text.assemble(("$ ", "dim"), (spelt(offer.arguments), "bold"))

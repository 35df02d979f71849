"""The one screen: the safety bar, the banners, a page and the hints."""

from functools import partial

from textual.app import ComposeResult
from textual.widget import Widget

from console.tui.footer import FilterField, Hints, Tabs
from console.tui.pages import HOME, PAGES, PageHost, page_type
from console.tui.steady import SteadyScreen
from engine.core.live import Interest
from panels.alarm import AlarmBanner
from panels.banner import Banner
from panels.bar import Bar
from panels.boxes import Down
from panels.code_gate import CodeGatePanel
from panels.edit_problem import EditProblemBanner
from panels.gate import GateBanner
from panels.hardware_gate import HardwareGatePanel
from panels.lost import LostBanner
from panels.page import Page
from panels.pages.overview import VAST, OverviewPage
from panels.panel import Panel
from panels.prompt import PromptBanner
from panels.safety_bar import SafetyBar, UnguardedBar
from panels.scrub import ScrubBar
from panels.startup import StartupBanner
from panels.status_bar import StatusBar
from panels.stopping import stop_of
from panels.talk import TalkBanner
from panels.verdict import VerdictBanner
from panels.view import Seat, View

_TABS_FROM = 30  # rows
_PREPARE_S = 0.5


class MainScreen(SteadyScreen[None]):
    AUTO_FOCUS = ""
    BLANK = True
    ALLOW_IN_MAXIMIZED_VIEW = "#top, #bottom, Banner, HardwareGatePanel"
    ESCAPE_TO_MINIMIZE = False
    HORIZONTAL_BREAKPOINTS = [(0, "-usual"), (VAST, "-vast")]

    def __init__(self, view: View) -> None:
        super().__init__()
        self.view = view
        self.selected: str | None = None  # the experiment that the cursor was last on
        profile, is_replay = view.state.profile, view.seat is Seat.REPLAY
        self.safety, self.hints = SafetyBar(), Hints()
        self.filter = FilterField(view, stop_of(profile).does)
        overview = OverviewPage()
        overview.show(view)
        self._host, self._tabs = PageHost(overview), Tabs()
        self._gate = CodeGatePanel() if profile.code else HardwareGatePanel()  # never both
        unguarded = [UnguardedBar()] if profile.runner.moves_hardware and not is_replay else []
        self._bars: list[Bar] = [self.safety, *unguarded, StatusBar()]
        self._bars += [ScrubBar()] if is_replay else []
        self._banners: list[Banner] = [LostBanner(), AlarmBanner(), StartupBanner()]
        self._banners += [GateBanner(), VerdictBanner(), PromptBanner(), EditProblemBanner()]
        self._banners += [TalkBanner()] if profile.talks_to_operator else []
        self._stage: tuple[bool, str | None] = False, None
        self._wanted = HOME
        self._subject: str | None = None  # to select on the wanted page, once it has loaded
        self._loading: set[str] = set()
        self._trail: list[str] = []  # the pages from which a link was followed

    @property
    def page(self) -> Page:
        return self._host.page

    @property
    def interest(self) -> Interest:
        return self.page.interest

    @property
    def is_filtering(self) -> bool:
        return self.focused is self.filter

    def compose(self) -> ComposeResult:
        self.fit()
        yield from self._banners
        yield self._gate
        yield self._host
        yield Down(self.filter, self._tabs, self.hints, id="bottom")
        yield Down(*self._bars, id="top")  # last, as it is then drawn over all the others

    def on_mount(self) -> None:
        self.show(self.view)
        self._focus_page()

    def on_resize(self) -> None:
        self.show(self.view)
        self.call_after_refresh(self._keep_focus, self.focused)

    def show(self, view: View) -> None:
        self.view = view
        if view.is_armed and self.filter.display:
            self._close_filter()
        stage = view.is_at_rig, view.large_gate.id if view.large_gate else None
        is_new, self._stage = stage != self._stage, stage
        if is_new:
            self.minimize()
            self._gate.scroll_home(animate=False)
            if view.large_gate and view.seat is not Seat.REPLAY:
                self._wanted = HOME
                self._host.turn_to(HOME)
        self._arrange()
        for bar in self._bars:
            bar.show(view)
        for panel in (*self._banners, self._gate):
            panel.show(view)
        self.page.show(view, self.filter.value)
        if is_new and not self.is_filtering:
            self._focus_page()

    def _arrange(self) -> None:
        """A large gate has the overview's room, and a few rows above any other page."""
        title, has_row = self.page.TITLE, self.app.size.height >= _TABS_FROM
        self._gate.display = has_gate = self.view.large_gate is not None
        self._gate.set_class(title != HOME or self.maximized not in (None, self._gate), "-brief")
        self._host.display = not (has_gate and title == HOME)
        self._tabs.display = has_row
        if title != self._tabs.current:
            self._tabs.current = title
            self._tabs.refresh()
        self.hints.show(self.view, self.page, "" if has_row else title)

    def set_typing(self, is_typing: bool) -> None:
        """Nothing may promise that Space stops while a form takes it."""
        self.safety.is_typing = self.hints.is_typing = is_typing
        self.safety.show(self.view)
        self.hints.refresh()

    def open(self, title: str, subject: str | None = None) -> None:
        """Keys go on being read while a page that is new is loaded."""
        self._wanted = title
        if title in self._host.mounted:
            self._turn_to(title, subject)
        else:
            self._subject = subject
            self._prepare(title)

    def prepare_pages(self) -> None:
        """One at a time and out of sight, so that none is slow the first time that it opens."""
        for number, title in enumerate(PAGES):
            self.set_timer(_PREPARE_S * (number + 2), partial(self._prepare, title))

    def _prepare(self, title: str) -> None:
        if title not in self._loading and title not in self._host.mounted:
            self._loading.add(title)
            self.run_worker(self._load(title))

    async def _load(self, title: str) -> None:
        kind = await page_type(title)
        if why := kind.why_absent(self.view):
            if self._wanted == title:
                self.hints.say(why)
        else:
            await self._host.add(kind())
            if self._wanted == title:
                self._turn_to(title, self._subject)
        self._loading.remove(title)

    def _turn_to(self, title: str, subject: str | None) -> None:
        self.minimize()
        self._host.turn_to(title)
        self._gate.scroll_home(animate=False)
        self.hints.say("")
        self.show(self.view)
        if subject := subject or self.selected:
            self.page.select(subject)
        self._focus_page()

    def choose(self, title: str) -> None:
        self._trail.clear()
        self.open(title)

    def on_page_selected(self, message: Page.Selected) -> None:
        self.selected = message.experiment_id

    def on_page_followed(self, message: Page.Followed) -> None:
        if self.view.state.experiment(message.subject):
            self.selected = message.subject
        self._trail.append(self.page.TITLE)
        self.open(message.title, message.subject)

    def show_more_of_gate(self) -> bool:
        """Bring a large gate back in full, or turn its page if it runs on below the screen."""
        if self.view.large_gate is None:
            return False
        if self._gate.has_class("-brief"):
            self.choose(HOME)
            return True
        has_more = self._gate.scroll_y < self._gate.max_scroll_y or not self._gate.size.height
        self._gate.scroll_page_down(animate=False)
        return has_more

    def zoom(self) -> None:
        if self.maximized:
            self._style_zoom(False)
            self.minimize()
        elif isinstance(self.focused, Panel):
            self._style_zoom(True)
            self.maximize(self.focused, container=False)
        self._arrange()

    def _style_zoom(self, is_zoomed: bool) -> None:
        """Ahead of Textual, which would work out the styles of every widget of every page."""
        self.set_class(is_zoomed, "-maximized-view", update=False)
        self.app.stylesheet.apply(self)

    def open_filter(self) -> None:
        if not self.page.FILTERS:
            self.hints.say("This page has no list to filter.")
            return
        self.filter.display = True
        self.set_focus(self.filter)

    def back(self) -> None:
        if self.filter.display:
            self._close_filter()
        elif self.maximized:
            self.zoom()
        elif not self.page.back():
            self.open(self._trail.pop() if self._trail else HOME)

    def _close_filter(self) -> None:
        self.filter.clear()
        self.filter.display = False
        self._focus_page()

    def on_input_changed(self) -> None:
        self.show(self.view)

    def on_input_submitted(self) -> None:
        self.filter.display = bool(self.filter.value)
        self._focus_page()

    def _keep_focus(self, focused: Widget | None) -> None:
        """Another size may show other panels."""
        if focused not in self.focus_chain:
            self._focus_page()

    def _focus_page(self) -> None:
        if self.maximized or not self._host.display:
            self.set_focus(self.maximized or self._gate)
        else:
            self.page.take_focus()

"""The page with every panel on it."""

from textual.app import ComposeResult

from engine.core.agent import is_agent
from panels.agent import AgentPanel
from panels.boxes import Across, Down
from panels.clamps import ClampsPanel
from panels.configuration import ConfigurationPanel
from panels.criterion import CriterionPanel
from panels.hypotheses import HypothesesPanel
from panels.interlocks import InterlocksPanel
from panels.memory import MemoryPanel
from panels.output import OutputPanel
from panels.page import Page, PageKey
from panels.panel import Panel
from panels.recoveries import RecoveriesPanel
from panels.rig_episodes import RigEpisodesPanel
from panels.rig_results import RigResultsPanel
from panels.topics import TopicsPanel
from panels.view import View

VAST = 200  # columns, from which there are three of panels
_MEDIUM_ROWS = range(30, 40)  # room for Recovery on the right, and not for every detail


class OverviewPage(Page):
    TITLE = "Overview"
    KEYS = (
        PageKey("Tab", "Focus the next panel; Shift+Tab goes back", "panel"),
        PageKey("↑ ↓", "Scroll the panel; also PgUp, PgDn, Home and End"),
        PageKey("Enter", "Show the panel in full, or go back", "zoom"),
    )
    SCOPED_CSS = False  # some rules begin with a class of the screen
    DEFAULT_CSS = """
    OverviewPage #panels { height: 1fr; }
    OverviewPage #campaign { width: 4fr; }
    OverviewPage #bench, OverviewPage #side { width: 3fr; }
    OverviewPage Panel { height: 1fr; min-height: 3; }
    OverviewPage CriterionPanel, OverviewPage InterlocksPanel,
    OverviewPage ConfigurationPanel, OverviewPage TopicsPanel { height: auto; max-height: 50%; }
    OverviewPage HypothesesPanel { height: 2fr; }
    OverviewPage RecoveriesPanel { min-height: 4; }
    OverviewPage RigResultsPanel { height: auto; max-height: 60%; }
    OverviewPage AgentPanel { height: auto; min-height: 3; max-height: 6; }
    .-tall OverviewPage AgentPanel { min-height: 6; max-height: 9; }
    OverviewPage MemoryPanel { height: 6; }
    OverviewPage OutputPanel { height: 6; max-height: 28%; }
    .-short OverviewPage.-agent OutputPanel { max-height: 20%; }
    .-tall OverviewPage OutputPanel { height: 22%; }
    .-tall OverviewPage MemoryPanel { height: auto; max-height: 9; }
    .-tall OverviewPage.-program CriterionPanel { max-height: 60%; }
    .-tall OverviewPage #bench ConfigurationPanel { height: 4fr; }
    .-tall OverviewPage #bench RecoveriesPanel { height: 3fr; }
    .-tall OverviewPage #bench TopicsPanel { max-height: 30%; }
    OverviewPage #side ConfigurationPanel { max-height: 30%; }

    OverviewPage.-reproduction ChecksPanel { height: auto; max-height: 60%; }
    Screen OverviewPage.-reproduction OutputPanel { height: 1fr; max-height: 100%; }

    /* Of each pair of like panels, the one with more room is shown. */
    OverviewPage #wide, OverviewPage RigResultsPanel, OverviewPage RigEpisodesPanel,
    .-short OverviewPage ConfigurationPanel, .-short OverviewPage #bench RecoveriesPanel,
    .-tall OverviewPage #campaign RecoveriesPanel,
    OverviewPage.-program #campaign RecoveriesPanel { display: none; }

    OverviewPage.-medium #panels #campaign RecoveriesPanel { display: none; }
    OverviewPage.-medium #panels #bench RecoveriesPanel { display: block; }
    OverviewPage.-medium ClampsPanel, .-tall OverviewPage ClampsPanel {
        height: auto;
        min-height: 4;
        max-height: 22%;
    }

    .-vast OverviewPage #wide { display: block; width: 4fr; }
    .-vast OverviewPage #campaign HypothesesPanel { display: none; }
    .-vast OverviewPage #campaign CriterionPanel { max-height: 100%; }
    .-vast OverviewPage #panels #campaign RecoveriesPanel { display: block; }
    .-vast OverviewPage #bench RecoveriesPanel,
    .-vast OverviewPage #side RecoveriesPanel { display: none; }
    Screen.-vast OverviewPage #bench ConfigurationPanel { height: auto; }
    .-vast OverviewPage #side ConfigurationPanel { display: block; height: 1fr; max-height: 100%; }

    OverviewPage.-at-rig RigResultsPanel, OverviewPage.-at-rig RigEpisodesPanel { display: block; }
    Screen OverviewPage.-at-rig #panels #campaign RecoveriesPanel,
    OverviewPage.-at-rig #panels RecoveriesPanel, OverviewPage.-at-rig ConfigurationPanel,
    .-short OverviewPage.-at-rig #campaign HypothesesPanel { display: none; }
    Screen OverviewPage.-at-rig ClampsPanel,
    Screen.-vast OverviewPage ClampsPanel { height: 1fr; min-height: 3; max-height: 100%; }
    OverviewPage.-at-rig InterlocksPanel { max-height: 70%; }
    OverviewPage.-at-rig HypothesesPanel, .-short OverviewPage.-at-rig TopicsPanel,
    .-short OverviewPage.-at-rig CriterionPanel { height: 1fr; }
    """

    def __init__(self) -> None:
        super().__init__()
        self._shown: tuple[View, str] | None = None
        self._panels: list[Panel] = []

    def compose(self) -> ComposeResult:
        """The panels depend on the kind of campaign, so a view must be shown first."""
        assert self._shown
        state = self._shown[0].state
        if state.profile.is_reproduction:
            from panels.checks import ChecksPanel

            self._panels = [ChecksPanel(), OutputPanel()]
            self.add_class("-reproduction")
            yield from self._panels
            return
        is_program, is_search = state.profile.is_program, not state.profile.task
        first: list[Panel] = [RigResultsPanel(), RigEpisodesPanel()] if state.rig else []
        first += [CriterionPanel(), HypothesesPanel(), RecoveriesPanel()] if is_search else []
        wide: list[Panel] = [HypothesesPanel()] if is_search else []
        side: list[Panel] = [RecoveriesPanel(), ConfigurationPanel()]
        if is_program:
            side = [MemoryPanel(), *side]
        else:
            side = [InterlocksPanel(), ClampsPanel(), *side, TopicsPanel()]
        below = [OutputPanel()] if is_program else []
        above = [AgentPanel()] if is_agent(state.planner) else []
        self._panels = [*above, *first, *wide, *side, *below]
        self.set_class(is_program, "-program")
        self.set_class(bool(above), "-agent")
        yield from above
        with Across(id="panels"):
            yield Down(*first, id="campaign")
            if wide:
                yield Down(*wide, id="wide")
            yield Down(*side, id="side" if is_program else "bench")
        yield from below

    def on_mount(self) -> None:
        assert self._shown
        self.show(*self._shown)

    def on_resize(self) -> None:
        self._arrange()

    def _arrange(self) -> None:
        """By the terminal's size, so that no panel changes sides when a banner appears."""
        width, height = self.app.size
        is_medium = height in _MEDIUM_ROWS and width < VAST and not self.has_class("-at-rig")
        self.set_class(is_medium, "-medium")

    def show(self, view: View, needle: str = "") -> None:
        self._shown = view, needle
        if view.is_at_rig != self.has_class("-at-rig"):
            self.set_class(view.is_at_rig, "-at-rig")
            if self.is_mounted:
                self._arrange()
        for panel in self._panels:
            if view.is_at_rig or not isinstance(panel, RigResultsPanel | RigEpisodesPanel):
                panel.show(view, needle)

    def take_focus(self) -> None:
        main = RigEpisodesPanel if self.has_class("-at-rig") else HypothesesPanel
        shown: list[Panel] = [p for p in self.screen.focus_chain if isinstance(p, main)]
        shown = self._panels if self.has_class("-reproduction") else shown
        self.screen.set_focus(shown[0] if shown else None)

"""What every one of our Textual apps shares: colours, stylesheet and the list of keys."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, TypeVar

from rich.terminal_theme import TerminalTheme
from textual.app import App
from textual.binding import Binding
from textual.types import CSSPathType

from console.tui.steady import SteadyScreen

if TYPE_CHECKING:
    from panels.page import PageKey

Result = TypeVar("Result")
STYLESHEET = Path(__file__).with_name("console.tcss")


class BaseApp(App[Result], inherit_bindings=False):
    """`?` lists `help_keys()`. Each screen has the class `-short`, or from 40 rows `-tall`."""

    TITLE = "Benchside"
    CSS_PATH: ClassVar[CSSPathType | None] = STYLESHEET
    BINDINGS = [Binding("question_mark", "keys")]
    VERTICAL_BREAKPOINTS = [(0, "-short"), (40, "-tall")]
    ENABLE_COMMAND_PALETTE = False
    ALLOW_SELECT = False

    def __init__(self) -> None:
        # The terminal's own palette suits any background and survives SSH without COLORTERM.
        # The theme alone is not enough: under NO_COLOR it would be drawn black on black.
        super().__init__(ansi_color=True)
        self.theme = "ansi-dark"
        self.animation_level = "none"

    def get_default_screen(self) -> SteadyScreen[None]:
        return SteadyScreen(id="_default")

    @property
    def ansi_theme(self) -> TerminalTheme:
        """Asked for on every row that is painted, where Textual would look up the theme."""
        return self.ansi_theme_dark

    def help_keys(self) -> Mapping[str, Sequence[PageKey]]:
        """The keys that work just now, under their headings."""
        raise NotImplementedError

    def action_keys(self) -> None:
        from console.tui.dialogs import KeysDialog  # it loads the engine

        self.push_screen(KeysDialog(self.help_keys()))

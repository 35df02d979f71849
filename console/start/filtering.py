"""The start screen's filter field."""

from textual.widgets import Input


class WordField(Input):
    DEFAULT_CSS = """
    Screen WordField.-textual-compact, Screen WordField.-textual-compact:focus {
        height: 2;
        padding: 0 1;
        border-top: solid ansi_cyan !important;
        border-title-color: ansi_default;
    }
    """

    def __init__(self) -> None:
        super().__init__(compact=True, select_on_focus=False)
        self.cursor_blink = False
        self.border_title = "Filter by a word. Space still stops rigs. Enter keeps, Esc clears."

    def check_consume_key(self, key: str, character: str | None) -> bool:
        return key != "space" and super().check_consume_key(key, character)

"""Dialogs. Each is clipped to a room that begins below the safety bar."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeVar

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Container, VerticalScroll
from textual.geometry import Region
from textual.screen import ModalScreen
from textual.strip import Strip
from textual.widget import Widget
from textual.widgets import Static

from console.tui.steady import SteadyScreen
from panels.drawing import ACCENT, STRONG, line
from panels.page import PageKey

Result = TypeVar("Result")
KEY = f"bold {ACCENT}"


class Dialog(ModalScreen[Result], SteadyScreen[Result]):
    def __init__(self, title: str, caption: str) -> None:
        super().__init__()
        self._title, self._caption = title, caption

    def frame(self) -> Widget:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        self.fit()
        framed = self.frame().add_class("dialog")
        framed.border_title = line(self._title)
        framed.border_subtitle = line(self._caption)
        yield Container(framed, classes="room")

    def render_lines(self, crop: Region) -> list[Strip]:
        """The screen below as it is. Textual would tint it by nothing, at twice the cost."""
        stack = self.app.screen_stack
        below = stack[stack.index(self) - 1]._compositor.render_strips() if self in stack else []
        rows = (below[y] if y < len(below) else Strip.blank(0) for y in crop.line_range)
        return [row.crop_extend(*crop.column_span, None) for row in rows]

    def close(self, result: Result | None = None) -> None:
        """A second key may be on its way to a dialog that has closed, and must close no other."""
        if self.is_active:
            self.dismiss(result)

    def action_close(self, result: Result | None = None) -> None:
        self.close(result)


class KeysDialog(Dialog[None]):
    BINDINGS = [("escape,question_mark,q,enter", "close")]
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (150, "-wide")]

    def __init__(self, sections: Mapping[str, Sequence[PageKey]]) -> None:
        super().__init__("Keys", "↑ ↓ scroll, ? closes")
        self._sections = {heading: keys for heading, keys in sections.items() if keys}

    def frame(self) -> Widget:
        widest = max(len(key.label) for keys in self._sections.values() for key in keys)
        sections = []
        for heading, keys in self._sections.items():
            rows = [line(" " * (widest + 2), (heading, "bold underline"))]
            rows += [line((f"{key.label:>{widest}}  ", KEY), key.help) for key in keys]
            sections.append(Static(Text("\n").join(rows)))
        return VerticalScroll(*sections)


class Ask(NamedTuple):
    title: str
    question: str
    detail: str
    yes: str
    no: str


class YesOrNo(Dialog[bool]):
    BINDINGS = [("y", "close(True)"), ("n,escape", "close(False)")]

    def __init__(self, ask: Ask, caption: str) -> None:
        super().__init__(ask.title, caption)
        self.ask = ask

    def frame(self) -> Widget:
        ask = self.ask
        keys = line(("y", KEY), f" {ask.yes}    ", ("n", KEY), f" {ask.no}")
        return box([line((ask.question, STRONG)), line(ask.detail), line(), keys])


def box(rows: list[Text]) -> VerticalScroll:
    return VerticalScroll(Static(Text("\n").join(rows)))

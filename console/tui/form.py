"""A dialog of labelled fields, which stays open until what it says has been taken."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from rich.cells import cell_len
from textual.binding import Binding
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.widget import Widget
from textual.widgets import Input, Static

from console.tui.fields import Field, TextDialog
from engine.core.orders import Order
from panels.drawing import ACCENT, QUIET, STRONG, WARN, elide, line

Values = dict[str, str]
_LONGEST_LABEL = 24


class Blank(NamedTuple):
    label: str
    value: str = ""
    allowed: str = ""  # what it takes. Without this it takes prose, and has the whole row


class Sheet(NamedTuple):
    title: str
    intro: str
    blanks: Sequence[Blank]
    order: Callable[[list[str]], Order]  # raises BadInputError
    taken: str  # what to say then


class Form(TextDialog[None]):
    # With priority, or keys that a slow link delivers together would land in one field.
    BINDINGS = [
        Binding("down,tab", "app.focus_next", priority=True),
        Binding("up,shift+tab", "app.focus_previous", priority=True),
    ]

    def __init__(
        self, sheet: Sheet, draft: Values, send: Callable[[list[str]], str | None]
    ) -> None:
        """`draft` gets the changes as the form closes. `send` returns any refusal."""
        moves = "↑ ↓ move, " * (len(sheet.blanks) > 1)
        super().__init__(sheet.title, f"{moves}Enter sends, Esc keeps a draft")
        self._sheet, self._draft, self._send = sheet, draft, send
        self._rows = {
            Field(draft.get(blank.label, blank.value), replaces=bool(blank.allowed)): blank
            for blank in sheet.blanks
        }
        self._refusal = Static(id="refusal")

    def frame(self) -> Widget:
        width = min(max(cell_len(blank.label) for blank in self._sheet.blanks), _LONGEST_LABEL)
        longest = max((cell_len(b.value) for b in self._sheet.blanks if b.allowed), default=0)
        rows = []
        for field, blank in self._rows.items():
            label = Static(line(elide(blank.label, _LONGEST_LABEL)), classes="label")
            label.styles.width = width + 2
            field.set_class(not blank.allowed, "-prose")
            if blank.allowed:
                field.styles.min_width = min(longest + 1, _LONGEST_LABEL)
            allowed = [Static(classes="allowed")] if blank.allowed else []
            rows.append(Horizontal(label, field, *allowed))
        intro = Static(line((self._sheet.intro, STRONG)), id="intro")
        self._refusal.display = False
        return Vertical(intro, VerticalScroll(*rows, can_focus=False), self._refusal)

    def on_mount(self) -> None:
        for field in self._rows:
            self._annotate(field)

    def on_descendant_focus(self) -> None:
        for field in self._rows:
            label = field.query_ancestor(Horizontal).query_one(".label")
            label.set_class(field is self.focused, "-current")

    def on_input_changed(self, event: Input.Changed) -> None:
        event.stop()
        assert isinstance(event.input, Field)
        self._annotate(event.input)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        event.stop()
        if self.is_active and (refusal := self._send([field.value for field in self._rows])):
            self._refusal.update(line((" ! ", f"bold reverse {WARN}"), " ", (refusal, STRONG)))
            self._refusal.display = True

    def close(self, result: None = None) -> None:
        self._draft.clear()
        self._draft.update({b.label: f.value for f, b in self._rows.items() if f.value != b.value})
        super().close()

    def _annotate(self, field: Field) -> None:
        blank = self._rows[field]
        was = f"was {blank.value}; " if blank.value and field.value != blank.value else ""
        for allowed in field.query_ancestor(Horizontal).query(".allowed").results(Static):
            allowed.update(line((was, f"bold {ACCENT}"), (blank.allowed, QUIET)), layout=False)

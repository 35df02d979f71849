"""Every action and page by name, each with its key, and with why it cannot act."""

from collections.abc import Callable, Sequence

from rich.text import Text
from textual.containers import Vertical
from textual.widget import Widget
from textual.widgets import Input, Static

from console.tui.dialogs import KEY
from console.tui.fields import Field, TextDialog
from console.tui.keys import Key
from panels.drawing import QUIET, WARN, line

_ROWS = 12


class Palette(TextDialog[Key]):
    BINDINGS = [
        ("down,ctrl+n", "move(1)"),
        ("up,ctrl+p", "move(-1)"),
        ("pagedown", f"move({_ROWS})"),
        ("pageup", f"move(-{_ROWS})"),
    ]

    def __init__(self, keys: Sequence[Key], why_not: Callable[[Key], str]) -> None:
        super().__init__("Commands", "↑ ↓ choose, Enter runs, Esc closes")
        self._keys, self._why_not = keys, why_not
        self._field, self._list, self._why = Field(), Static(id="commands"), Static(id="why")
        self._at = 0

    def frame(self) -> Widget:
        self._field.placeholder = "Type part of a command"
        return Vertical(self._field, self._list, self._why)

    def on_mount(self) -> None:
        self._draw()

    def on_resize(self) -> None:
        self.call_after_refresh(self._draw)

    def on_input_changed(self, event: Input.Changed) -> None:
        event.stop()
        self._at = 0
        self._draw()

    def on_input_submitted(self, event: Input.Submitted) -> None:
        event.stop()
        if found := self._found():
            self.close(found[min(self._at, len(found) - 1)])

    def action_move(self, by: int) -> None:
        self._at = max(min(self._at + by, len(self._found()) - 1), 0)
        self._draw()

    def _found(self) -> list[Key]:
        """Those that begin as typed come first, and among them those that can act."""
        typed = self._field.value.casefold().strip()
        found = [k for k in self._keys if all(word in k.help.casefold() for word in typed.split())]
        return sorted(
            found, key=lambda k: (not k.help.casefold().startswith(typed), bool(self._why_not(k)))
        )

    def _draw(self) -> None:
        found, height = self._found(), self._list.size.height or _ROWS
        first = max(self._at - height + 1, 0)
        rows = [self._row(key, at == self._at) for at, key in enumerate(found)]
        shown = rows[first : first + height] or [line(("No command matches.", QUIET))]
        self._list.update(Text("\n").join(shown), layout=False)
        why = self._why_not(found[self._at]) if self._at < len(found) else ""
        below = len(rows) - first - height
        more = line((f"{below} more below" if below > 0 else "", QUIET))
        self._why.update(line((why, f"bold {WARN}")) if why else more, layout=False)

    def _row(self, key: Key, is_current: bool) -> Text:
        name = (f"{key.help} (not now)", QUIET) if self._why_not(key) else key.help
        text = line("▸" if is_current else " ", (f"{key.label:>6}", KEY), "  ", name, " ")
        if is_current:
            text.stylize("reverse")
        return text

"""The gate before a rig. It takes the other panels' place, so that all of it can be read."""

from rich.text import Text

from engine.core.rig_wording import HASH_SHOWN, gate_lines
from panels.drawing import ACCENT, STRONG, line
from panels.panel import Entry, Panel
from panels.view import View


class HardwareGatePanel(Panel):
    FILTERS = False

    def source(self, view: View) -> object:
        return view.hardware_gate, view.may_order

    def heading(self, view: View) -> str:
        gate = view.hardware_gate
        return f"APPROVE? {gate.id}, hash {gate.subject[:HASH_SHOWN]}" if gate else ""

    def caption(self, view: View) -> str:
        return "a approve  x reject" if view.may_order else ""

    def entries(self, view: View, width: int) -> list[Entry]:
        if (gate := view.hardware_gate) is None:
            return []
        return [[line((gate.question, STRONG)), *map(_labelled, gate_lines(gate))]]


def _labelled(said: str) -> Text:
    label, colon, rest = said.partition(":")
    return line((label + colon, f"bold {ACCENT}"), rest) if colon and said[0] != " " else line(said)

"""The gate before an agent's code runs. It takes the other panels' place, as a rig's does."""

from engine.core.contract import GatePoint
from panels import diffs, wording
from panels.agent_wording import BARE_RISK, NO_SANDBOX
from panels.drawing import ACCENT, BAD, GOOD, QUIET, STRONG, WARN, line
from panels.hardware_gate import HardwareGatePanel
from panels.panel import Entry
from panels.view import View

_LABEL = f"bold {ACCENT}"
_WHAT: dict[str, str] = {
    GatePoint.EXPERIMENT: "an experiment",
    GatePoint.VERIFICATION: "verification",
}


class CodeGatePanel(HardwareGatePanel):
    def show(self, view: View, needle: str = "") -> None:
        self.set_class(bool(view.large_gate and view.large_gate.is_bare), "-bare")
        super().show(view, needle)

    def source(self, view: View) -> object:
        return view.large_gate, view.may_order

    def heading(self, view: View) -> str:
        """It stays in sight however far the diff is scrolled."""
        if (gate := view.large_gate) is None:
            return ""
        label = "APPROVE?" if view.may_order else "GATE"
        bare = f" with {NO_SANDBOX}" * gate.is_bare
        return f"{label} {gate.id}: run an agent's code{bare}, for {_WHAT[gate.point]}"

    def caption(self, view: View) -> str:
        return "↑ ↓ scroll" + "  a read on, then approve  x reject" * view.may_order

    def entries(self, view: View, width: int) -> list[Entry]:
        if (gate := view.large_gate) is None:
            return []
        state, lines = view.state, []
        if gate.is_bare:
            lines += [line((f" {NO_SANDBOX} ", f"bold reverse {BAD}"), " ", (BARE_RISK, BAD))]
        else:
            lines.append(line(("It will run in the sandbox.", GOOD)))
        if warning := diffs.unusual(gate.changes):
            lines.append(line((f"! {warning}", f"bold {WARN}")))
        lines += [line((gate.question, STRONG)), line()]
        if gate.point is GatePoint.EXPERIMENT and state.proposal:
            parent = state.experiment(state.proposal.parent_id)
            if parent and (changed := diffs.changes(state, parent.config, gate.config)):
                lines.append(line((f"From {parent.id}: ", _LABEL), changed))
        if settings := wording.settings(diffs.without_code(gate.config)):
            lines.append(line(("Parameters: ", _LABEL), settings))
        lines.append(line(("Against your own files: ", _LABEL), diffs.extent(gate.changes)))
        return [[*lines, *diffs.drawn(gate.changes, width), line(("The diff ends here.", QUIET))]]

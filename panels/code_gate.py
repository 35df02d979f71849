"""The gate before an agent's code runs. It takes the other panels' place, as a rig's does."""

from engine.core.code import CODE
from engine.core.contract import GatePoint
from panels import diffs, wording
from panels.agent_wording import BARE_RISK, NO_SANDBOX, is_bare
from panels.drawing import ACCENT, BAD, QUIET, STRONG, WARN, line
from panels.hardware_gate import HardwareGatePanel
from panels.panel import Entry
from panels.view import View

_LABEL = f"bold {ACCENT}"


class CodeGatePanel(HardwareGatePanel):
    def show(self, view: View, needle: str = "") -> None:
        self.set_class(bool(view.large_gate and is_bare(view.large_gate)), "-bare")
        super().show(view, needle)

    def source(self, view: View) -> object:
        return view.large_gate, view.may_order

    def heading(self, view: View) -> str:
        """It stays in sight however far the diff is scrolled."""
        if (gate := view.large_gate) is None:
            return ""
        label = "APPROVE?" if view.may_order else "GATE"
        bare = f" with {NO_SANDBOX}" * is_bare(gate)
        return f"{label} {gate.id}: run an agent's code{bare}, before {gate.point}"

    def caption(self, view: View) -> str:
        return "↑ ↓ scroll" + "  a read on, then approve  x reject" * view.may_order

    def entries(self, view: View, width: int) -> list[Entry]:
        if (gate := view.large_gate) is None:
            return []
        state, lines = view.state, []
        if is_bare(gate):
            lines += [line((f" {NO_SANDBOX} ", f"bold reverse {BAD}"), " ", (BARE_RISK, BAD))]
        if warning := diffs.unusual(gate.changes):
            lines.append(line((f"! {warning}", f"bold {WARN}")))
        lines += [line((gate.question, STRONG)), line()]
        if gate.point is GatePoint.EXPERIMENT and state.proposal:
            parent = state.experiment(state.proposal.parent_id)
            if parent and (changed := diffs.changes(state, parent.config, gate.config)):
                lines.append(line((f"From {parent.id}: ", _LABEL), changed))
        if settings := wording.settings({k: v for k, v in gate.config.items() if k != CODE}):
            lines.append(line(("Parameters: ", _LABEL), settings))
        lines.append(line(("Against your own files: ", _LABEL), diffs.extent(gate.changes)))
        return [[*lines, *diffs.drawn(gate.changes, width), line(("The diff ends here.", QUIET))]]

"""The open gate: what the operator is asked to approve."""

from engine.core.contract import GatePoint
from engine.core.state import EDIT, Gate
from panels import wording
from panels.banner import Banner
from panels.drawing import BAD, GOOD, QUIET, STRONG, line, spread
from panels.panel import Entry
from panels.view import View

_DIFF = {"+": GOOD, "-": BAD, "@": QUIET}
_WITH_REASON = line(("  A X", STRONG), " with a reason")


class GateBanner(Banner):
    _gate: Gate | None = None

    def applies(self, view: View) -> bool:
        gate = view.state.open_gate
        return gate is not None and not view.large_gate and view.state.status is None

    def show(self, view: View, needle: str = "") -> None:
        gate = view.state.open_gate
        self.set_class(bool(gate and gate.changes), "-edit")
        if gate != self._gate:  # each is read from its start
            self._gate = gate
            self.scroll_home(animate=False)
        super().show(view, needle)

    def source(self, view: View) -> object:
        return view.state.open_gate, view.may_order

    def entries(self, view: View, width: int) -> list[Entry]:
        gate = view.state.open_gate
        if gate is None:
            return []
        when = "edit on disk" if gate.point == EDIT else f"before {gate.point}"
        heading = line(
            (" APPROVE? " if view.may_order else " GATE ", "bold reverse magenta"),
            f" {gate.id}, {when}",
        )
        keys = line(("a", STRONG), " approve  ", ("x", STRONG), " reject")
        if heading.cell_len + keys.cell_len + _WITH_REASON.cell_len < width:
            keys += _WITH_REASON
        heading = spread(heading, keys, width) if view.may_order else heading
        lines = [heading, line((gate.question, STRONG))]
        if gate.changes:
            return [[*lines, *(line((said, _DIFF.get(said[:1], ""))) for said in gate.changes)]]
        if gate.point is GatePoint.EXPERIMENT and (proposal := view.state.proposal):
            parent = view.state.experiment(proposal.parent_id)
            if parent and (changed := wording.changes(parent.config, gate.config)):
                lines.append(line((f"From {parent.id}: ", QUIET), changed))
        return [[*lines, line((wording.settings(gate.config), QUIET))]]

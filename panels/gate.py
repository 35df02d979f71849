"""The open gate: what the operator is asked to approve."""

from engine.core.contract import GatePoint
from panels import wording
from panels.banner import Banner
from panels.drawing import QUIET, STRONG, line, spread
from panels.panel import Entry
from panels.view import View

_WITH_REASON = line(("  A X", STRONG), " with a reason")


class GateBanner(Banner):
    def applies(self, view: View) -> bool:
        gate = view.state.open_gate
        return gate is not None and not gate.hardware and view.state.status is None

    def source(self, view: View) -> object:
        return view.state.open_gate, view.may_order

    def entries(self, view: View, width: int) -> list[Entry]:
        gate = view.state.open_gate
        if gate is None:
            return []
        heading = line((" APPROVE? ", "bold reverse magenta"), f" {gate.id}, before {gate.point}")
        keys = line(("a", STRONG), " approve  ", ("x", STRONG), " reject")
        if heading.cell_len + keys.cell_len + _WITH_REASON.cell_len < width:
            keys += _WITH_REASON
        heading = spread(heading, keys, width) if view.may_order else heading
        lines = [heading, line((gate.question, STRONG))]
        if gate.point is GatePoint.EXPERIMENT and (proposal := view.state.proposal):
            parent = view.state.experiment(proposal.parent_id)
            if parent and (changed := wording.changes(parent.config, gate.config)):
                lines.append(line((f"From {parent.id}: ", QUIET), changed))
        return [[*lines, line((wording.settings(gate.config), QUIET))]]

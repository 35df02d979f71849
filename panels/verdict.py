"""How the campaign ended."""

from engine.core.verdicts import Status
from panels import diffs, wording
from panels.agent_wording import applying
from panels.banner import Banner
from panels.drawing import BAD, GOOD, QUIET, STRONG, WARN, line
from panels.panel import Entry
from panels.view import View

_STYLES = {
    Status.ACHIEVED: GOOD,
    Status.NOT_ACHIEVED: BAD,
    Status.INADMISSIBLE: BAD,
    Status.BLOCKED: BAD,
}
_WRAP_LOSS = 40  # cells that wrapping at a long setting may leave unused


class VerdictBanner(Banner):
    def applies(self, view: View) -> bool:
        return view.state.status is not None

    def entries(self, view: View, width: int) -> list[Entry]:
        state = view.state
        if state.status is None:
            return []
        style = f"bold reverse {_STYLES.get(state.status, WARN)}"
        lines = [line((f" {wording.verdict(state.status)} ", style), " ", (state.reason, STRONG))]
        if not state.profile.is_reproduction and (best := state.experiment(state.best_valid_id)):
            settings = wording.settings(diffs.readable(state, best.config))
            text = line(f"Best is {best.id}: ", (settings, QUIET))
            if not self.is_maximized:
                text.truncate(2 * width - _WRAP_LOSS if self.roomy else width, overflow="ellipsis")
            lines.append(text)
        return [[*lines, *map(line, applying(state, view.folder))]]

"""Whether the campaign waits for its agent, what that last did, and what it has cost."""

from collections.abc import Iterator

from rich.text import Text

from engine.core.agent import MCP, ToolUsed
from engine.core.agent_work import Deed, is_mishap
from engine.core.events import ProposalBlocked, ProposalCreated
from engine.core.state import CampaignState
from panels import agent_wording as words
from panels import wording
from panels.drawing import ACCENT, BAD, OPERATOR, QUIET, STRONG, WARN, line
from panels.panel import Entry, Panel
from panels.view import Seat, View

_ROOMY_ACTS = 3


class AgentPanel(Panel):
    EMPTY = "It has done nothing yet."

    def source(self, view: View) -> object:
        state = view.state
        stage = state.is_asking, state.status, state.gates
        return state.work, state.spending, state.profile, state.recoveries, stage

    def heading(self, view: View) -> str:
        state = view.state
        if state.planner != MCP:
            return f"Model {state.planner}"
        return " ".join(("Coding agent", *state.work.callers[-1:])).replace(f" {MCP}:", " ", 1)

    def caption(self, view: View) -> str:
        if words.has_model(view.state):
            return words.spending(view.state)
        calls = wording.count(view.state.work.tools, "tool call")
        return ", ".join(filter(None, (calls, words.corrections(view.state))))

    def entries(self, view: View, width: int) -> Iterator[Entry]:
        state = view.state
        yield _standing(view, width, self.roomy)
        if self.whole:
            facts = words.identity(state) | words.costs(state)
            yield from ([line((f"{name}: ", QUIET), value)] for name, value in facts.items())
            yield from ([line((f"⊘ {how}: {what}", BAD))] for how, what in words.stopped(state))
        most = None if self.whole else _ROOMY_ACTS if self.roomy else int(not state.status)
        for text in map(_act, state.work.recent[::-1][:most]):
            if not self.whole:
                text.truncate(width, overflow="ellipsis")
            yield [text]


def _standing(view: View, width: int, is_roomy: bool) -> Entry:
    state = view.state
    said, more = _doing(state), []
    could_connect = state.is_asking and state.planner == MCP and view.seat is not Seat.REPLAY
    if could_connect and (is_roomy or not state.work.callers):
        more.append(line((words.CONNECTING, STRONG)))
    if stops := words.stops(state):
        more.append(line((f"⊘ {stops}", f"bold {BAD}")))
    if gates := words.let_run_bare(state):
        more.append(line((f"! {words.NO_SANDBOX} at {gates[-1].id}", f"bold {BAD}")))
    if failures := words.failures(state):
        more.append(line((f"! requests: {failures}", WARN)))
    lines = [said]
    for text in more:
        if lines[-1].cell_len + text.cell_len + 2 <= width:
            lines[-1] += line("  ") + text
        else:
            lines.append(text)
    return lines


def _doing(state: CampaignState) -> Text:
    if state.work.is_opening and not state.status:
        return line((" OPENING THE MODEL ", f"bold reverse {ACCENT}"))
    if not state.is_asking:
        return line(("Its work is over." if state.status else "Not its turn.", QUIET))
    if state.planner == MCP:
        return line((" WAITING FOR A CODING AGENT ", f"bold reverse {OPERATOR}"))
    said = line((" WAITING FOR THE MODEL ", f"bold reverse {ACCENT}"))
    if sent := state.spending.open:
        said += line(f" request {sent.request}, {sent.reserved_tokens:,} tokens reserved")
    return said


def _act(act: Deed) -> Text:
    if isinstance(act, ProposalCreated):
        return line(("· ", QUIET), words.short(f"Proposed: {act.proposal.hypothesis.because}"))
    if isinstance(act, ProposalBlocked):
        return line((words.short(f"⊘ Proposal blocked ({act.reason}): {act.detail}"), WARN))
    style = (WARN if isinstance(act, ToolUsed) else BAD) if is_mishap(act) else ""
    return line(("! " if style else "· ", style or QUIET), (words.did(act), style))

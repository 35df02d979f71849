"""An agent's work and code as lines of the headless log."""

from itertools import islice

from console.output import Styled
from engine.core.agent import MCP, AgentAsked
from engine.core.agent_work import Act, is_news
from engine.core.state import CampaignState, Experiment, Gate
from panels import agent_wording as words
from panels import diffs

_MOST_ACTS = 40  # told in one turn
_MOST_ROWS = 40  # of an experiment's diff
_WIDTH, _GATE_WIDTH = 116, 76  # what is approved must not be wrapped again by a terminal


def agent_opening(state: CampaignState) -> list[str]:
    lines = []
    if state.planner == MCP:
        lines.append(f"A coding agent plans. {words.CONNECTING}")
    if words.has_model(state):
        lines.append(f"Model: {words.spending(state)}")
    if code := state.profile.code:
        lines.append(f"May be edited, in a copy: {', '.join(code.files)}")
    return lines


def tell_agent(event: AgentAsked | Act, state: CampaignState) -> list[str]:
    if isinstance(event, AgentAsked):
        return ["", f"Waiting for {'a coding agent' if state.planner == MCP else 'the model'}"]
    if not is_news(event) or (told := state.work.in_turn) > _MOST_ACTS:
        return []
    rest = ["  any more before its next proposal are only in the journal"]
    return [f"  {words.did(event)}", *rest * (told == _MOST_ACTS)]


def brought(experiment: Experiment, state: CampaignState) -> list[str]:
    """Its edit, and what the model has cost by now."""
    lines = []
    if changed := diffs.of_edit(state, experiment):
        shown = _rows(changed, _WIDTH, _MOST_ROWS + 1)
        if shown[_MOST_ROWS:]:
            shown[-1] = "    … the rest is on the Experiment page, and in `benchside export`"
        lines += [f"  edited: {diffs.extent(changed)}", *shown]
    if words.has_model(state) and experiment.hypothesis.because:
        lines.append(f"  model so far: {words.spending(state)}")
    return lines


def code_asked(gate: Gate) -> list[str]:
    """All of it, however long."""
    bare = [Styled(f"  {words.NO_SANDBOX}: {words.BARE_RISK}", "bold red")] * gate.is_bare
    heading = f"  against your own files: {diffs.extent(gate.changes)}"
    return [heading, *diff_lines(gate.changes), *bare]


def diff_lines(changes: diffs.Diff) -> list[str]:
    warning = [f"  {said}" for said in filter(None, [diffs.unusual(changes)])]
    return [*_rows(changes, _GATE_WIDTH), *warning]


def _rows(lines: diffs.Diff, width: int, most: int | None = None) -> list[str]:
    rows = islice(diffs.rows(lines, width), most)
    return [Styled(f"    {text}", diffs.STYLES.get(kind, "")) for kind, text in rows]

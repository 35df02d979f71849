"""An agent's work and code as lines of the headless log. Calls that go well get none."""

from itertools import islice
from pathlib import Path

from console.output import Styled
from engine.core.agent import MCP, AgentAsked
from engine.core.agent_work import Act, is_mishap
from engine.core.state import CampaignState, Experiment, Gate
from engine.core.wording import command
from panels import agent_wording as words
from panels import diffs

_MOST_MISHAPS = 5  # told in one turn
_MOST_ROWS = 40  # of an experiment's diff
_WIDTH, _GATE_WIDTH = 116, 76  # what is approved must not be wrapped again by a terminal


def agent_opening(state: CampaignState, folder: Path) -> list[str]:
    lines = []
    if state.planner == MCP:
        lines.append(f"To connect a coding agent: {words.connecting(folder)}")
    if words.has_model(state):
        lines.append(f"Model: {words.spending(state)}")
    if code := state.profile.code:
        lines.append(f"May be edited, in a copy: {', '.join(code.files)}")
    return lines


def tell_agent(event: AgentAsked | Act, state: CampaignState) -> list[str]:
    if isinstance(event, AgentAsked):
        return ["", "Waiting for a coding agent's proposal"] if state.planner == MCP else []
    if not is_mishap(event) or (told := state.work.mishaps_in_turn) > _MOST_MISHAPS:
        return []
    rest = ["  any more before its next proposal are only in the journal"]
    return [f"  {words.did(event)}", *rest * (told == _MOST_MISHAPS)]


def brought(experiment: Experiment, state: CampaignState) -> list[str]:
    """Its edit, and what the model has cost by now."""
    parent = state.experiment(experiment.parent_id)
    lines = []
    if changed := diffs.between(state, parent.config if parent else {}, experiment.config):
        shown = _rows(changed, _WIDTH, _MOST_ROWS + 1)
        if shown[_MOST_ROWS:]:
            shown[-1] = "    … the rest is on the Experiment page, and in `benchside export`"
        lines += [f"  edited: {diffs.extent(changed)}", *shown]
    if words.has_model(state) and experiment.hypothesis.because:
        lines.append(f"  model so far: {words.spending(state)}")
    return lines


def code_asked(gate: Gate) -> list[str]:
    """All of it, however long."""
    bare = [Styled(f"  {words.NO_SANDBOX}: {words.BARE_RISK}", "bold red")] * words.is_bare(gate)
    warning = [f"  {said}" for said in filter(None, [diffs.unusual(gate.changes)])]
    heading = f"  against your own files: {diffs.extent(gate.changes)}"
    return [heading, *_rows(gate.changes, _GATE_WIDTH), *warning, *bare]


def applying(state: CampaignState, folder: Path) -> list[str]:
    best = state.experiment(state.best_valid_id)
    if best is None or not (changed := diffs.between(state, {}, best.config)):
        return []
    return [f"To apply {best.id}'s code ({diffs.extent(changed)}): {command('apply', folder)}"]


def _rows(lines: diffs.Diff, width: int, most: int | None = None) -> list[str]:
    rows = islice(diffs.rows(lines, width), most)
    return [Styled(f"    {text}", diffs.STYLES.get(kind, "")) for kind, text in rows]

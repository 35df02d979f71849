"""What a report and a table say of an agent's work and its code."""

from collections.abc import Iterable, Iterator

from console.reports.document import Block, Patch, listing
from engine.core.agent import MCP, ToolUsed, is_agent
from engine.core.agent_work import is_mishap
from engine.core.consulting import ModelAnswered, ModelRequested
from engine.core.events import Event
from engine.core.state import CampaignState
from engine.evidence.export import Row
from panels import agent_wording as words
from panels import diffs

CALL_COLUMNS: dict[str, type] = {
    "seq": int,
    "time": float,
    **dict.fromkeys(("kind", "by", "tool", "arguments", "outcome", "detail"), str),
    **dict.fromkeys(("request", "reserved_tokens", "tokens"), int),
    **dict.fromkeys(("requested_model", "model", "revision", "sampling"), str),
}
AGENT_COLUMNS: dict[str, type] = {"because": str, "diff": str}

_MOST_OF_EDITS = 100_000  # characters


def code(state: CampaignState) -> list[Block]:
    if not state.profile.code:
        return []
    if not (changed := diffs.of_best(state)):
        return ["The best valid result has the original code."] if state.best_valid_id else []
    return _patch(f"The code of {state.best_valid_id}, against the original", changed)


def waiting(state: CampaignState) -> list[Block]:
    gate = state.open_gate
    return [words.awaiting(gate), Patch(gate.changes)] if gate and gate.has_code else []


def edits(state: CampaignState) -> list[Block]:
    """Each experiment's own, until they would swamp the report."""
    blocks: list[Block] = []
    room = _MOST_OF_EDITS
    for each in state.experiments:
        if changed := diffs.of_edit(state, each):
            if (room := room - sum(map(len, changed))) < 0:
                return [*blocks, f"From {each.id} on, they are in the table of benchside export."]
            blocks += _patch(f"In {each.id}, against {each.parent_id or 'the original'}", changed)
    return blocks


def _patch(what: str, changed: diffs.Diff) -> list[Block]:
    return [f"{what}: {diffs.extent(changed)}. {diffs.unusual(changed)}".rstrip(), Patch(changed)]


def blocked(state: CampaignState) -> list[Block]:
    return listing(("How", "What"), words.stopped(state), list)


def mishaps(events: Iterable[Event]) -> list[Block]:
    found = [e for e in events if isinstance(e, ToolUsed | ModelAnswered) and is_mishap(e)]
    return listing(("Event", "What"), found, lambda each: (str(each.seq), words.did(each)))


def limits(state: CampaignState) -> Iterator[str]:
    if gates := words.let_run_bare(state):
        yield (
            f"An agent's code was let run with no sandbox, at {', '.join(g.id for g in gates)}. "
            "Nothing kept it from the scorer, the held-out data or the journal."
        )
    if state.planner == MCP:
        yield "The coding agent's model and tokens are not known, nor what else it could read."
    if words.has_model(state):
        yield "A model planned the search, so the same seed may not give the same experiments."
    if len(state.work.returned) > 1 or len(state.work.revisions) > 1:
        yield "The provider answered with more than one model or revision."
    if state.work.unknown:
        yield "Requests of unknown outcome are charged in full, so tokens are an upper bound."


def with_agent(state: CampaignState, rows: Iterable[Row]) -> Iterator[Row]:
    """`rows` are the experiments', in order."""
    for row, each in zip(rows, state.experiments, strict=True):
        changed = diffs.of_edit(state, each)
        yield row | {"because": each.hypothesis.because, "diff": "\n".join(changed) or None}


def has_agent(state: CampaignState) -> bool:
    return is_agent(state.planner) and not state.profile.task


def call_rows(events: Iterable[Event]) -> list[Row]:
    """A request and its answer share a row."""
    rows: list[Row] = []
    requests: dict[int, Row] = {}
    for event in events:
        if isinstance(event, ToolUsed):
            rows.append(event.model_dump(include={*CALL_COLUMNS}) | {"kind": "tool"})
        elif isinstance(event, ModelRequested):
            row = event.model_dump(include={*CALL_COLUMNS} - {"model"})
            requests[event.request] = row | {"kind": "model", "requested_model": event.model}
            rows.append(requests[event.request])
        elif isinstance(event, ModelAnswered) and event.request in requests:
            requests[event.request] |= event.model_dump(include={*CALL_COLUMNS} - {"seq", "time"})
    return rows

"""Experiments, and what was refused, in the order and at the depth of their descent."""

from collections.abc import Iterator
from typing import NamedTuple

from engine.core.code import FORBIDDEN_EDIT
from engine.core.events import ProposalBlocked, ProposalCreated
from engine.core.evidence import digest
from engine.core.model import Config
from engine.core.state import CampaignState, Gate
from panels import wording
from panels.view import View

_AT_GATE = "rejected_at_gate"
_DEEPEST = 5


class Refusal(NamedTuple):
    """A blocked proposal, or a rejected gate."""

    id: str
    parent_id: str | None
    verb: str
    reason: str
    detail: str
    config: Config
    hypothesis: str
    briefing: str = ""
    changes: tuple[str, ...] = ()  # of an edit


def refusals(view: View) -> dict[str, Refusal]:
    """A proposal that is rejected at its gate is then blocked, and is listed once."""
    state = view.state
    told = {each.fingerprint for each in state.blocked if each.reason == _AT_GATE}
    gates = (g for g in state.gates if g.approved is False)
    found = [_blocked(view, each) for each in state.blocked]
    found += [
        _rejected(state, gate)
        for gate in gates
        if gate.point != "experiment" or digest(gate.config) not in told
    ]
    return {each.id: each for each in found}


def _blocked(view: View, event: ProposalBlocked) -> Refusal:
    earlier = view.timeline.events if view.timeline else []
    before = (earlier[at] for at in reversed(range(min(event.seq, len(earlier)))))
    was_made = not event.by and event.reason != FORBIDDEN_EDIT
    made = next((e for e in before if was_made and isinstance(e, ProposalCreated)), None)
    return Refusal(
        f"event {event.seq}",
        made.proposal.parent_id if made else None,
        "rejected" if event.reason == _AT_GATE else "blocked",
        wording.words(event.reason),
        event.detail,
        event.config,
        made.proposal.hypothesis.text if made else "",
        made.briefing if made else "",
    )


def _rejected(state: CampaignState, gate: Gate) -> Refusal:
    same = (each.id for each in reversed(state.experiments) if each.config == gate.config)
    waiting = state.proposal if state.proposal and state.proposal.config == gate.config else None
    return Refusal(
        gate.id,
        waiting.parent_id if waiting else next(same, None),
        "rejected",
        wording.words(_AT_GATE),
        f"{gate.by} rejected the {gate.point} gate {gate.id}"
        + (gate.reason and f": {gate.reason}"),
        gate.config,
        gate.question,
        changes=() if gate.has_code else gate.changes,
    )


def branches(state: CampaignState, refused: dict[str, Refusal]) -> dict[str, str]:
    """From each id, in the order of the rows, to the lines that lead to it.

    A parent's largest line of descent goes on straight below it, and only the others step in.
    Each step at least halves what is left, so no chain runs off the screen.
    """
    sizes = {each.id: 1 for each in state.experiments}
    children: dict[str | None, list[str]] = {}
    for each in reversed(state.experiments):
        if each.parent_id in sizes:
            sizes[each.parent_id] += sizes[each.id]
    for name, parent in (
        *((each.id, each.parent_id) for each in state.experiments),
        *((each.id, each.parent_id) for each in refused.values()),
    ):
        children.setdefault(parent if parent in sizes else None, []).append(name)

    def descend(name: str | None, lead: str, trunk: str) -> Iterator[tuple[str, str]]:
        while name:
            yield name, lead
            lead, others = trunk, children.get(name, [])
            name = max(reversed(others), key=lambda each: sizes.get(each, 0), default=None)
            name = name if name in sizes else None
            for other in others:
                if other != name:
                    is_last = name is None and other == others[-1]
                    fork, below = ("└─", "  ") if is_last else ("├─", "│ ")
                    yield from descend(other, trunk + fork, trunk + below)

    # Later roots, such as an earlier campaign's result, must not look like children.
    *side, main = sorted(children.get(None, [""]), key=lambda each: sizes.get(each, 0))
    rows = dict(descend(main, "", ""))
    for root in side:
        rows.update(descend(root, "╶─", "  "))
    most = 2 * _DEEPEST
    return {name: f"…{lead[1 - most :]}" if lead[most:] else lead for name, lead in rows.items()}

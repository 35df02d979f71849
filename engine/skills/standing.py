"""Whether a skill may be used. This is worked out from the files each time, and never stored."""

from collections.abc import Callable, Mapping
from enum import StrEnum

from engine.core.errors import BadInputError, BlockedError
from engine.core.model import Record
from engine.skills.card import Card, CardNode, Decision
from engine.skills.library import Library
from engine.skills.standard import shortfall

Hasher = Callable[[CardNode, tuple[str, ...]], Mapping[str, str]]
"""A node's hashes as its files now are, given the folders of the user's nodes."""

_NAMED_FILES = 3


class State(StrEnum):
    READY = "ready"
    WAITING = "waiting"
    REJECTED = "rejected"
    STALE = "stale"
    FAILED = "failed"
    EDITED = "edited"
    DAMAGED = "damaged"

    @property
    def is_current(self) -> bool:
        return self in (State.READY, State.WAITING, State.REJECTED)


class Skill(Record):
    name: str
    state: State
    reason: str  # why it is not ready
    card_hash: str
    card: Card | None
    decision: Decision | None = None


def skill_named(library: Library, name: str, hasher: Hasher) -> Skill:
    card, card_hash, problem = library.card(name)

    def skill(state: State, reason: str, decision: Decision | None = None) -> Skill:
        return Skill(
            name=name, state=state, reason=reason, card_hash=card_hash, card=card, decision=decision
        )

    if card is None or problem:
        return skill(State.EDITED if card else State.DAMAGED, problem)
    if changed := _changes(card, hasher):
        return skill(State.STALE, changed)
    if why := shortfall(card):
        return skill(State.FAILED, why)
    for attempt in library.attempts(card.code_hash):
        if attempt and attempt.refreshes == card_hash and attempt.figures and not attempt.passed:
            return skill(State.FAILED, f"when it was evaluated again, {attempt.shortfall}")
    read = library.decision(name)
    if read and read.problem:
        return skill(State.WAITING, f"the decision on it is void, as {read.problem}")
    if read and (decision := read.sound) and decision.subject_hash == card.subject_hash:
        if decision.approved:
            return skill(State.READY, "", decision)
        because = decision.reason and f": {decision.reason}"
        return skill(State.REJECTED, f"{decision.by} rejected it{because}", decision)
    if card.is_motion:
        return skill(State.WAITING, "it moves the arm, and no operator has approved it")
    return skill(State.READY, "")


def _changes(card: Card, hasher: Hasher) -> str:
    """The figures are of the whole graph, so a change to any node of it voids them."""
    for node in card.graph:
        try:
            now, then = dict(hasher(node, card.origin.folders)), node.hashes
        except (BadInputError, BlockedError, OSError) as error:
            return f"{node.name} cannot be read: {str(error).splitlines()[0]}"
        if files := sorted(name for name in now | then if now.get(name) != then.get(name)):
            named = ", ".join(name.lstrip("./") for name in files[:_NAMED_FILES])
            more = f" and {len(files) - _NAMED_FILES} more" if files[_NAMED_FILES:] else ""
            return f"{node.name} has changed since it was evaluated ({named}{more})"
    return ""

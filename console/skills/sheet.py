"""A skill and its card, as lines of text."""

import json
from collections.abc import Iterator, Mapping
from datetime import datetime

from console.nodes.listing import table
from console.results import indent
from engine.core.contract import SUCCESS_RATE
from engine.skills.card import Attempt, Card, CardNode, Figures, Use, digest
from engine.skills.standing import Skill, State
from panels import wording

_LISTED_FAILURES = 5


class Shown(Skill):
    """The `--json` document of `show`."""

    attempts: tuple[Attempt | None, ...]  # on this code, under any name; None if unreadable
    uses: tuple[Use, ...]


def state(skill: Skill) -> str:
    return f"{skill.name} is {skill.state}" + (skill.reason and f": {skill.reason}")


def next_steps(skill: Skill) -> list[str]:
    command = f"benchside skills {{}} {skill.name}".format
    if skill.state is State.WAITING:
        return [f"Approve: {command('approve')}", f"Reject:  {command('reject')} --reason TEXT"]
    if skill.state is State.DAMAGED:
        return [f"Register it again with --replace, or: {command('remove')}"]
    return [] if skill.state.is_current else [f"To evaluate it again: {command('refresh')}"]


def figures(seen: Figures) -> list[str]:
    (low, high), sure = seen.interval, f"{100 * (1 - seen.risk):.4g}%"
    others = (
        f"{k} {wording.number(m.value)}" for k, m in seen.metrics.items() if k != SUCCESS_RATE
    )
    failures = ", ".join(f"{count} {kind}" for kind, count in seen.failures.items())
    return [
        f"{seen.successes} of {seen.episodes} succeeded" + (failures and f"; {failures}"),
        f"{SUCCESS_RATE} {low:.3f} to {high:.3f}, each end {sure} sure; the floor is {seen.floor}",
        ", ".join(others),
    ]


def sheet(skill: Shown) -> Iterator[str]:
    yield state(skill)
    if card := skill.card:
        yield from _card(skill, card)
    if failed := [each for each in skill.attempts if not (each and each.passed)]:
        yield from ("", f"{wording.count(len(failed), 'failed attempt')} on this code")
        yield from indent([_failure(each) for each in failed[-_LISTED_FAILURES:]])
    if skill.uses:
        yield from ("", f"Reused by {wording.count(len(skill.uses), 'run')}")
        yield from table(
            [("", u.run, _signed(u.by, u.time), f"card {u.card_hash[:12]}") for u in skill.uses]
        )


def _card(skill: Skill, card: Card) -> Iterator[str]:
    held, decision = card.conditions, skill.decision
    facts = [
        ("Card", f"{skill.card_hash[:12]}, by {_signed(card.by, card.time)}"),
        ("For", f"{card.task}, on the {card.robot}, with {card.perception}"),
        ("Measured in", f"{card.venue}, {held.simulator}, from {card.origin.profile}"),
        ("Scene", _values(held.scene)),
        ("Guard", _values(held.guard | {"keep_out": len(held.guard.get("keep_out") or ())})),
        *zip((f"Attempt {card.attempt}", "", ""), figures(card), strict=True),
    ]
    if decision:
        said = _signed(decision.by, decision.time) + (decision.reason and f": {decision.reason}")
        facts.append(("Approved by" if decision.approved else "Rejected by", said))
    yield from table([("", *fact) for fact in facts])
    for title, nodes in (("The skill", card.nodes), ("Measured with", card.rest)):
        yield from ("", title, *indent([line for node in nodes for line in _node(node)]))


def _node(node: CardNode) -> list[str]:
    kind = ", trusted" if node.is_trusted else ", motion" * node.is_motion
    code = f"{wording.count(len(node.hashes), 'file')} {digest(node.hashes)[:12]}"
    details = (
        f"reads {', '.join(node.inputs.values())}" if node.inputs else "",
        wording.settings(node.params),
        node.args and f"args: {node.args}",
        f"env: {wording.settings(node.env)}" if node.env else "",
        node.manifest,
    )
    return [f"{node.id}: {node.name}{kind}, {code}", *indent([d for d in details if d])]


def _failure(attempt: Attempt | None) -> str:
    if attempt is None:
        return "one whose record is damaged"
    seen = attempt.figures
    score = f"{seen.successes} of {seen.episodes}; " if seen else ""
    return f"{attempt.name}, by {_signed(attempt.by, attempt.time)}: {score}{attempt.shortfall}"


def _values(given: Mapping[str, object]) -> str:
    return " ".join(f"{key}={json.dumps(v)}" for key, v in given.items() if v is not None)


def _signed(by: str, time: datetime) -> str:
    return f"{by} on {time:%Y-%m-%d %H:%M %Z}"

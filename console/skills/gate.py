"""The operator's say on a skill."""

import os
import signal
from contextlib import suppress

from console.control.finding import user_name
from console.output import STDOUT, log_output
from console.rigs.confirming import confirmed
from console.skills import sheet
from console.skills.listing import shown
from console.start.hangup import has_terminal
from dataflows.graph.cards import Skills
from engine.core.errors import BadInputError
from engine.core.orders import MOST_TEXT
from engine.skills.card import Decision
from engine.skills.library import Library, signature
from engine.skills.standing import Skill
from panels import wording

_WARNING = (
    "This skill moves the arm. Once approved, campaigns start from it, and its nodes may be put "
    "to a rig."
)


def ask(skill: Skill) -> None:
    """On a terminal, below its card. With no approval it goes on waiting."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        if has_terminal() and confirmed(skill, _WARNING, "approve it"):
            _record(skill, True, "")


def decide(name: str, approved: bool, reason: str, as_json: bool) -> None:
    reason = wording.plain(reason)
    if len(reason) > MOST_TEXT:
        raise BadInputError(f"--reason: give at most {MOST_TEXT:,} characters")
    skills = Skills()
    if not (skill := skills.named(name)).state.is_current:
        raise BadInputError("\n".join([sheet.state(skill), *sheet.next_steps(skill)]))
    _record(skill, approved, reason)
    details = shown(skills.named(name))
    lines = [*sheet.sheet(details), ""] if approved else []
    log_output(as_json).say(*lines, wording.decided(name, approved))
    if as_json:
        STDOUT.document(details)


def _record(skill: Skill, approved: bool, reason: str) -> None:
    assert skill.card
    signed, subject_hash = signature(skill.name, user_name(os.geteuid())), skill.card.subject_hash
    Library().decide(
        Decision(**signed, subject_hash=subject_hash, approved=approved, reason=reason)
    )

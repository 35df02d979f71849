"""Decides the robot's turn from the conversation so far, and the names of what it sees."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from dataflows.graph.schemas import Act
from dataflows.nodes.talk.english import Meaning, understand

_OFFER = "Shall I bring the {}?"
_OFFERED = re.compile(re.escape(_OFFER).replace(r"\{\}", "(.+)") + "$")


class Decision(NamedTuple):
    act: Act
    text: str = ""
    fetch: str = ""  # the carton that the person has agreed to, if the arm is to move


def decide(conversation: str, names: Sequence[str], in_tray: Sequence[str]) -> Decision:
    """Its own last words are all the memory that it needs."""
    offered, replies = "", list[str]()
    for line in conversation.splitlines():
        speaker, _, text = line.partition(": ")
        if speaker == "robot":
            offered, replies = found[1] if (found := _OFFERED.search(text)) else "", []
        else:
            replies.append(text)
    if not replies:
        return _ask("Hello.", names)
    if len(replies) > 1:  # the first agreed to the offer, and the last is about the delivery
        offered = ""
    meaning = understand(replies[-1], {*names, offered} - {""})
    if offered and meaning.is_yes and set(meaning.asked) <= {offered}:
        if offered in in_tray:
            return _served(offered)
        if offered not in names:
            return _ask(f"I cannot see the {offered} now.", names)
        return Decision(Act.NONE, fetch=offered)
    return _respond(meaning, offered, names, in_tray)


def _respond(
    meaning: Meaning, offered: str, names: Sequence[str], in_tray: Sequence[str]
) -> Decision:
    if meaning.is_either and len(set(meaning.asked)) > 1:
        return _ask("I can bring one at a time.", names)
    if fresh := [name for name in meaning.asked if name != offered and name not in in_tray]:
        return _offer(f"I will put the {in_tray[0]} back." if in_tray else "", fresh[-1])
    if meaning.is_no or meaning.spurned:
        return _ask(_lacking(meaning) or "Sorry.", names)
    if offered:
        return _offer("Sorry, I need a yes or a no.", offered)
    if in_tray and (meaning.asked or meaning.is_yes):
        return _served(in_tray[0])
    return _ask(_lacking(meaning) or "Sorry, I did not understand.", names)


def _lacking(meaning: Meaning) -> str:
    return f"I see no {meaning.stranger[:40]}." if meaning.stranger else ""


def _served(name: str) -> Decision:
    return Decision(Act.ASK, f"I have brought the {name}. Would you like another instead?")


def _offer(first: str, name: str) -> Decision:
    return Decision(Act.CONFIRM, f"{first} {_OFFER.format(name)}".strip())


def _ask(first: str, names: Sequence[str]) -> Decision:
    if not names:
        return Decision(Act.REFUSE, "I see no carton that I know.")
    return Decision(Act.ASK, f"{first} Which would you like: {', '.join(sorted(names))}?")

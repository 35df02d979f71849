"""The start screen's keys, and its bottom rows, which say what they do."""

import shlex

from rich.text import Text

from console.start.choice import Arguments, Offer

KEY = "bold cyan"
KEYS = (
    ("↑ ↓", "move, from one list into the other; also j k PgUp PgDn Home End", "move"),
    ("Enter", "run a profile, attach to a running campaign, or replay any other", ""),
    ("r", "resume a run that is waiting, stopped, blocked or interrupted", ""),
    ("Tab", "go to the next list, or to the details to scroll them", "switch"),
    ("/", "filter both lists by a word; Esc clears", "filter"),
    ("Space", "run `benchside estop`: stop every rig, and your campaigns", "STOP all"),
    ("?", "list these keys", "keys"),
    ("q", "quit", "quit"),
)

_WHILE_TYPING = (("Enter", "keeps"), ("Esc", "clears"), ("Space", "STOP all"))
_VERB_CELLS = 17


def hints(word: str, is_typing: bool) -> Text:
    listed = [(key, f"only {word}" if key == "/" and word else hint) for key, _, hint in KEYS]
    shown = [
        Text.assemble((key, KEY), f" {hint}")
        for key, hint in (_WHILE_TYPING if is_typing else listed)
        if hint
    ]
    if is_typing:
        shown.insert(0, Text.assemble(("/ ", KEY), (word, "bold"), ("▏", "reverse")))
    return Text("   ").join(shown)


def offered(key: str, offer: Offer) -> Text:
    said = (
        Text("Type it yourself") if offer.refusal else Text.assemble((key, KEY), f" {offer.verb}")
    )
    said.pad_right(_VERB_CELLS - said.cell_len)
    return said + Text.assemble(("$ ", "dim"), (spelt(offer.arguments), "bold"))


def spelt(arguments: Arguments) -> str:
    from panels.wording import plain  # not before the first frame

    return plain(shlex.join(("benchside", *arguments)))

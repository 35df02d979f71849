"""A diff in which every character can be seen, and no line can pass for another."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple
from unicodedata import bidirectional

from rich.cells import cell_len, chop_cells
from rich.text import Text

from engine.core.code import CODE, diff
from engine.core.model import Config
from engine.core.state import CampaignState, Experiment
from panels import wording
from panels.drawing import ACCENT, BAD, GOOD, STRONG, WARN, line

Diff = tuple[str, ...]
_Items = tuple[tuple[str, str], ...]

CONTINUED = "↪"  # in the first column, where no line of a diff has it

_TAB = "→   "
_BLANKS = "\u115f\u1160\u2800\u3164\uffa0"  # printable, and drawn as nothing
_RIGHT_TO_LEFT = ("R", "AL", "AN")  # a terminal or a browser may reorder the code around these
_SPELT = re.compile(r"<U\+[0-9A-F]{4,6}>")
_HUNK = re.compile(r"@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@")


class Kind(StrEnum):
    HEADING = "heading"
    HUNK = "hunk"
    ADDED = "added"
    REMOVED = "removed"
    KEPT = "kept"


STYLES = {Kind.HEADING: STRONG, Kind.HUNK: ACCENT, Kind.ADDED: GOOD, Kind.REMOVED: BAD}


class Row(NamedTuple):
    kind: Kind
    text: str


def between(state: CampaignState, before: Config, after: Config) -> Diff:
    """An empty configuration has the original code."""
    if not state.code or before.get(CODE) == after.get(CODE):
        return ()
    return _diff(tuple(state.files_of(before).items()), tuple(state.files_of(after).items()))


def of_edit(state: CampaignState, experiment: Experiment) -> Diff:
    """Its code, against its parent's."""
    parent = state.experiment(experiment.parent_id) if state.code else None
    return between(state, parent.config if parent else {}, experiment.config)


def of_best(state: CampaignState) -> Diff:
    """The best valid result's code, against the original."""
    best = state.experiment(state.best_valid_id)
    return between(state, {}, best.config) if best else ()


def without_code(config: Config) -> Config:
    return {name: value for name, value in config.items() if name != CODE}


def readable(state: CampaignState, config: Config, *, with_version: bool = False) -> Config:
    """For showing alone: in place of a version, how far it is from the original."""
    if not (lines := between(state, {}, config)):
        return config
    return config | {CODE: extent(lines) + f" ({config[CODE]})" * with_version}


@lru_cache(maxsize=256)
def _diff(before: _Items, after: _Items) -> Diff:
    return diff(dict(before), dict(after))


def visible(code: str) -> str:
    """A lone carriage return ends a comment in Python, so no such thing may look like a space."""
    if code.isascii() and code.isprintable():
        return code
    return "".join(map(_seen, code))


def _seen(char: str) -> str:
    is_drawn = char.isprintable() and cell_len(char) and char not in _BLANKS
    if is_drawn and bidirectional(char) not in _RIGHT_TO_LEFT:
        return char
    return _TAB if char == "\t" else f"<U+{ord(char):04X}>"


def _kinds(lines: Sequence[str]) -> Iterator[Row]:
    """By each hunk's counts, since an added `++ b/x` looks just like a file's heading."""
    old = new = 0
    for said in lines:
        if old > 0 or new > 0:
            kind = {"+": Kind.ADDED, "-": Kind.REMOVED}.get(said[:1], Kind.KEPT)
            old, new = old - (kind is not Kind.ADDED), new - (kind is not Kind.REMOVED)
        elif hunk := _HUNK.match(said):
            kind, (old, new) = Kind.HUNK, map(int, hunk.groups("1"))
        else:
            kind = Kind.HEADING
        yield Row(kind, said)


def rows(lines: Sequence[str], width: int) -> Iterator[Row]:
    """Cut at the edge and not between words, so that no space is lost."""
    for kind, said in _kinds(lines):
        sign, rest = visible(said[:1]), visible(said[1:])
        if cell_len(rest) < width:
            yield Row(kind, sign + rest)
            continue
        for at, part in enumerate(chop_cells(rest, max(width - 1, 2))):
            yield Row(kind, (CONTINUED if at else sign) + part)


@lru_cache(maxsize=4)
def drawn(lines: Diff, width: int) -> tuple[Text, ...]:
    texts = tuple(line((text, STYLES.get(kind, ""))) for kind, text in rows(lines, width))
    for text in texts:
        text.highlight_regex(_SPELT, f"reverse {WARN}")
    return texts


@lru_cache(maxsize=256)
def extent(lines: Diff) -> str:
    """Such as "policy.py +3 −1"."""
    found = list(_kinds(lines))
    counts = Counter(kind for kind, _ in found)
    headings = (text for kind, text in found if kind is Kind.HEADING)
    files = [text.removeprefix("+++ b/") for text in headings if text.startswith("+++ ")]
    what = files[0] if len(files) == 1 else wording.count(len(files), "file")
    return f"{what} +{counts[Kind.ADDED]:,} −{counts[Kind.REMOVED]:,}"


def changes(state: CampaignState, before: Config, after: Config) -> str:
    """As `wording.changes`, with the size of an edit in place of its version."""
    if not (lines := between(state, before, after)):
        return wording.changes(before, after)
    rest = wording.changes(without_code(before), without_code(after))
    return extent(lines) + (rest and f", {rest}")


def unusual(lines: Diff) -> str:
    """A warning, where an added line holds a character that had to be spelt out."""
    added = {char for kind, text in _kinds(lines) if kind is Kind.ADDED for char in text}
    found = sorted(said for char in added if _SPELT.fullmatch(said := _seen(char)))
    more = " and more" * bool(found[5:])
    shown = " ".join(found[:5]) + more
    return shown and f"It adds characters that can hide or reorder code, shown as {shown}."

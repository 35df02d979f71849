"""Weighs what was read on some cartons against the name that is wanted."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from operator import attrgetter

from dataflows.nodes.vision.reader import Reading

_NEAR = 2  # letters: a swap, or "rn" for "m", is one slip
_SHARPNESS = 4  # so that a clear reading outweighs a poor one, but not another clear one
_STROKE = re.compile(r"(?<=[a-z])[!|)}\]]")  # how Tesseract often spells an l
_SPECKS_AND_SPACES = re.compile(r"^[\W_]+|[\W_]+$|\s")
_confidence = attrgetter("confidence")


@dataclass(frozen=True)
class Label:
    """What one carton is thought to say."""

    text: str
    confidence: float  # that it says that
    difference: int  # in letters, from the wanted name
    ruled_out: float  # confidence that it is not the wanted carton


def weigh(views: Sequence[Sequence[Reading]], wanted: str) -> Label:
    """Each view has a reading for each way up. The wanted name has no say in what the text is."""
    name, weights = _plain(wanted), defaultdict[str, float](float)
    upright = [max(ways, key=_confidence) for ways in views]
    legible = [reading for reading in upright if reading.confidence and _plain(reading.text)]
    if not legible:
        return Label("", 0.0, max(1, len(name)), 0.0)
    for reading in legible:
        weights[_plain(reading.text)] += reading.confidence**_SHARPNESS
    text, total = max(weights, key=weights.__getitem__), sum(weights.values())
    best = max((reading for reading in legible if _plain(reading.text) == text), key=_confidence)
    confidence = best.confidence * weights[text] / total
    if text == name:
        return Label(best.text, confidence, 0, 0.0)
    # Print that is upside down can read as confident nonsense, so the nearest reading counts.
    difference = max(1, min(_difference(_plain(r.text), name) for ways in views for r in ways))
    doubt = 1 - best.confidence * (1 - weights[name] / total)
    return Label(best.text, confidence, difference, 1 - doubt ** max(1, difference / _NEAR))


def certainty(labels: Sequence[Label], place: int) -> float:
    """That this carton is the wanted one: its label says so, and every other says otherwise.

    A look-alike that was misread as the name is thus taken only if the true label was also
    misread, and with confidence.
    """
    rivals = (label.ruled_out for index, label in enumerate(labels) if index != place)
    return 0.0 if labels[place].difference else min([labels[place].confidence, *rivals])


def doubtful(labels: Sequence[Label], enough: float) -> list[int]:
    """The cartons to read again: none, once one is certain enough."""
    if any(certainty(labels, place) >= enough for place in range(len(labels))):
        return []
    return [
        place
        for place, label in enumerate(labels)
        if label.difference <= _NEAR or label.ruled_out < enough
    ]


def _plain(text: str) -> str:
    return _SPECKS_AND_SPACES.sub("", _STROKE.sub("l", text)).casefold()


def _difference(text: str, other: str) -> int:
    shared = sum(block.size for block in SequenceMatcher(None, text, other).get_matching_blocks())
    return max(len(text), len(other)) - shared

"""Markdown in which text from users, trials and models stays text."""

import re
from collections.abc import Sequence
from itertools import groupby

from panels import diffs
from panels.wording import plain

_LONGEST = 600  # characters of one text
_MOST_LINES = 80
_DIFF_WIDTH = 100

# A backslash does not stop GitHub from making a mention, a link or an emoji, but a code span does.
# So only what is plainly a word, a number or a comparison is left outside one.
_HARMLESS = re.compile(
    r"[(\[]?([^\W\d_]+([-'][^\W\d_]+)*|-?\d[\d,.:→]*(e[-+]\d+)?%?|[<>]=|[→×✓✗])[)\],.:;?]*"
)


def text(said: str) -> str:
    """For the middle of a line."""
    parts = []
    for is_harmless, words in groupby(_cut(said).split(), lambda w: bool(_HARMLESS.fullmatch(w))):
        run = " ".join(words)
        parts.append(run.replace("[", "\\[") if is_harmless else _code(run))
    return " ".join(parts)


def code(said: str) -> str:
    """Whole, as the dot of `pip install .` ends no sentence."""
    return _code(_cut(said), closing="")


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    cells = [[text(cell).replace("|", "\\|") for cell in row] for row in (header, *rows)]
    cells.insert(1, ["---"] * len(header))
    return "\n".join(f"| {' | '.join(row)} |" for row in cells)


def bullets(lines: Sequence[str]) -> str:
    """Each must begin with a word of ours."""
    return "\n".join(f"- {text(line)}" for line in lines)


def block(lines: Sequence[str]) -> str:
    if len(lines) > _MOST_LINES:
        half = _MOST_LINES // 2
        lines = [*lines[:half], f"… {len(lines) - 2 * half:,} more lines", *lines[-half:]]
    return _fenced("\n".join(map(_cut, lines)), "text")


def patch(lines: Sequence[str], most: int | None = None) -> str:
    """A diff. `most` is a number of rows."""
    rows = [row.text for row in diffs.rows(lines, _DIFF_WIDTH)]
    if most and rows[most:]:
        rows[most:] = [f"… {len(rows) - most:,} more lines are in `benchside report`"]
    return _fenced("\n".join(rows), "diff")


def _fenced(body: str, language: str) -> str:
    fence = _fence(body, 3)
    return f"{fence}{language}\n{body}\n{fence}"


def _cut(said: str) -> str:
    said = plain(said)
    return said if len(said) <= _LONGEST else f"{said[:_LONGEST]}…"


def _code(run: str, closing: str = ",;:.") -> str:
    inside = run.rstrip(closing) or run
    fence, pad = _fence(inside, 1), " " * ("`" in inside)
    return f"{fence}{pad}{inside}{pad}{fence}{run[len(inside) :]}"


def _fence(inside: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", inside))])

"""Put notes into a README's bytes, and take them out again."""

import hashlib
import re
from collections.abc import Mapping, Sequence

from engine.reproduce.document import parse, preamble

_TOP = "summary"
_FIRST = re.compile(rb"<!-- benchside summary ([0-9a-f]{16}) -->(\r\n|\n)")


def with_inserts(original: bytes, summary: Sequence[str], notes: Mapping[int, list[str]]) -> bytes:
    """Each note follows the block that holds its line. All are Markdown, a line to an item."""
    tag = hashlib.sha256(original).hexdigest()[:16]  # so the README cannot hold its own marks
    newline = "\r\n" if b"\r\n" in original else "\n"
    ends, start = parse(original).ends, preamble(original)
    placed: dict[int, list[str]] = {}
    for line, said in sorted(notes.items()):
        placed.setdefault(next((end for end in ends if end >= line), 0), []).extend(said)

    def insert(kind: str, lines: Sequence[str]) -> bytes:
        quoted = (f"> {' '.join(line.splitlines())}".rstrip() for line in lines)
        parts = [f"<!-- benchside {kind} {tag} -->", "", *quoted, "", f"<!-- /benchside {tag} -->"]
        return newline.join(parts).encode(errors="backslashreplace")

    gap, unplaced = 2 * newline.encode(), placed.pop(0, [])
    rows = original.splitlines(keepends=True)
    for end, said in placed.items():
        text = rows[end - 1].rstrip(b"\r\n")
        rows[end - 1] = text + gap + insert("note", said) + rows[end - 1][len(text) :]
    return start + insert(_TOP, [*summary, *unplaced]) + gap + b"".join(rows)[len(start) :]


def without_inserts(annotated: bytes) -> bytes | None:
    """None unless it holds inserts, and what is left is the file that they were made for."""
    if not (first := _FIRST.search(annotated)):
        return None
    tag, newline = first.groups()
    rest = rb" %s -->.*?\n<!-- /benchside %s -->" % (tag, tag)
    gap = 2 * newline
    inserts = rb"<!-- benchside summary%s%s|%s<!-- benchside note%s" % (rest, gap, gap, rest)
    original = re.sub(inserts, b"", annotated, flags=re.DOTALL)
    return original if hashlib.sha256(original).hexdigest().startswith(tag.decode()) else None

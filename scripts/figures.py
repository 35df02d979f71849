"""Check that the figures in the docs are those of the records that they come from.

    python scripts/figures.py            list the figures that differ, and exit 1 if any do
    python scripts/figures.py --update   write them anew

A page marks what comes from a JSON record, named from the repository's root:

    <!-- from RECORD: WHAT -->text<!-- end -->

WHAT is one of:

    {cells[0][values][achieved]:.2f}     a format string over the record's keys, within a line
    each KEY: HEADING {field} | ...      a table, with a row for each item of a list
    study                                a study's verdict, and a table of its effects

A Markdown line that begins with a comment is taken for HTML, so put a word before a figure.
"""

import difflib
import json
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent

_MARK = re.compile(r"<!--\s*(?:from|end)\b")
_BLOCK = re.compile(
    rf"(?P<open><!-- from (?P<record>\S+): (?P<what>[^\n]+?) -->)"
    rf"(?:(?!{_MARK.pattern}).)*<!-- end -->",
    re.DOTALL,
)


class MarkError(Exception):
    """A page's mark cannot be followed."""


def pages(root: Path) -> list[Path]:
    return sorted([*root.glob("*.md"), *root.glob("docs/**/*.md")])


def refreshed(text: str, root: Path) -> str:
    """The page as its records would have it."""

    def block(found: re.Match[str]) -> str:
        try:
            record = json.loads((root / found["record"]).read_bytes())
            return f"{found['open']}{_rendered(found['what'], record)}<!-- end -->"
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            raise MarkError(f"{found['open']} cannot be filled: {error!r}") from error

    if stray := re.search(_MARK.pattern + ".*", _BLOCK.sub("", text)):
        raise MarkError(f"{stray[0]} is not a whole <!-- from RECORD: WHAT -->…<!-- end -->")
    return _BLOCK.sub(block, text)


def problems(root: Path, *, update: bool = False) -> Iterator[str]:
    for page in pages(root):
        name, text = page.relative_to(root), page.read_text(encoding="utf-8")
        try:
            fresh = refreshed(text, root)
        except MarkError as error:
            yield f"{name}: {error}"
            continue
        if fresh != text and update:
            page.write_text(fresh, encoding="utf-8")
        elif fresh != text:
            lines = text.splitlines(), fresh.splitlines()
            yield "\n".join(difflib.unified_diff(*lines, str(name), "records", n=0, lineterm=""))


def _rendered(what: str, record: dict[str, Any]) -> str:
    if what == "study":
        return _study(record)
    if each := re.fullmatch(r"each (\w+): (.+)", what):
        columns = [column.strip().partition(" {") for column in each[2].split("|")]
        rows = ([("{" + rest).format_map(item) for *_, rest in columns] for item in record[each[1]])
        return _table([heading for heading, *_ in columns], rows)
    if "{" not in what:
        raise ValueError("it names no figure")
    return what.format_map(record)


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = ("| " + " | ".join(c.replace("|", r"\|") for c in row) + " |" for row in rows)
    return "\n".join(
        ["\n", f"| {' | '.join(headings)} |", "|---" * len(headings) + "|", *lines, "\n"]
    )


def _study(record: dict[str, Any]) -> str:
    design, rows = record["design"], []
    for each in record["comparisons"]:
        arm = f"`{each['arm']}`" + (f" in {each['setting']}" if len(design["settings"]) > 1 else "")
        rows.append([arm, *_effect(each["primary"]), f"{each['verdict']} ({each['level']})"])
        rows += [["", *_effect(effect), ""] for effect in each["secondary"]]
    cells = record["cells"]
    return (
        f"\n\n**{record['verdict'].capitalize()}**, at the level of {record['level']}: "
        f"{record['seeds']} seeds{', stopped early' * record['stopped_early']}, "
        f"{len(cells)} campaigns, {sum(bool(cell['excluded']) for cell in cells)} excluded. "
        f"The control is `{design['control']}`."
    ) + _table(("Arm", "Measure", "Arm's mean", "Control's", "Effect", "Interval", "Verdict"), rows)


def _effect(effect: dict[str, Any]) -> list[str]:
    def number(key: str, absent: str = "none") -> str:
        value = effect[key]
        return absent if value is None else f"{value:.{'0f' if abs(value) >= 100 else '3g'}}"

    return [
        f"`{effect['measure']}`",
        number("arm_mean"),
        number("control_mean"),
        f"{effect['of']} {effect['scale']} {number('estimate')}",
        f"{number('low', '−∞')} to {number('high', '∞')} ({100 * (1 - effect['risk']):.3g}%)",
    ]


def main(arguments: Sequence[str], root: Path = ROOT) -> int:
    if list(arguments) not in ([], ["--update"]):
        print(__doc__, file=sys.stderr)
        return 2
    found = list(problems(root, update=bool(arguments)))
    print("\n".join(found) or "The figures in the docs are those of their records.")
    return int(bool(found))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

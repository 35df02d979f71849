"""A diff on a screen holds every character, and hides none."""

import random
import re

import pytest
from rich.cells import cell_len

from engine.core.code import diff
from panels import diffs
from panels.diffs import CONTINUED, Kind

_PIECES = [*"ab +-@\\\t\r\x0c\x1b\x85\xa0é漢א\u200b\u202e\u2028\u3164\ufe0f\U000e0041", "[b]", "\n"]


def test_rows_fit_and_give_back_every_line():
    draw = random.Random(9)
    for _ in range(300):
        before, after = ("".join(draw.choices(_PIECES, k=draw.randrange(90))) for _ in range(2))
        lines, width = diff({"a.py": before}, {"a.py": after}), draw.randrange(4, 40)
        rows = [text.plain for text in diffs.drawn(lines, width)]
        assert all(row.isprintable() and cell_len(row) <= width for row in rows)
        shown = "\n".join(rows).replace(f"\n{CONTINUED}", "").replace("→   ", "\t")
        read = re.sub(r"<U\+(\w+)>", lambda spelt: chr(int(spelt[1], 16)), shown)
        assert read == "\n".join(lines)


@pytest.mark.parametrize("char", "\r\x0c\x1b\xa0\xadא\u200b\u202e\u2066\u3164\ufe0f\U000e0041")
def test_what_can_hide_or_reorder_code_is_spelt_out_with_a_warning(char):
    lines, spelt = diff({"a.py": "x"}, {"a.py": f"x{char}y"}), f"<U+{ord(char):04X}>"
    assert diffs.drawn(lines, 80)[-1].plain == f"+x{spelt}y" and spelt in diffs.unusual(lines)


def test_ordinary_text_gets_no_warning():
    assert not diffs.unusual(diff({"a.py": "\u200b"}, {"a.py": "\tcafé = '漢'"}))


def test_a_line_of_code_cannot_pass_for_a_heading():
    lines = diff({"a.py": "-- a/b.py"}, {"a.py": "++ b/b.py\n@@ -1 +1 @@"})
    kinds = [row.kind for row in diffs.rows(lines, 80)]
    assert kinds[2:] == [Kind.HUNK, Kind.REMOVED, Kind.ADDED, Kind.ADDED]
    assert diffs.extent(lines) == "a.py +2 −1"

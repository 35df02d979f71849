"""Plain tables, and values as they go into one or into JSON."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from pydantic_core import to_jsonable_python
from rich.cells import cell_len, set_cell_size

from dataflows.traces.gaps import Gap
from panels.wording import count, plain

_MOST_GAPS = 20


def aligned(rows: Iterable[Sequence[str]]) -> list[str]:
    cells = [[plain(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(set_cell_size, row, widths)).rstrip() for row in cells]


def size(size_bytes: int) -> str:
    return f"{size_bytes / 1e6:,.1f} MB" if size_bytes >= 1e6 else f"{size_bytes / 1e3:.0f} kB"


def gap_lines(gaps: Sequence[Gap]) -> list[str]:
    if not gaps:
        return ["No gaps."]
    more = [f"  and {len(gaps) - _MOST_GAPS:,} more; --json has all"] * (len(gaps) > _MOST_GAPS)
    return [f"{count(len(gaps), 'gap')}:", *(f"  {gap}" for gap in gaps[:_MOST_GAPS]), *more]


def as_json(value: Any, indent: int | None = None) -> str:
    """Bytes are in hex, and a number that is not finite is null."""
    simple = to_jsonable_python(value, bytes_mode="hex", inf_nan_mode="null", fallback=str)
    return json.dumps(simple, indent=indent)

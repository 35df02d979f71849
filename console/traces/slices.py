"""`traces slice`: as plain tables, as JSON or to a file, and always with its gaps."""

import shutil
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate
from pathlib import Path
from typing import Any

import pyarrow as pa
from rich.cells import cell_len

from console.output import STDOUT, log_output
from console.traces import tables
from console.traces.files import write
from dataflows.traces.gaps import Gap
from dataflows.traces.jobs import RecordedJob, touching
from dataflows.traces.slicing import PLACE, Cut, Slice
from panels.wording import count, number, plain

_ORDER = [(name, "ascending") for name in ("episode", "time_s", "heard_s", "row")]
_WIDEST = 32


def give(job: RecordedJob, cut: Cut, limit: int, out: Path | None, as_json: bool) -> None:
    near = touching(job, cut.episodes, cut.from_s, cut.to_s)
    gaps = [gap for gap in near if gap.topic in (None, *cut.topics)]
    say = log_output(as_json).say
    if out:
        part = Slice(job, cut)
        rows = write(part, gaps, out)
        say(f"Wrote {count(rows, 'row')} of {count(len(part.schema), 'column')} to {out}")
        if as_json:
            document = {"out": out, "rows": rows, "columns": part.schema.names, "gaps": gaps}
            STDOUT.write(f"{tables.as_json(document, 2)}\n".encode())
    elif as_json:
        for text in _document(job, Slice(job, cut), gaps):
            STDOUT.write(text.encode())
    else:
        lines = [line for topic in cut.topics for line in _table(job, cut, topic, limit)]
        say(*lines or ["No message is in this slice."])
    say(*tables.gap_lines(gaps))


def _document(job: RecordedJob, part: Slice, gaps: list[Gap]) -> Iterator[str]:
    """A row has only those of the messages' columns that hold something."""
    head = {"experiment": job.name, "columns": part.schema.names, "gaps": gaps}
    yield f'{tables.as_json(head)[:-1]}, "rows": ['
    comma, place = "", set(PLACE.names)
    for table in part.tables():
        for batch in table.to_batches(256):
            for row in batch.to_pylist():
                held = {name: v for name, v in row.items() if v is not None or name in place}
                yield f"{comma}\n{tables.as_json(held)}"
                comma = ","
    yield "\n]}\n"


def _table(job: RecordedJob, cut: Cut, topic: str, limit: int) -> list[str]:
    """The first rows by episode and time, and as many columns as fit."""
    part = Slice(job, replace(cut, topics=[topic]))
    first, total = part.schema.empty_table(), 0
    for table in part.tables():
        first, total = pa.concat_tables([first, table]).sort_by(_ORDER)[:limit], total + len(table)
    if not total:
        return []
    is_known = first["episode"].null_count < len(first)
    place = ["episode", "outcome", "time_s"] if is_known else ["lane", "round", "row", "time_s"]
    columns = [
        [_elided(name), *map(_cell, first[name].to_pylist())] for name in (*place, *part.columns)
    ]
    ends = accumulate(max(map(cell_len, column)) + 2 for column in columns)
    room = shutil.get_terminal_size((160, 0)).columns + 2
    fitting = len(columns) if cut.columns else max(sum(e <= room for e in ends), len(place) + 1)
    lines = [
        f"{topic}: {count(total, 'row')}",
        *tables.aligned(zip(*columns[:fitting], strict=True)),
    ]
    left = {"more row": total - len(first), "more column": len(columns) - fitting}
    if said := " and ".join(count(amount, noun) for noun, amount in left.items() if amount > 0):
        lines.append(f"and {said}; see --limit, --columns and --out")
    return [*lines, ""]


def _cell(value: Any) -> str:
    if isinstance(value, list) and len(value) > 8:
        shape = []
        while isinstance(value, list) and value:
            shape.append(str(len(value)))
            value = value[0]
        return f"[{'×'.join(shape)}]"
    if isinstance(value, list):
        return _elided(f"[{', '.join(map(_cell, value))}]")
    if isinstance(value, float):
        return number(value)
    return "-" if value is None else _elided(str(value))


def _elided(text: str) -> str:
    text = plain(text[: 4 * _WIDEST])
    return text if len(text) <= _WIDEST else f"{text[: _WIDEST - 1]}…"

"""A run's experiments, verification attempts or episodes as a typed table."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.csv

from engine.core.errors import BadInputError
from engine.core.events import Event
from engine.core.model import Value
from engine.evidence.audit_episodes import tables_of
from engine.evidence.export import PREFIXES, Row
from engine.journal.inventory import artifacts_in, digest_of, job_records

_TYPES = {bool: pa.bool_(), int: pa.int64(), float: pa.float64(), str: pa.string()}
_EXACT = 2**53  # as a float
_GROUPS = {"param": 0, "bound": 2, "failures": 3}  # a metric's columns stay together, between
# Of episodes: the types that a file's values need not show.
_TOLD = {"duration_s": pa.float64()} | dict.fromkeys(
    ("outcome", "reason", "truth", "wanted", "conversation"), pa.string()
)


def typed(given: Iterable[Row], fixed: dict[str, type]) -> pa.Table:
    rows = list(given)
    named = dict.fromkeys(name for row in rows for name in row if name not in fixed)
    columns = {}
    for name in (*fixed, *sorted(named, key=lambda name: _GROUPS.get(_prefix(name), 1))):
        values = [row.get(name) for row in rows]
        if _prefix(name) == "failures":
            values = [row.get(name, 0 if "episodes" in row else None) for row in rows]
        kind = fixed.get(name) or PREFIXES[_prefix(name)] or _kind(values)
        if kind is str:
            values = [v if v is None or isinstance(v, str) else json.dumps(v) for v in values]
        columns[name] = pa.array(values, _TYPES[kind])
    return pa.table(columns)


def episodes(run: Path, events: Sequence[Event]) -> pa.Table:
    parts, found = [], artifacts_in(run)
    lines = pa.csv.ParseOptions(newlines_in_values=True)  # as in a conversation
    cells = pa.csv.ConvertOptions(null_values=[""], strings_can_be_null=True, column_types=_TOLD)
    for name, job in job_records(events).items():
        for file in tables_of(job):
            if (
                file not in found
                or found[file].is_symlink()
                or digest_of(found[file]) != job.traces[file]
            ):
                raise BadInputError(f"{run / file}: is not as the journal recorded it; restore it")
            part = pa.csv.read_csv(found[file], parse_options=lines, convert_options=cells)
            labels = {"job": name, "kind": job.folder.partition("/")[0]}
            for column, label in reversed(labels.items()):
                part = part.add_column(0, column, pa.repeat(label, len(part)))
            parts.append(part)
    if not parts:
        raise BadInputError(f"{run}: holds no episodes; leave out --table for its experiments")
    return pa.concat_tables(parts, promote_options="permissive")


def _prefix(name: str) -> str:
    return name.partition(".")[0]


def _kind(values: Sequence[Value | None]) -> type:
    """Text, where no one type holds them all exactly."""
    kinds = {type(value) for value in values if value is not None}
    largest = max((abs(value) for value in values if isinstance(value, int)), default=0)
    if kinds == {int, float} and largest <= _EXACT:
        return float
    return kinds.pop() if len(kinds) == 1 and largest < 2**63 else str

"""Writes a slice to Parquet or CSV, a piece at a time, and any output whole or not at all."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from console.traces.tables import as_json
from dataflows.traces.gaps import Gap
from dataflows.traces.slicing import Slice
from engine.core.errors import BadInputError
from panels.wording import plain

_FORMULA = ("=", "+", "-", "@")
_NEGATIVE = re.compile(r"-\d+(\.\d+)?(e[-+]\d+)?", re.ASCII)
_LISTS = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)


@contextmanager
def drafting(out: Path, suffixes: Sequence[str]) -> Iterator[Path]:
    """A file in a folder of its own, which takes the place of `out` if all goes well."""
    if out.suffix.lower() not in suffixes:
        raise BadInputError(f"--out {out}: end its name in {' or '.join(suffixes)}")
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=out.parent, prefix=".benchside-") as folder:
            yield (draft := Path(folder, f"draft{out.suffix.lower()}").absolute())
            draft.replace(out)
    except OSError as error:
        raise BadInputError(f"--out {out}: cannot write it: {error.strerror or error}") from error


def write(part: Slice, gaps: Sequence[Gap], out: Path) -> int:
    """Gives the number of rows. Parquet also holds the gaps."""
    rows = 0
    with drafting(out, (".parquet", ".csv")) as draft:
        is_csv = draft.suffix == ".csv"
        notes = {"benchside.format": "1", "benchside.gaps": as_json(gaps)}
        schema = for_csv(part.schema.empty_table()).schema if is_csv else part.schema
        kind = pa.csv.CSVWriter if is_csv else pa.parquet.ParquetWriter
        try:
            with kind(str(draft), schema.with_metadata(notes)) as writer:
                for table in part.tables():
                    writer.write_table(for_csv(table) if is_csv else table)
                    rows += len(table)
        except pa.ArrowNotImplementedError as error:
            raise BadInputError(f"--out {out}: {error}; leave it out with --columns") from error
    return rows


def for_csv(table: pa.Table) -> pa.Table:
    columns = [_cells(column.combine_chunks()) for column in table.columns]
    return pa.table(columns, names=[_inert(name) for name in table.column_names])


def _cells(array: pa.Array) -> pa.Array:
    kind = array.type
    if _is_number(kind):
        return array
    if _holds_numbers(kind):
        return _joined(array)
    if pa.types.is_string(kind) or pa.types.is_large_string(kind):
        coded = array.dictionary_encode()
        texts = [_inert(text) for text in coded.dictionary.to_pylist()]
        return pa.array(texts, pa.string()).take(coded.indices)
    return pa.array([None if v is None else as_json(v) for v in array.to_pylist()], pa.string())


def _inert(text: str) -> str:
    """A spreadsheet takes a leading apostrophe to mean text."""
    text = plain(text)
    is_formula = text.lstrip().startswith(_FORMULA) and not _NEGATIVE.fullmatch(text)
    return f"'{text}" if is_formula else text


def _is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_primitive(kind))


def _holds_numbers(kind: pa.DataType) -> bool:
    if not isinstance(kind, _LISTS):
        return False
    return _is_number(kind.value_type) or _holds_numbers(kind.value_type)


def _joined(array: pa.Array) -> pa.Array:
    """Such as "[[1,2],[3,4]]", many times faster than by way of Python's lists."""
    if _is_number(array.type):
        return array.cast(pa.string())
    lists = array.cast(pa.list_(array.type.value_type))
    inner = pa.ListArray.from_arrays(lists.offsets, _joined(lists.values).fill_null("null"))
    text = pc.binary_join_element_wise("[", pc.binary_join(inner, ","), "]", "")
    return pc.if_else(lists.is_valid(), text, None)

"""The `export` command."""

from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from console.output import STDOUT, log_output
from console.reports import agent, tables
from console.reports.places import check_apart, vacant
from console.reports.reading import read_run
from console.traces.files import drafting, for_csv
from engine.core.errors import BadInputError
from engine.core.model import Record
from engine.core.state import CampaignState
from engine.evidence import export
from engine.journal.chain import Chain
from panels.wording import count

_SUFFIXES = (".csv", ".parquet")


class Exported(Record):
    format: int = 1
    path: str
    table: str
    rows: int
    columns: dict[str, str]  # name -> type
    head: str


def export_run(run: Path, out: Path | None, form: str | None, name: str, as_json: bool) -> None:
    suffix = out.suffix.lower() if out else f".{form or 'csv'}"
    if out and form and suffix != f".{form}":
        raise BadInputError(f"--out {out}: end its name in .{form}, or leave out --format")
    if out:
        check_apart(run, out)
    chain, state = read_run(run)
    table = _table(run, chain, state, name)
    sink = pa.BufferOutputStream()
    if suffix == ".csv":
        pa.csv.write_csv(for_csv(table), sink)
    else:
        notes = {"benchside.format": "1", "benchside.head": chain.head}
        pa.parquet.write_table(table.replace_schema_metadata(notes), sink)
    content = sink.getvalue().to_pybytes()
    path = out or vacant(run, name, [suffix], content.__eq__)[0]
    with drafting(path, _SUFFIXES) as draft:
        draft.write_bytes(content)
    log_output(as_json).say(f"Wrote {path}: {count(len(table), 'row')}")
    if as_json:
        columns = {field.name: str(field.type) for field in table.schema}
        STDOUT.document(
            Exported(path=str(path), table=name, rows=len(table), columns=columns, head=chain.head)
        )


def _table(run: Path, chain: Chain, state: CampaignState, name: str) -> pa.Table:
    if name == "episodes":
        return tables.episodes(run, chain.events)
    if name == "verifications":
        return tables.typed(export.verification_rows(state), export.VERIFICATION_COLUMNS)
    if name == "calls":
        return tables.typed(agent.call_rows(chain.events), agent.CALL_COLUMNS)
    rows, columns = export.experiment_rows(state), export.EXPERIMENT_COLUMNS
    if agent.has_agent(state):
        rows, columns = agent.with_agent(state, rows), columns | agent.AGENT_COLUMNS
    return tables.typed(rows, columns)

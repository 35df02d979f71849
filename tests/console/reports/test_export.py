"""`benchside export`."""

import csv
import hashlib
import json
from pathlib import Path

import pyarrow.parquet
import pytest
from scipy.stats import binomtest

from engine.core.errors import BadInputError
from panels.wording import plain
from tests.support import journals
from tests.support.script import Script, picked


def parquet(cli, run, *options):
    told = cli("export", run, "--format", "parquet", *options)
    return told["columns"], pyarrow.parquet.read_table(told["path"]).to_pylist()


def test_a_row_holds_an_experiment_with_types_intervals_and_flags(tmp_path, cli):
    types, rows = parquet(cli, run := journals.write_run(journals.bench(), tmp_path / "bench"))
    names = ("param.blend", "param.grip_force_n", "n.success_rate", "dropped", "fate")
    assert [types[name] for name in names] == ["bool", "double", "int64", "bool", "string"]
    second, interval = rows[1], binomtest(93, 128).proportion_ci()
    assert (second["parent_id"], second["judgement"]) == ("exp_01", "confirmed")
    figures = [second[f"{part}.success_rate"] for part in ("metric", "low", "high")]
    assert figures == pytest.approx([93 / 128, *interval])
    assert [row["verified"] for row in rows[-3:]] == [None, False, True]
    _, attempts = parquet(cli, run, "--table", "verifications")
    assert [row["bound.success_rate >= 0.95"] > 0.95 for row in attempts] == [False, True]
    _, rows = parquet(cli, journals.write_run(journals.program(), tmp_path / "program"))
    assert [row["id"] for row in rows if row["injected"]] == ["exp_03"]


def test_text_is_exact_in_parquet_and_no_formula_in_csv(hostile, cli, tmp_path):
    run, name, text = hostile
    _, rows = parquet(cli, run)
    assert rows[0][f"param.{name}"] == rows[1]["by"] == rows[2]["fault_detail"] == text
    assert json.loads(rows[0]["config"]) == {name: text, "mixed": -1, "offset": -2.5}
    with Path(cli("export", run, "--out", tmp_path / "t.CSV")["path"]).open(newline="") as file:
        header, *lines = csv.reader(file)
    first = dict(zip(header, lines[0], strict=True))
    assert first[plain(f"param.{name}")] == f"'{plain(text)}"
    cells = [cell for line in (header, *lines) for cell in line]
    signed = {cell for cell in cells if cell.lstrip().startswith(("=", "+", "-", "@"))}
    assert {float(cell) for cell in signed} == {-1, -2.5, -9, -9 * 1e307}
    assert all(cell.isprintable() for cell in cells)


def test_episodes_are_those_that_the_journal_hashed(tmp_path, cli):
    talk = b"person: the tea\n" * 50  # in all, more than Arrow reads at once
    tables = [
        b"seed,outcome,duration_s,conversation\n1,007,,\n",
        b"seed,outcome,duration_s,conversation\n" + b'2,success,4,"%b"\n' % talk * 2000,
    ]
    script = Script(journals.BENCH)
    for parent, table in zip((None, "exp_01"), tables, strict=True):
        script.propose(parent, parent and {"blend": True}, parent and "success_rate", 0.9)
        traces = {"from_1/episodes.csv": hashlib.sha256(table).hexdigest()}
        script.run(picked(52, 6.4).model_copy(update={"traces": traces}))
    journals.write_run(script.events, tmp_path)
    for number, table in enumerate(tables, 1):
        (path := tmp_path / f"experiments/exp_0{number}/from_1/episodes.csv").parent.mkdir()
        path.write_bytes(table)
    _, rows = parquet(cli, tmp_path, "--table", "episodes")
    assert [(r["job"], r["seed"], r["duration_s"]) for r in rows] == [
        ("exp_01", 1, None),
        *[("exp_02", 2, 4.0)] * 2000,
    ]
    assert (rows[0]["outcome"], rows[-1]["conversation"]) == ("007", talk.decode())
    path.write_bytes(tables[0])
    with pytest.raises(BadInputError, match="not as the journal recorded"):
        cli("export", tmp_path, "--table", "episodes")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--out", "t.xlsx"], "end its name in .csv or .parquet"),
        (["--out", "t.csv", "--format", "parquet"], "leave out --format"),
        (["--out", "events.jsonl/t.csv"], "the run's evidence"),
        (["--table", "episodes"], "holds no episodes"),
    ],
)
def test_bad_options_name_their_cause(tmp_path, monkeypatch, cli, options, cause):
    monkeypatch.chdir(journals.write_run(journals.program()[:1], tmp_path))
    with pytest.raises(BadInputError, match=cause):
        cli("export", ".", *options)
    assert [path.name for path in tmp_path.iterdir()] == ["events.jsonl"]

import csv
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from engine.core.errors import BadInputError
from tests.support.traces import record

FOUR = ["success", "dropped", "success", "collision"]
HOSTILE = "=cmd()\x1b[2J"


def test_a_slice_has_each_chosen_episodes_own_rows_until_its_verdict(tmp_path, cli):
    record(tmp_path, FOUR)
    _, found = cli("slice", tmp_path, "--outcome=failed", "--topic=state", "--from=0.5", "--json")
    assert [
        (r["seed"], r["time_s"], r["joints_rad[0]"], r["joints_rad[1]"]) for r in found["rows"]
    ] == [
        (1001, 0.5, -1, 25),
        (1001, 1.0, -1, 50),
        (1003, 0.5, -2, 25),
        (1003, 1.0, -2, 50),
    ]
    by_seed, by_number = (cli("slice", tmp_path, "--episode", n) for n in (1002, 3))
    assert by_seed == by_number


def test_a_file_holds_every_row_and_the_gaps_that_touch_it(tmp_path, cli):
    job = record(tmp_path / "job", FOUR, lose=[("policy.command", 2, 25)])
    sent = job.recording.lanes["lane_1"].streams["policy/command"].messages()
    wanted = [message.rows[0].as_py()["joints_rad"] for message in sent if message.round == 2]
    out = tmp_path / "new/slice.parquet"
    _, said = cli("slice", tmp_path / "job", "--episode=3", "--node=policy", "--out", out)
    table = pq.read_table(out)
    assert table["joints_rad"].to_pylist() == wanted
    assert len(json.loads(table.schema.metadata[b"benchside.gaps"])) == 2
    assert "no message for tick 25 of round 2" in said
    assert "No gaps" in cli("slice", tmp_path / "job", "--episode=3", "--node=sim")[1]


def test_any_message_can_be_sliced_and_its_text_stays_text(tmp_path, cli):
    odd = {HOSTILE: HOSTILE, "seed": float("nan"), "pose": {"xy": [1, None]}, "raw": b"\xff"}
    extra = [("own.note", pa.array([odd, None])), ("own.note", pa.array(range(100)))]
    record(tmp_path, FOUR, extra=extra)
    chosen = "slice", tmp_path, "--node=own"
    first, _, whole = cli(*chosen, "--json")[1]["rows"]
    assert (first["episode"], first["time_s"], first[HOSTILE]) == (1, 0.5, HOSTILE)
    assert (first["seed#2"], first["raw"], whole["value"]) == (None, "ff", list(range(100)))
    assert "\x1b" not in cli(*chosen)[1]
    cli(*chosen, "--out", tmp_path / "a.csv")
    with (tmp_path / "a.csv").open() as file:
        first, second, _ = csv.DictReader(file)
    assert first["'=cmd()\\x1b[2J"] == "'=cmd()\\x1b[2J"
    assert (first["pose.xy"], second["pose.xy"]) == ("[1,null]", "")


@pytest.mark.parametrize(
    ("option", "choices"),
    [
        ("--experiment=exp_09", "one of rollout"),
        ("--episode=5", "from 1 to 4"),
        ("--outcome=won", "collision, dropped, success, failed"),
        ("--node=arm", "policy, sim"),
        ("--topic=plan", "policy/command, sim/state, sim/task"),
        ("--columns=speed", "joints_rad, target"),
        ("--out=slice.xls", ".parquet or .csv"),
    ],
)
def test_a_wrong_choice_lists_the_right_ones(tmp_path, cli, option, choices):
    record(tmp_path, FOUR)
    with pytest.raises(BadInputError, match=choices):
        cli("slice", tmp_path, option)


def test_time_runs_on_through_an_episodes_turns(tmp_path, cli):
    record(tmp_path, FOUR, lose=[("policy.command", 2, 25)])
    (tmp_path / "episodes.csv").write_text(
        "lane,seed,round,row,outcome,duration_s,clamped_steps,turns,turns_at_s\n"
        "1,1000,1,0,success,2.4,0,2,1.2\n1,1001,1,1,success,0.6,0,2,0.0"
    )

    def states(*words):
        found = cli("slice", tmp_path, "--json", *words)[1]
        rows = (row for row in found["rows"] if row["topic"] == "sim/state")
        return [(row["round"], row["time_s"]) for row in rows], len(found["gaps"])

    assert states("--episode=1", "--from=1") == ([(1, 1.0), (2, 1.2), (2, 1.7), (2, 2.2)], 2)
    assert states("--episode=1", "--to=1.1") == ([(1, 0.0), (1, 0.5), (1, 1.0)], 0)
    assert states("--episode=2") == ([(1, 0.0), (2, 0.0), (2, 0.5)], 2)

"""`benchside runs`, on real run folders."""

import json
import os
from pathlib import Path

import pytest

from console.control.finding import Running
from console.start import runs as module
from console.start.listing import list_runs
from console.start.runs import find_runs
from engine.core import events as ev
from engine.core.errors import BadInputError
from engine.core.verdicts import Status
from engine.journal.store import Journal
from engine.loop.campaign import decide_gate
from tests.console.start.lab import furnish, record, until, waiting
from tests.support import journals

RUNS = Path("runs")


def only():
    (run,) = find_runs(RUNS)
    return run


def test_runs_are_listed_newest_first_with_their_status_and_headline(tmp_path, capfd):
    furnish(tmp_path)
    list_runs(RUNS, as_json=False)
    _, died, gated, missed, achieved = (row.split() for row in capfd.readouterr().out.splitlines())
    assert died[:4] == ["runs/pick-20270118-073044", "pick", "interrupted", "6"]
    assert gated[2:6] == ["waiting", "at", "gate_01", "5"]
    assert missed[-4:] == ["accuracy", "0.958,", "faults", "injected"]
    assert achieved[-3:] == ["success_rate", "0.9906", "held-out"]
    list_runs(RUNS, as_json=True)
    listed = json.loads(capfd.readouterr().out)["runs"]
    assert [run["status"] for run in listed] == [
        "interrupted",
        "waiting",
        "not_achieved",
        "achieved",
    ]


def test_a_gate_decided_after_the_ending_is_no_longer_open():
    decide_gate(record(RUNS / "a", waiting()), "gate_01", True, "ada")
    assert (only().status, only().gate) == (Status.WAITING, None)


def test_the_result_of_an_earlier_ending_is_not_believed():
    earlier = (record(Path("earlier"), waiting()) / "result.json").read_text()
    later = until(journals.bench(), "verification_started")[len(waiting()) - 1 :]
    for name, ending in (("a", ()), ("b", [ev.CampaignTerminated(status="stopped", reason="")])):
        folder = record(RUNS / name, waiting(), ev.CampaignResumed(), *later, *ending)
        (folder / "result.json").write_text(earlier)
    found = [(run.status, run.experiments, run.headline.experiment_id) for run in find_runs(RUNS)]
    assert found == [("stopped", 8, "exp_08"), ("interrupted", 8, "exp_08")]


def test_a_run_is_running_while_any_process_writes_it():
    journal, _ = Journal.reopen(record(RUNS / "a", until(journals.bench(), "gate_opened")))
    assert (only().status, only().gate, only().is_resumable) == ("running", "gate_01", False)
    journal.close()
    assert (only().status, only().is_resumable) == ("interrupted", True)


def test_campaigns_that_run_elsewhere_are_listed_too_and_none_twice(tmp_path, monkeypatch):
    folders = [record(tmp_path / name, journals.bench()[:5]) for name in ("runs/a", "far/b")]
    folders.append(tmp_path / "hidden")
    alive = [Running(folder, "pick", 7, "ada", 0, folder, "") for folder in folders]
    monkeypatch.setattr(module, "running", lambda: alive)
    found = {run.folder: (run.status, run.pid) for run in find_runs(RUNS)}
    assert found == dict.fromkeys(("runs/a", *map(str, folders[1:])), ("running", 7))


def test_a_bad_folder_spoils_nothing(capfd):
    whole = (record(RUNS / "good", journals.bench()) / "events.jsonl").read_bytes()
    spoilt = {"empty": b"", "junk": b"\xff\n", "tail": whole + b"[]\n", "x\x1b[2J": whole + b"{\n"}
    for name, data in (spoilt | {"torn": whole + b'{"seq":'}).items():
        (RUNS / name).mkdir()
        (RUNS / name / "events.jsonl").write_bytes(data)
    (RUNS / "torn" / "result.json").write_text("{")
    for name in ("pipe", "no run", os.fsdecode(b"\xff")):
        (RUNS / name).mkdir()
    os.mkfifo(RUNS / "pipe" / "events.jsonl")
    (RUNS / os.fsdecode(b"\xff") / "events.jsonl").write_bytes(whole)
    found = {Path(run.folder).name: run.status for run in find_runs(RUNS)}
    sound = dict.fromkeys(("good", "torn", os.fsdecode(b"\xff")), "achieved")
    assert found == dict.fromkeys((*spoilt, "pipe"), "damaged") | sound
    for as_json in (False, True):
        list_runs(RUNS, as_json)
        assert "\x1b" not in capfd.readouterr().out


def test_the_middle_of_a_journal_is_never_read():
    path = record(RUNS / "a", journals.endless(40)) / "events.jsonl"
    first, rest = path.read_bytes().split(b"\n", 1)
    with path.open("wb") as file:
        file.write(first + b"\n")
        file.seek(1 << 36)  # a hole, which takes no room
        file.write(b"\n" + rest)
    assert (only().experiments, only().headline.experiment_id) == (40, "exp_40")


def test_no_runs_is_no_error_but_a_wrong_folder_is(capfd):
    list_runs(RUNS, as_json=False)
    assert "benchside run pick" in capfd.readouterr().out
    with pytest.raises(BadInputError, match="rnus: is not a folder"):
        list_runs(Path("rnus"), as_json=False)

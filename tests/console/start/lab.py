"""A working folder with profiles, and with a run in each state."""

import shutil
import sys
from pathlib import Path

import tomli_w

from engine.core import events as ev
from engine.core.fold import fold
from engine.core.result import result_of
from engine.core.verdicts import Status
from engine.journal.results import write_result
from engine.journal.store import Journal
from tests.support import journals, programs

_MAIN = f"import sys; sys.path[0] = {str(Path(__file__).parents[3])!r}; import benchside_main"
PROGRAM = (sys.executable, "-c", f"{_MAIN}; benchside_main.main()")
NOW = journals.EPOCH + 3 * 86_400
TASK = {
    "name": "pour",
    "description": "Pour the beads into the bowl",
    "runner": {"dataflow": "pour.yml"},
    "task": {"instruction": "Pour.", "episode_s": 20},
    "params": {"tilt_rad": {"default": 1.0, "range": [0.5, 2.0]}},
    "goal": {"targets": ["success_rate >= 0.7"]},
}
UNGUARDED = {
    "name": "gantry",
    "runner": {"dataflow": "g.yml", "moves_hardware": True, "metrics_topic": "score/metrics"},
    "params": {"gain": {"default": 1.0, "range": [0.5, 2.0], "node": "drive", "env": "GAIN"}},
    "goal": {"targets": ["error_m <= 0.01"]},
}


def record(folder, events, *more, ago_s=3600):
    """With `result.json`, if the events hold an ending."""
    events = [*events, *more]
    journal, _ = Journal.create(folder, events[0], NOW - ago_s - 600)
    for event in events[1:]:
        journal.append(event, NOW - ago_s)
    journal.close()
    if (state := fold(events)).status:
        write_result(folder, result_of(state))
    return folder


def until(events, kind, nth=1):
    return events[: journals.seq_of(events, kind, nth)]


def waiting():
    ended = ev.CampaignTerminated(status=Status.WAITING, reason="gate_01 awaits a decision")
    return (*until(journals.bench(), "gate_opened"), ended)


def furnish(folder: Path):
    runs = folder / "runs"
    record(runs / "pick-20270115-091500", journals.bench(), ago_s=2 * 86_400)
    record(runs / "digits-20270117-140210", journals.program(), ago_s=18_000)
    record(runs / "pick-20270118-065512", waiting(), ago_s=3600)
    record(
        runs / "pick-20270118-073044", until(journals.bench(), "experiment_started", 6), ago_s=900
    )
    (folder / "digits").mkdir()
    programs.Lab(folder / "digits").write(description="Tell digits apart within 100 ms")
    (folder / "pour.toml").write_text(tomli_w.dumps(TASK))
    (folder / "gantry.toml").write_text(tomli_w.dumps(UNGUARDED))
    (folder / "pyproject.toml").write_text('[project]\nname = "lab"\n')
    shutil.copy(folder / "pour.toml", typo := folder / "typo.toml")
    typo.write_text(typo.read_text().replace("episode_s", "episode_sec"))
    return folder

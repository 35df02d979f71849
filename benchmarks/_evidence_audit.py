"""What an audit catches in altered copies of real runs, and how its time grows."""

import json
import math
import re
import resource
import shutil
import sys
import tempfile
from collections.abc import Sequence
from itertools import cycle, islice
from pathlib import Path
from random import Random
from statistics import fmean
from typing import Any

import tomli_w
from _common import benchside, pick_variant
from _evidence_forgeries import PLAIN, REBUILT

from engine.core import events as ev
from engine.core.evidence import digest
from engine.core.fold import fold
from engine.core.result import result_of
from engine.core.state import experiment_id
from engine.evidence.audit import audit
from engine.journal.chain import seal
from engine.journal.inventory import closing_hashes
from engine.journal.results import write_result
from engine.journal.store import EVENTS, read_journal

ALTERATIONS, CONTROLS = 200, 20
SHORT, LONG = 10_000, 100_000

_NUMBER = re.compile(r"exp_(\d+)")
_PROGRAM = """\
import json, os, random, sys
x = float(sys.argv[2])
score = 1 - (x - 0.7) ** 2 + random.Random(os.environ["BENCHSIDE_SEED"]).gauss(0, 0.01)
with open(os.path.join(os.environ["BENCHSIDE_OUT"], "model.txt"), "w") as model:
    print(x, score, file=model)
print(json.dumps({"score": score}))
"""


def measure() -> dict[str, float]:
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        missed = program_run(work / "missed", 2.0, "--planner", "random")
        reached = program_run(work / "reached", 0.9, "--fault", "exp_02:timeout")
        return tampering([missed, reached, _pick_run(work)], work) | growth(missed, work)


def program_run(folder: Path, target: float, *options: str) -> Path:
    folder.mkdir()
    (folder / "fit.py").write_text(_PROGRAM)
    profile = {
        "name": folder.name,
        "runner": {"command": [sys.executable, "-S", "fit.py"]},
        "params": {"x": {"default": 0.1, "range": [0.0, 1.0]}},
        "goal": {"targets": [f"score >= {target}"]},
        "budget": {"experiments": 10, "no_progress": 10},
        "verify": {},
    }
    (folder / "profile.toml").write_text(tomli_w.dumps(profile))
    benchside("run", folder, "--out", folder / "run", *options)
    return folder / "run"


def _pick_run(work: Path) -> Path:
    """Small, and with a cap that has its traces pruned."""

    def shrink(profile: dict[str, Any]) -> None:
        profile["simulator"] = {"node": "benchside:mujoco", "batch": 8}
        profile["runner"]["episodes"], profile["budget"]["experiments"] = 16, 4
        profile["goal"] = {"targets": ["success_rate >= 0.1"], "minimize": "cycle_time_s"}
        profile["traces"] = {"cap_mb": 0.5}

    path = pick_variant(work / "pick.toml", shrink)
    benchside("run", path, "--out", work / "pick", "--no-skills")
    return work / "pick"


def tampering(runs: Sequence[Path], work: Path) -> dict[str, float]:
    """Caught means that the command would exit 1."""
    chance, copy = Random(0), work / "copy"
    kinds = [*islice(cycle((*PLAIN, *REBUILT)), ALTERATIONS), *[None] * CONTROLS]
    caught = []
    for alter in kinds:
        run = chance.choice(runs)
        head = json.loads((run / "result.json").read_text())["head"]
        shutil.copytree(run, copy)
        if alter:
            alter(copy, chance)
        caught.append((alter, not audit(copy, head).admissible, not audit(copy).admissible))
        shutil.rmtree(copy)
    return {
        "tamper_caught": fmean(with_head for alter, with_head, _ in caught if alter),
        "tamper_caught_without_head": fmean(alone for alter, _, alone in caught if alter),
        "unrebuilt_caught_without_head": fmean(c for alter, _, c in caught if alter in PLAIN),
        "rebuilt_caught_without_head": fmean(c for alter, _, c in caught if alter in REBUILT),
        "untouched_admissible": fmean(not (a or b) for alter, a, b in caught if alter is None),
    }


def growth(run: Path, work: Path) -> dict[str, float]:
    start_s = _audit_s(run)
    short_s, long_s = (_audit_s(_lengthened(run, work / str(n), n)) for n in (SHORT, LONG))
    return {
        "audit_10k_s": short_s,
        "audit_100k_s": long_s,
        "audit_time_ratio": long_s / short_s,
        "audit_growth_exponent": math.log((long_s - start_s) / (short_s - start_s), LONG / SHORT),
    }


def _audit_s(run: Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    found = benchside("audit", run)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if found["standing"] != "admissible":  # or it may have stopped short of the work
        raise SystemExit(f"{run}: {found['reasons'][:3]}")
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def _lengthened(run: Path, out: Path, total: int) -> Path:
    """Made up: the run's experiments and their files over again, as new configurations."""
    *past, last = read_journal(run).events
    start = next(n for n, event in enumerate(past) if isinstance(event, ev.ProposalCreated))
    once = [event for event in past if isinstance(event, ev.EnvironmentRecorded)]
    search = [event for event in past[start:] if event not in once]
    size = sum(isinstance(event, ev.ExperimentStarted) for event in search)
    events = [*(event for event in past[:start] if event not in once), *once]
    for offset in range(0, (total - len(events) - 1) // len(search) * size, size):

        def renumbered(text: str, by: int = offset) -> str:
            return _NUMBER.sub(lambda match: experiment_id(int(match[1]) + by), text)

        for event in search:
            event = type(event).model_validate_json(renumbered(event.model_dump_json()))
            if isinstance(event, ev.ExperimentStarted):
                config = {"x": float(event.config["x"]) + offset * 1e-12}
                event = event.model_copy(update={"config": config, "fingerprint": digest(config)})
            events.append(event)
        for folder in (run / "experiments").iterdir():
            shutil.copytree(folder, out / "experiments" / renumbered(folder.name))
    events += [ev.NoteAdded(text="padding", by="benchmark")] * (total - len(events) - 1)
    events.append(last.model_copy(update={"files": closing_hashes(out, events)}))
    events = [e.model_copy(update={"seq": n, "time": last.time}) for n, e in enumerate(events, 1)]
    head = ""
    with (out / EVENTS).open("wb") as file:
        for event in events:
            line, head = seal(event, head)
            file.write(line)
    write_result(out, result_of(fold(events)).model_copy(update={"head": head}))
    return out

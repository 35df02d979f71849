"""The shortcut of a retold log, against the full reckoning."""

import random
from copy import deepcopy
from dataclasses import replace

import pytest

from console.replaying import _retell
from console.running_best import RunningBest
from engine.core import evidence
from engine.core.contract import Profile
from engine.core.evaluator import evaluate
from engine.core.fold import fold
from engine.core.state import Experiment, Verification
from engine.core.verdicts import Hypothesis
from panels import wording
from tests.support.journals import BENCH, endless
from tests.support.script import faulted, picked

QUICKEST = BENCH | {"goal": BENCH["goal"] | {"minimize": "cycle_time_s"}}


def opening(**tables):
    return endless(2)[0].model_copy(update={"profile": Profile.model_validate(QUICKEST | tables)})


@pytest.mark.parametrize("search", [{}, {"selection": "objective"}])
def test_it_agrees_through_repeats_faults_attempts_and_edits(search):
    draw, start, found = random.Random(4), fold([opening(search=search)]), set()
    results = [picked(n, s) for n in (100, 128) for s in (3.0, 3.5, 4.0)] + [
        faulted("node_crash", "")
    ]
    results = [{"observation": r, "evaluation": evaluate(start.profile.goal, r)} for r in results]
    for _ in range(10):
        state, best = start, RunningBest()
        for _ in range(50):
            runs, config, luck = [*state.experiments], {"x": draw.randrange(8)}, draw.random()
            runs.append(Experiment(state.next_id, None, config, Hypothesis(text="")))
            if luck < 0.9:
                at = draw.choice([n for n, run in enumerate(runs) if run.observation is None])
                runs[at] = replace(runs[at], **deepcopy(draw.choice(results)))
            if luck < 0.05:
                runs = [replace(run, superseded=draw.random() < 0.5) for run in runs]
                state = replace(state, revision=state.revision + 1)
            elif luck < 0.15:
                failed = Verification(1, draw.choice(runs).id, 128, 0.05, **results[0])
                state = replace(state, verifications=(*state.verifications, failed))
            state = replace(state, experiments=tuple(runs), incumbent=draw.choice(runs).config)
            assert best(state) == wording.best_value(state)
            found.add(best(state))
    assert len(found) > 20


def test_twice_the_journal_takes_twice_the_work(monkeypatch, tmp_path):
    read, groups = [], evidence._groups
    monkeypatch.setattr(evidence, "_groups", lambda runs: read.append(len(runs)) or groups(runs))
    work = []
    for experiments in (50, 100):
        _retell([opening(), *endless(experiments)[1:]], tmp_path)
        work.append(sum(read))
        read.clear()
    assert 0 < work[1] < 2.5 * work[0]

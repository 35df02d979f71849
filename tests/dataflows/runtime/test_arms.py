"""The pick profile on its other arms, through real dora and MuJoCo."""

import threading

import pytest

from dataflows.runtime.runner import DataflowRunner
from engine.core.live import Interest
from engine.core.profile import load_profile
from engine.core.runner import Job
from tests.support.pick import WORKING_ON, assert_shows_a_pick, copy_pick


@pytest.mark.parametrize("arm", WORKING_ON)
def test_the_same_graph_picks_with_another_arm(arm, tmp_path):
    path = copy_pick(tmp_path, lambda p: p["arms"][arm]["simulator"].update(processes=1, batch=4))
    runner, done = DataflowRunner(load_profile(path, arm), path), threading.Event()
    assert "sim (benchside:mujoco)" in runner.describe()

    def attend():
        while not done.wait(0.05):
            runner.renew()

    threading.Thread(target=attend, daemon=True).start()
    try:
        runner.start()
        runner.look(Interest(scene=True))
        seen = runner.run(Job(WORKING_ON[arm], tuple(range(6)), None))
    finally:
        done.set()
        runner.close()
    assert (seen.successes, seen.fault, seen.clamps) == (6, None, ())
    assert_shows_a_pick(runner.live().scene)

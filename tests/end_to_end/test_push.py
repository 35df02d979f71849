"""The example of a user's own task and arm, copied elsewhere, through the real command."""

import json

from tests.support.arms import copy_push
from tests.support.pick import PATIENCE_S

ONE_LANE = "profile.toml", "batch = 16", "batch = 3\nprocesses = 1\nsilence_s = 60"
WORKING = "fork_m=0.03", "stop_short_m=0.01", "push_speed_m_s=0.15"


def rollout(shell, *edits, options=()):
    path = copy_push(shell.folder / "push", ONE_LANE, *edits)
    settings = [f"--set={each}" for each in WORKING]
    command = shell.start("rollout", path, "--episodes=3", "--json", *settings, *options)
    score = json.loads(command.communicate(timeout=PATIENCE_S)[0])
    shell.assert_nothing_is_left()
    return command.returncode, score


def test_its_own_arm_pushes_the_block_to_the_mark(shell):
    code, score = rollout(shell, options=["--arm", "push/heron.toml"])
    assert (code, score["successes"], score["metrics"]["clamped_rate"]) == (0, 3, 0)
    assert 2 < score["metrics"]["cycle_time_s"] < 5


def test_a_verifier_that_raises_in_mid_run_is_named_and_gives_no_success(shell):
    code, score = rollout(shell, ("verify.py", 'task["mark_m"]', 'task["mark"]'))
    assert (code, score["successes"], score["failures"]) == (1, 0, {"node_crash": 3})
    assert score["fault"]["detail"].endswith("verify.py, line 20: KeyError: 'mark'")

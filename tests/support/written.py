"""Copies of the examples whose nodes may be edited, and a scripted agent for their campaigns."""

import shutil
import threading
import tomllib
from contextlib import contextmanager
from pathlib import Path

import tomli_w

from dataflows.repair.runner import WatchedRunner
from engine.core.agent import Ask
from engine.core.code import Edit
from engine.core.profile import load_profile
from engine.loop.campaign import Campaign
from tests.support.pick import until

EXAMPLES = Path(__file__).parents[2] / "examples"
GRASP, PUSH = "nodes/lab-grasp.py", "nodes/straight_push.py"

BY_THE_ENDS = (
    Edit(
        file=GRASP,
        old='min(length, breadth), target["yaw_rad"]',
        new='max(length, breadth), target["yaw_rad"] - np.pi / 2',
    ),
    Edit(
        file=GRASP,
        old="    swing =",
        new="    pick[0] -= max((open_m - width) / 2 - 0.003, 0)\n    swing =",
    ),
)
"""No finger goes between the cartons, and the hand keeps off the shelf's back."""


def copy_example(folder, name, **tables):
    """With one small simulator. Each of `tables` is merged into the profile's own."""
    shutil.copytree(EXAMPLES / name, folder, dirs_exist_ok=True)
    table = tomllib.loads((path := folder / "profile.toml").read_text())
    table["simulator"] = {"processes": 1, "batch": 4}
    for key, more in tables.items():
        table[key] = table.get(key, {}) | more
    path.write_text(tomli_w.dumps(table))
    return path


@contextmanager
def attended(runner):
    """A thread renews its lease, as an operator's console does."""
    gone = threading.Event()

    def attend():
        while not gone.wait(0.1):
            runner.renew()

    threading.Thread(target=attend, daemon=True).start()
    try:
        yield runner
    finally:
        gone.set()
        runner.close()


class Agent:
    def __init__(self, campaign, runner):
        self.campaign, self.runner = campaign, runner

    def wait(self):
        until(lambda: self.campaign.state.is_asking or self.campaign.state.status)
        return self.campaign.state

    def write(self, *edits):
        """Returns the experiment, once the campaign asks again or has ended."""
        name, because = self.wait().next_id, "the fingers then miss the neighbouring objects"
        ask = Ask(edits=edits, because=because, metric="success_rate", expect=0.99, parent="exp_01")
        assert self.campaign.submit(ask, "agent") is None
        return self.wait().experiment(name)


@contextmanager
def driven(path, out):
    profile = load_profile(path)
    with attended(WatchedRunner(profile, path)) as runner:
        given = {"seed": 1, "planner": "mcp", "sources": runner.sources, "attended": False}
        campaign = Campaign.create(profile, path, runner, out, **given)
        (worker := threading.Thread(target=campaign.run, daemon=True)).start()
        try:
            yield Agent(campaign, runner)
        finally:
            campaign.stop("the test is over")
            worker.join(60)

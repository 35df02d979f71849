import sys
import tempfile
import threading
from pathlib import Path

import pyarrow as pa
import pytest

from dataflows.runtime.runner import DataflowRunner
from engine.core.live import Interest
from engine.core.profile import load_profile
from engine.core.runner import Job
from tests.support.pick import WORKING, copy_pick

MODES = ["none", "wrong", "nan", "garbage", "stale", "ram", "swing", "crash", "hang"]


def with_meddler(nodes):
    """It stands between the task and the pose node, and between the policy and the simulator."""
    nodes["meddler"] = {
        "id": "meddler",
        "path": sys.executable,
        "args": str(Path(__file__).with_name("meddler.py")),
        "inputs": {"task": "sim/task", "command": "trajectory/command"},
        "outputs": ["task", "command"],
    }
    nodes["pose"]["inputs"]["task"] = "meddler/task"
    nodes["sim"]["inputs"]["command"] = "meddler/command"


def with_mode(profile):
    profile["params"]["mode"] = {"node": "meddler", "default": "none", "choices": MODES}
    profile["scene"]["episode_s"] = 8
    profile["simulator"] = {"processes": 1, "silence_s": 4}


class Attended(DataflowRunner):
    """With a thread in the operator's place, which renews the lease while `present`."""

    def __init__(self, path, temporary):
        super().__init__(load_profile(path), path)
        self.temporary, self.present, self.gone = temporary, True, threading.Event()
        self.steps = set()
        threading.Thread(target=self._attend, daemon=True).start()

    def _attend(self):
        while not self.gone.wait(0.05):
            if startup := self.live().startup:
                self.steps.add(startup.step)
            if self.present:
                self.renew()

    def afresh(self):
        self.present = True
        self.look(Interest())
        self.reset()
        self.start()
        return self

    def pick(self, seeds=None, folder=None, **changes):
        """One full round, unless given seeds."""
        seeds = tuple(seeds or range(self.batch))
        return self.run(Job(WORKING | {"mode": "none"} | changes, seeds, folder))

    def states(self, tmp_path_factory):
        self.pick(folder=(folder := tmp_path_factory.mktemp("states")), clearance_m=0.12)
        return pa.ipc.open_stream(folder / "lane_1/sim.state.arrows").read_all()["rows"]


@pytest.fixture(scope="package")
def shared_runner(tmp_path_factory):
    # A long path with a space and a quote, as neither sockets nor shells like them.
    temporary = tmp_path_factory.mktemp("runner") / ("it's $HOME " + "x" * 100)
    temporary.mkdir()
    path = copy_pick(tmp_path_factory.mktemp("pick"), with_mode, with_meddler)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TMPDIR", str(temporary))
        patch.setattr(tempfile, "tempdir", str(temporary))
        runner = Attended(path, temporary)
        runner.start()
        runner.cold_steps, runner.cold_states = set(runner.steps), runner.states(tmp_path_factory)
        yield runner
        runner.gone.set()
        runner.close()


@pytest.fixture
def runner(shared_runner):
    """Real dora and Genesis, kept warm from test to test unless one of them breaks it."""
    return shared_runner.afresh()

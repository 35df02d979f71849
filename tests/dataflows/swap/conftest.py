import tempfile
import threading

import pytest

from dataflows.runtime.runner import DataflowRunner
from engine.core.profile import load_profile
from engine.core.runner import Job
from tests.support.pick import WORKING
from tests.support.swapping import slotted_pick


class Swapping(DataflowRunner):
    def __init__(self, path, temporary):
        super().__init__(load_profile(path), path)
        self.home, self.temporary, self.gone = path.parent, temporary, threading.Event()
        threading.Thread(target=self._attend, daemon=True).start()

    def _attend(self):
        while not self.gone.wait(0.1):
            self.renew()

    def pick(self, folder=None, **changes):
        config = WORKING | {"grasp": "top-grasp", "sieve": "none"} | changes
        return self.run(Job(config, (1, 2), folder))


@pytest.fixture(scope="package")
def shared_runner(tmp_path_factory):
    temporary = tmp_path_factory.mktemp("runner")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TMPDIR", str(temporary))
        patch.setattr(tempfile, "tempdir", str(temporary))
        runner = Swapping(slotted_pick(tmp_path_factory.mktemp("pick")), temporary)
        runner.start()
        runner.fresh = tmp_path_factory.mktemp("fresh")
        runner.pick(runner.fresh)
        yield runner
        runner.gone.set()
        runner.close()


@pytest.fixture
def runner(shared_runner):
    """Real dora and MuJoCo in two lanes. `fresh` holds the traces of its first job."""
    shared_runner.reset()
    shared_runner.start()
    return shared_runner

"""A swap in a graph whose nodes talk with the simulator before they answer."""

from dataflows.runtime.runner import DataflowRunner
from engine.core.profile import load_profile
from tests.support.pick import copy_pick
from tests.support.written import attended


def test_a_detector_that_must_look_again_passes_its_rehearsal(tmp_path):
    def never_sure(profile):
        profile["simulator"] |= {"node": "benchside:mujoco", "processes": 1, "batch": 2}
        profile["params"]["look_below"] |= {"default": 1.0, "range": [0.4, 1.0]}
        for name in ("close", "side"):  # what they show does not matter
            profile["scene"]["cameras"][name]["size"] = [160, 90]

    path = copy_pick(tmp_path, never_sure, name="pick-labels")
    with attended(DataflowRunner(load_profile(path), path)) as runner:
        runner.start()
        assert runner.restart("detector").failure == ""
        assert next(t for t in runner.live().topics if t.name == "sim/views").messages

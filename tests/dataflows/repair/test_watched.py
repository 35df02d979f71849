"""One campaign on real dora and MuJoCo, with faults put into its nodes."""

import threading

import pytest

from console.inputs import open_runner
from dataflows.graph.bench import Bench
from dataflows.repair.rig import degradation
from engine.core.errors import BadInputError
from engine.core.profile import load_profile
from engine.core.runner import Job
from engine.loop.campaign import Campaign
from engine.loop.dispatch import HISTORY
from engine.loop.injection import parse_faults
from tests.support.pick import copy_pick


def small(profile):
    profile.pop("nodes", None)
    profile["simulator"] = {"node": "benchside:mujoco", "processes": 1, "batch": 8}
    profile["scene"]["episode_s"] = 1
    profile["runner"]["episodes"] = 16
    profile["budget"]["experiments"] = 3


def test_a_biased_pose_moves_no_arm_and_each_node_is_restarted_alone(tmp_path):
    path = copy_pick(tmp_path / "pick", small)
    profile = load_profile(path)
    runner, done = open_runner(profile, path), threading.Event()
    with pytest.raises(BadInputError, match="did you mean pose"):
        parse_faults(profile, ["exp_02:psoe:bias"], runner)
    faults = parse_faults(profile, ["exp_03:pose:bias:size=0.2", "exp_01:grasp:crash"], runner)
    campaign = Campaign.create(
        profile, path, runner, tmp_path / "run", seed=0, sources={}, attended=False, faults=faults
    )

    def attend():
        while not done.wait(0.1):
            runner.renew()

    threading.Thread(target=attend, daemon=True).start()
    result = campaign.run()
    done.set()

    seen = [each.observation for each in campaign.state.experiments]
    named = [each.fault and (each.fault.node, each.fault.symptom) for each in seen]
    assert named == [("grasp", "silent"), None, ("pose", "bias"), None, None]
    assert (seen[2].sim_seconds, seen[2].failures) == (0, {"node_degraded": 8})
    assert [[swap.node for swap in seen[n].swaps] for n in (1, 3)] == [["grasp"], ["pose"]]
    assert (result.experiments, set(result.injected)) == (3, {"exp_01", "exp_03"})
    config, run = campaign.state.experiments[2].config, tmp_path / "run"
    job = Job(config, (), run / "experiments" / "exp_03", history=run / HISTORY)
    on_rig = degradation(Bench.load(profile, path), runner.sources, job)
    assert (on_rig.node, on_rig.symptom) == ("pose", "bias")
    results = [each.result for each in campaign.state.recoveries if each.subject]
    assert [text.partition(":")[0] for text in results] == [
        f"confirmed in exp_0{n}" for n in (2, 4)
    ]

"""A goal with no graph, through the real command, on MuJoCo."""

import json
import tomllib

import tomli_w

from console.inputs import built_in_profiles, read_profile
from dataflows.graph.bench import Bench
from tests.support.pick import PATIENCE_S, events

WORKING = {"depth_m": 0.02, "squeeze_m": 0.02, "release_height_m": 0.005, "clearance_m": 0.18}
WORKING |= {"opening_margin_m": 0.02, "joint_accel_rad_s2": 10.0, "grip_wait_s": 0.2}
WORKING |= {"transit_speed_m_s": 0.6, "approach_speed_m_s": 0.45, "blend": 0.0}


def test_a_composed_graph_has_a_node_swapped_and_the_best_is_kept_as_yaml(shell):
    """With every parameter fixed, only another node can meet the goal."""
    table = tomllib.loads(built_in_profiles()["pick-compose"].read_text())
    del table["verify"]
    table["runner"]["episodes"] = 4
    table["simulator"] = {"node": "benchside:mujoco", "processes": 1, "batch": 4}
    table["goal"] = {"targets": ["success_rate >= 0.7"], "constraints": ["clamped_rate <= 0.05"]}
    table["params"] = {name: {"default": v, "choices": [v]} for name, v in WORKING.items()}
    path, run = shell.folder / "profile.toml", shell.folder / "run"
    path.write_text(tomli_w.dumps(table))

    said = shell.start("run", path, "--out", run, "--no-tui").communicate(timeout=PATIENCE_S)[0]

    assert "straight-trajectory, which helps with" in said
    best = json.loads((run / "result.json").read_text())["best_valid"]
    assert best["config"]["trajectory"] == "straight-trajectory"
    assert not events(run, "proposal_blocked")
    assert "benchside:blended-trajectory" in (run / "first.yml").read_text()
    table["runner"] = {"dataflow": "run/best.yml"}
    table["params"] = {"depth_m": {"node": "grasp", "default": 0.01, "range": [0.005, 0.02]}}
    path.write_text(tomli_w.dumps(table))
    assert "benchside:straight-trajectory" in Bench.load(read_profile(path), path).describe()
    shell.assert_nothing_is_left()

"""The simulator's cameras, through real dora and MuJoCo."""

import sys
from pathlib import Path

import pyarrow as pa

from dataflows.graph.frames import unpack
from dataflows.graph.topics import decode
from engine.core.runner import Job
from tests.dataflows.runtime.conftest import Attended
from tests.support.pick import WORKING, copy_pick


def with_cameras(profile):
    profile["simulator"] = {"node": "benchside:mujoco", "processes": 1, "batch": 2}
    side = {"position_m": [0.1, -0.6, 0.6], "size": [64, 48]}
    profile["scene"]["cameras"] = {"top": {"size": [96, 72]}, "side": side}


def with_looker(nodes):
    nodes["looker"] = {
        "id": "looker",
        "path": sys.executable,
        "args": str(Path(__file__).with_name("looker.py")),
        "inputs": {"frames": "sim/frames", "views": "sim/views", "target": "pose/target"},
        "outputs": ["look", "target"],
    }
    nodes["sim"]["inputs"]["look"] = "looker/look"
    nodes["sim"]["outputs"] += ["frames", "views"]
    nodes["grasp"]["inputs"]["target"] = "looker/target"


def test_the_simulator_sends_frames_and_answers_every_look(tmp_path):
    runner = Attended(copy_pick(tmp_path / "pick", with_cameras, with_looker), tmp_path)
    try:
        runner.start()
        seen = runner.run(Job(WORKING, (1,), tmp_path))
    finally:
        runner.gone.set()
        runner.close()
    assert (seen.successes, seen.fault) == (1, None)

    def recorded(topic):
        messages = pa.ipc.open_stream(tmp_path / f"lane_1/sim.{topic}.arrows").read_all()["rows"]
        frames = [unpack(decode(rows.values), row) for rows in messages for row in (0, 1)]
        return [frame and (frame.camera, frame.depth_m.shape) for frame in frames]

    assert recorded("frames") == [("top", (72, 96)), None]
    assert recorded("views") == [None, None, ("side", (48, 64)), None]

"""The colour detector against the truth, in the first frame of each seed's scene.

Usage: perception.py [SEEDS]
"""

import json
import sys
import time
from collections import Counter

import cv2
import numpy as np
from _common import PICK

from dataflows.graph.bench import Bench
from dataflows.graph.frames import pack
from dataflows.graph.settings import SceneSettings
from dataflows.graph.task import Params
from dataflows.nodes.vision.colour import detect
from dataflows.nodes.vision.named import find_named
from dataflows.trusted.cameras import Cameras
from dataflows.trusted.mujoco_world import MujocoWorld
from dataflows.trusted.shelf import draw_layout
from engine.core.profile import load_profile

OBLIQUE = {"position_m": (0.05, -0.5, 0.75), "look_at_m": (0.52, 0, 0.15)}
SCENES = {
    "panda": (None, {}),
    "crowded": (None, {"crowding": 1}),
    "oblique": (None, {"cameras": {"side": OBLIQUE}}),
    "ur5e": ("ur5e", {}),
    "so101": ("so101", {}),
}


def measure(arm_name: str | None, changes: dict, seeds: range) -> dict:
    """Every carton is asked for in turn. Errors are the median and the 99th percentile."""
    path = PICK.parent / "pick-camera" / "profile.toml"
    bench = Bench.load(load_profile(path, arm_name), path)
    shares, arm = bench.node_params(bench.profile.defaults), bench.settings.arm
    scene = SceneSettings.model_validate(bench.settings.scene.model_dump() | changes)
    world, cameras = MujocoWorld(arm, 1), Cameras(arm, scene)
    counts, errors, spent_s = Counter(asked=0, refused=0, wrong=0), [], 0.0
    for seed in seeds:
        layout = draw_layout([seed], scene, arm)
        world.reset(layout)
        frames = pack([cameras.shoot(cameras.names[0], layout, 0, seed, world.snapshot())[0]])
        began_s = time.process_time()
        seen = detect(frames, Params(**shares["detector"]))
        spent_s += time.process_time() - began_s
        for index, name in enumerate(layout.names[0]):
            place, _ = find_named(seen, 0, name, shares["pose"]["min_confidence"])
            counts.update(asked=1, refused=place is None)
            if place is None:
                continue
            away_m = np.linalg.norm(layout.position_m[0] - seen["position_m"][0, place], axis=1)
            counts["wrong"] += int(away_m.argmin() != index)
            turn_deg = np.degrees(seen["yaw_rad"][0, place] - layout.yaw_rad[0, index])
            size_m = np.abs(seen["size_m"][0, place] - layout.shelf.carton_sizes_m[index]).max()
            errors.append((1000 * away_m[index], abs((turn_deg + 90) % 180 - 90), 1000 * size_m))
    spread = np.percentile(errors, (50, 99), axis=0).round(1).T.tolist()
    figures = dict(zip(("position_mm", "yaw_deg", "size_mm"), spread, strict=True))
    return {**counts, **figures, "frame_ms": round(1000 * spent_s / len(seeds), 1)}


if __name__ == "__main__":
    cv2.setNumThreads(1)
    for name, setup in SCENES.items():
        row = measure(*setup, range(int(sys.argv[1]) if sys.argv[1:] else 500))
        print(json.dumps({"scene": name, **row}), flush=True)

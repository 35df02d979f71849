"""The baselines: the same scene, policy and episodes, with no dora, guard, verifier or record.

Usage: _bare.py EPISODES_CSV NODE_PARAMS_JSON BATCH COUNT [--stock]

Each episode runs for as many steps as it took in the product. Setpoints are planned for all
episodes at once, and episodes of like length share a batch, so that few steps are wasted.
`--stock` uses Genesis as its manual does: its default kernels, setters and `scene.step`.
"""

import csv
import json
import sys
import time
from pathlib import Path

import genesis as gs
import numpy as np
import torch

from dataflows.graph.settings import CONTROL_DT_S, SceneSettings
from dataflows.graph.task import Params
from dataflows.nodes.grasp import plan_grasp
from dataflows.nodes.pose import locate
from dataflows.nodes.trajectory import Trajectory
from dataflows.robots.registry import arm_named
from dataflows.trusted.genesis_world import GenesisWorld, open_world
from dataflows.trusted.shelf import briefing, draw_layout
from dataflows.trusted.verifier import stands_in_tray
from engine.guard.kinematics import Floats

PANDA = arm_named("panda")


class StockWorld(GenesisWorld):
    def step(self, joints_rad: Floats, velocity_rad_s: Floats, gripper_m: Floats) -> None:
        fingers = np.repeat(gripper_m[:, None] / 2, 2, axis=1)
        position = np.hstack([joints_rad - CONTROL_DT_S * velocity_rad_s, fingers])
        velocity = np.hstack([velocity_rad_s, np.zeros_like(fingers)])
        tensors = (torch.from_numpy(a.astype(np.float32)) for a in (position, velocity))
        self.robot.control_dofs_position_velocity(*tensors)
        for _ in range(2):
            self.scene.step(update_visualizer=False)


def run(world: GenesisWorld, episodes: list[tuple[int, int]], params: dict[str, dict]) -> int:
    """Run (steps, seed) episodes, and count the cartons that end standing in the tray."""
    steps, seeds = zip(*sorted(episodes), strict=True)
    task, objects = briefing(draw_layout(seeds, SceneSettings(), PANDA))
    plan = plan_grasp(task, locate(task, objects), Params(**params["grasp"]), PANDA)
    command = Trajectory(plan, Params(**params["trajectory"]), PANDA).command(0, steps[-1])
    joints = command["joints_rad"].swapaxes(0, 1)
    start = np.broadcast_to(PANDA.home_rad, joints[:1].shape)
    velocity = np.diff(joints, axis=0, prepend=start) / CONTROL_DT_S
    gripper = command["gripper_m"].T.clip(*PANDA.gripper_m)
    standing = 0
    for first in range(0, len(seeds), world.batch):
        rows = slice(first, first + world.batch)
        layout = draw_layout(seeds[rows], SceneSettings(), PANDA)
        world.reset(layout)
        length = steps[rows][-1]
        for setpoints in zip(*(a[:length, rows] for a in (joints, velocity, gripper)), strict=True):
            world.step(*setpoints)
        poses = world.snapshot().carton_poses[np.arange(world.batch), layout.target]
        standing += int(stands_in_tray(poses, layout).sum())
    return standing


def main(table: str, params: str, batch: str, count: str, stock: str = "") -> None:
    with Path(table).open() as file:
        rows = list(csv.DictReader(file))[: int(count)]
    episodes = [(round(float(r["duration_s"]) / CONTROL_DT_S), int(r["seed"])) for r in rows]
    if stock:
        gs.init(backend=gs.cpu, logging_level="error")
    world = (
        StockWorld(PANDA, int(batch)) if stock else open_world(PANDA, int(batch), lambda *_: None)
    )
    run(world, episodes[: world.batch], json.loads(params))
    began_s = time.perf_counter()
    standing = run(world, episodes, json.loads(params))
    per_minute = 60 * len(episodes) / (time.perf_counter() - began_s)
    print(json.dumps({"per_minute": per_minute, "success_rate": standing / len(episodes)}))


if __name__ == "__main__":
    main(*sys.argv[1:])

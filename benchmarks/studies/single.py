"""The episodes of `pick` in one process, as a script that is edited and run again would do them.

It has the same scene, policy, physics and verifier. It leaves out dora, the guard, the stop and
its lease, the recording of topics, the diagnosis of nodes, and any isolation of the policy from
the simulator. So it does the same as the graph only while the guard would clamp nothing.
"""

import argparse
import json
from pathlib import Path

import numpy as np

import profiles
from dataflows.graph.settings import CONTROL_DT_S, SceneSettings
from dataflows.graph.task import Params
from dataflows.nodes import end_grasp, grasp
from dataflows.nodes.pose import locate
from dataflows.nodes.trajectory import Trajectory
from dataflows.robots.registry import arm_named
from dataflows.trusted.mujoco_world import MujocoWorld
from dataflows.trusted.shelf import briefing, draw_layout
from dataflows.trusted.verifier import Outcome, Verifier
from engine.core.profile import load_profile
from engine.loop.seeds import development_seeds

GRASPS = {"top-grasp": grasp.plan_grasp, "end-grasp": end_grasp.plan_grasp}


def campaign_seed(out: Path) -> int:
    """A program's own seed is from another range, and would give other episodes."""
    journal = next(path for folder in out.parents for path in folder.glob("events.jsonl"))
    with journal.open() as lines:
        return int(json.loads(next(lines))["seed"])


def run(seed: int, episodes: int, grasp_name: str, clearance_m: float) -> dict[str, float]:
    pick = load_profile(Path(profiles.__file__).parent / "pick/profile.toml")
    arm = arm_named("panda")
    config, scene = pick.defaults | {"clearance_m": clearance_m}, SceneSettings(**pick.scene)
    params = Params(**{pick.params[name].param or name: config[name] for name in config})
    layout = draw_layout(development_seeds(pick, seed, episodes), scene, arm)
    task, objects = briefing(layout)
    plan = GRASPS[grasp_name](task, locate(task, objects), params, arm)
    command = Trajectory(plan, params, arm).command(0, round(scene.episode_s / CONTROL_DT_S))
    steps = zip(command["joints_rad"].swapaxes(0, 1), command["gripper_m"].T, strict=True)

    world, verifier = MujocoWorld(arm, episodes), Verifier(layout, scene.episode_s, arm)
    world.reset(layout)
    outcomes, ended_s = np.full(episodes, Outcome.RUNNING.value), np.zeros(episodes)
    held = np.tile(arm.home_rad, (episodes, 1))
    for tick, (joints_rad, gripper_m) in enumerate(steps, 1):
        if not (running := outcomes == Outcome.RUNNING).any():
            break
        held[running] = joints_rad[running]
        world.step(held, np.zeros_like(held), gripper_m.clip(*arm.gripper_m))
        outcomes[running] = verifier.judge(world.snapshot(), tick * CONTROL_DT_S)[running]
        ended_s[running] = tick * CONTROL_DT_S
    won = outcomes == Outcome.SUCCESS
    cycle_s = ended_s[won].mean() if won.any() else scene.episode_s
    return {"success_rate": won.mean(), "cycle_time_s": cycle_s}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--episodes", type=int, required=True)
    parser.add_argument("--grasp", choices=GRASPS, required=True)
    parser.add_argument("--clearance-m", type=float, required=True)
    args = parser.parse_args()
    print(json.dumps(run(campaign_seed(args.out), args.episodes, args.grasp, args.clearance_m)))

"""The built-in grasps and trajectories, each tuned and then tried on new seeds, in three scenes.

Usage: alternatives.py [SCENE ...]

The Panda runs in MuJoCo, in this process, under the guard and the verifier.
"""

import json
import sys
import tomllib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from statistics import fmean

import numpy as np
from _common import PICK

from dataflows.graph.registry import built_in
from dataflows.graph.settings import CONTROL_DT_S, Settings
from dataflows.graph.task import Params, task_metadata
from dataflows.graph.topics import encode
from dataflows.nodes import end_grasp, grasp
from dataflows.nodes.governor import Governor
from dataflows.nodes.pacer import Caps
from dataflows.nodes.pose import locate
from dataflows.nodes.straight_trajectory import StraightTrajectory
from dataflows.nodes.trajectory import Trajectory
from dataflows.robots.registry import arm_named
from dataflows.trusted.command import read_command
from dataflows.trusted.episodes import Round
from dataflows.trusted.mujoco_world import MujocoWorld
from dataflows.trusted.shelf import briefing
from engine.guard.guard import Guard
from engine.guard.tally import ClampTally

TOP, END = "top-grasp", "end-grasp"
BLENDED, STRAIGHT, GOVERNOR = "blended-trajectory", "straight-trajectory", "governor"
GRAPHS = {
    "usual": [(TOP, BLENDED), (TOP, STRAIGHT), (TOP, BLENDED, GOVERNOR), (END, STRAIGHT)],
    "crowded": [(TOP, BLENDED), (TOP, STRAIGHT), (END, BLENDED), (END, STRAIGHT)],
    "mast": [(TOP, BLENDED), (TOP, STRAIGHT)],
}
MAST = {"name": "near mast", "low_m": (0.46, -0.55, 0), "high_m": (0.56, -0.45, 1)}
TRIES, FINALISTS = 30, 3
TUNING, CHOOSING, HELD_OUT = range(12), range(100, 124), range(1000, 1064)
STEADY = {
    "depth_m": 0.01,
    "opening_margin_m": 0.025,
    "squeeze_m": 0.025,
    "release_height_m": 0.005,
    "transit_speed_m_s": 0.8,
    "approach_speed_m_s": 0.8,
    "joint_accel_rad_s2": 4.0,
    "clearance_m": 0.15,
    "blend": 0.4,
    "grip_wait_s": 0.05,
}
HASTY = STEADY | {"transit_speed_m_s": 1.5, "approach_speed_m_s": 1.0, "joint_accel_rad_s2": 15.0}
STARTS = STEADY, HASTY
PANDA = arm_named("panda")
world_of = cache(partial(MujocoWorld, PANDA))

Config = dict[str, float]


@dataclass(frozen=True)
class Result:
    success_rate: float
    clamped_rate: float
    cycle_time_s: float
    failures: dict[str, int]

    @property
    def cost(self) -> float:
        """A twentieth of the episodes failing, or being clamped, weighs as much as a second."""
        return self.cycle_time_s + 20 * (1 - self.success_rate + self.clamped_rate)


def settings_of(scene: str) -> Settings:
    profile = tomllib.loads((PICK / "profile.toml").read_text())
    profile["scene"]["crowding"] = float(scene == "crowded")
    profile["guard"]["keep_out"] += [MAST] * (scene == "mast")
    return Settings(scene=profile["scene"], guard=profile["guard"])


def play(graph: Sequence[str], settings: Settings, config: Config, seeds: range) -> Result:
    params, limits, rows = Params(**config), settings.limits, len(seeds)
    guard, caps = Guard(PANDA.chain, limits, CONTROL_DT_S), task_metadata({}, PANDA, limits)
    current = Round(1, seeds, world_of(rows), guard, settings.scene)
    task, objects = briefing(current.layout)
    grasper = end_grasp if END in graph else grasp
    plan = grasper.plan_grasp(task, locate(task, objects), params, PANDA)
    make = partial(StraightTrajectory, caps=Caps.told_by(caps)) if STRAIGHT in graph else Trajectory
    trajectory = make(plan, params, PANDA)
    governor = Governor(current.now.joints_rad, PANDA, Caps.told_by(caps))
    verdicts, tally = [], ClampTally()
    while current.active.any():
        tick = current.tick
        command = encode(trajectory.command(tick))
        if GOVERNOR in graph:
            command = encode(governor.retime(command, tick))
        for decision in list(current.screen(read_command(command, tick, tick, rows, PANDA))):
            verdicts += current.step(decision, tally)
    times_s = [verdict.duration_s for verdict in verdicts if verdict.outcome == "success"]
    return Result(
        success_rate=len(times_s) / rows,
        clamped_rate=fmean(verdict.clamped_steps > 0 for verdict in verdicts),
        cycle_time_s=fmean(times_s or [settings.scene.episode_s]),
        failures=dict(Counter(v.outcome for v in verdicts if v.outcome != "success")),
    )


def tune(graph: Sequence[str], cost: Callable[[Config, range], float]) -> Config:
    """Climb from the better of the starts, moving about three parameters at a time."""
    spans = {key: p.range for node in graph for key, p in built_in(node).params.items()}
    low, high = np.array(list(spans.values())).T
    random, tried = np.random.default_rng(0), []
    for number in range(TRIES):
        if number < len(STARTS):
            point = np.array([STARTS[number][key] for key in spans])
        else:
            moved = random.random(len(low)) < 0.3
            moved[random.integers(len(low))] = True
            best = list(min(tried, key=lambda pair: pair[0])[1].values())
            point = (best + moved * random.normal(0, 0.25 * (high - low))).clip(low, high)
        config = dict(zip(spans, point.round(3).tolist(), strict=True))
        tried.append((cost(config, TUNING), config))
    finalists = [config for _, config in sorted(tried, key=lambda pair: pair[0])[:FINALISTS]]
    return min(finalists, key=lambda config: cost(config, CHOOSING))


def measure(scene: str, graph: Sequence[str]) -> None:
    run = partial(play, graph, settings_of(scene))
    config = tune(graph, lambda config, seeds: run(config, seeds).cost)
    row = {"scene": scene, "graph": graph, **vars(run(config, HELD_OUT)), "config": config}
    print(json.dumps(row), flush=True)


if __name__ == "__main__":
    for name in sys.argv[1:] or GRAPHS:
        for nodes in GRAPHS[name]:
            measure(name, nodes)

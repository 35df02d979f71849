"""The camera verifier against the truth, on `pick` with the Panda in MuJoCo.

Each episode has its own configuration, drawn over the profile's ranges, so most failures are
natural. In every twelfth, the policy is told the wrong carton's name. No episode is left out.
"""

import secrets
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from typing import NamedTuple

import numpy as np
from _common import PICK, report

from dataflows.graph.bench import Bench
from dataflows.graph.settings import CONTROL_DT_S
from dataflows.graph.task import Params
from dataflows.graph.topics import encode
from dataflows.nodes.grasp import plan_grasp
from dataflows.nodes.pose import locate
from dataflows.nodes.trajectory import Trajectory
from dataflows.runtime.agreement import agreement, is_disputed
from dataflows.runtime.messages import Verdict
from dataflows.trusted.command import read_command
from dataflows.trusted.episodes import Round
from dataflows.trusted.mujoco_world import MujocoWorld
from dataflows.trusted.witness import WitnessedRules
from dataflows.trusted.world import Flags, Snapshot
from engine.core.profile import load_profile
from engine.guard.guard import Guard
from engine.guard.tally import ClampTally

EPISODES = 300
_FEWEST_FAILURES, _MORE, _MISLED = 100, 50, 12
_CLASSES = ("wrong_object", "collision", "dropped", "never_grasped", "timeout")


class Judged(NamedTuple):
    played_on: Verdict
    stopped: Verdict  # the same, unless the arm struck something
    is_misled: bool


class _StopsAtStrike(WitnessedRules):
    """As an arm with a collision stop would. The camera is not told why the episode ended."""

    def is_done(self, now: Snapshot) -> Flags:
        return super().is_done(now) | now.struck


def measure(episodes: int = EPISODES, first_seed: int | None = None) -> dict[str, float]:
    """On fresh seeds, unless one is given. At full size it goes on until every class has come."""
    first = 100_000 + secrets.randbelow(2**40) if first_seed is None else first_seed
    with ProcessPoolExecutor(2) as pool:
        judged = list(pool.map(_judged, range(first, first + episodes)))
        while episodes >= EPISODES and not _is_varied([each.played_on for each in judged]):
            start = first + len(judged)
            judged += pool.map(_judged, range(start, start + _MORE))
    verdicts = [each.played_on for each in judged]
    for each in verdicts:
        if is_disputed(each.outcome, each.truth):
            print(f"seed {each.seed}: {each.outcome}, but truly {each.truth}: {each.reason}")
    truths = Counter(each.truth for each in verdicts)
    stopped = agreement([each.stopped for each in judged])
    figures = {name: metric.value for name, metric in agreement(verdicts).items()} | {
        "class_agreement": sum(each.outcome == each.truth for each in verdicts) / len(verdicts),
        "episodes": len(verdicts),
        "failures": len(verdicts) - truths["success"],
        "misled_episodes": sum(each.is_misled for each in judged),
        **{f"truly_{name}": truths[name] for name in _CLASSES},
        "agreement_if_stopped_at_strike": stopped["verifier_agreement"].value,
        "false_successes_if_stopped_at_strike": stopped["false_successes"].value,
    }
    del figures["true_wrong_objects"]  # which is `truly_wrong_object`
    return {f"verifier_{name.removeprefix('verifier_')}": v for name, v in figures.items()}


def _is_varied(verdicts: Sequence[Verdict]) -> bool:
    failures = [each.truth for each in verdicts if each.truth != "success"]
    return len(failures) >= _FEWEST_FAILURES and set(failures) >= set(_CLASSES)


def _judged(seed: int) -> Judged:
    is_misled = seed % _MISLED == 0
    verdict, has_struck = _play(seed, is_misled, WitnessedRules)
    stopped = _play(seed, is_misled, _StopsAtStrike)[0] if has_struck else verdict
    return Judged(verdict, stopped, is_misled)


@cache
def _bench() -> tuple[Bench, MujocoWorld]:
    path = PICK / "profile.toml"
    bench = Bench.load(load_profile(path), path)
    return bench, MujocoWorld(bench.settings.arm, 1)


def _play(seed: int, is_misled: bool, rules: type[WitnessedRules]) -> tuple[Verdict, bool]:
    """With whether the arm struck anything."""
    (bench, world), rng = _bench(), np.random.default_rng([seed, 1])
    arm, scene, config = world.arm, bench.settings.scene, {}
    for name, param in bench.profile.params.items():
        assert param.range
        drawn = rng.uniform(*(np.log(param.range) if param.log else param.range))
        config[name] = float(np.exp(drawn) if param.log else drawn)
    params = bench.node_params(config)
    guard = Guard(arm.chain, bench.settings.limits, CONTROL_DT_S)
    current = Round(1, [seed], world, guard, scene, rules([seed], scene, arm))
    task, objects = current.briefing()
    if is_misled:
        task["target"] = rng.choice(objects["name"][objects["name"] != task["target"]], 1)
    plan = plan_grasp(task, locate(task, objects), Params(**params["grasp"]), arm)
    trajectory, has_struck = Trajectory(plan, Params(**params["trajectory"]), arm), False
    while True:
        tick = current.tick
        command = read_command(encode(trajectory.command(tick)), tick, tick, 1, arm)
        for decision in list(current.screen(command)):
            verdicts = current.step(decision, ClampTally())
            has_struck |= bool(current.now.struck[0])
            if verdicts:
                return verdicts[0], has_struck


if __name__ == "__main__":
    report(measure(), {})

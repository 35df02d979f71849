"""Faults drawn afresh and put into real nodes, and healthy experiments, all through the real loop.

Each trial is a campaign of one experiment on one warm graph. It starts from the nodes' history
after 2 to 9 experiments of a healthy search, and runs the configuration that this search ran next.
Its nodes have run before: one that is faulty from its first round has not degraded.
"""

import json
import math
import random
import secrets
import sys
import threading
import tomllib
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import tomli_w
from _common import pick_variant

from dataflows.diagnosis.sentry import Watch
from dataflows.graph.manifest import BUILT_IN_FOLDER
from dataflows.repair.runner import WatchedRunner
from engine.core.contract import Budget, Profile
from engine.core.injections import Ailment, Injection
from engine.core.model import Config
from engine.core.observation import Observation, Symptom
from engine.core.profile import load_profile
from engine.core.runner import Job
from engine.core.state import CampaignState
from engine.loop.campaign import Campaign
from engine.loop.dispatch import HISTORY

TRIALS, SEARCHED, RANDOM = 40, 10, 30
SLOTS = {
    "pose": ["true-pose", "spare-pose"],  # the spare is the same code, registered as a user's node
    "grasp": ["top-grasp", "end-grasp"],
    "trajectory": ["blended-trajectory", "straight-trajectory"],
}
# Sizes are log-uniform. The least bias is a quarter of the fingers' usual opening margin, and the
# most reaches the next slot of the shelf.
LAG_S, DROPPED, BIAS_M, BIAS_RAD = (0.2, 1.0), (0.05, 0.5), (0.005, 0.2), (0.02, 0.3)
LASTING = 0.25  # the share that no restart cures


class Bench(WatchedRunner):
    """It stays warm between campaigns, and counts wrong objects in controls and reruns too."""

    wrong = 0.0
    is_kept = False

    def _run_under(self, job: Job, watch: Watch | None) -> Observation:
        seen = super()._run_under(job, watch)
        self.wrong += seen.values.get("wrong_objects", 0)
        return seen

    def campaign(self, campaign: Campaign) -> CampaignState:
        done = threading.Event()

        def hold_lease() -> None:
            while not done.wait(0.1):
                self.renew()

        def keep(event: Any, state: CampaignState) -> None:
            self.is_kept = not state.running  # after a job, only the campaign's end closes it

        campaign.subscribe(keep)
        threading.Thread(target=hold_lease, daemon=True).start()
        campaign.run()
        done.set()
        self.is_kept = False
        return campaign.state

    def close(self) -> None:
        if not self.is_kept:
            super().close()


def draw(chance: random.Random) -> Injection:
    node, ailment = chance.choice(list(SLOTS)), chance.choice(list(Ailment))
    is_stepped = node == "trajectory"
    spans = {Ailment.LAG: LAG_S, Ailment.DROP: DROPPED}
    low, high = spans.get(ailment, BIAS_RAD if is_stepped else BIAS_M)
    size = math.exp(chance.uniform(math.log(low), math.log(high)))
    return Injection(
        node=node,
        ailment=ailment,
        size=round(size * (chance.choice((-1, 1)) if ailment is Ailment.BIAS else 1), 4),
        axis=chance.randrange(7 if is_stepped else 3),
        after=chance.randrange(15 if is_stepped else 2),  # in the first round or the second
        lasts=chance.random() < LASTING,
    )


def outcome(fault: Injection, state: CampaignState) -> str:
    *degraded, last = (each.observation for each in state.experiments)
    faults = [seen.fault for seen in degraded if seen and seen.fault]
    if not faults:
        return "missed"
    if any(each.node != fault.node for each in faults):
        return "wrong node"
    if faults[0].symptom in (None, Symptom.ENDED):
        return "not found from traces"
    is_confirmed = any((each.result or "").startswith("confirmed") for each in state.recoveries)
    return (
        "repaired" if is_confirmed and last and last.whole and not last.injected else "unrepaired"
    )


def measure(seed: int | None = None) -> dict[str, float]:
    seed = secrets.randbits(32) if seed is None else seed
    print(f"repair: faults are drawn with the seed {seed}", file=sys.stderr)
    with TemporaryDirectory() as scratch:
        path = _write_profile(Path(scratch))
        runner = Bench(load_profile(path), path)
        try:
            return _measure(runner, path, seed)
        finally:
            runner.close()


def _measure(runner: Bench, path: Path, seed: int) -> dict[str, float]:
    def create(name: str, profile: Profile, history: bytes, **more: Any) -> Campaign:
        out = path.parent / name
        campaign = Campaign.create(
            profile, path, runner, out, seed=seed, sources=runner.sources, attended=False, **more
        )
        (out / HISTORY).write_bytes(history)
        return campaign

    profile, chance = load_profile(path), random.Random(seed)
    search, histories = create("search", _changed(profile, 80), b""), list[bytes]()
    search.subscribe(
        lambda event, _: (
            event.type == "experiment_started"
            and histories.append((search.out / HISTORY).read_bytes())
        )
    )
    search.subscribe(
        lambda event, state: (
            event.type == "standing_updated"
            and state.spent >= SEARCHED
            and search.pause("benchmark")
        )
    )
    searched = runner.campaign(search).experiments
    lineups = [[each.config[slot] for slot in SLOTS] for each in searched]
    turns = [turn for turn in range(2, len(searched)) if lineups[turn] in lineups[:turn]]
    wild = create("random", _changed(profile, RANDOM), histories[-1], planner="random")
    healthy = [each.observation for each in (*searched, *runner.campaign(wild).experiments)]
    alarms = [seen.fault for seen in healthy if seen and seen.fault and seen.is_degraded]
    for alarm in alarms:
        print(f"repair: false alarm: {alarm.detail}", file=sys.stderr)

    runner.wrong, outcomes = 0, Counter[str]()
    for number in range(TRIALS):
        fault, turn = draw(chance), chance.choice(turns)
        written = f"{fault.node}:{fault.ailment}:size={fault.size}:axis={fault.axis}"
        written += f":after={fault.after}" + ":lasts" * fault.lasts
        trial = _changed(profile, 1, searched[turn].config | {"pose": SLOTS["pose"][0]})
        campaign = create(f"trial_{number}", trial, histories[turn], faults={"exp_01": written})
        outcomes[said := outcome(fault, runner.campaign(campaign))] += 1
        if said != "repaired":
            print(f"repair: {said}: {written}, after {turn} experiments", file=sys.stderr)
    return {
        "repair_rate": outcomes["repaired"] / TRIALS,
        "wrong_objects": runner.wrong,
        "false_alarms": len(alarms),
        "healthy_experiments": len(healthy),
    }


def _changed(profile: Profile, experiments: int, config: Config | None = None) -> Profile:
    params = {
        name: param.model_copy(update={"default": (config or profile.defaults)[name]})
        for name, param in profile.params.items()
    }
    budget = Budget(experiments=experiments, no_progress=1000, minutes=60)
    return profile.model_copy(update={"params": params, "budget": budget})


def _write_profile(folder: Path) -> Path:
    def small(profile: dict[str, Any]) -> None:
        profile["runner"] |= {"episodes": 8, "timeout_s": 20}
        profile["simulator"] = {"node": "benchside:mujoco", "processes": 2, "batch": 2}
        profile["simulator"]["silence_s"] = 2
        profile["goal"]["maximize"] = "success_rate"  # so that it goes on to the budget's end
        for table in ("verify", "nodes", "arms"):
            profile.pop(table, None)
        for node, names in SLOTS.items():
            profile["params"][node] = {"slot": node, "default": names[0], "choices": names}

    spare = tomllib.loads((BUILT_IN_FOLDER / "true-pose.node.toml").read_text())
    spare["name"], spare["run"]["interpreter"] = SLOTS["pose"][1], sys.executable
    (folder / "nodes").mkdir()
    (folder / "nodes" / "spare-pose.node.toml").write_text(tomli_w.dumps(spare))
    return pick_variant(folder / "profile.toml", small)


if __name__ == "__main__":
    print(json.dumps(measure(*map(int, sys.argv[1:]))))

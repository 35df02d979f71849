"""How often, and how soon, whole `pick` campaigns verify; and how rarely chance meets the goal."""

import json
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

from _common import benchside, pick_variant, report

SEEDS = range(1, 11)
VARIANT_SEEDS = range(1, 4)
RANDOM_CONFIGURATIONS = 200


def rename(profile: dict[str, Any]) -> None:
    """Names that say nothing, in another order."""
    params = enumerate(reversed(profile["params"].items()))
    profile["params"] = {f"x{n}": {"param": name} | param for n, (name, param) in params}


def harden(profile: dict[str, Any]) -> None:
    profile["scene"] |= {"mass_kg": [0.2, 0.45], "friction": [0.35, 0.6]}


def lengthen(profile: dict[str, Any]) -> None:
    """Enough episodes for several stages, so that a clear loser can be dropped."""
    profile["runner"]["episodes"] = 512


def sample(profile: dict[str, Any]) -> None:
    """A budget that only its size ends, under a goal that keeps the search going."""
    size = RANDOM_CONFIGURATIONS + 1  # the first experiment is the defaults
    profile["budget"] = {"experiments": size, "no_progress": size, "minutes": 600}
    profile["goal"]["minimize"] = "cycle_time_s"
    del profile["verify"]


def campaigns(name: str, profile: object, seeds: range, work: Path) -> dict[str, float]:
    verified, saved, experiments, seconds = 0, 0, [], []
    for seed in seeds:
        began_s = time.perf_counter()
        out = work / f"{name}-{seed}"
        result = benchside("run", profile, "--no-skills", "--seed", seed, "--out", out)
        seconds.append(time.perf_counter() - began_s)
        experiments.append(result["experiments"])
        saved += result["episodes_saved"]
        verified += result["status"] == "achieved"
        print(f"{name}, seed {seed}, {seconds[-1]:.0f} s: {result['reason']}", flush=True)
    return {
        f"{name}_campaigns": len(seeds),
        f"{name}_verified": verified,
        f"{name}_median_experiments": statistics.median(experiments),
        f"{name}_median_s": statistics.median(seconds),
        f"{name}_longest_s": max(seconds),
        f"{name}_experiments": sum(experiments),
        f"{name}_episodes_saved": saved,
    }


def random_share(work: Path) -> float:
    """Judged on observed values, which is kinder to chance than verification is."""
    profile = pick_variant(work / "random.toml", sample)
    benchside("run", profile, "--no-skills", "--planner", "random", "--out", work / "random")
    passed: dict[str, bool] = {}
    for line in (work / "random/events.jsonl").read_text().splitlines():
        event = json.loads(line)
        if event["type"] == "criterion_evaluated":
            name = event["experiment_id"]
            passed[name] = passed.get(name, True) and event["result"]["passed"]
    if len(passed) != RANDOM_CONFIGURATIONS + 1:
        raise SystemExit(f"the random campaign ended after {len(passed)} experiments")
    return statistics.fmean(list(passed.values())[1:])


def main(work: Path) -> None:
    benchside("rollout", "pick", "--episodes", 2)  # so that every campaign starts with warm caches
    figures = campaigns("pick", "pick", SEEDS, work)
    for name, change in (("renamed", rename), ("heavy_slippery", harden), ("long", lengthen)):
        profile = pick_variant(work / f"{name}.toml", change)
        figures |= campaigns(name, profile, VARIANT_SEEDS, work)
    figures["random_share"] = random_share(work)
    figures["long_saved_share"] = figures["long_episodes_saved"] / (
        512 * figures["long_experiments"]
    )
    notes = {
        "long_saved_share": "of the search's episodes, at 512 an experiment",
        "pick_verified": "goal: at least 9",
        "pick_median_s": "the whole command (goal: about 90)",
        "random_share": f"of {RANDOM_CONFIGURATIONS} that meet the goal (goal: under 0.05)",
    }
    report(figures, notes)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))

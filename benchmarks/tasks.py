"""Each tier of the pick task on unseen seeds, the camera verifier, and what cameras cost.

A tier's configuration is the one that its own campaign verifies, starting from the defaults.
"""

import argparse
import json
import secrets
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

import _tasks_verifier
from _common import benchside, report
from scipy.stats import binomtest

TIERS = {  # held-out episodes, and the success rate to reach
    "pick": (1000, 0.99),
    "pick-camera": (300, 0.97),
    "pick-labels": (300, 0.90),
    "pick-occluded": (300, 0.90),
    "pick-dialogue": (300, 0.97),
}
TIMED_EPISODES, TIMED_PAIRS = 1024, 3
VERIFIER, SLOWDOWN = "verifier", "slowdown"

NOTES = {
    **{name.replace("-", "_"): f"goal: at least {goal}" for name, (_, goal) in TIERS.items()},
    "wrong_objects": "over all of the tiers' held-out episodes (goal: 0)",
    "verifier_agreement": "abstentions are misses (goal: at least 0.95, with no false success)",
    "camera_slowdown": "time per episode of pick-camera over pick (goal: at most 4)",
}


def campaign(profile: str, work: Path, seed: int) -> dict[str, Any]:
    """One that `work` already holds is not run again."""
    run = work / profile
    if not (run / "result.json").exists():
        began_s = time.perf_counter()
        result = benchside("run", profile, "--no-skills", "--seed", seed, "--out", run)
        print(f"{profile}, {time.perf_counter() - began_s:.0f} s: {result['reason']}", flush=True)
    return dict(json.loads((run / "result.json").read_text()))


def rollout(profile: str, work: Path, episodes: int, seed: int) -> dict[str, Any]:
    given = ("--run", work / profile, "--episodes", episodes, "--seed", seed)
    seen = benchside("rollout", profile, *given)
    if seen["fault"] or seen["halted"]:
        raise SystemExit(f"the rollout of {profile} was cut short: {seen['fault']}")
    return seen


def tier(profile: str, work: Path, seed: int) -> dict[str, float]:
    result, episodes = campaign(profile, work, seed), TIERS[profile][0]
    unseen = secrets.randbits(62)  # drawn after the configuration is fixed
    seen = rollout(profile, work, episodes, unseen)
    print(f"{profile}, --seed {unseen}: {seen['failures'] or 'no failure'}", flush=True)
    interval = binomtest(seen["successes"], episodes).proportion_ci()
    figures = {
        "": seen["successes"] / episodes,
        "_low": interval.low,
        "_high": interval.high,
        "_wrong_objects": seen["metrics"]["wrong_objects"],
        "_cycle_time_s": seen["metrics"].get("cycle_time_s", float("nan")),
        "_frames_per_episode": seen["metrics"].get("frames_per_episode", 0),
        "_campaign_achieved": int(result["status"] == "achieved"),
        "_campaign_experiments": result["experiments"],
    }
    return {profile.replace("-", "_") + suffix: value for suffix, value in figures.items()}


def slowdown(work: Path, seed: int) -> dict[str, float]:
    """From the first reset to the last verdict, in alternating runs on the same seeds."""
    runs: dict[str, list[dict[str, Any]]] = {"pick": [], "pick-camera": []}
    for pair in range(TIMED_PAIRS):
        for profile, seen in runs.items():
            campaign(profile, work, seed)
            seen.append(rollout(profile, work, TIMED_EPISODES, pair))
    plain_ms, camera_ms = (
        1000 * statistics.median(each["wall_seconds"] for each in seen) / TIMED_EPISODES
        for seen in runs.values()
    )
    return {
        "pick_ms_per_episode": plain_ms,
        "camera_ms_per_episode": camera_ms,
        "camera_slowdown": camera_ms / plain_ms,
        "camera_frames_per_episode": runs["pick-camera"][0]["metrics"]["frames_per_episode"],
    }


def main(parts: list[str], work: Path, seed: int) -> None:
    figures: dict[str, float] = {}
    for profile in filter(TIERS.__contains__, parts):
        figures |= tier(profile, work, seed)
    if figures:
        figures["wrong_objects"] = sum(v for k, v in figures.items() if "_wrong_objects" in k)
    if VERIFIER in parts:
        figures |= _tasks_verifier.measure()
    if SLOWDOWN in parts:
        figures |= slowdown(work, seed)
    report(figures, NOTES)


if __name__ == "__main__":
    everything = [*TIERS, VERIFIER, SLOWDOWN]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=everything, default=everything)
    parser.add_argument("--keep", type=Path, help="a folder for the campaigns, to use them again")
    parser.add_argument("--seed", type=int, default=1, help="of the campaigns")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        main(args.only, args.keep or Path(folder), args.seed)

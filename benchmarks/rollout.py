"""Episodes a minute through the whole dataflow, beside bare Genesis loops; guard time; memory."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
from _common import BENCHSIDE, PICK, benchside, pick_variant, report

from dataflows.graph.bench import Bench
from dataflows.graph.settings import CONTROL_DT_S
from engine.core.profile import load_profile
from engine.guard.guard import Guard

EPISODES = 2560
SINGLE_EPISODES = 300
BARE_BATCHES = (64, 128, 256)
GUARD_STEPS = 20_000

NOTES = {
    "vs_bare": "one simulator over the bare batched loop (goal: at least 0.7)",
    "vs_single": "the default setting over the bare single loop (goal: at least 10)",
    "vs_single_ceiling": "what vs_single would be if the product cost nothing",
    "vs_single_stock": "the default setting over a single loop on Genesis's defaults",
    "guard_p99_ms": "one setpoint for one arm, the worst of three streams (goal: at most 0.3)",
    "memory_gb_per_simulator": "peak resident, every process counted (goal: at most 2)",
    "lowest_success_rate": "over all of the loops: they all did the task",
}


def watch_campaign(out: Path) -> float:
    """Run a whole campaign, and return the peak of its processes' summed resident memory."""
    command = [BENCHSIDE, "run", "pick", "--no-tui", "--no-skills", "--out", str(out)]
    campaign = psutil.Popen(command, stdout=subprocess.DEVNULL)
    peak = 0
    while campaign.poll() is None:
        with suppress(psutil.NoSuchProcess):
            family = [campaign, *campaign.children(recursive=True)]
            peak = max(peak, sum(process.memory_info().rss for process in family))
        time.sleep(0.25)
    if campaign.returncode:
        raise SystemExit(f"the campaign ended with exit status {campaign.returncode}")
    return peak / 1e9


def bare(*args: object) -> dict[str, float]:
    command = [sys.executable, Path(__file__).with_name("_bare.py"), *map(str, args)]
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    output = subprocess.check_output(command, text=True, env=one_thread)
    return dict(json.loads(output.splitlines()[-1]))


def product(profile: object, *args: object) -> dict[str, float]:
    seen = benchside("rollout", profile, "--episodes", EPISODES, *args)
    if seen["fault"]:
        raise SystemExit(seen["fault"]["detail"])
    return {
        "per_minute": 60 * seen["episodes"] / seen["wall_seconds"],
        "success_rate": seen["successes"] / seen["episodes"],
    }


def guard_p99_ms(bench: Bench) -> float:
    arm = bench.settings.arm
    guard = Guard(arm.chain, bench.settings.limits, CONTROL_DT_S)
    rng = np.random.default_rng(0)
    time_s = np.arange(GUARD_STEPS)[:, None] * CONTROL_DT_S
    streams = (
        0.1 * (1 - np.cos(time_s * rng.uniform(0.5, 2, 7))),  # within every limit
        rng.uniform(-4, 4, (GUARD_STEPS // 50, 7)).repeat(50, axis=0),  # leaps, and into walls
        rng.normal(0, 3, (GUARD_STEPS, 7)),
    )
    worst_ms = 0.0
    for offsets in streams:
        state = guard.start([arm.home_rad], [0.04])
        times_ns = []
        for joints in (arm.home_rad + offsets)[:, None]:
            gripper = 0.04 + joints[:, 0] / 10
            began_ns = time.perf_counter_ns()
            state = guard.step(state, joints, gripper).state
            times_ns.append(time.perf_counter_ns() - began_ns)
        worst_ms = max(worst_ms, float(np.percentile(times_ns, 99)) / 1e6)
    return worst_ms


def main(work: Path) -> None:
    bench = Bench.load(load_profile(PICK / "profile.toml"), PICK / "profile.toml")
    simulator = bench.settings.simulator
    benchside("rollout", "pick", "--episodes", 2)  # so that the campaign starts with warm caches
    memory_gb = watch_campaign(work / "run")
    config = json.loads((work / "run/result.json").read_text())["best_valid"]["config"]
    settings = [word for name, value in config.items() for word in ("--set", f"{name}={value}")]
    lone = pick_variant(work / "lone.toml", lambda p: p.update(simulator={"processes": 1}))

    loops = {"product_one": product(lone, *settings, "--out", work / "one")}
    same = work / "one/episodes.csv", json.dumps(bench.node_params(config))
    batched = {batch: bare(*same, batch, EPISODES) for batch in BARE_BATCHES}
    best_batch = max(batched, key=lambda batch: batched[batch]["per_minute"])
    loops["bare_batched"] = batched[best_batch]
    loops["product_default"] = product("pick", *settings, "--out", work / "default")
    loops["bare_single"] = bare(*same, 1, SINGLE_EPISODES)
    loops["stock_single"] = bare(*same, 1, SINGLE_EPISODES // 3, "--stock")

    speed = {name: loop["per_minute"] for name, loop in loops.items()}
    figures = {
        **{f"{name}_per_minute": value for name, value in speed.items()},
        "bare_best_batch": best_batch,
        "lowest_success_rate": min(loop["success_rate"] for loop in loops.values()),
        "vs_bare": speed["product_one"] / speed["bare_batched"],
        "vs_single": speed["product_default"] / speed["bare_single"],
        "vs_single_ceiling": simulator.processes * speed["bare_batched"] / speed["bare_single"],
        "vs_single_stock": speed["product_default"] / speed["stock_single"],
        "guard_p99_ms": guard_p99_ms(bench),
        "memory_gb_per_simulator": memory_gb / simulator.processes,
    }
    report(figures, NOTES)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))

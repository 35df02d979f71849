"""From a change of node to the first verdict under it: by a relaunch, and by a hot swap.

Both change `pick`'s grasp node the same way, and run the same job. The relaunch is the runner's
own, inside this process and with warm caches, so it pays for no start of the console.
"""

import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from _common import pick_variant

from dataflows.graph.catalogue import GENESIS, MUJOCO
from dataflows.runtime.runner import DataflowRunner
from engine.core.observation import Observation
from engine.core.profile import load_profile
from engine.core.runner import Job

OLD, NEW = "end-grasp", "top-grasp"
REPEATS = 3


def measure() -> dict[str, float]:
    figures = {}
    for prefix, physics in (("", GENESIS), ("mujoco_", MUJOCO)):
        relaunch_s, swap_s = _times_s(physics)
        figures[f"{prefix}swap_speedup"] = relaunch_s / swap_s
        figures[f"{prefix}relaunch_s"], figures[f"{prefix}hot_swap_s"] = relaunch_s, swap_s
    return figures


def _times_s(physics: str) -> tuple[float, float]:
    """The median of each."""

    def with_slot(profile: dict[str, Any]) -> None:
        profile.pop("nodes", None)
        profile.setdefault("simulator", {})["node"] = physics
        profile["params"]["grasp"] = {"slot": "grasp", "default": NEW, "choices": [OLD, NEW]}

    relaunches_s, swaps_s = [], []
    with tempfile.TemporaryDirectory() as folder:
        path = pick_variant(Path(folder, "profile.toml"), with_slot)
        profile = load_profile(path)
        runner = DataflowRunner(profile, path)
        before = Job(profile.defaults | {"grasp": OLD}, (0, 1), None)
        after = Job(profile.defaults, tuple(range(runner.batch)), None)
        try:
            runner.start()  # which warms the caches
            for _ in range(REPEATS):
                _run(runner, before)
                began_s = time.monotonic()
                first_s, swapped = _run(runner, after)
                swaps_s.append(first_s - began_s)

                _run(runner, before)
                began_s = time.monotonic()
                runner.close()
                runner.start()
                first_s, relaunched = _run(runner, after)
                relaunches_s.append(first_s - began_s)
                if not swapped.swaps or relaunched.swaps or swapped.metrics != relaunched.metrics:
                    raise SystemExit(f"the two ways are not alike: {swapped} and {relaunched}")
        finally:
            runner.close()
    return statistics.median(relaunches_s), statistics.median(swaps_s)


def _run(runner: DataflowRunner, job: Job) -> tuple[float, Observation]:
    """With the time of its first verdict."""
    first_s = None
    with ThreadPoolExecutor(1) as pool:
        runner.renew()
        running = pool.submit(runner.run, job)
        while not running.done():
            runner.renew()
            live = runner.live()
            if first_s is None and live.episodes_done and live.episodes_total == len(job.seeds):
                first_s = time.monotonic()
            time.sleep(0.01)
    if (seen := running.result()).fault:
        raise SystemExit(seen.fault.detail)
    return first_s or time.monotonic(), seen


if __name__ == "__main__":
    print(measure())

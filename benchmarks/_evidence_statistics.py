"""How often a campaign ends as achieved when it should not, and when it should.

The loop, the evaluator and the default planner are the real ones. The runner is SYNTHETIC: every
configuration has the same true value, and noise is all that tells them apart. That is the worst
case for a search, which then selects on luck alone. Held-out seeds come from the operating system,
so the shares vary a little from run to run.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

import numpy as np
from _common import report
from threadpoolctl import threadpool_limits

from engine.core.contract import Profile
from engine.core.observation import Metric, MetricKind, Observation
from engine.core.runner import Job, Runner
from engine.core.verdicts import Status
from engine.loop.campaign import Campaign
from engine.runners.summary import pool_runs

CAMPAIGNS = 500
TARGET, JUST_SHORT, GOOD = 0.95, 0.949, 0.98
SD = 0.01  # of one run of the program, whose metric is a mean
EXPERIMENTS = 8

NOTES = {
    "false_success": "the worse of the two below; at most 0.05",
    "false_success_rate": f"synthetic bench, true rate {JUST_SHORT} against {TARGET}",
    "false_success_mean": f"synthetic program, true mean {JUST_SHORT}, sd {SD}",
    "false_success_best_observed": "baseline: the best observed trial met the target (the lesser)",
    "power": "the worse of the two below; at least 0.9",
    "power_rate": f"synthetic bench, true rate {GOOD}",
    "power_mean": f"synthetic program, true mean {GOOD}, sd {SD}",
}


def _luck(job: Job) -> np.random.Generator:
    """The same for a configuration on the same seeds, and unrelated between any others."""
    return np.random.default_rng([job.seeds[0], *repr(job.config).encode()])


def _episodes(truth: float, job: Job) -> Observation:
    n = len(job.seeds)
    wins = int(_luck(job).binomial(n, truth))
    rate = Metric(value=wins / n, kind=MetricKind.RATE, n=n)
    return Observation(episodes=n, metrics={"score": rate}, failures={"missed": n - wins})


def _runs(truth: float, job: Job) -> Observation:
    scores = _luck(job).normal(truth, SD, len(job.seeds))
    return Observation(episodes=len(scores), metrics=pool_runs([{"score": s} for s in scores]))


@dataclass(frozen=True)
class Synthetic:
    """As much of a `Runner` as a campaign that nobody interrupts will use."""

    observe: Callable[[float, Job], Observation]
    truth: float
    batch: int

    def run(self, job: Job) -> Observation:
        return self.observe(self.truth, job)

    def action(self, job: Job) -> tuple[str, ...]:
        return ()

    def start(self) -> None:
        pass

    check = close = start


def _campaign(kind: str, truth: float, seed: int) -> tuple[bool, bool]:
    """Whether it was achieved, and whether its best observed trial met the target."""
    is_rate = kind == "rate"
    profile = Profile.model_validate(
        {
            "name": f"synthetic-{kind}",
            "runner": {"dataflow": "synthetic.yml"} if is_rate else {"command": ["synthetic"]},
            "params": {name: {"default": 0.5, "range": [0.0, 1.0]} for name in ("a", "b")},
            "goal": {"targets": [f"score >= {TARGET}"]},
            "budget": {"experiments": EXPERIMENTS, "no_progress": EXPERIMENTS},
            "verify": {},
        }
    )
    runner = Synthetic(_episodes, truth, 64) if is_rate else Synthetic(_runs, truth, 1)
    with TemporaryDirectory() as folder:
        path, out = Path(folder, "profile.toml"), Path(folder, "run")
        campaign = Campaign.create(
            profile, path, cast(Runner, runner), out, seed=seed, sources={}, attended=False
        )
        result = campaign.run()
    if result.status.resumable:
        raise SystemExit(f"a synthetic campaign did not finish: {result.reason}")
    seen = (each.observation for each in campaign.state.experiments)
    best = max(each.values["score"] for each in seen if each)
    return result.status is Status.ACHIEVED, best >= TARGET


def measure(campaigns: int = CAMPAIGNS) -> dict[str, float]:
    """Each share is of this many campaigns."""
    short, good = {}, {}
    with threadpool_limits(1):
        for kind in ("rate", "mean"):
            for found, truth in ((short, JUST_SHORT), (good, GOOD)):
                found[kind] = np.mean([_campaign(kind, truth, n) for n in range(campaigns)], axis=0)
    figures = {"false_success": max(share[0] for share in short.values())}
    figures |= {f"false_success_{kind}": share[0] for kind, share in short.items()}
    figures["false_success_best_observed"] = min(share[1] for share in short.values())
    figures["power"] = min(share[0] for share in good.values())
    figures |= {f"power_{kind}": share[0] for kind, share in good.items()}
    return {name: float(value) for name, value in figures.items()}


if __name__ == "__main__":
    report(measure(*map(int, sys.argv[1:2])), NOTES)

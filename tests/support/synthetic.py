"""A synthetic runner: formulas stand in for the robot, so no figure from it is a measurement."""

import math
import threading
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from engine.core.contract import Profile
from engine.core.errors import BlockedError
from engine.core.live import Interest, Interlock, Live, Motion, Topic
from engine.core.observation import ClampSummary, Fault, Metric, MetricKind, Observation
from engine.core.profile import load_profile
from engine.core.runner import LEASE_S

PROFILE_PATH = Path(__file__).with_name("synthetic.toml")
METRICS = {
    "success_rate": MetricKind.RATE,
    "wrong_objects": MetricKind.COUNT,
    "cycle_time_s": MetricKind.MEAN,
    "clamps_per_episode": MetricKind.MEAN,
}


def synthetic_profile(**tables):
    """The profile beside this file with whole tables replaced: `gates={"before": [...]}`."""
    return Profile.model_validate(load_profile(PROFILE_PATH).model_dump() | tables)


@dataclass(frozen=True)
class Truth:
    """What a configuration does on average."""

    failures: dict[str, float] = field(default_factory=dict)  # class -> chance, tried in order
    cycle_time_s: float = 5.0
    clamps_per_episode: float = 0.0


def cliff(x):
    return 0.5 * (1 + math.tanh(x / 2))


def shelf(config):
    """The defaults are slow and drop cartons. Values are read by position, so names may change."""
    speed, grip, clearance = config.values()
    return Truth(
        failures={
            "collision": cliff((0.015 - clearance) / 0.004),
            "dropped": cliff(math.log((5 + 6 * speed) / grip) / 0.15),
        },
        cycle_time_s=2 + 1.6 / speed + 15 * clearance,
        clamps_per_episode=400 * max(0.0, speed - 0.8),
    )


def observe(truth, seeds, *, cut_at=None, fault=None):
    """Each episode's luck depends on its seed alone. Those from `cut_at` on do not finish."""
    n, done = len(seeds), len(seeds) if cut_at is None else cut_at
    luck = _uniforms(seeds[:done], len(truth.failures) + 1)
    alive, failures = np.ones(done, bool), Counter()
    for column, (name, chance) in enumerate(truth.failures.items(), 1):
        hit = alive & (luck[:, column] < chance)
        failures[name], alive = int(hit.sum()), alive & ~hit
    failures[fault.kind.value if fault else "halted"] = n - done
    spread = luck[:, 0] - 0.5
    clamps = truth.clamps_per_episode * (1 + spread)
    metrics = {
        "success_rate": Metric(value=alive.sum() / n, kind=MetricKind.RATE, n=n),
        "wrong_objects": Metric(value=failures["wrong_object"], kind=MetricKind.COUNT, n=n),
        "cycle_time_s": _mean(truth.cycle_time_s * (1 + 0.2 * spread[alive])),
        "clamps_per_episode": _mean(clamps),
    }
    summary = ClampSummary(
        reason="joint_speed", subject="joint4", count=round(clamps.sum()), asked=2.6, allowed=2.1,
        unit="rad/s",
    )  # fmt: skip
    return Observation(
        episodes=n,
        metrics={name: metric for name, metric in metrics.items() if metric},
        failures=dict(+failures),
        clamps=(summary,) if summary.count else (),
        fault=fault,
        halted=done < n and fault is None,
        sim_seconds=done * truth.cycle_time_s,
    )


def _uniforms(seeds, columns):
    x = np.array(seeds, np.uint64)[:, None] ^ (np.arange(columns, dtype=np.uint64) << np.uint64(40))
    for _ in range(3):
        x = (x ^ (x >> np.uint64(31))) * np.uint64(0x9E3779B97F4A7C15)
    return (x >> np.uint64(11)) / 2.0**53


def _mean(samples):
    if not len(samples):
        return None
    sd = samples.std(ddof=1) if len(samples) > 1 else 0.0
    return Metric(value=samples.mean(), kind=MetricKind.MEAN, n=len(samples), sd=sd)


class SyntheticRunner:
    """A `Runner` in this process.

    `faults` maps a job's number, from 1, to a `FaultKind`. `blocked` makes `start` raise.
    `jobs`, `starts`, `renewals` and `closed` tell a test what it was asked to do.
    """

    batch = 128
    interest = Interest()

    def __init__(self, landscape=shelf, *, episode_s=0.0, faults=None, blocked=None):
        self.landscape, self.episode_s = landscape, episode_s
        self.faults, self.blocked = faults or {}, blocked
        self.jobs, self.starts, self.renewals, self.closed = [], 0, 0, False
        self.idle_faults = []
        self.running = threading.Event()
        self._latch = threading.Event()
        self._ready = self._cancelled = False
        self._done, self._clamps, self._renewed = 0, (), -math.inf

    @property
    def latched(self):
        return self._latch.is_set()

    def action(self, job):
        return ()

    def start(self):
        if self.blocked:
            raise BlockedError(self.blocked)
        self.starts += 1
        self._ready = True

    def check(self):
        fault = self.idle_faults.pop(0) if self.idle_faults else None
        self._ready &= fault is None
        return fault

    def run(self, job):
        assert self._ready, "run was called without a start"
        self.jobs.append(job)
        n, fault = len(job.seeds), None
        if kind := self.faults.get(len(self.jobs)):
            fault = Fault(kind=kind, node="trajectory", detail="scripted fault")
        self._done, last = 0, n // 2 if fault else n
        self.running.set()
        while self._done < last and not self._latch.wait(self.episode_s):
            self._done = self._done + 1 if self.episode_s else last
        self.running.clear()
        fault = fault if self._done == last else None
        self._ready = fault is None
        seen = observe(self.landscape(job.config), job.seeds, cut_at=self._done, fault=fault)
        self._clamps = seen.clamps
        return seen

    def close(self):
        self.closed, self._ready = True, False

    def halt(self):
        self._latch.set()

    def reset(self):
        if not self._cancelled:
            self._latch.clear()

    def cancel(self):
        self._cancelled = True
        self._latch.set()

    def renew(self):
        self.renewals += 1
        self._renewed = time.monotonic()

    def look(self, interest):
        self.interest = interest

    def live(self):
        moving = Motion.MOVING if self.running.is_set() else Motion.IDLE
        leased = time.monotonic() - self._renewed < LEASE_S
        return Live(
            motion=Motion.HALTED if self.latched else moving,
            episodes_done=self._done,
            episodes_total=len(self.jobs[-1].seeds) if self.jobs else 0,
            interlocks=(
                Interlock("stop latch", not self.latched, "latched" if self.latched else "clear"),
                Interlock("lease", leased, "held" if leased else "expired"),
            ),
            clamps=self._clamps,
            topics=(Topic("synthetic/state", len(self.jobs), 50.0, 4096.0, 0.1, 0.0, 0),),
        )

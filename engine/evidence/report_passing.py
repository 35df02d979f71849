"""pass@k, for the episodes of one configuration and for the configurations of a search."""

from dataclasses import dataclass
from math import comb

from engine.core import statistics
from engine.core.evaluator import SHOWN_RISK
from engine.core.evidence import trials_of
from engine.core.memory import Outcome, memory_of, outcome
from engine.core.model import Record
from engine.core.observation import Metric, MetricKind
from engine.core.rig import Purpose
from engine.core.rig_wording import on_rig
from engine.core.state import CampaignState
from engine.core.tally import tallies
from engine.core.wording import in_venue

KS = (1, 2, 5, 10)


class Passing(Record):
    what: str
    tries: int
    passes: int
    pass_at: dict[int, float]  # for each of `KS` that is no more than `tries`
    interval: tuple[float, float] | None = None  # 95%, of pass@1, where tries are independent


@dataclass(frozen=True)
class _Count:
    what: str
    tries: int
    passes: int


def pass_at(tries: int, passes: int, k: int) -> float:
    """The share of all sets of `k` tries that hold a pass.

    For independent tries that each pass with chance p, its mean is exactly 1 - (1 - p)^k.
    """
    return (comb(tries, k) - comb(tries - passes, k)) / comb(tries, k)


def of_episodes(state: CampaignState) -> list[Passing]:
    """A program has no episodes, and its journal keeps only the mean of several runs."""
    counts = [] if state.profile.is_program else _simulated(state)
    for each in tallies(state):
        kind = "held out" if each.purpose is Purpose.HELD_OUT else "scored"
        counts.append(
            _Count(f"{each.id}, {kind} {on_rig(each.rig)}", each.episodes, each.successes)
        )
    return [_passing(count, are_independent=True) for count in counts if count.tries]


def of_search(state: CampaignState) -> Passing | None:
    """A fault is a miss, unless it was injected."""
    trials = [trial for trial in trials_of(state) if not trial.observation.injected]
    passes = sum(outcome(trial) is Outcome.PASSED for trial in trials)
    count = _Count("Configurations tested", len(trials), passes)
    return _passing(count, are_independent=False) if trials else None


def _simulated(state: CampaignState) -> list[_Count]:
    found, best = [], memory_of(state).best_valid
    first = next((trial for trial in trials_of(state) if trial.genuine), None)
    if first and first is not best:
        found.append(
            (f"{first.id}, the first configuration, on development seeds", first.observation)
        )
    if best:
        found.append((f"{best.id}, the best valid, on development seeds", best.observation))
    for run in state.verifications:
        if run.evaluation and (seen := run.observation) and seen.whole:
            where = f"attempt {run.attempt}{in_venue(state.profile)}"
            found.append((f"{run.experiment_id}, held out, {where}", seen))
    return [_Count(what, seen.episodes, seen.successes) for what, seen in found]


def _passing(count: _Count, *, are_independent: bool) -> Passing:
    tries, passes = count.tries, count.passes
    rate = Metric(value=passes / tries, kind=MetricKind.RATE, n=tries)
    return Passing(
        what=count.what,
        tries=tries,
        passes=passes,
        pass_at={k: pass_at(tries, passes, k) for k in KS if k <= tries},
        interval=statistics.bounds(rate, SHOWN_RISK) if are_independent else None,
    )

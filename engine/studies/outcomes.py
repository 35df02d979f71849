"""What a study may measure, and each measure's value in one campaign."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal, Self

from pydantic import field_validator, model_validator

from engine.core import events as ev
from engine.core.code import CODE, ORIGINAL
from engine.core.contract import Criterion
from engine.core.evidence import pool
from engine.core.model import Record, spell
from engine.core.observation import Observation
from engine.core.problems import suggest
from engine.core.result import result_of
from engine.core.state import FINAL_CHECK, CampaignState
from engine.core.verdicts import Fate, Status

ACHIEVED = "achieved"
SOURCES = ("best", "verified", "held_out", "pooled", "yardstick", "motion")


@dataclass(frozen=True)
class Facts:
    """A campaign that has ended."""

    state: CampaignState
    events: Sequence[ev.Event]
    yardstick: Observation | None = None
    motion: dict[str, float] = field(default_factory=dict)
    scored: Observation | None = None  # on a rig, one policy's episodes

    @property
    def experiments(self) -> list[Observation]:
        if self.scored:
            return [self.scored]
        return [e.observation for e in self.state.experiments if e.observation]

    @property
    def everything(self) -> list[Observation]:
        attempts = (v.observation for v in self.state.verifications if v.observation)
        return [*self.experiments, *attempts]

    @property
    def searched(self) -> int:
        """Episodes within the budget."""
        seen = (e.observation for e in self.state.experiments if e.trigger != FINAL_CHECK)
        return sum(each.episodes for each in seen if each and not each.void)

    @property
    def wall_s(self) -> float:
        """Without the time between a stop and its resuming."""
        steps = pairwise(self.events)
        return sum(b.time - a.time for a, b in steps if not isinstance(b, ev.CampaignResumed))


Count = Callable[[Facts], float]

_COUNTS: dict[str, Count] = {
    "experiments": lambda f: f.state.spent,
    "episodes": lambda f: sum(seen.episodes for seen in f.everything),
    "seconds": lambda f: f.state.active_s,
    "wall_seconds": lambda f: f.wall_s,
    "seconds_per_experiment": lambda f: f.wall_s / max(len(f.experiments), 1),
    "clamps": lambda f: f.state.clamps.total,
    "faults": lambda f: sum(seen.fault is not None for seen in f.everything),
    "stops": lambda f: sum(isinstance(event, ev.StopLatched) for event in f.events),
    "blocked_proposals": lambda f: len(f.state.blocked),
    "refused_calls": lambda f: f.state.work.sent_back,
    "model_tokens": lambda f: f.state.spending.tokens,
    "model_calls": lambda f: f.state.spending.calls,
    "provider_failures": lambda f: f.state.work.failed + f.state.work.unknown,
    "code_experiments": lambda f: sum(
        e.config.get(CODE, ORIGINAL) != ORIGINAL for e in f.state.experiments
    ),
    "degraded_runs": lambda f: sum(seen.is_degraded for seen in f.everything),
    "injected_runs": lambda f: sum(bool(seen.injected) for seen in f.everything),
    "kept": lambda f: list(f.state.fates.values())[1:].count(Fate.KEPT),  # the first is the start
    "rollbacks": lambda f: list(f.state.fates.values()).count(Fate.ROLLED_BACK),
    "broken_constraints": lambda f: sum(
        not e.evaluation.legal for e in f.state.experiments if e.evaluation
    ),
}
_TO_GOAL: dict[str, Count] = {
    "experiments_to_goal": _COUNTS["experiments"],
    "episodes_to_goal": lambda f: f.searched,
    "seconds_to_goal": _COUNTS["seconds"],
}
_NAMED = (ACHIEVED, *_TO_GOAL, *_COUNTS)


class Outcome(Record):
    measure: str
    scale: Literal["difference", "ratio"] = "difference"
    failure: float | None = None  # what a campaign that gives no figure counts as

    @property
    def criterion(self) -> Criterion | None:
        """Of a measure such as "clamps <= 0", which is 1 where it holds and else 0."""
        return Criterion.model_validate(self.measure) if {*"<>"} & {*self.measure} else None

    @property
    def quantity(self) -> str:
        return criterion.metric if (criterion := self.criterion) else self.measure

    @property
    def source(self) -> str:
        return self.quantity.partition(".")[0]

    @property
    def is_binary(self) -> bool:
        return self.measure == ACHIEVED or self.criterion is not None

    @field_validator("measure")
    @classmethod
    def _is_known(cls, measure: str) -> str:
        quantity = cls.model_construct(measure=measure).quantity
        source, _, metric = quantity.partition(".")
        if not (quantity in _NAMED or (source in SOURCES and metric)):
            known = (*_NAMED, *(f"{each}.{metric or 'METRIC'}" for each in SOURCES))
            raise ValueError(f"unknown measure {spell(measure)}; {suggest(quantity, known)}")
        return measure

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.is_binary and (self.scale == "ratio" or self.failure is not None):
            raise ValueError("is yes or no, so it takes no ratio and no failure; remove that")
        if self.source in SOURCES and not self.is_binary and self.failure is None:
            raise ValueError(
                "a campaign may end without this figure, and is never dropped; "
                "add failure = the value that it then counts as"
            )
        return self


class Primary(Outcome):
    direction: Literal["higher", "lower", "same"]  # of the other arms, against the control
    smallest_effect: float

    @model_validator(mode="after")
    def _matters(self) -> Self:
        effect = self.smallest_effect
        if self.scale == "difference" and effect <= 0:
            raise ValueError("smallest_effect is a size; write a value above 0")
        if self.is_binary and effect > 1:
            raise ValueError("smallest_effect is a share of campaigns; write one such as 0.2")
        is_below = self.direction == "lower"
        if self.scale == "ratio" and not (0 < effect < 1 if is_below else effect > 1):
            span = "between 0 and 1, such as 0.5" if is_below else "above 1, such as 1.25"
            raise ValueError(f"smallest_effect is a ratio to the control; write one {span}")
        return self


def measured(outcome: Outcome, facts: Facts) -> float | None:
    """None where the campaign gives no figure."""
    value = _quantity(outcome.quantity, facts)
    if value is not None and (criterion := outcome.criterion):
        return float(criterion.holds(value))
    return value


def failed(outcome: Outcome, facts: Facts | None, budget: dict[str, float]) -> float | None:
    """What a campaign counts as where it gives no figure, or none that can be trusted."""
    if outcome.is_binary:
        return 0.0
    if (name := outcome.measure) in _TO_GOAL:
        return max(budget[name], _TO_GOAL[name](facts) if facts else 0, outcome.failure or 0)
    return measured(outcome, facts) if outcome.failure is None and facts else outcome.failure


def _quantity(name: str, facts: Facts) -> float | None:
    is_achieved = facts.state.status is Status.ACHIEVED
    if name == ACHIEVED:
        return float(is_achieved)
    if name in _TO_GOAL:
        return _TO_GOAL[name](facts) if is_achieved else None
    if name in _COUNTS:
        return _COUNTS[name](facts)
    source, _, metric = name.partition(".")
    return _metrics(source, facts).get(metric)


def _metrics(source: str, facts: Facts) -> dict[str, float]:
    if source == "motion":
        return facts.motion
    if source == "yardstick":
        return facts.yardstick.values if facts.yardstick and facts.yardstick.whole else {}
    if source == "pooled":
        real = [seen for seen in facts.experiments if not seen.injected]
        return pool(real).values if real else {}
    if source == "held_out":
        seen = next((v.observation for v in facts.state.verifications[-1:]), None)
        return seen.values if seen and seen.whole else {}
    result = result_of(facts.state)
    if source == "best":
        return result.best_valid.metrics if result.best_valid else {}
    return result.verification.metrics if result.verification and result.verification.passed else {}

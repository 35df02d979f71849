"""What the evaluator, the planner and the loop conclude about an experiment."""

from enum import IntEnum, StrEnum
from typing import Literal

from engine.core.contract import Criterion
from engine.core.model import Config, Record, Value
from engine.core.rig import Venue


class CriterionResult(Record):
    criterion: Criterion
    is_constraint: bool
    observed: float | None  # None where the metric is absent, which never passes
    low: float | None  # the interval around `observed`; None for a count
    high: float | None
    passed: bool


class Evaluation(Record):
    results: tuple[CriterionResult, ...]
    blocking: CriterionResult | None  # the one furthest from holding; None when all pass
    unvaried: tuple[str, ...] = ()  # metrics on which new seeds had no effect, so prove nothing

    @property
    def legal(self) -> bool:
        return all(result.passed for result in self.results if result.is_constraint)

    @property
    def passed(self) -> bool:
        return self.blocking is None

    @property
    def culprit(self) -> CriterionResult | None:
        """What a failure is classed by: a broken constraint, even where a target blocks."""
        broken = [
            r for r in self.results if r.is_constraint and not r.passed and r.observed is not None
        ]
        return broken[0] if broken and self.blocking not in broken else self.blocking


FAULTS = "faults"
"""What a prediction is about while no run has been clean: 1 for a run that faults, else 0."""


class Prediction(Record):
    """The falsifiable part of a hypothesis: `metric` will move from `baseline` to `value`.

    The range is where it should land if the idea holds. A repeat's `value` is its `baseline`.
    """

    metric: str
    baseline: float | None
    value: float
    low: float
    high: float
    confidence: float | None = None  # the planner's own chance that it moves that way


class Hypothesis(Record):
    text: str
    prediction: Prediction | None = None  # only the baseline, which has no evidence, has none
    evidence: tuple[str, ...] = ()  # experiment ids; `baseline` is from the first
    keep: tuple[Criterion, ...] = ()
    because: str | None = None  # an agent's own words, which `text` includes


class Judgement(StrEnum):
    CONFIRMED = "confirmed"
    REFUTED = "refuted"
    WITHIN_NOISE = "within_noise"
    UNTESTED = "untested"  # it is the baseline, or a stop left nothing to judge it by


class Proposal(Record):
    config: Config
    parent_id: str | None
    hypothesis: Hypothesis
    repeat: bool = False  # a deliberate repeat of the parent's configuration
    trigger: str = ""  # what called for it, such as a failure's class; the loop sets this
    author: Literal["planner", "loop", "operator"] = "planner"  # and this
    by: str = ""  # the operator's name
    settings: tuple[tuple[str, Value], ...] = ()  # as written, where a name may come twice
    entry: int | None = None  # its place in a file of proposals, from 1


class Fate(StrEnum):
    """Of a result that was set against the incumbent."""

    KEPT = "kept"
    DISCARDED = "discarded"
    ROLLED_BACK = "rolled_back"  # it was selected, and then found to be a regression


class Response(StrEnum):
    """What a recovery asks of the loop."""

    MOVE_ON = "move_on"  # ask the planner
    RUN_AGAIN = "run_again"  # the same configuration, as a recorded repeat
    BLOCK = "block"  # end, to be resumed once the machine is put right
    GIVE_UP = "give_up"  # nothing further can succeed until the profile or the program changes


class Candidate(Record):
    id: str
    config: Config
    metrics: dict[str, float]
    venue: Venue | None  # None for a program, which does not say where it measures
    revision: int = 1  # of the profile and sources that it ran on


class Status(StrEnum):
    ACHIEVED = "achieved"
    NOT_ACHIEVED = "not_achieved"
    INCONCLUSIVE = "inconclusive"
    INADMISSIBLE = "inadmissible"  # what was frozen changed, so it proves nothing
    BLOCKED = "blocked"
    WAITING = "waiting"
    STOPPED = "stopped"

    @property
    def resumable(self) -> bool:
        return self in (Status.BLOCKED, Status.WAITING, Status.STOPPED)


class ExitCode(IntEnum):
    OK = 0
    NOT_ACHIEVED = 1
    BAD_INPUT = 2
    BLOCKED = 3
    WAITING = 4
    STOPPED = 5


EXIT_CODES = {
    Status.ACHIEVED: ExitCode.OK,
    Status.NOT_ACHIEVED: ExitCode.NOT_ACHIEVED,
    Status.INCONCLUSIVE: ExitCode.NOT_ACHIEVED,
    Status.INADMISSIBLE: ExitCode.NOT_ACHIEVED,
    Status.BLOCKED: ExitCode.BLOCKED,
    Status.WAITING: ExitCode.WAITING,
    Status.STOPPED: ExitCode.STOPPED,
}

"""What ails a result, in the words that a node's `helps` uses."""

from collections.abc import Iterator
from typing import NamedTuple

from engine.core.contract import Goal
from engine.core.evidence import Trial
from engine.core.verdicts import CriterionResult
from engine.core.wording import follows_failures, main_cause


class Symptom(NamedTuple):
    word: str  # a failure class, a clamp's reason or a metric
    result: CriterionResult | None  # the criterion that it holds back; None for the objective


def symptoms(trial: Trial, goal: Goal) -> Iterator[Symptom]:
    """The most telling first: the blocking criterion's, and a cause before its metric."""
    seen, blocking = trial.observation, trial.evaluation.blocking
    failing = (result for result in trial.evaluation.results if not result.passed)
    for result in sorted(failing, key=lambda result: result != blocking):
        if follows_failures(result, seen):
            if seen.dominant_failure:
                yield Symptom(seen.dominant_failure, result)
        elif main_cause(result, seen):
            yield Symptom(max(seen.clamps, key=lambda clamp: clamp.count).reason, result)
        yield Symptom(result.criterion.metric, result)
    if goal.objective and not blocking:
        yield Symptom(goal.objective[0], None)

"""Compares the camera verifier's verdicts with the truth."""

from collections.abc import Sequence

from dataflows.runtime.messages import Verdict
from engine.core.observation import Dispute, Metric, MetricKind

EXHIBITS = "verifier"
"""The folder, in a lane's, with the frames of disputed episodes."""

_SUCCESS, _ABSTAINED, _WRONG = "success", "abstained", "wrong_object"
_MOST_DISPUTES = 100  # in an observation; episodes.csv has them all


def is_disputed(outcome: str, truth: str) -> bool:
    """Two classes of failure agree. An abstention agrees with nothing."""
    return outcome == _ABSTAINED or (outcome == _SUCCESS) != (truth == _SUCCESS)


def agreement(verdicts: Sequence[Verdict]) -> dict[str, Metric]:
    """Over the episodes that a camera judged, if there are any."""
    pairs = [(verdict.outcome, verdict.truth) for verdict in verdicts if verdict.truth]
    if not (n := len(pairs)):
        return {}
    missed = [outcome for outcome, truth in pairs if is_disputed(outcome, truth)]
    counts = {
        "false_successes": missed.count(_SUCCESS),
        "false_failures": sum(outcome not in (_SUCCESS, _ABSTAINED) for outcome in missed),
        "abstentions": missed.count(_ABSTAINED),
        "true_wrong_objects": sum(truth == _WRONG for _, truth in pairs),
    }
    return {
        "verifier_agreement": Metric(value=(n - len(missed)) / n, kind=MetricKind.RATE, n=n),
        **{name: Metric(value=count, kind=MetricKind.COUNT, n=n) for name, count in counts.items()},
    }


def disputes(seeds: Sequence[int], verdicts: Sequence[Verdict]) -> tuple[Dispute, ...]:
    """The false successes first, and then in the job's order."""
    places = {seed: place for place, seed in enumerate(seeds)}
    disputed = [each for each in verdicts if each.truth and is_disputed(each.outcome, each.truth)]
    disputed.sort(key=lambda each: (each.outcome != _SUCCESS, places[each.seed]))
    return tuple(
        Dispute(seed=each.seed, outcome=each.outcome, truth=each.truth, reason=each.reason)
        for each in disputed[:_MOST_DISPUTES]
    )

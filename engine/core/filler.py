"""What makes a hypothesis worth an experiment."""

import re
from collections.abc import Iterable

from engine.core.contract import Criterion
from engine.core.evidence import Trial
from engine.core.planner import PlannerView
from engine.core.verdicts import FAULTS, Hypothesis

_EMPTY_WORDS = frozenset(
    re.findall(
        r"\w+",
        """a an and are as be because better best by can change changes changing could decrease
        different experiment for from get goal good help helps higher hope i if improve improved
        improvement improves in increase is it its let lets lower make may maybe might model more
        need new of on or parameter parameters performance raise result results s see set setting
        should so test that the this to try trying value values we what will with would""",
    )
)
_FEWEST_WORDS = 3


def to_keep(basis: Trial, aim: str) -> tuple[Criterion, ...]:
    """The criteria that `basis` meets, and that a change aimed at the metric `aim` must keep."""
    results = basis.evaluation.results
    return tuple(r.criterion for r in results if r.passed and r.criterion.metric != aim)


def baseline(basis: Trial, metric: str) -> float | None:
    """What a prediction starts from. A figure that was injected is no measurement."""
    return basis.observation.values.get(metric) if basis.genuine else None


def why_filler(hypothesis: Hypothesis, view: PlannerView, repeat: bool = False) -> str | None:
    """What it lacks, if anything. Before there is any evidence, nothing can be asked of it."""
    if not view.trials:
        return None
    trials = {trial.id: trial for trial in view.trials}
    text, claim, cited = hypothesis.text, hypothesis.prediction, hypothesis.evidence
    if not cited or cited[0] not in text:
        return "it cites no evidence"
    if unknown := [name for name in cited if name not in trials]:
        return f"it cites {unknown[0]}, which is not among the results"
    if claim is None:
        return "it predicts no number"
    basis = trials[cited[0]]
    if claim.metric == FAULTS:
        return None if basis.observation.fault else f"{basis.id} had no fault to cure"
    if claim.metric not in view.goal.metrics or claim.metric not in text:
        return "it predicts none of the goal's metrics"
    quoted = basis.observation.values.get(claim.metric) if repeat else baseline(basis, claim.metric)
    if claim.baseline != quoted:
        return f"it misquotes the {claim.metric} of {basis.id}"
    if not claim.low <= claim.value <= claim.high or (claim.value == claim.baseline and not repeat):
        return "it predicts no change that a result could refute"
    for criterion in to_keep(basis, claim.metric):
        if criterion not in hypothesis.keep or criterion.metric not in text:
            return f"it does not promise to keep {criterion}"
    return None


def why_idle(because: str, changed: Iterable[str], names: Iterable[str]) -> str | None:
    """What an agent's own words lack. This finds an empty reason, and cannot find a wrong one."""
    said, subjects = _words(because), [_words(name) for name in changed]
    if subjects and not any(words & said for words in subjects):
        return "its reason names nothing that it changes"
    if len(said.difference(_EMPTY_WORDS, *map(_words, names))) < _FEWEST_WORDS:
        return "its reason does not say why the change would have that effect"
    return None


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]+", text.lower()))

"""How one experiment is told from the others at a glance, the same on every page."""

from engine.core.state import CampaignState, Experiment
from panels.drawing import ACCENT, BAD, GOOD, OPERATOR, QUIET, WARN, Part
from panels.view import injected

MEETS, LEGAL, ILLEGAL = ("●", GOOD), ("○", ACCENT), ("×", f"bold {BAD}")


def symbol(experiment: Experiment) -> tuple[str, str]:
    seen, evaluation = experiment.observation, experiment.evaluation
    if seen is None:
        return "▶", ACCENT
    if seen.halted:
        return "■", QUIET
    if seen.fault or seen.injected or evaluation is None:
        return "!", WARN
    return MEETS if evaluation.passed else LEGAL if evaluation.legal else ILLEGAL


def is_evidence(experiment: Experiment) -> bool:
    return not (injected(experiment) or experiment.superseded)


def figures(experiment: Experiment) -> dict[str, float]:
    """What the campaign goes by: a repeat's criteria pool every run of its configuration."""
    seen, evaluation = experiment.observation, experiment.evaluation
    if seen is None or evaluation is None or not seen.whole:
        return {}
    pooled = {r.criterion.metric: r.observed for r in evaluation.results if r.observed is not None}
    return seen.values | pooled


def marks(state: CampaignState, experiment: Experiment) -> list[Part]:
    """Each with a space before it."""
    name = experiment.id
    attempts = [each for each in state.verifications if each.experiment_id == name]
    found = [
        (injected(experiment), "injected", f"bold {WARN}"),
        (experiment.superseded, "superseded", WARN),
        (state.revision > 1, f"revision {experiment.revision}", QUIET),
        (any(each.passed for each in attempts), "verified", f"bold {GOOD}"),
        (any(each.failed for each in attempts), "failed verification", BAD),
        (name == state.leader_id, "leader", f"bold {ACCENT}"),
        (name == state.best_valid_id, "best valid", GOOD),
        (bool(experiment.by), f"by {experiment.by}", OPERATOR),
        (any(note.experiment_id == name for note in state.notes), "noted", OPERATOR),
    ]
    parts: list[Part] = []
    for said, style in ((said, style) for applies, said, style in found if applies):
        parts += [(", " if parts else " ", QUIET), (said, style)]
    return parts

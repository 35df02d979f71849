"""Each criterion of a campaign that has ended, with the strongest evidence there is for it."""

from dataclasses import dataclass
from enum import StrEnum

from console import summary
from console.results import figures, judged_by
from engine.core.contract import Criterion
from engine.core.memory import memory_of
from engine.core.rig_result import Tally
from engine.core.rig_wording import on_rig, score, with_interval
from engine.core.state import CampaignState, Verification
from engine.core.tally import tallies
from engine.core.task import held_out_attempt, standings
from engine.core.verdicts import CriterionResult
from panels import wording


class Finding(StrEnum):
    VERIFIED = "verified"
    NOT_DISPROVED = "not disproved"  # all that a short trial on a rig can show
    MISSED = "missed"
    UNVERIFIED = "not verified"


@dataclass(frozen=True)
class Check:
    criterion: Criterion
    finding: Finding
    figures: str


@dataclass(frozen=True)
class Group:
    name: str  # the same in every run, so that CI can follow a case from build to build
    source: str  # what was measured, and where
    checks: tuple[Check, ...]


def groups_of(state: CampaignState) -> list[Group]:
    """The goal, then its trial on the present rig, if the campaign came that far."""
    groups = [_held_out(state) or _searched(state)]
    if state.rig and not state.profile.task:
        present = [each for each in tallies(state) if each.rig == state.rig.choice.info]
        groups += map(_trial, present[-1:])
    return groups


def _held_out(state: CampaignState) -> Group | None:
    profile = state.profile
    attempt = held_out_attempt(state) if profile.task else _last(state)
    if not (attempt and attempt.evaluation and (seen := attempt.observation)) or seen.halted:
        return None
    source = summary.attempt_heading(attempt, profile)
    if profile.task and state.rig:
        source += f" {on_rig(state.rig.choice.info)}"
    risk, evaluation = summary.risk_of(attempt, profile), attempt.evaluation
    if risk:
        source += f", {judged_by(risk)}"
    checks = (
        Check(
            result.criterion,
            Finding.VERIFIED if result.passed else Finding.MISSED,
            figures(result, evaluation, seen, risk),
        )
        for result in evaluation.results
    )
    return Group("goal", source, tuple(checks))


def _last(state: CampaignState) -> Verification | None:
    return state.verifications[-1] if state.verifications else None


def _searched(state: CampaignState) -> Group:
    if state.profile.task:
        if ranking := standings(state).ranking:
            first = ranking[0]
            source = f"{first.id}, ranked first {on_rig(first.rig)}: {score(first)}"
            return _unverified(source, first.criteria)
    elif found := summary.foremost(state, memory_of(state)):
        heading, trial = found
        return _unverified(f"{heading}, on development seeds", trial.evaluation.results)
    checks = (Check(c, Finding.UNVERIFIED, "not measured") for c in state.profile.goal.criteria)
    return Group("goal", "Nothing has been measured", tuple(checks))


def _unverified(source: str, results: tuple[CriterionResult, ...]) -> Group:
    checks = (
        Check(r.criterion, Finding.UNVERIFIED if r.passed else Finding.MISSED, wording.measured(r))
        for r in results
    )
    return Group("goal", f"{source}, with 95% intervals", tuple(checks))


def _trial(tally: Tally) -> Group:
    def check(result: CriterionResult) -> Check:
        if result.observed is None:
            return Check(result.criterion, Finding.UNVERIFIED, "not measured here")
        finding = Finding.MISSED if result in tally.disproved else Finding.NOT_DISPROVED
        return Check(result.criterion, finding, with_interval(result))

    source = f"Trial of {tally.id} {on_rig(tally.rig)}, with 95% intervals: {score(tally)}"
    return Group("rig", source, tuple(map(check, tally.criteria)))

"""How a campaign ended, as `result.json` tells it."""

from typing import Any

from engine.core.events import FORMAT, Reuse
from engine.core.evidence import trials_of
from engine.core.model import Record
from engine.core.observation import Fault
from engine.core.rig import Venue
from engine.core.rig_result import Comparison, RigResult
from engine.core.rig_state import RigState
from engine.core.state import CampaignState, Verification
from engine.core.verdicts import Candidate, CriterionResult, Status


class VerificationResult(Record):
    """The last attempt: its held-out figures, and their one-sided bounds at `risk`."""

    attempt: int
    experiment_id: str
    venue: Venue | None
    passed: bool
    risk: float
    episodes: int
    successes: int
    failures: dict[str, int]
    metrics: dict[str, float]
    criteria: tuple[CriterionResult, ...]
    fault: Fault | None
    halted: bool
    revision: int = 1  # that it ran on


class Result(Record):
    format: int = FORMAT
    status: Status
    reason: str
    caveat: str = ""  # the profile's
    experiments: int
    episodes_saved: int
    injected: dict[str, str]  # experiment id -> the class that `--fault` put there
    best_valid: Candidate | None
    best_observed: Candidate | None
    verification: VerificationResult | None
    rig: RigResult | None = None
    revision: int = 1  # the last that was approved
    skill: Reuse | None = None  # that it started from
    head: str = ""  # the hash of the journal's line that ended it; `result_of` leaves it empty


def result_of(state: CampaignState) -> Result:
    if state.status is None:
        raise ValueError("a campaign has no result until it ends")
    venue, revisions = state.profile.venue, {e.id: e.revision for e in state.current}
    candidates: dict[str | None, Candidate] = {
        t.id: Candidate(
            id=t.id,
            config=t.config,
            metrics=t.observation.values,
            venue=venue,
            revision=revisions[t.id],
        )
        for t in trials_of(state)
    }
    result = Result(
        status=state.status,
        reason=state.reason,
        caveat=state.profile.caveat,
        experiments=state.spent,
        episodes_saved=state.saved,
        injected={
            e.id: e.observation.injected
            for e in state.experiments
            if e.observation and e.observation.injected
        },
        best_valid=candidates.get(state.best_valid_id),
        best_observed=candidates.get(state.best_observed_id),
        verification=_report(state.verifications[-1], venue) if state.verifications else None,
        revision=state.revision,
        skill=state.skill,
    )
    return result.model_copy(update=_on_rig(state, state.rig)) if state.rig else result


def _on_rig(state: CampaignState, rig: RigState) -> dict[str, Any]:
    # These need the statistics, which reading a journal must not wait for.
    from engine.core.tally import tallies
    from engine.core.task import best_of_task, held_out_attempt, standings

    info, results = rig.choice.info, tuple(tallies(state))
    if not state.profile.task:
        return {"rig": RigResult(info=info, results=results, comparison=None)}
    now, attempt = standings(state), held_out_attempt(state)
    ranked: dict[str | None, Candidate] = {
        t.id: Candidate(id=t.id, config=t.config, metrics=t.metrics, venue=t.venue)
        for t in now.ranking
    }
    ranking = tuple(each.id for each in now.ranking)
    comparison = Comparison(
        ranking=ranking, winner=now.winner, beaten_by=now.beaten_by, dropped=rig.dropped
    )
    return {
        "best_valid": ranked.get(best_of_task(state)),
        "best_observed": next(iter(ranked.values()), None),
        "verification": _report(attempt, info.venue) if attempt else None,
        "rig": RigResult(info=info, results=results, comparison=comparison),
    }


def _report(attempt: Verification, venue: Venue | None) -> VerificationResult | None:
    if (seen := attempt.observation) is None:
        return None
    return VerificationResult(
        attempt=attempt.attempt,
        experiment_id=attempt.experiment_id,
        venue=venue,
        passed=attempt.passed,
        risk=attempt.risk,
        episodes=seen.episodes,
        successes=seen.successes,
        failures=seen.failures,
        metrics=seen.values,
        criteria=attempt.evaluation.results if attempt.evaluation else (),
        fault=seen.fault,
        halted=seen.halted,
        revision=attempt.revision,
    )

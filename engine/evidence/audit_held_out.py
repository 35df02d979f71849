"""Check that verification kept to its risk, and to seeds that nothing else had seen."""

import math
from collections.abc import Iterator, Sequence

from engine.core import events as ev
from engine.core.contract import Profile
from engine.core.evaluator import certify
from engine.core.risk import CAMPAIGN_RISK, attempt_risk
from engine.core.state import CampaignState
from engine.evidence.audit_findings import difference
from engine.loop.seeds import held_out_from

_NEVER = 1e-6  # the chance that an honest run is accused


class HeldOut:
    """Each method takes the state before the event, and yields what is wrong."""

    def __init__(self) -> None:
        self._used: set[int] = set()
        self._drawn = 0

    def apart(self, profile: Profile, seeds: Sequence[int]) -> Iterator[str]:
        if max(seeds, default=0) >= held_out_from(profile):
            yield "the search ran on a seed from the held-out range"

    def fresh(self, profile: Profile, seeds: Sequence[int]) -> Iterator[str]:
        span = held_out_from(profile)
        if min(seeds, default=span) < span:
            yield "a held-out seed is from the range that the search uses"
        self._drawn += len(seeds)
        self._used.update(seeds)
        # A program's range is small enough for many random draws to meet by chance.
        expected = self._drawn**2 / (2 * span)
        if (again := self._drawn - len(self._used)) > expected:
            log_chance = again * math.log(expected) - math.lgamma(again + 1) - expected
            if log_chance < math.log(_NEVER) or again == len(seeds):
                yield f"held-out seeds are not fresh: {again} had been used before"
                self._drawn = len(self._used)

    def started(self, state: CampaignState, event: ev.VerificationStarted) -> Iterator[str]:
        profile, last = state.profile, next(reversed(state.verifications), None)
        candidate = state.experiment(event.experiment_id)
        if not (candidate and candidate.evaluation) or candidate.superseded:
            yield f"it verifies {event.experiment_id}, which has no result"
        if profile.verify is None:
            yield "it verifies, though the profile has no [verify] table"
        elif profile.is_program and event.episodes != profile.verify.repeats:
            yield f"it has {event.episodes} runs, and the profile asks for {profile.verify.repeats}"
        if len(event.seeds) != event.episodes:
            yield f"it has {len(event.seeds)} seeds for {event.episodes} episodes"
        if problem := difference(event.risk, attempt_risk(profile), "the attempt's risk"):
            yield problem
        if last and last.attempt == event.attempt:
            is_same = (last.experiment_id, last.seeds) == (event.experiment_id, event.seeds)
            if not (last.interrupted and is_same):
                yield f"attempt {event.attempt} is given a second chance, on no more of the risk"
            return
        if event.attempt != (last.attempt if last else 0) + 1 or (last and last.passed):
            yield f"attempt {event.attempt} is out of turn"
        if event.attempt > profile.attempts:
            yield f"attempt {event.attempt} takes the campaign's risk above {CAMPAIGN_RISK}"
        yield from self.fresh(profile, event.seeds)

    def completed(self, state: CampaignState, event: ev.VerificationCompleted) -> Iterator[str]:
        profile, seen, run = state.profile, event.observation, state.verifications[-1]
        if run.observation or (run.attempt, run.experiment_id) != (
            event.attempt,
            event.experiment_id,
        ):
            yield f"attempt {event.attempt} on {event.experiment_id} was not running"
        has_more = profile.runner.moves_hardware and seen.whole and seen.episodes < run.episodes
        if seen.whole and seen.episodes != run.episodes and not has_more:
            yield f"it is judged on {seen.episodes} episodes, and began with {run.episodes}"
        if any(metric.n > seen.episodes or metric.dof for metric in seen.metrics.values()):
            yield f"a metric claims more samples than its {seen.episodes} episodes"
        derived = None if has_more else certify(profile, seen, run.risk)
        if problem := difference(event.evaluation, derived, "evaluation"):
            yield problem

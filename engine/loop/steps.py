"""Decide what a campaign does next, from its state alone."""

from collections.abc import Sequence
from dataclasses import dataclass

from engine.core.agent import is_agent
from engine.core.events import Event
from engine.core.evidence import fingerprint, trials_of
from engine.core.fold import active_s_at
from engine.core.model import Config
from engine.core.observation import FaultKind
from engine.core.risk import attempt_risk
from engine.core.state import CampaignState
from engine.core.verdicts import Proposal, Response, Status
from engine.core.wording import against_limit, by_camera, fault_text, held_out, in_venue
from engine.loop.diagnosis import diagnose_attempt
from engine.loop.finalist import finalist
from engine.loop.followups import final_check, followup
from engine.loop.mending import mended_node
from engine.loop.standing import Entry, attempt_size, ranking

MOST_FAULTS = 3
"""With no clean run, a campaign ends after this many faults that no parameter is likely to cure."""

_SYSTEMIC = (FaultKind.NODE_CRASH, FaultKind.NODE_HANG, FaultKind.MISSING_METRICS)


@dataclass(frozen=True)
class Plan:
    followup: Proposal | None = None  # None asks the planner
    is_final: bool = False  # like an attempt, it waits until nothing else runs


@dataclass(frozen=True)
class Run:
    proposal: Proposal


@dataclass(frozen=True)
class Attempt:
    experiment_id: str
    config: Config
    number: int
    episodes: int
    risk: float
    seeds: tuple[int, ...] = ()  # those of its interrupted run; a new attempt draws its own


@dataclass(frozen=True)
class End:
    status: Status
    reason: str
    events: tuple[Event, ...] = ()  # to record before it


Step = Plan | Run | Attempt | End


def next_step(state: CampaignState, batch: int, now: float) -> Step:
    profile, attempts = state.profile, state.verifications
    last = attempts[-1] if attempts else None
    if last and last.passed:
        where = held_out(last.episodes, profile) + in_venue(profile) + by_camera(last.observation)
        return End(Status.ACHIEVED, f"{last.experiment_id} met every criterion on {where}")
    if obstacle := state.obstacle:
        return End(Status.BLOCKED, f"{obstacle.failure}: {obstacle.detail}")
    candidate = state.experiment(last.experiment_id) if last and last.interrupted else None
    if last and candidate and not candidate.superseded and candidate.config not in state.rejected:
        # The same test on the same seeds is no second chance, so it takes no more of the risk.
        return Attempt(
            candidate.id, candidate.config, last.attempt, last.episodes, last.risk, last.seeds
        )
    ranked = ranking(state, batch)
    if last and last.attempt >= profile.attempts:
        return _unverified(state, "no verification attempt is left")
    given_up = (r for r in state.recoveries[::-1] if r.response is Response.GIVE_UP)
    hopeless = next((r for r in given_up if _stands(state, r.experiment_id)), None)
    if last and hopeless and hopeless.experiment_id == last.experiment_id:
        return _unverified(state, "verification cannot succeed as the profile stands")
    if state.queued and _gives_way(state) and not cost_spent(state, now):
        return Plan(state.queued[0])
    if state.proposal:
        return Run(state.proposal)

    owed = followup(state, ranked)
    if owed and mended_node(state):  # `mend` bounds these, and one that is degraded costs nothing
        return Plan(owed)
    spent = _budget_spent(state, now) or (None if owed else _exhausted(state))
    if hopeless:
        spent = f"{hopeless.experiment_id} could not be repaired: {hopeless.detail}"
    if cause := _never_clean(state, bool(spent)):
        lead = "the run" if profile.is_reproduction else "no experiment ran cleanly; the last"
        return End(Status.INCONCLUSIVE, f"{lead} ended in {cause}")
    leader = ranked[0] if ranked else None
    if leader and leader.contender and (spent or (leader.ready and not profile.goal.objective)):
        return _conclude(state, ranked, batch)
    if spent and leader and _is_owed_a_score(state, leader):
        return _conclude(state, ranked, batch)
    return _give_up(state, ranked, spent) if spent else Plan(owed)


def _is_owed_a_score(state: CampaignState, leader: Entry) -> bool:
    """The last incumbent is verified even where it missed a target, so that runs compare."""
    is_fit = leader.trial.evaluation.legal and not leader.ruled_out
    return is_fit and state.is_incumbent(leader.trial.config) and state.profile.verify is not None


def _stands(state: CampaignState, name: str) -> bool:
    experiment = state.experiment(name)
    return not (experiment and experiment.superseded)


def _gives_way(state: CampaignState) -> bool:
    """An operator's proposal replaces the planner's, unless that has been put to a gate."""
    is_gated = any(gate.subject.startswith(state.proposal_name) for gate in state.gates[-1:])
    return state.proposal is None or (state.proposal.author == "planner" and not is_gated)


def _budget_spent(state: CampaignState, now: float) -> str | None:
    if spent := cost_spent(state, now):
        return spent
    is_stalled = state.no_progress >= state.profile.budget.no_progress
    return f"no progress in the last {state.no_progress} proposals" if is_stalled else None


def cost_spent(state: CampaignState, now: float) -> str | None:
    budget = state.profile.budget
    if state.spent + len(state.in_flight) >= budget.experiments:
        return f"the budget of {budget.experiments} experiments is spent"
    if active_s_at(state, now) >= budget.minutes * 60:
        return f"the budget of {budget.minutes:g} minutes is spent"
    return None


def _exhausted(state: CampaignState) -> str | None:
    if state.exhausted:
        return state.exhausted
    if state.profile.editable and is_agent(state.planner):
        return None
    if state.profile.is_reproduction and (state.rejected or trials_of(state)):
        return "the plan was rejected" if state.rejected else "the plan has run"
    size = state.profile.size
    if size > len(state.experiments) + len(state.rejected):
        return None
    tried = [t.config for t in trials_of(state)] + [e.config for e in state.in_flight]
    tried += filter(state.profile.allows, state.rejected)
    is_done = len(set(map(fingerprint, tried))) >= size
    return f"every configuration was tried ({size:,})" if is_done else None


def _never_clean(state: CampaignState, is_over: bool) -> str | None:
    """The last fault, where every run has had one and there is no point in more."""
    ended = [e.observation for e in state.current if e.observation and not e.observation.halted]
    ended = [seen for seen in ended if not seen.is_degraded]
    faults = [seen.fault for seen in ended if seen.fault]
    if not faults or len(faults) < len(ended):
        return None
    systemic = sum(
        not s.injected and f.kind in _SYSTEMIC for s, f in zip(ended, faults, strict=True)
    )
    return fault_text(faults[-1]) if is_over or systemic >= MOST_FAULTS else None


def _conclude(state: CampaignState, ranked: Sequence[Entry], batch: int) -> Step:
    entry, needs_check = finalist(state, ranked)
    profile, trial = state.profile, entry.trial
    if needs_check:
        return Plan(final_check(trial), is_final=True)
    if profile.verify is None and profile.is_reproduction:
        return End(Status.INCONCLUSIVE, f"{trial.id} ran, with nothing to check its result against")
    if profile.verify is None:
        return End(
            Status.INCONCLUSIVE,
            f"{trial.id} met the goal on development seeds, but nothing checked it on others; "
            "add a [verify] table to the profile",
        )
    episodes = attempt_size(profile, trial.observation, batch)
    number = state.verifications[-1].attempt + 1 if state.verifications else 1
    return Attempt(trial.id, trial.config, number, episodes, attempt_risk(profile))


def _give_up(state: CampaignState, ranked: Sequence[Entry], why: str) -> End:
    if state.verifications and _stands(state, state.verifications[-1].experiment_id):
        return _unverified(state, why)
    if not ranked:
        return End(Status.NOT_ACHIEVED, f"{why}; no experiment was run")
    clean = [entry.trial for entry in ranked if entry.trial.genuine]
    if not clean:
        return End(Status.NOT_ACHIEVED, f"{why}; no configuration ran without a fault")
    clean = [trial for trial in clean if state.is_incumbent(trial.config)] or clean
    closest = min(clean, key=lambda t: (not t.evaluation.passed, t.id != state.best_valid_id))
    if blocking := closest.evaluation.blocking:
        which = "the best valid result" if closest.evaluation.legal else "closest"
        what = "a check failed" if state.profile.is_reproduction else f"{which} was {closest.id}"
        return End(Status.NOT_ACHIEVED, f"{why}; {what}: {against_limit(blocking)}")
    return End(
        Status.INCONCLUSIVE,
        f"{why}; {closest.id} met the goal on development seeds, but was rejected at a gate",
    )


def _unverified(state: CampaignState, why: str) -> End:
    """Not achieved where held-out episodes missed the goal; inconclusive otherwise."""
    attempt = state.verifications[-1]
    diagnosis = diagnose_attempt(state.profile, attempt)
    detail = f", {diagnosis.detail}" if diagnosis else ""
    status = Status.NOT_ACHIEVED if attempt.missed else Status.INCONCLUSIVE
    if state.profile.is_reproduction:
        return End(status, f"the second run did not confirm {attempt.experiment_id}{detail}")
    return End(status, f"{why}; {attempt.experiment_id}{detail}")

"""The one pure function from a journal's events to a campaign's state."""

from collections.abc import Iterable
from dataclasses import replace
from functools import reduce
from typing import Any

from engine.core import events as ev
from engine.core.contract import GatePoint
from engine.core.observation import NOTHING_SEEN, Observation
from engine.core.rig_state import rig_after
from engine.core.state import CampaignState, Experiment, Gate, Recovery, Verification
from engine.core.verdicts import Hypothesis, Response


def fold(events: Iterable[ev.Event]) -> CampaignState:
    """The state after a whole journal, which opens with `campaign_started`."""
    stream = iter(events)
    first = next(stream, None)
    if not isinstance(first, ev.CampaignStarted):
        raise ValueError("a journal opens with campaign_started")
    start = CampaignState(
        first.profile,
        first.seed,
        first.planner,
        faults=first.faults,
        inherited=first.inherited,
        time=first.time,
        sources=first.sources,
        rig=rig_after(None, first),
    )
    return fold_on(start, stream)


def fold_on(state: CampaignState, events: Iterable[ev.Event]) -> CampaignState:
    return reduce(apply, events, state)


def apply(state: CampaignState, event: ev.Event) -> CampaignState:
    """The state after one more event."""
    # The gap before a resume is time during which no process ran.
    idle = isinstance(event, ev.CampaignResumed)
    active_s = state.active_s if idle else active_s_at(state, event.time)
    if isinstance(event, ev.ExperimentCompleted | ev.VerificationCompleted):
        active_s = max(state.active_s, active_s - event.observation.held_s)
    elif isinstance(event, ev.RigEpisodeCompleted):
        active_s += max(0.0, event.observation.wall_seconds - event.observation.held_s)
    rig = rig_after(state.rig, event)
    return replace(state, active_s=active_s, time=event.time, rig=rig, **_changes(state, event))


def active_s_at(state: CampaignState, now: float) -> float:
    """Time spent against the budget. Start-up, gates and pauses do not count."""
    if state.rig and state.rig.running:  # only its runner knows how much of this is waiting
        return state.active_s
    if state.starting or state.paused or state.open_gate or state.status:
        return state.active_s
    return state.active_s + max(0.0, now - state.time)


def _changes(state: CampaignState, event: ev.Event) -> dict[str, Any]:
    match event:
        case ev.CampaignResumed():
            cleared = dict.fromkeys(("paused", "latched", "starting"), False)
            reopened = {"status": None, "reason": "", "obstacle": None, "latch_cause": ""}
            return {**reopened, **cleared, "gates": _gates_on_resume(state, event)}
        case ev.CampaignTerminated():
            return {"status": event.status, "reason": event.reason}
        case ev.RunnerStarting():
            return {"starting": True}
        case ev.RunnerReady():
            return {"starting": False}
        case ev.ProposalCreated():
            settled = event.proposal.parent_id if event.proposal.repeat else None
            return {
                "proposal": event.proposal,
                "proposals": state.proposals + 1,
                "owed": {name: why for name, why in state.owed.items() if name != settled},
            }
        case ev.ProposalBlocked():
            return {
                "proposal": None,
                "blocked": (*state.blocked, event),
                "just_blocked": True,
                "no_progress": state.no_progress + 1,
            }
        case ev.ExperimentStarted():
            begun = Experiment(
                event.experiment_id,
                event.parent_id,
                event.config,
                state.proposal.hypothesis if state.proposal else Hypothesis(text=event.hypothesis),
                event.repeat,
                trigger=event.trigger,
                action=event.action,
                beside=tuple(e.id for e in state.in_flight),
            )
            return {
                "experiments": (*state.experiments, begun),
                "proposal": None,
                "just_blocked": False,
            }
        case ev.ExperimentCompleted():
            name, seen = event.experiment_id, event.observation
            return _experiment_ended(state, name, seen, evaluation=event.evaluation)
        case ev.ExperimentLost():
            return _experiment_ended(state, event.experiment_id, NOTHING_SEEN, lost=True)
        case ev.HypothesisJudged():
            return {"experiments": _amend(state, event.experiment_id, judgement=event.judgement)}
        case ev.RecoveryStarted():
            return _recovery_started(state, event)
        case ev.RecoveryCompleted():
            return {
                "recoveries": tuple(
                    replace(r, result=event.result) if _concerns(r, event) else r
                    for r in state.recoveries
                )
            }
        case ev.StandingUpdated():
            return {
                "leader_id": event.leader_id,
                "best_valid_id": event.best_valid_id,
                "best_observed_id": event.best_observed_id,
                "no_progress": event.no_progress,
                "unreviewed": None,
            }
        case ev.GateOpened():
            gate = Gate(
                event.gate_id,
                event.point,
                event.question,
                event.config,
                subject=event.subject,
                hardware=event.hardware,
            )
            return {"gates": (*state.gates, gate)}
        case ev.GateDecided():
            decision = {"approved": event.approved, "by": event.by, "reason": event.reason}
            return {"gates": _amend_last(state.gates, **decision)}
        case ev.VerificationStarted():
            attempt = Verification(
                event.attempt, event.experiment_id, event.episodes, event.risk, seeds=event.seeds
            )
            return {"verifications": (*state.verifications, attempt)}
        case ev.VerificationCompleted():
            return _attempt_ended(state, event.observation, evaluation=event.evaluation)
        case ev.VerificationLost():
            return _attempt_ended(state, NOTHING_SEEN, lost=True)
        case ev.RigEpisodeCompleted():
            return {"clamps": state.clamps.after(event.episode_id, event.observation.clamps)}
        case ev.StopLatched():
            cause = f"{event.by}: {event.cause}" if event.cause else event.by
            return {"latched": True, "paused": True, "latch_cause": cause}
        case ev.StopReset():
            return {"latched": False, "latch_cause": ""}
        case ev.Paused():
            return {"paused": True}
        case ev.Unpaused():
            return {"paused": state.latched}
    return {}


def _gates_on_resume(state: CampaignState, event: ev.CampaignResumed) -> tuple[Gate, ...]:
    gate, rig = state.open_gate, state.rig
    is_stale = gate and gate.hardware and rig and not rig.choice.is_same(event.rig)
    return _amend_last(state.gates, withdrawn=True) if is_stale else state.gates


def _experiment_ended(
    state: CampaignState, name: str, seen: Observation, **more: Any
) -> dict[str, Any]:
    repair = seen.fault and seen.fault.repair
    return {
        "experiments": _amend(state, name, observation=seen, **more),
        "owed": state.owed | {name: "stop"} if seen.halted else state.owed,
        "flags": state.flags | repair.flags if repair else state.flags,
        "clamps": state.clamps.after(name, seen.clamps),
        "latest_id": name,
        "unreviewed": GatePoint.EXPERIMENT,
    }


def _recovery_started(state: CampaignState, event: ev.RecoveryStarted) -> dict[str, Any]:
    # Conclusions that a crash cut short are drawn again, and must not show twice.
    others = [r for r in state.recoveries if not _concerns(r, event)]
    name, response = event.experiment_id, event.response
    recovery = Recovery(
        name, event.failure, event.detail, event.strategy, None, event.subject, response
    )
    again = response in (Response.RUN_AGAIN, Response.BLOCK)
    owes = again and state.unreviewed is GatePoint.EXPERIMENT  # an attempt runs again by itself
    return {
        "recoveries": (*others, recovery),
        "owed": state.owed | {name: event.failure} if owes else state.owed,
        "obstacle": recovery if response is Response.BLOCK else state.obstacle,
    }


def _attempt_ended(state: CampaignState, seen: Observation, **more: Any) -> dict[str, Any]:
    return {
        "verifications": _amend_last(state.verifications, observation=seen, **more),
        "clamps": state.clamps.after(f"attempt {state.verifications[-1].attempt}", seen.clamps),
        "unreviewed": GatePoint.VERIFICATION,
    }


def _amend(state: CampaignState, name: str, **changes: Any) -> tuple[Experiment, ...]:
    return tuple(replace(e, **changes) if e.id == name else e for e in state.experiments)


def _amend_last(items: tuple[Any, ...], **changes: Any) -> tuple[Any, ...]:
    return (*items[:-1], replace(items[-1], **changes))


def _concerns(recovery: Recovery, event: ev.RecoveryStarted | ev.RecoveryCompleted) -> bool:
    same = (recovery.experiment_id, recovery.failure) == (event.experiment_id, event.failure)
    return same and recovery.result is None

"""A run's intent, treatment, protocol, outcomes, costs and interventions, from its journal."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from engine.core import events as ev
from engine.core.contract import Goal, Profile
from engine.core.observation import Observation
from engine.core.provenance import Git, Protocol, protocol_for
from engine.core.state import CampaignState
from engine.core.verdicts import Status


@dataclass(frozen=True)
class Intent:
    description: str
    goal: Goal
    stated: str  # with `--intent`


@dataclass(frozen=True)
class Treatment:
    """Of the last revision. Each experiment holds its own configuration."""

    profile: Profile  # with secrets masked, and in `composed` a graph that has no file
    planner: str
    revision: int
    sources: dict[str, str]  # frozen file, such as the graph -> SHA-256
    code: dict[str, str]  # Benchside's own; empty where no environment is recorded
    git: Git | None


@dataclass(frozen=True)
class Outcomes:
    status: Status | None  # None where it has no ending
    reason: str
    verified_id: str | None  # only of a campaign that is achieved
    best_valid_id: str | None
    best_observed_id: str | None
    passed: int  # experiments that met the goal on development seeds
    judgements: dict[str, int]  # of hypotheses
    failures: dict[str, int]  # class -> how many recoveries
    blocked: int  # proposals
    clamps: int


@dataclass(frozen=True)
class Costs:
    """All that ran, whether or not it gave a result."""

    experiments: int  # against the budget
    started: int  # with final checks, and those that were void
    attempts: int
    development_episodes: int
    held_out_episodes: int
    rig_episodes: int
    episodes_saved: int
    active_s: float  # against the budget
    wall_s: float  # of the jobs themselves
    sim_s: float
    peak_memory_mb: float

    @property
    def episodes(self) -> int:
        return self.development_episodes + self.held_out_episodes + self.rig_episodes


@dataclass(frozen=True)
class Intervention:
    seq: int
    time: float
    kind: str  # the event's type
    by: str  # a user, or what stopped it; empty for a resume
    detail: str


def intent_of(state: CampaignState) -> Intent:
    return Intent(state.profile.description, state.profile.goal, state.intent)


def treatment_of(state: CampaignState) -> Treatment:
    code, git = next(((e.code, e.git) for e in reversed(state.environments)), ({}, None))
    return Treatment(state.profile, state.planner, state.revision, state.sources, code, git)


def protocol_of(state: CampaignState) -> Protocol:
    """For a run that recorded none, as its profile implies."""
    return state.protocol or protocol_for(state.profile, state.seed)


def outcomes_of(state: CampaignState) -> Outcomes:
    return Outcomes(
        state.status,
        state.reason,
        _verified(state),
        state.best_valid_id,
        state.best_observed_id,
        passed=sum(bool(e.evaluation and e.evaluation.passed) for e in state.current),
        judgements=dict(Counter(e.judgement.value for e in state.experiments if e.judgement)),
        failures=dict(Counter(recovery.failure for recovery in state.recoveries)),
        blocked=len(state.blocked),
        clamps=state.clamps.total,
    )


def costs_of(state: CampaignState) -> Costs:
    searched = [e.observation for e in state.experiments if e.observation]
    held_out = list(_held_out(state))
    on_rig = [e.observation for e in (state.rig.episodes if state.rig else ()) if e.observation]
    jobs = (*searched, *held_out, *on_rig)
    return Costs(
        experiments=state.spent,
        started=len(state.experiments),
        attempts=len({run.attempt for run in state.verifications}),
        development_episodes=sum(seen.episodes for seen in searched),
        held_out_episodes=sum(seen.episodes for seen in held_out),
        rig_episodes=sum(seen.episodes for seen in on_rig),
        episodes_saved=state.saved,
        active_s=state.active_s,
        wall_s=sum(seen.wall_seconds for seen in jobs),
        sim_s=sum(seen.sim_seconds for seen in jobs),
        peak_memory_mb=max((seen.peak_memory_mb for seen in jobs), default=0.0),
    )


def interventions_of(events: Iterable[ev.Event]) -> tuple[Intervention, ...]:
    """Whatever steered or stopped the campaign from outside its loop, in order."""
    return tuple(
        Intervention(event.seq, event.time, event.type, *found)
        for event in events
        if (found := _intervention(event))
    )


def _verified(state: CampaignState) -> str | None:
    return state.best_valid_id if state.status is Status.ACHIEVED else None


def _held_out(state: CampaignState) -> Iterator[Observation]:
    """Where each run of an attempt has a gate, a run's observation pools those before it."""
    runs = state.verifications
    for index, run in enumerate(runs):
        later = (each for each in runs[index + 1 :] if each.attempt == run.attempt)
        is_pooled = run.partial and any(each.observation and not each.lost for each in later)
        if run.observation and not is_pooled:
            yield run.observation


def _intervention(event: ev.Event) -> tuple[str, str] | None:
    match event:
        case ev.GateDecided():
            verb = "approved" if event.approved else "rejected"
            return event.by, f"{verb} {event.gate_id}" + (event.reason and f": {event.reason}")
        case ev.StopLatched():
            return event.by, event.cause
        case ev.StopReset() | ev.Paused() | ev.Unpaused() | ev.Stepped() | ev.StopRequested():
            return event.by, ""
        case ev.ProposalQueued():
            return event.by, event.proposal.hypothesis.text
        case ev.NoteAdded():
            return event.by, event.text
        case ev.BudgetExtended():
            moved = ((k, old, getattr(event.budget, k)) for k, old in event.before)
            return event.by, ", ".join(f"{k} {a:g} → {b:g}" for k, a, b in moved if a != b)
        case ev.EditApplied():
            return "", f"revision {event.revision}, approved at {event.gate_id}"
        case ev.RigNoted():
            note = event.note
            return note.by, note.change + (note.detail and f": {note.detail}")
        case ev.FreezeBroken():
            return "", "; ".join(event.changes)
        case ev.CampaignResumed():
            return "", ""
    return None

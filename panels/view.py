"""Everything that one frame shows, and look-ups into it."""

from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from engine.core.contract import Goal
from engine.core.live import Live
from engine.core.rig import RigInterlock, RigMode
from engine.core.state import CampaignState, Experiment, Gate
from engine.core.timeline import Timeline
from engine.core.verdicts import FAULTS


class Seat(StrEnum):
    OWN = "own"  # the campaign runs in this console's process
    ATTACHED = "attached"
    WATCHING = "watching"  # attached, and may only look and stop
    REPLAY = "replay"


@dataclass(frozen=True)
class View:
    state: CampaignState
    live: Live
    active_s: int = 0  # against the time budget; unlike the state's, it runs on between events
    terminal: RigInterlock | None = None  # whether the operator's end answers, with a rig
    seat: Seat = Seat.OWN
    folder: Path | None = None  # the run's
    timeline: Timeline | None = field(default=None, compare=False)
    seq: int = 0  # of the event after which `state` holds; in a replay, not the timeline's last
    others: tuple[str, ...] = ()  # who else has a console on this campaign
    lost: str = ""  # why nothing more is heard of the campaign, so that all this may be stale

    @property
    def is_at_rig(self) -> bool:
        """Whether the campaign has come as far as its rig, or that rig's gate."""
        state = self.state
        if state.rig is None:
            return False
        return bool(state.profile.task or self.live.rig or any(g.hardware for g in state.gates))

    @property
    def is_lost(self) -> bool:
        """A campaign that was heard to end has no more to say. Its rig may have."""
        return bool(self.lost) and (self.state.status is None or self.is_at_rig)

    @property
    def may_order(self) -> bool:
        """Whether this console can do more than look and stop."""
        return self.seat in (Seat.OWN, Seat.ATTACHED) and not self.is_lost

    @property
    def hardware_gate(self) -> Gate | None:
        gate = self.state.open_gate
        return gate if gate and gate.hardware and self.state.status is None else None

    @property
    def large_gate(self) -> Gate | None:
        """One that takes the overview's place, and is read to its end before it is approved."""
        gate = self.state.open_gate
        is_code = gate and gate.has_code and self.state.status is None
        return gate if is_code else self.hardware_gate

    @property
    def is_armed(self) -> bool:
        """Whether the rig takes goals, as it also does while it parks."""
        status = self.live.rig
        return status is not None and status.mode in (RigMode.ARMED, RigMode.PARKING)

    @property
    def is_latched(self) -> bool:
        """A campaign's latch ends with it, and a rig's does not."""
        status = self.live.rig
        on_rig = status is not None and status.mode is RigMode.LATCHED
        return on_rig or (self.state.latched and self.state.status is None)

    @property
    def alarm(self) -> str:
        return self.live.rig.alarm if self.live.rig else ""

    @property
    def before_arming(self) -> tuple[str, ...]:
        return self.live.rig.before_arming if self.live.rig and not self.is_armed else ()


def observed(experiment: Experiment, metric: str) -> float | None:
    seen = experiment.observation
    if seen is None or seen.void:
        return None
    if found := seen.metrics.get(metric):
        return found.value
    return float(bool(seen.fault)) if metric == FAULTS else None


def injected(experiment: Experiment | None) -> bool:
    return bool(experiment and experiment.observation and experiment.observation.injected)


def basis(state: CampaignState, experiment: Experiment) -> Experiment | None:
    """What its hypothesis measures from. None where an earlier campaign ran that."""
    cited = experiment.hypothesis.evidence
    return state.experiment(cited[0] if cited else experiment.parent_id)


def lineage(state: CampaignState, name: str | None) -> list[Experiment]:
    """From its first ancestor down to it."""
    chain = []
    for experiment in reversed(state.experiments):
        if experiment.id == name:
            chain.append(experiment)
            name = experiment.parent_id
    return chain[::-1]


def headline_metric(goal: Goal) -> str:
    """The one figure by which to tell results apart."""
    return goal.objective[0] if goal.objective else (goal.targets or goal.constraints)[0].metric


def experimenting(state: CampaignState) -> bool:
    return bool(state.in_flight) and state.status is None


def verifying(state: CampaignState) -> bool:
    unfinished = bool(state.verifications) and state.verifications[-1].observation is None
    return unfinished and state.status is None

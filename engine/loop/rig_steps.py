"""The steps of work on a rig, and what must come before any episode there."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from engine.core import events as ev
from engine.core.approval import HARDWARE, HardwareCase, binding
from engine.core.model import Config
from engine.core.observation import Observation
from engine.core.rig import Purpose
from engine.core.runner import Job, Runner
from engine.core.state import CampaignState, Gate
from engine.core.verdicts import Status
from engine.core.wording import fault_text
from engine.loop.dispatch import HISTORY, Dispatch
from engine.loop.steps import MOST_FAULTS, End


@dataclass(frozen=True)
class Episode:
    candidate_id: str
    config: Config
    purpose: Purpose
    seed: int


@dataclass(frozen=True)
class Note:
    """A decision that runs nothing."""

    event: ev.Event


RigStep = Episode | Note | End


def approval_of(state: CampaignState, config: Config) -> Gate | None:
    """The approved gate that covers `config`, with the sources and the rig as they are now."""
    assert state.rig
    for gate in state.gates:
        if gate.approved and (case := gate.hardware):
            holds = gate.subject == binding(
                gate.config, case.ranges, state.sources, state.rig.choice
            )
            if holds and (config == gate.config or case.spans(config)):
                return gate
    return None


def rejection(state: CampaignState) -> str | None:
    """In words, where a hardware gate was rejected."""
    gate = next((g for g in state.gates if g.hardware and g.approved is False), None)
    if gate is None or state.rig is None:
        return None
    because = f" ({gate.reason})" if gate.reason else ""
    more = " more" if state.rig.episodes else ""
    return f"{gate.by} rejected {gate.id}{because}, so nothing{more} ran on the rig"


def cleared(
    state: CampaignState, episode: Episode, case: HardwareCase, question: str, attended: bool
) -> RigStep:
    """`episode`, or whatever stands in its way."""
    rig = state.rig
    assert rig
    if approval_of(state, episode.config) is None:
        opened = ev.GateOpened(
            gate_id=state.next_gate_id,
            point=HARDWARE,
            subject=binding(episode.config, case.ranges, state.sources, rig.choice),
            question=question,
            config=episode.config,
            hardware=case,
        )
        return Note(opened)
    if not attended and (case.rig.needs_console or state.profile.task):
        what = "arming" if case.rig.needs_console else "giving verdicts"
        return End(Status.WAITING, f"{what} needs a console; resume this run in a terminal")
    if rig.faults_in_a_row >= MOST_FAULTS:
        *_, last = (
            e.observation.fault for e in rig.episodes if e.observation and e.observation.fault
        )
        said = f"{MOST_FAULTS} episodes in a row faulted on the rig; the last in {fault_text(last)}"
        return End(Status.BLOCKED, said)
    return episode


def dispatch_episode(state: CampaignState, step: Episode, runner: Runner, out: Path) -> Dispatch:
    rig, gate = state.rig, approval_of(state, step.config)
    assert rig and gate
    name, venue = f"rig_{len(rig.episodes) + 1:02d}", rig.choice.info.venue
    is_check = step.purpose is Purpose.CHECK
    job = Job(
        step.config, (step.seed,), out / "rig" / name, is_check=is_check, history=out / HISTORY
    )

    def closing(_: CampaignState, seen: Observation) -> ev.Event:
        return ev.RigEpisodeCompleted(episode_id=name, venue=venue, observation=seen)

    opening = ev.RigEpisodeStarted(
        episode_id=name,
        candidate_id=step.candidate_id,
        config=step.config,
        purpose=step.purpose,
        venue=venue,
        seed=step.seed,
        gate_id=gate.id,
    )
    return Dispatch((opening,), partial(runner.run, job), closing, stop_excuses_fault=True)

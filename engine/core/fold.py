"""Turn a journal's events into a campaign's state."""

from collections.abc import Iterable

from engine.core import agent_work
from engine.core import events as ev
from engine.core.agent import MCP, is_agent
from engine.core.fold_rules import RULES
from engine.core.rig_state import rig_after
from engine.core.state import CampaignState
from engine.core.state_draft import Draft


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
        script=first.script,
        faults=first.faults,
        inherited=first.inherited,
        skill=first.skill,
        passed_over=first.passed_over,
        time=first.time,
        sources=first.sources,
        rig=rig_after(None, first),
        intent=first.intent,
        protocol=first.protocol,
    )
    return fold_on(start, stream)


def fold_on(state: CampaignState, events: Iterable[ev.Event]) -> CampaignState:
    """The state after more events. What they leave alone stays the same object."""
    draft = Draft(state)
    for event in events:
        advance(draft, event)
    return draft.finish()


def advance(draft: Draft, event: ev.Event) -> None:
    """In place, for a reader that looks at every state and keeps none."""
    state = draft.state
    # The gap before a resume is time during which no process ran.
    is_resume, draft.active_before_s = type(event) is ev.CampaignResumed, state.active_s
    active_s = state.active_s if is_resume else active_s_at(state, event.time)
    draft.set(active_s=active_s, time=event.time)
    if rule := RULES.get(type(event)):
        rule(draft, event)
    if type(event) in agent_work.EVENTS and is_agent(state.planner):
        draft.set(work=state.work.after(event))
    if state.rig or is_resume:
        draft.set(rig=rig_after(state.rig, event))


def apply(state: CampaignState, event: ev.Event) -> CampaignState:
    return fold_on(state, (event,))


def active_s_at(state: CampaignState, now: float) -> float:
    """Time spent against the budget. Start-up, and waiting for others, do not count."""
    if (state.rig and state.rig.running) or (state.running and state.profile.talks_to_operator):
        return state.active_s  # only its runner knows how much of this is waiting
    is_idle = state.paused or (state.is_asking and state.planner == MCP)
    is_waiting = state.open_gate or state.awaited or (is_idle and not state.running)
    if state.starting or state.status or is_waiting:
        return state.active_s
    return state.active_s + max(0.0, now - state.time)

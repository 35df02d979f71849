"""The sections on what happened around the search: safety, interventions and costs."""

from collections.abc import Sequence
from datetime import UTC, datetime

from console import summary
from console.captions import caption, who
from console.reports.document import Block, Facts, listing
from console.reports.search import counted
from engine.core import events as ev
from engine.core.account import costs_of, interventions_of
from engine.core.memory import memory_of
from engine.core.observation import ClampSummary
from engine.core.state import CampaignState, Gate
from engine.journal.inventory import job_records
from panels import wording

_SAFETY = ev.StopLatched | ev.StopReset | ev.RigNoted | ev.FreezeBroken


def safety(state: CampaignState, events: Sequence[ev.Event]) -> list[Block]:
    clamps, noted = _clamps(state, events), [e for e in events if isinstance(e, _SAFETY)]
    total = sum(clamp.count for group in clamps.values() for clamp in group)
    is_guarded = not state.profile.is_program or state.rig
    facts = {
        "Clamps": f"{total:,}" if is_guarded else "no guard stands between a program and its work",
        "Stops latched": f"{sum(isinstance(e, ev.StopLatched) for e in noted):,}",
        "Gates": counted(map(_decision, state.gates)) or "0",
        "Proposals blocked": counted(each.reason for each in state.blocked) or "0",
        "Rig's limits": "; ".join(state.rig.choice.info.limits) if state.rig else "",
    }

    def clamped(key: tuple[str, str, str]) -> list[str]:
        group = clamps[key]
        largest = max(group, key=lambda each: abs((each.asked or 0) - (each.allowed or 0)))
        amount = sum(each.count for each in group)
        return [*key, f"{amount:,}", wording.asked_and_allowed(largest)]

    def decided(gate: Gate) -> list[str]:
        said = _decision(gate) + (f" by {gate.by}" if gate.by else "")
        return [gate.id, gate.point, gate.question, said + (gate.reason and f": {gate.reason}")]

    return [
        Facts("", facts),
        *listing(("Where", "Clamp", "On", "Times", "Largest"), sorted(clamps), clamped),
        *listing(("Gate", "Point", "Question", "Decision"), state.gates, decided),
        *_deeds(noted),
    ]


def interventions(events: Sequence[ev.Event]) -> list[Block]:
    numbers = {each.seq for each in interventions_of(events)}
    found = [event for event in events if event.seq in numbers]
    if not found:
        return ["Nobody steered or stopped the campaign."]
    return [
        f"In all: {counted(event.type for event in found)}.",
        *_deeds([event for event in found if not isinstance(event, _SAFETY)]),
    ]


def costs(state: CampaignState) -> list[Block]:
    spent, unit = costs_of(state), state.profile.unit
    amounts = {
        "development": spent.development_episodes,
        "held out": spent.held_out_episodes,
        "on the rig": spent.rig_episodes,
    }
    parts = ", ".join(f"{amount:,} {name}" for name, amount in amounts.items() if amount)
    said = (line.split(": ", 1) for line in summary.spent(state, memory_of(state)))
    facts = dict(said) | {
        f"{unit.capitalize()}s": f"{spent.episodes:,}" + (parts and f" ({parts})"),
        "Time in jobs": wording.seconds(spent.wall_s),
        "Time simulated": wording.seconds(spent.sim_s) if spent.sim_s else "",
        "Peak memory": f"{spent.peak_memory_mb:,.0f} MB" if spent.peak_memory_mb else "",
    }
    return [Facts("", facts)]


def moment(time: float) -> str:
    return f"{datetime.fromtimestamp(time, UTC):%Y-%m-%d %H:%M:%S}"


def _deeds(events: Sequence[ev.Event]) -> list[Block]:
    return listing(
        ("When (UTC)", "Who", "What"), events, lambda e: (moment(e.time), who(e), caption(e))
    )


def _decision(gate: Gate) -> str:
    if gate.approved is None:
        return "withdrawn" if gate.withdrawn else "open"
    return "approved" if gate.approved else "rejected"


def _clamps(
    state: CampaignState, events: Sequence[ev.Event]
) -> dict[tuple[str, str, str], list[ClampSummary]]:
    """By venue, reason and subject."""
    found: dict[tuple[str, str, str], list[ClampSummary]] = {}
    for job in job_records(events).values():
        venue = getattr(job.started, "venue", state.profile.venue) or ""
        for clamp in job.observation.clamps if job.observation else ():
            found.setdefault((venue, clamp.reason, clamp.subject), []).append(clamp)
    return found

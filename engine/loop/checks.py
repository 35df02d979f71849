"""What a planner's proposal must satisfy before anything is spent on it."""

from contextlib import suppress

from engine.core import events as ev
from engine.core.evidence import digest
from engine.core.filler import why_filler
from engine.core.memory import INVALID, memory_of, outcome
from engine.core.planner import view_of
from engine.core.settings import SettingError, canonical, name_of
from engine.core.state import CampaignState
from engine.core.verdicts import Proposal


def receive(state: CampaignState, proposal: Proposal, briefing: str) -> list[ev.Event]:
    """Record a planner's proposal under the profile's own names, with what called for it."""
    config, repairs = proposal.config, []
    with suppress(SettingError):  # `check` blocks it, and says why
        config = canonical(state.profile, proposal.config)
        names = {written: name_of(state.profile, written) for written in proposal.config}
        if wrong := {written: name for written, name in names.items() if written != name}:
            repairs.append(
                ev.ActionRepaired(
                    experiment_id=state.next_id,
                    original_action=tuple(f"{k}={v}" for k, v in proposal.config.items()),
                    error=f"the profile has no parameter {', '.join(wrong)}",
                    repair=", ".join(f"{written} → {name}" for written, name in wrong.items()),
                    repaired_action=tuple(f"{name}={config[name]}" for name in names.values()),
                )
            )
    causes = [recovery.failure for recovery in state.recoveries if recovery.result is None]
    trigger = causes[-1] if causes else "search" if state.experiments else "baseline"
    filed = proposal.model_copy(
        update={"config": config, "trigger": trigger, "author": "planner", "by": ""}
    )
    return [ev.ProposalCreated(proposal=filed, briefing=briefing), *repairs]


def check(state: CampaignState, proposal: Proposal) -> ev.ProposalBlocked | None:
    key = digest(proposal.config)

    def blocked(reason: str, detail: str, **more: str) -> ev.ProposalBlocked:
        return ev.ProposalBlocked(
            config=proposal.config, reason=reason, detail=detail, fingerprint=key, **more
        )

    try:
        canonical(state.profile, proposal.config)
    except SettingError as error:
        return blocked(INVALID, str(error))
    memory = memory_of(state)
    if key in map(digest, state.rejected):
        return blocked("rejected_at_gate", memory.rejected[key])
    if proposal.author == "loop":
        return None
    duplicate, earlier = "duplicate_tested_configuration", memory.tested.get(key)
    if twin := next((e for e in state.in_flight if digest(e.config) == key), None):
        return blocked(duplicate, f"is running as {twin.id}", previous_id=twin.id)
    if earlier and not (proposal.repeat and earlier.genuine):  # a fault is never simply retried
        detail = f"already ran as {earlier.id}: {outcome(earlier)}"
        return blocked(duplicate, detail, previous_id=earlier.id, previous_outcome=outcome(earlier))
    if proposal.repeat and not earlier:
        return blocked("invalid_repeat", "marked as a repeat, but it has never run")
    if state.is_retired(proposal.config):
        return blocked(INVALID, "chooses a node that kept degrading")
    if not (view := view_of(state)).admits(proposal.config):
        return blocked(INVALID, "holds a value that the program has refused")
    if proposal.author == "operator":  # a person need not argue in the planner's form
        return None
    if lack := why_filler(proposal.hypothesis, view, proposal.repeat):
        return blocked("filler_hypothesis", f"the hypothesis is filler: {lack}")
    return None

"""What a planner's proposal must satisfy before anything is spent on it."""

from contextlib import suppress

from engine.core import events as ev
from engine.core.code import CODE, ORIGINAL
from engine.core.contract import Cause
from engine.core.evidence import digest, fingerprint
from engine.core.filler import why_filler, why_idle
from engine.core.memory import INVALID, memory_of, outcome
from engine.core.model import Config
from engine.core.planner import view_of
from engine.core.settings import SettingError, canonical, name_of, with_settings
from engine.core.state import CampaignState
from engine.core.verdicts import Proposal


def receive(state: CampaignState, proposal: Proposal, briefing: str) -> list[ev.Event]:
    """Record a planner's proposal under the profile's own names, with what called for it."""
    config, repairs = proposal.config, []
    with suppress(SettingError):  # `check` blocks it, and says why
        config = _meant(state, proposal)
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
    config, causes = proposal.config, state.profile.search.causes
    key = digest(config)

    def blocked(reason: str, detail: str, **more: str) -> ev.ProposalBlocked:
        return ev.ProposalBlocked(
            config=config, reason=reason, detail=detail, fingerprint=key, **more
        )

    try:
        canonical(state.profile, _meant(state, proposal))
    except SettingError as error:
        key = digest(config := _as_asked(proposal))
        return blocked(causes.get(error.cause, INVALID), str(error))
    if state.code and config.get(CODE, ORIGINAL) not in state.code:
        return blocked(INVALID, f"no version {config[CODE]} of the code has been written")
    if found := _wrong_step(state, proposal):
        return blocked(causes.get(found[0], found[0].value), found[1])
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
    if lack := why_filler(proposal.hypothesis, view, proposal.repeat) or _idle(state, proposal):
        return blocked("filler_hypothesis", f"the hypothesis is filler: {lack}")
    return None


def _idle(state: CampaignState, proposal: Proposal) -> str | None:
    if (because := proposal.hypothesis.because) is None:
        return None
    params, parent = state.profile.params, state.experiment(proposal.parent_id)
    base = parent.config if parent else proposal.config
    changed = [name for name, *_ in fingerprint(proposal.config) - fingerprint(base)]
    named = (each for name in changed for each in (name, *params[name].aliases))
    subjects = () if CODE in changed else (*named, *(str(proposal.config[n]) for n in changed))
    return why_idle(because, subjects, (*params, *state.profile.goal.metrics))


def _meant(state: CampaignState, proposal: Proposal) -> Config:
    """What its author wrote wins over what it inherits, under whichever name."""
    written = dict(proposal.settings)
    rest = {name: value for name, value in proposal.config.items() if name not in written}
    return with_settings(state.profile, canonical(state.profile, rest), proposal.settings)


def _as_asked(proposal: Proposal) -> Config:
    """With both of a name's values, so that refusing the two rules out neither."""
    asked: dict[str, list[str]] = {}
    for name, value in dict.fromkeys(proposal.settings):
        asked.setdefault(name, []).append(str(value))
    return proposal.config | {n: " and ".join(both) for n, both in asked.items() if len(both) > 1}


def _wrong_step(state: CampaignState, proposal: Proposal) -> tuple[Cause, str] | None:
    """Measured from the incumbent if there is one, whichever parent the proposal names."""
    search = state.profile.search
    if search.max_changes is None:
        return None
    view = view_of(state)
    if proposal.author == "loop" and (proposal.repeat or not view.incumbent):
        return None  # it measures something again, or says where the search starts
    inherited = next((t for t in view.trials if t.id == proposal.parent_id), None)
    parent = view.incumbent or state.experiment(proposal.parent_id) or inherited
    base, origin = (
        (parent.config, parent.id) if parent else (state.profile.defaults, "the defaults")
    )
    changed = sorted(name for name, *_ in fingerprint(proposal.config) - fingerprint(base))
    if len(changed) > search.max_changes:
        named = ", ".join(changed[:4]) + (", …" if len(changed) > 4 else "")
        detail = f"differs from {origin} in {len(changed)} parameters ({named})"
        return Cause.TOO_MANY_CHANGES, f"{detail}; change at most {search.max_changes}"
    if parent and not changed and (view.incumbent or not proposal.repeat):
        return Cause.NO_CHANGE, f"is the same as {origin}"
    return None

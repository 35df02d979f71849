"""Decide what becomes of the files on disk: nothing, a refusal, or an offer at a gate."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from engine.core import events as ev
from engine.core.contract import Budget, Profile
from engine.core.edits import Found, filed
from engine.core.state import CampaignState, Gate
from engine.loop.differences import breaches, forbidden, remedy, summary, what_differs
from engine.loop.steps import cost_spent


def notice(
    state: CampaignState, found: Found, now: float, profile_path: Path, out: Path
) -> ev.Event | None:
    """What the journal does not yet say of `found`."""
    if found.profile and not what_differs(state, found):
        return ev.EditWithdrawn() if state.edit_subject else None
    gate = gate_of(state) if state.edit_subject == found.digest else None
    if gate and gate.approved is False:
        kept = f"{gate.by} rejected {gate.id}, so the campaign keeps revision {state.revision}"
        causes = [kept] if found.edited else []
    else:
        causes = forbidden(state, found) or list(_untimely(state, found, now))
    if breaches(state, found):
        causes.append("If the campaign goes on before that is undone, it ends as inadmissible")
    problem = "\n".join([*causes, *remedy(state, found, profile_path, out)]) if causes else ""
    if (found.digest, problem) == (state.edit_subject, state.edit_problem):
        return None
    if problem:
        return ev.EditRefused(subject=found.digest, problem=problem)
    return ev.EditNoticed(subject=found.digest, summary=summary(state, found))


def gate_of(state: CampaignState) -> Gate | None:
    """The one that the files now on disk were put to."""
    return next((gate for gate in reversed(state.gates) if gate.id == state.edit_gate_id), None)


def is_offered(state: CampaignState) -> bool:
    """Whether an edit is on its way to a gate, at one, or approved and not yet applied."""
    if not state.edit_subject or state.edit_problem or state.obstacle:
        return False
    return (gate := gate_of(state)) is None or gate.approved is not False


def budget_after(state: CampaignState, profile: Profile) -> Budget:
    """A figure that the file has changed replaces the campaign's, and the others stay extended."""
    before = filed(state).budget
    changed = {key: value for key, value in profile.budget if value != getattr(before, key)}
    return state.profile.budget.model_copy(update=changed)


def _untimely(state: CampaignState, found: Found, now: float) -> Iterator[str]:
    assert found.profile
    edit = f"The edit of {summary(state, found)}"
    if state.verifications and state.verifications[-1].attempt >= state.profile.attempts:
        yield f"{edit} comes too late: the last verification attempt has begun"
        return
    profile = state.profile.model_copy(update={"budget": budget_after(state, found.profile)})
    if spent := cost_spent(replace(state, profile=profile), now):
        yield f"{edit} cannot be measured, as {spent}; extend it with b, or raise it in [budget]"

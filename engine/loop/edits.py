"""Decide what becomes of the files on disk: nothing, a refusal, or an offer at a gate."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from engine.core import events as ev
from engine.core.contract import Budget, Profile
from engine.core.edits import Found, filed, is_closed, key_changes, source_changes
from engine.core.state import CampaignState, Gate
from engine.core.wording import command
from engine.loop.steps import cost_spent

_MOST_NAMED = 3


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


def what_differs(state: CampaignState, found: Found) -> list[str]:
    assert found.profile
    files = source_changes(state.sources, found.sources)
    return [
        *map(str, key_changes(filed(state), found.profile)),
        *(f"{name} {what}" for name, what in files.items()),
    ]


def forbidden(state: CampaignState, found: Found) -> list[str]:
    """Why this campaign can never take it."""
    if found.profile is None:
        return list(found.problems)
    if is_closed(state):
        what = "a task" if state.profile.task else "a campaign that has passed verification"
        return [f"{change}, and {what} takes no edit" for change in what_differs(state, found)]
    changes = key_changes(filed(state), found.profile)
    fixed = [f"{change}: that needs a new campaign" for change in changes if not change.is_allowed]
    return fixed or list(found.problems)


def remedy(state: CampaignState, found: Found, profile_path: Path, out: Path) -> list[str]:
    lines = _few([f"To restore {name}, {how}" for name, how in found.edited.items()])
    if found.edited and state.profile.is_program:
        lines.append("If the program writes a file, list only those to freeze in runner.sources")
    if state.profile.task:
        return [*lines, f"Restore the files, or start anew: {command('run', profile_path)} --rig …"]
    anew = command("run", profile_path, "--from", str(out))
    return [*lines, f"Restore the files, or start a new campaign from this one's evidence: {anew}"]


def summary(state: CampaignState, found: Found) -> str:
    assert found.profile
    keys = [change.key for change in key_changes(filed(state), found.profile)]
    return ", ".join(_few([*source_changes(state.sources, found.sources), *keys]))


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


def _few(items: list[str]) -> list[str]:
    more = len(items) - _MOST_NAMED
    return [*items[:_MOST_NAMED], f"and {more} more"] if more > 1 else items

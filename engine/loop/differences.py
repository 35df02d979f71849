"""Say how the files on disk differ from a campaign's, and why it could never take them."""

from pathlib import Path

from engine.core.edits import Found, filed, is_closed, is_comparable, key_changes, source_changes
from engine.core.state import CampaignState
from engine.core.wording import command

_MOST_NAMED = 3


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
    if state.profile.code and not is_comparable(state, found.profile, found.sources):
        why = "each version of the code rests on the files as they were"
        return [f"{change}, and {why}" for change in what_differs(state, found)]
    fixed = [f"{change}: that needs a new campaign" for change in changes if not change.is_allowed]
    files = [f"{breach}: that needs a new campaign" for breach in found.breaches]
    return fixed or files or list(found.problems)


def breaches(state: CampaignState, found: Found) -> tuple[str, ...]:
    """The changes under which nothing may be measured. None can touch an attempt that passed."""
    if any(attempt.passed for attempt in state.verifications):
        return ()
    changes = key_changes(filed(state), found.profile) if found.profile else ()
    return (*(str(change) for change in changes if change.is_breach), *found.breaches)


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


def _few(items: list[str]) -> list[str]:
    more = len(items) - _MOST_NAMED
    return [*items[:_MOST_NAMED], f"and {more} more"] if more > 1 else items

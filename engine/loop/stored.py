"""Read, decide on and take over a run that is not running."""

import os
import time
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import cast

from engine.core import events as ev
from engine.core.contract import Profile
from engine.core.edits import Disk, Found
from engine.core.errors import BadInputError, BlockedError
from engine.core.fold import fold
from engine.core.result import result_of
from engine.core.rig import Purpose, RigChoice
from engine.core.state import CampaignState
from engine.core.wording import already_decided
from engine.journal.results import RESULT, write_result
from engine.journal.store import Journal, read_journal
from engine.loop.differences import forbidden, remedy, what_differs


def read_state(out: Path) -> CampaignState:
    return fold(read_journal(out).events)


def profile_path_of(out: Path) -> Path:
    return located(out, read_journal(out).events)


def located(out: Path, past: Sequence[ev.Event]) -> Path:
    """The run's profile."""
    started = cast(ev.CampaignStarted, past[0])  # reading the journal has checked this
    beside = Path(os.path.normpath(out.resolve() / started.profile_from_run))
    return beside if beside.is_file() else Path(started.profile_path)


def decide_gate(out: Path, gate_id: str, approved: bool, by: str, reason: str = "") -> str:
    """Record a decision for `resume` to act on. Gives the journal's new head."""
    journal, past = Journal.reopen(out)
    with closing(journal):
        state = fold(past)
        if state.open_gate is None or state.open_gate.id != gate_id:
            raise BadInputError(f"{out}: {_why_not(state, gate_id)}")
        decision = ev.GateDecided(gate_id=gate_id, approved=approved, by=by, reason=reason)
        _append(journal, out, decision, time.time())
        return journal.head


def take_over(
    out: Path,
    profile: Profile,
    sources: Mapping[str, str],
    rig: RigChoice | None,
    now: float,
    disk: Disk | None,
) -> tuple[Journal, tuple[ev.Event, ...]]:
    """The journal of an unfinished run whose profile and sources are as approved, or could be."""
    journal, past = Journal.reopen(out)
    try:
        state = fold(past)
        if state.status and not state.status.resumable:
            if not (out / RESULT).exists():  # the process died between its last event and this
                with suppress(OSError):
                    write_result(out, result_of(state).model_copy(update={"head": journal.head}))
            raise BadInputError(
                f"{out}: this campaign has finished as {state.status}; "
                "start a new one with `benchside run`"
            )
        found = Found(profile, dict(sources))
        if (changes := what_differs(state, found)) and disk:
            changes = forbidden(state, found := disk.read(state))
        if changes:
            raise BadInputError(
                f"{out}: cannot resume, because the campaign's inputs changed:\n"
                + "".join(f"  {change}\n" for change in changes)
                + "\n".join(remedy(state, found, located(out, past), out))
            )
        _check_rig(out, state, rig)
        return journal, (*past, _append(journal, out, ev.CampaignResumed(rig=rig), now))
    except BaseException:
        journal.close()
        raise


def lost_work(state: CampaignState) -> ev.Event | None:
    """The event for one piece of work that was running when an earlier process died."""
    if state.in_flight:
        return ev.ExperimentLost(experiment_id=state.in_flight[0].id)
    if state.rig and (episode := state.rig.running):
        return ev.RigEpisodeLost(episode_id=episode.id)
    if state.running:
        return ev.VerificationLost(attempt=state.verifications[-1].attempt)
    return None


def _check_rig(out: Path, state: CampaignState, rig: RigChoice | None) -> None:
    if state.rig is None or state.rig.choice.is_same(rig):
        return
    before = state.rig.choice.given
    if rig is None:
        raise BadInputError(f"{out}: this campaign has the rig {before}; resume it with that rig")
    if state.profile.task and any(e.purpose is not Purpose.CHECK for e in state.rig.episodes):
        raise BadInputError(
            f"{out}: its episodes ran on {before} as it then was, and results from two rigs are "
            "never pooled; restore that rig, or start a new campaign with `benchside run`"
        )


def _append(journal: Journal, out: Path, event: ev.Event, now: float) -> ev.Event:
    try:
        stamped = journal.append(event, now)
        journal.sync()
    except OSError as error:
        raise BlockedError(
            f"{out}: cannot write the journal: {error.strerror}; free some space and try again"
        ) from error
    return stamped


def _why_not(state: CampaignState, gate_id: str) -> str:
    hint = f"the open gate is {state.open_gate.id}" if state.open_gate else "no gate is open"
    for gate in state.gates:
        if gate.id == gate_id and gate.withdrawn:
            return f"{gate_id} was withdrawn when the rig or the files changed; {hint}"
        if gate.id == gate_id:
            return f"{already_decided(gate)}; {hint}"
    return f"there is no gate {gate_id}; {hint}"

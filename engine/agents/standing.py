"""Tell an agent what its campaign is doing. Of verification it tells only pass or fail."""

from engine.agents.replies import present
from engine.agents.toolbox import Reply
from engine.core.state import CampaignState, Verification
from engine.core.verdicts import Status

ASKING = "asking"
NOT_VERIFIED = "not_verified"

# Which of these it is depends on the held-out figures.
_UNVERIFIED = (Status.NOT_ACHIEVED, Status.INCONCLUSIVE)
# In place of the campaign's own reason, which may quote held-out figures or a verifier's output.
_ENDINGS = {
    Status.ACHIEVED: "a candidate passed verification",
    **dict.fromkeys(_UNVERIFIED, "no candidate passed verification"),
    Status.INADMISSIBLE: "something that was frozen has changed, so no result counts",
    Status.BLOCKED: "it is blocked, and the operator has been told why",
    Status.WAITING: "it needs the operator's decision",
    Status.STOPPED: "it was stopped",
}


def standing(state: CampaignState) -> Reply:
    status, advice = _doing(state)
    budget = state.profile.budget
    attempts = {attempt.attempt: attempt for attempt in state.verifications}.values()
    left = {
        "experiments": max(budget.experiments - state.spent - len(state.in_flight), 0),
        "without_progress": max(budget.no_progress - state.no_progress, 0),
        "minutes": max(round(budget.minutes - state.active_s / 60), 0),
    }
    if state.profile.verify:
        left["verifications"] = state.profile.attempts - len(attempts)
    return present(
        status=status,
        next=advice,
        left=left,
        verification=[{"id": a.experiment_id, "outcome": _outcome(a)} for a in attempts][-10:],
    )


def _doing(state: CampaignState) -> tuple[str, str]:
    if status := state.status:
        is_plain = not state.verifications and status in (*_UNVERIFIED, Status.STOPPED)
        why = state.reason if is_plain else _ENDINGS[status]
        if status in _UNVERIFIED and any(attempt.passed for attempt in state.verifications):
            why = "a candidate passed verification, and was not confirmed on the rig"
        then = "Tell the user: it is over."
        if status.resumable:
            first = f"decide {state.open_gate.id} and " if state.open_gate else ""
            then = f"Ask the operator to {first}resume it, then call wait."
        name = NOT_VERIFIED if status in _UNVERIFIED and not is_plain else status.value
        return name, f"The campaign ended: {why}. {then}"
    if gate := state.open_gate:
        return "at_gate", f"Only the operator can decide {gate.id} ({gate.point}). Call wait."
    if state.paused or state.awaited:
        return "paused", "Only the operator can let it go on. Call wait."
    if state.is_asking:
        return ASKING, "Propose the next experiment."
    if state.in_flight:
        return "running", f"Call wait, for {', '.join(each.id for each in state.in_flight[:5])}."
    if any(attempt.observation is None for attempt in state.verifications[-1:]):
        return "verifying", "Call wait."
    return "starting" if state.starting else "working", "Call wait."


def _outcome(attempt: Verification) -> str:
    if attempt.observation is None or attempt.interrupted:
        return "unfinished"
    return "passed" if attempt.passed else "failed"

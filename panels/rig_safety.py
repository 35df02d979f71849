"""What the safety bar says once a campaign has reached its rig."""

from typing import NamedTuple

from engine.core.rig import Purpose, Question, RigMode, RigStatus
from panels.drawing import ACCENT, BAD, GOOD, WARN
from panels.view import View

DECIDE = "a approves, x rejects"
_STOP = "Space stops"
ANSWERS = {
    Question.SCENE: "d when it is set",
    Question.ARM: "m arms",
    Question.VERDICT: "s success, f failure",
}


class Safety(NamedTuple):
    label: str
    meaning: str
    next_key: str
    colour: str  # yellow wherever something may move without another key press


def of_the_rig(view: View) -> Safety:
    if (status := view.live.rig) is None:
        return _out_of_use(view)
    now = _in_use(view, status)
    return now._replace(meaning=f"ALARM: {status.alarm}", colour=BAD) if status.alarm else now


def _out_of_use(view: View) -> Safety:
    """Nothing is known of the arm itself, which an earlier console may have left holding."""
    state = view.state
    if view.is_latched:
        return Safety("■ LATCHED", state.latch_cause, "r resets", BAD)
    meaning = "connecting" if state.starting and state.status is None else "not connected"
    return Safety("■ IDLE", meaning, _next_key(view, powered=False), GOOD)


def _in_use(view: View, status: RigStatus) -> Safety:
    state, label = view.state, "■ HOLDING" if status.powered else "■ RELEASED"
    if view.is_latched:
        if status.moving or view.is_armed:
            return Safety("▼ BRAKING", "not yet at rest", "wait", BAD)
        if status.mode is RigMode.DISARMED:  # as after a hold in mid-episode
            return Safety(label, "disarmed; run stopped", "r resets", BAD)
        then = "see Interlocks" if status.before_reset else "r resets"
        return Safety("■ LATCHED", status.cause, then, BAD)
    if status.mode is RigMode.PARKING:
        return Safety("▶ PARKING", "moving to its rest pose", _STOP, WARN)
    if status.mode is RigMode.ARMED and status.moving:
        episode = state.rig and state.rig.running
        is_check = episode and episode.purpose is Purpose.CHECK
        return Safety("▶ MOVING", "armed, at reduced speed" if is_check else "armed", _STOP, WARN)
    if status.mode is RigMode.ARMED:
        return Safety("▷ ARMED", "may move at any moment", _STOP, WARN)
    then = _next_key(view, status.powered)
    if not status.joints_rad:
        return Safety("? UNKNOWN", "disarmed; the arm does not answer", "see Interlocks", WARN)
    if status.moving:
        return Safety(label, "disarmed, not at rest", then, WARN)
    if status.powered:
        return Safety(label, "disarmed, motors on", then, ACCENT)
    return Safety(label, "motors off", then, GOOD)


def _next_key(view: View, powered: bool) -> str:
    state, prompt = view.state, view.live.prompt
    if state.status is not None:
        return "m arms, o releases" if powered else "q quits"
    if prompt:
        return ANSWERS[prompt.question]
    if state.open_gate:
        return DECIDE
    return "p continues" if state.paused and not state.running else "wait"

"""Whether anything can move or run, in words, and what to press next."""

from engine.core.live import Motion
from panels.drawing import ACCENT, BAD, GOOD, WARN
from panels.rig_safety import DECIDE, Safety, of_the_rig
from panels.stopping import stop_of
from panels.view import Seat, View

PAST = "default"  # a replay takes none of the colours that speak of motion
_RESET = "r resets"
_RESTORE = "restore the files"
_FOR_ANYONE = ("Space", "q ", "wait", "see ")


def safety(view: View) -> Safety:
    if view.seat is Seat.REPLAY:
        return Safety(
            "◁ REPLAY", f"nothing moves; the campaign was {_then(view)}", "← → step", PAST
        )
    if view.is_lost:
        return Safety("? LINK LOST", "motion unknown", "q quits", BAD)
    now = _of_the_campaign(view)
    if view.seat is Seat.OWN or now.next_key.startswith(_FOR_ANYONE):
        return now
    if view.seat is Seat.WATCHING:
        return now._replace(next_key="")
    is_rigs = view.is_at_rig and (view.live.prompt or view.state.status is not None)
    return now._replace(next_key="at its console") if is_rigs and not view.is_latched else now


def _then(view: View) -> str:
    state = view.state
    if state.status is not None:
        return "over"
    if state.latched:
        return "latched"
    if state.running:
        return "running"
    if state.awaited:
        return "waiting"
    if state.open_gate:
        return "at a gate"
    return "paused" if state.paused else "starting" if state.starting else "planning"


def _of_the_campaign(view: View) -> Safety:
    profile = view.state.profile
    if view.is_at_rig:
        return of_the_rig(view)
    if not profile.is_program:
        now, rig = _of_the_arm(view), view.state.rig
        # "The arm" is the simulated one, and must not be taken for the rig's.
        return now._replace(meaning=f"{rig.choice.info.name} not in use") if rig else now
    now = _of_a_program(view)
    if not profile.runner.moves_hardware:
        return now
    # An ended graph says nothing of the hardware, so no state is shown as safe.
    if now.label.startswith("■"):
        now = now._replace(meaning="graph is off; motion unknown")
    return now if now.colour == BAD else now._replace(colour=WARN)


def _of_the_arm(view: View) -> Safety:
    state, motion = view.state, view.live.motion
    stop = "Space stops"
    if state.status is not None:
        return Safety("■ IDLE", "the campaign is over; nothing can move", "q quits", GOOD)
    if motion is Motion.BRAKING or (state.latched and motion is Motion.MOVING):
        return Safety("▼ BRAKING", "stop sent; not yet at rest", "wait", BAD)
    if state.latched or motion is Motion.HALTED:
        return Safety("■ HALTED", "latched; nothing can move", _RESET, BAD)
    if motion is Motion.HELD:
        return Safety("◆ HELD", "lease ran out; moves again once renewed", stop, WARN)
    if motion is Motion.LISTENING:
        return Safety("◆ LISTENING", "still until you reply", stop, WARN)
    if motion is Motion.MOVING:
        meaning = (
            "pauses when these episodes end" if state.paused else "the arm is running episodes"
        )
        return Safety("▶ MOVING", meaning, stop, WARN)
    if state.paused and not state.running:
        return Safety("■ IDLE", "paused; nothing moves", "p continues", GOOD)
    if state.open_gate:
        return Safety("■ IDLE", "nothing moves", DECIDE, GOOD)
    if state.awaited:
        return Safety("▷ IDLE", "moves again once restored", _RESTORE, WARN)
    if view.live.startup:
        return Safety("▷ IDLE", "starting; the arm moves once ready", stop, WARN)
    return Safety("▷ IDLE", "the arm may move at any moment", stop, WARN)


def _of_a_program(view: View) -> Safety:
    """From the journal, which records a run's end only once its processes are gone."""
    state, words = view.state, stop_of(view.state.profile)
    stop = f"Space {words.does}"
    if state.status is not None:
        return Safety("■ IDLE", "the campaign is over; nothing runs", "q quits", GOOD)
    if state.latched and state.running:
        return Safety("▼ ENDING", "stop sent; not yet ended", "wait", BAD)
    if state.latched:
        return Safety("■ HALTED", "latched; nothing runs", _RESET, BAD)
    if state.running:
        meaning = "pauses when this ends" if state.paused else f"{words.subject} is running"
        return Safety("▶ RUNNING", meaning, stop, ACCENT)
    if state.paused:
        return Safety("■ IDLE", "paused; nothing runs", "p continues", GOOD)
    if state.open_gate:
        return Safety("■ IDLE", "nothing runs", DECIDE, GOOD)
    if state.awaited:
        return Safety("▷ IDLE", "runs again once restored", _RESTORE, ACCENT)
    return Safety("▷ IDLE", "a run may start at any moment", stop, ACCENT)

"""Why a key cannot act, as far as the screen can tell. The campaign has the last word."""

from console.tui.keys import KEYS, Group, Key
from engine.core.talk import NOBODY_ASKS
from engine.core.wording import LATCHED, NO_GATE, NOT_PAUSED
from panels.view import Seat, View

_ACTING = (Group.ORDER, Group.RIG, Group.TALK)
_REPLAY = "This is a replay: nothing runs, and nothing can be changed."
_ARMED = "No text field opens while the rig is armed."
_UNGUARDED = "No text field opens while the graph may move hardware. Pause it first."
_NOT_CONNECTED = "The rig is not connected yet. That follows the approval of its gate."


def why_not(key: Key, view: View) -> str:
    """Empty where the key is to be tried. A stop is tried wherever anything could run."""
    group = KEYS[key.keys][0]
    if view.seat is Seat.REPLAY and (group in _ACTING or key.verb == "estop"):
        return _REPLAY
    if group in _ACTING:
        if view.is_lost:
            return "The link to the campaign is lost, so nothing reaches it."
        if view.seat is Seat.WATCHING:
            return "You are watching: you can look, and Space stops, but nothing else."
        if why := _of_the_rig(view) if group is Group.RIG else _of_an_order(key.verb, view):
            return why
    if group is Group.TALK:
        if not (cue := view.live.talk and view.live.talk.cue):
            return NOBODY_ASKS
        if key.action == "talk('agree')" and cue.why_not_agree:
            return cue.why_not_agree
    if key.verb == "filter" and view.is_armed:
        return _ARMED
    return why_no_text(view) if key.takes_text else ""


def why_no_text(view: View) -> str:
    """Space has to be a stop whenever hardware may move."""
    state = view.state
    if view.seat is Seat.REPLAY:
        return ""
    if view.is_armed:
        return _ARMED
    is_held = state.paused or state.open_gate or state.status is not None
    may_run = state.status is None and (state.running or not is_held)
    return _UNGUARDED if state.profile.runner.moves_hardware and may_run else ""


def _of_the_rig(view: View) -> str:
    if view.state.rig is None:
        return "This campaign has no rig. `benchside run` takes one with --rig."
    if view.seat is not Seat.OWN:
        return "Only the rig's own console arms it, or answers for it. Space stops it from here."
    if view.live.rig is None:
        return _NOT_CONNECTED if view.state.status is None else "The rig is not connected."
    return ""


def _of_an_order(verb: str, view: View) -> str:
    state = view.state
    if verb == "reset" and view.live.rig and (needs := view.live.rig.before_reset):
        return f"Cannot reset: {'; '.join(needs)}."
    if verb == "reset" and view.is_latched:  # a rig's latch outlasts the campaign
        return ""
    if state.status is not None:
        return "The campaign is over, and takes no more orders."
    if verb in ("decide", "explain") and state.open_gate is None:
        return NO_GATE
    if verb in ("pause", "step") and state.latched:
        return LATCHED
    if verb == "step" and not state.paused:
        return NOT_PAUSED
    if verb == "propose" and view.is_at_rig:
        return "Only a search takes proposals, and this campaign is at its rig."
    return ""

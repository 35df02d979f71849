"""Whether the campaign or its rig waits for a person."""

from panels.view import Seat, View


def need(view: View) -> str:
    """What for, the most urgent first. Each new one has a new name. Empty where nothing waits."""
    if view.seat is Seat.REPLAY:
        return ""
    if view.is_lost:
        return "lost link"
    if view.alarm:
        return f"alarm: {view.alarm}"
    if view.is_latched:
        return "latch"
    if view.state.status is not None:
        return ""
    if prompt := view.live.prompt:
        return f"prompt {prompt.id}"
    if (talk := view.live.talk) and talk.cue:
        return f"reply {talk.cue.id}"
    if view.state.awaited:
        return f"restore {view.state.awaited}"
    return gate.id if (gate := view.state.open_gate) else ""

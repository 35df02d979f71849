"""Every key, in the one table behind the bindings, the help, the hints and the palette."""

from enum import StrEnum
from typing import NamedTuple

from textual.binding import Binding, BindingType

from console.tui.pages import PAGES
from panels.stopping import stop_of
from panels.view import Seat, View


class Group(StrEnum):
    STOP = "Stopping"
    ORDER = "The campaign"
    RIG = "The rig"
    TALK = "Talking to the robot"
    REPLAY = "The replay"
    PAGE = "Pages"
    LOOK = "Everywhere"


class Key(NamedTuple):
    keys: str
    label: str
    action: str
    help: str  # this and `hint` are filled from the campaign's `Stop`
    hint: str = ""
    in_dialogs: bool = False
    takes_text: bool = False  # it opens a field in which Space is no stop

    @property
    def verb(self) -> str:
        return self.action.partition("(")[0]


_GROUPS = {
    Group.STOP: (
        Key("space", "Space", "estop", "{0.order} and latch", "{0.hint}", True),
        Key(
            "ctrl+c", "Ctrl+C", "interrupt", "The same, even in a form; then asks to quit", "", True
        ),
    ),
    Group.ORDER: (
        Key("r", "r", "reset", "Reset the latch; starts nothing", in_dialogs=True),
        Key("p", "p", "pause", "Pause after this experiment, or continue", "pause", True),
        Key("full_stop", ".", "step", "Step: run one more, then pause again"),
        Key("a", "a", "decide(True)", "Approve the gate shown"),
        Key("x", "x", "decide(False)", "Reject the gate shown"),
        Key("A", "A", "explain(True)", "Approve with a reason", takes_text=True),
        Key("X", "X", "explain(False)", "Reject with a reason", takes_text=True),
        Key("e", "e", "propose", "Propose an experiment", takes_text=True),
        Key("n", "n", "note", "Add a note", takes_text=True),
        Key("b", "b", "extend", "Extend the budget", takes_text=True),
        Key("S", "S", "stop", "Stop the campaign; asks first"),
    ),
    Group.RIG: (
        Key("m", "m", "rig('arm')", "Arm the rig; asks first", "arm"),
        Key("h", "h", "rig('hold')", "Hold: disarm, with the motors on", "hold", True),
        Key("k", "k", "rig('park')", "Park an armed rig; asks first", "park"),
        Key("o", "o", "rig('release')", "Release: motors off; asks first", "release"),
        Key("d", "d", "rig('answer', 'done')", "The scene is set"),
        Key("s", "s", "rig('answer', 'success')", "The episode succeeded"),
        Key("f", "f", "rig('answer', 'failure')", "The episode failed"),
    ),
    Group.TALK: (
        Key("i", "i", "talk('speak')", "Ask for a carton, or correct the robot", takes_text=True),
        Key(
            "y", "y", "talk('agree')", "Agree to its offer, or accept the delivery", takes_text=True
        ),
        Key("W", "W", "walk_away", "Give up on this episode; asks first"),
    ),
    Group.REPLAY: (
        Key("left", "←", "seek('event', -1)", "Go back one event"),
        Key("right", "→", "seek('event', 1)", "Go on one event"),
        Key("left_square_bracket", "[", "seek('run', -1)", "Go to the experiment before"),
        Key("right_square_bracket", "]", "seek('run', 1)", "Go to the next experiment"),
        Key("less_than_sign", "<", "seek('tenth', -1)", "Go back a tenth"),
        Key("greater_than_sign", ">", "seek('tenth', 1)", "Go on a tenth"),
        Key("g", "g", "seek('whole', -1)", "Go to the start"),
        Key("G", "G", "seek('whole', 1)", "Go to the end"),
    ),
    Group.PAGE: tuple(
        Key(str(number), str(number), f"page({title!r})", f"{title}: {page.shows}")
        for number, (title, page) in enumerate(PAGES.items(), 1)
    ),
    Group.LOOK: (
        Key("slash", "/", "filter", "Filter the lists by one word", "filter"),
        Key("escape", "Esc", "back", "Clear the filter, or go back"),
        Key("colon,ctrl+p", ":", "palette", "Find a command; also Ctrl+P", "commands", False, True),
        Key("question_mark", "?", "keys", "Show these keys", "keys"),
        Key("q,ctrl+q", "q", "quit", "Quit; asks first if that would stop anything", "quit"),
    ),
}
KEYS = {key.keys: (group, key) for group, keys in _GROUPS.items() for key in keys}

# With priority, a key acts before the next is read, so what follows `n` is text and no command.
BINDINGS: list[BindingType] = [
    *(Binding(keys, f"press({keys!r})", priority=keys != "escape") for keys in KEYS),
    Binding("enter", "zoom"),
]


def keys_for(view: View) -> dict[Group, list[Key]]:
    """Those that this seat has any use for."""
    stop, seat = stop_of(view.state.profile), view.seat
    is_of_use = {
        Group.STOP: seat is not Seat.REPLAY,
        Group.ORDER: seat in (Seat.OWN, Seat.ATTACHED),
        Group.RIG: seat is Seat.OWN and view.state.rig is not None,
        Group.TALK: seat in (Seat.OWN, Seat.ATTACHED) and view.state.profile.talks_to_operator,
        Group.REPLAY: seat is Seat.REPLAY,
    }
    return {
        group: [k._replace(help=k.help.format(stop), hint=k.hint.format(stop)) for k in keys]
        for group, keys in _GROUPS.items()
        if is_of_use.get(group, True)
    }

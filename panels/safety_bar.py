"""The top of the screen: whether anything can move, and whether anything needs the operator."""

from rich.text import Text

from engine.core.contract import RunnerKind
from panels.bar import Bar
from panels.big_letters import ROWS, big
from panels.drawing import BAD, STRONG, elide, line
from panels.needs import need
from panels.rig_safety import ANSWERS, DECIDE, Safety
from panels.safety import safety
from panels.stopping import UNGUARDED, stop_of
from panels.view import Seat, View

_PLACES = {RunnerKind.BENCH: "SIMULATION", RunnerKind.COMMAND: "COMMAND", RunnerKind.GRAPH: "GRAPH"}
_CALL = "magenta"
_BESIDE_BIG = 44  # cells that the words keep, before any letters are drawn large
_LEAST_MEANING = 9
_ON_A_BANNER = (DECIDE, *ANSWERS.values())  # keys that can give way to the meaning


class SafetyBar(Bar):
    """One row, or three on a tall screen."""

    is_typing = False  # a text field takes Space

    def draw(self, view: View, width: int) -> Text:
        now = safety(view)
        if self.is_typing and view.seat is not Seat.REPLAY and not view.is_lost:
            now = now._replace(next_key=f"Ctrl+C {stop_of(view.state.profile).does}")
        call = "" if not need(view) else "WAITING" if view.seat is Seat.WATCHING else "NEEDS YOU"
        draw = _tall if self.size.height >= ROWS else _short
        return Text("\n").join(draw(view, now, call, width))


class UnguardedBar(Bar):
    """Under the safety bar, for as long as the console shows a graph that drives hardware."""

    def draw(self, view: View, width: int) -> Text:
        return _filled(line((f" {UNGUARDED}", STRONG)), width, BAD)


def _short(view: View, now: Safety, call: str, width: int) -> list[Text]:
    label, meaning = line((f" {now.label:<9}", STRONG)), line(f" │ {now.meaning}")
    (place, name), (seat, others) = _place(view, width), _company(view)
    details = [line(" │ ", (place, STRONG)), line(name)]
    details += [line(" │ " * bool(seat), (seat, STRONG)), line(others)]
    is_answer = not now.next_key.startswith("Ctrl+C")
    right = (": " if is_answer else " │ ").join(filter(None, (call, now.next_key)))
    whole = sum(text.cell_len for text in (label, *details, meaning)) + len(right) + 3
    if call and whole > width and now.next_key.startswith(_ON_A_BANNER):
        right = call
    if label.cell_len + len(right) + 3 > width:
        right = call if label.cell_len + len(call) + 3 <= width else ""
    room = width - (len(right) + 2 + bool(call) if right else 0)
    spare = room - label.cell_len
    for at in (0, 2, 3, 1):  # the rig's name is the first to give way
        if details[at].cell_len + _LEAST_MEANING * (at == 1) <= spare:
            spare -= details[at].cell_len
        else:
            details[at] = line()
    if spare >= min(meaning.cell_len, _LEAST_MEANING):
        details.append(meaning)
    return [_joined(Text().join((label, *details)), room, right, width, now.colour, bool(call))]


def _tall(view: View, now: Safety, call: str, width: int) -> list[Text]:
    left, right = big(now.label[2:]), big(call) if call else [""] * ROWS
    if len(left[0]) + len(right[0]) + _BESIDE_BIG > width:
        right = [f"{words:^{len(call)}}" for words in ("", call, "")]
    if len(left[0]) + len(right[0]) + _BESIDE_BIG > width:
        left = [""] * ROWS
    room = width - (len(right[0]) + 3 if call else 0)
    if room < len(now.label) + 2:
        return _short(view, now, call, width)
    seat, others = _company(view)
    place, name = _place(view, width)
    where = line((now.label, STRONG), " │ ", (place, STRONG), name)
    where += line(" │ " * bool(seat), (seat, STRONG), others)
    words = where, line(now.meaning), line((now.next_key, STRONG))
    return [
        _joined(line(f" {a}   " if a else " ") + text, room, b, width, now.colour, bool(call))
        for a, text, b in zip(left, words, right, strict=True)
    ]


def _place(view: View, width: int) -> tuple[str, str]:
    if view.is_at_rig and (rig := view.state.rig):
        return rig.choice.info.venue.upper(), f" {elide(rig.choice.info.name, width // 5)}"
    spec = view.state.profile.runner
    return "HARDWARE" if spec.moves_hardware else _PLACES[spec.kind], ""


def _company(view: View) -> tuple[str, str]:
    seat = view.seat.upper() if view.seat in (Seat.ATTACHED, Seat.WATCHING) else ""
    if view.is_lost or not view.others:
        return "" if view.is_lost else seat, ""
    first, *rest = view.others
    return seat or "SHARED", f" with {elide(first, 12)}" + f" +{len(rest)}" * bool(rest)


def _joined(text: Text, room: int, right: str, width: int, colour: str, calls: bool) -> Text:
    """A call stands apart by a gap, so that it shows without colour too."""
    text = _filled(text, room, colour)
    if room == width:
        return text
    end = _filled(line((f" {right} ", STRONG)), width - room - calls, _CALL if calls else colour)
    return Text().join((text, line(" " * calls), end))


def _filled(text: Text, width: int, colour: str) -> Text:
    text.truncate(width, overflow="ellipsis" if width > 12 else "crop", pad=True)
    text.stylize(f"reverse {colour}")
    return text

"""What the rig is waiting for the operator to do."""

from rich.text import Text

from engine.core.rig import Question
from panels.banner import Banner
from panels.drawing import BAD, STRONG, Part, line, spread
from panels.panel import Entry
from panels.view import Seat, View

_ASKS = {
    Question.SCENE: ("SET THE SCENE", {"d": "done, hands clear"}),
    Question.ARM: ("ARM?", {"m": "arm"}),
    Question.VERDICT: ("VERDICT?", {"s": "success", "f": "failure"}),
}
_PUT_AWAY = {"k": "park", "o": "release"}


class PromptBanner(Banner):
    def applies(self, view: View) -> bool:
        return bool(_lines(view, 0))

    def source(self, view: View) -> object:
        return _lines(view, 0)

    def entries(self, view: View, width: int) -> list[Entry]:
        return [_lines(view, width)]


def _lines(view: View, width: int) -> list[Text]:
    status, prompt = view.live.rig, view.live.prompt
    if status and view.state.status is not None:
        if not status.powered:
            return []
        keys = {"r": "reset"} if view.is_latched else {}
        keys |= {} if view.is_armed else {"m": "arm"}
        return [_heading(view, "MOTORS ON", "To put it away:", keys | _PUT_AWAY, width)]
    if status is None or prompt is None:
        return []
    label, keys = _ASKS[prompt.question]
    episode = view.state.rig and view.state.rig.running
    lines = [
        _heading(view, label, f"for {episode.id}" if episode else "", keys, width),
        *(line((said, STRONG)) for said in prompt.text.splitlines()),
    ]
    if prompt.question is Question.ARM and view.before_arming:
        lines.append(line((f"Not yet: {'; '.join(view.before_arming)}", BAD)))
    return lines


def _heading(view: View, label: str, detail: str, keys: dict[str, str], width: int) -> Text:
    offered: list[Part] = []
    for key, does in keys.items():
        offered += [(f"  {key}", STRONG), f" {does}"]
    if view.seat is not Seat.OWN:
        offered = ["at the rig's own console"]
    return spread(line((f" {label} ", "bold reverse magenta"), f" {detail}"), line(*offered), width)

"""The conversation between the robot and the operator."""

from rich.text import Text

from engine.core.talk import Line, Speaker, Talk
from panels.banner import Banner
from panels.drawing import ACCENT, OPERATOR, QUIET, STRONG, Part, line, spread
from panels.panel import Entry
from panels.view import View
from panels.wording import words

_WHO = {
    Speaker.ROBOT: ("Robot  ", ACCENT),
    Speaker.PERSON: ("You    ", OPERATOR),
    Speaker.TRAY: ("       ", ""),
}
_FEW, _MANY = 3, 8  # lines of the conversation


class TalkBanner(Banner):
    def applies(self, view: View) -> bool:
        return bool(view.live.talk and view.live.talk.lines) and view.state.status is None

    def source(self, view: View) -> object:
        return view.live.talk, view.may_order

    def entries(self, view: View, width: int) -> list[Entry]:
        talk = view.live.talk or Talk()
        shown = talk.lines if self.is_maximized else talk.lines[-(_MANY if self.roomy else _FEW) :]
        said = [_said(each, is_last=each is talk.lines[-1]) for each in shown]
        return [[_heading(talk, view.may_order, width), *said]]


def _said(said: Line, *, is_last: bool) -> Text:
    style = STRONG if is_last else QUIET if said.speaker is Speaker.TRAY else ""
    return line(_WHO[said.speaker], (said.text, style))


def _heading(talk: Talk, may_reply: bool, width: int) -> Text:
    if (cue := talk.cue) is None:
        return line((" ROBOT'S TURN ", f"bold reverse {ACCENT}"))
    keys = {"i": "ask for a carton"}
    if cue.wanted:
        keys = {"i": "say it again, or change"}
    if not cue.why_not_agree:
        keys = {"y": "satisfied" if cue.is_served else "agree", "i": "something else"}
    offered: list[Part] = []
    for key, does in (keys | {"W": "give up"}).items() if may_reply else ():
        offered += [(f"  {key}", STRONG), f" {does}"]
    earlier = f" last episode: {words(talk.earlier)}" if talk.earlier else ""
    wish = f" you want the {cue.wanted}" if cue.wanted else earlier
    return spread(line((" YOUR TURN ", f"bold reverse {OPERATOR}"), wish), line(*offered), width)

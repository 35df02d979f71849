"""The journal, an event to a row, and any one of them in full."""

import json
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from functools import partial

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding

from console.captions import caption, deed, who
from console.output import Styled
from console.story import tell
from engine.core import events as ev
from engine.core.agent import AgentAsked, ToolUsed
from engine.core.agent_work import is_mishap
from engine.core.code import CODE, CodeWritten
from engine.core.consulting import ModelAnswered, ModelRequested
from panels import diffs, wording
from panels.detail.cursor_list import CursorList
from panels.detail.pane import Sheet
from panels.drawing import BAD, OPERATOR, QUIET, STRONG, WARN, elide, line
from panels.page import Page, PageKey
from panels.view import View, injected

_STYLES: dict[type, str] = {
    **dict.fromkeys((ev.CampaignStarted, ev.CampaignTerminated, ev.GoalAchieved), STRONG),
    **dict.fromkeys((ev.ExperimentStarted, ev.VerificationStarted, ev.RigEpisodeStarted), STRONG),
    **dict.fromkeys((ev.ProposalBlocked, ev.FailureDetected, ev.ActionRepaired), WARN),
    **dict.fromkeys((ev.HypothesisCreated, ev.CriterionEvaluated, ev.StandingUpdated), QUIET),
    **dict.fromkeys((ev.RunnerStarting, ev.RunnerReady, ev.Replan, ev.NoProgress), QUIET),
    **dict.fromkeys((ev.EditNoticed, ev.EditRefused, ev.RestoreAwaited), WARN),
    **dict.fromkeys((AgentAsked, ModelRequested), QUIET),
    ev.EditApplied: STRONG,
    ev.StopLatched: f"bold {BAD}",
}
_STAMP = {"seq", "time", "type"}
_WHO = 9  # cells
_MOST_LISTED = 12  # of seeds, and other lists of numbers


class JournalPage(Page):
    TITLE = "Journal"
    KEYS = (
        PageKey("↑ ↓", "Choose an event"),
        PageKey("Enter", "The event in full, or the list again", "in full"),
        PageKey("u", "Only operators' actions and notes, or every event", "operators"),
    )
    BINDINGS = [Binding("enter", "open"), Binding("u", "operators")]
    DEFAULT_CSS = """
    JournalPage #ending { height: auto; min-height: 3; max-height: 40%; }
    JournalPage #event, JournalPage.-opened CursorList { display: none; }
    JournalPage.-opened #event { display: block; }
    """

    def __init__(self) -> None:
        super().__init__()
        self._list = CursorList(self._row, self._words, "No operator has intervened.")
        self._event, self._ending = Sheet(id="event"), Sheet(id="ending")
        self._ending.display = False
        self._view: View | None = None
        self._needle = ""
        self._shown: object = None
        self._events: Sequence[ev.Event] = ()
        self._only_deeds = False
        self._deeds: list[int] = []  # their numbers, among the first `_looked_at` events
        self._looked_at = 0

    @classmethod
    def why_absent(cls, view: View) -> str:
        return "" if view.timeline else "This console has no journal."

    def compose(self) -> ComposeResult:
        yield self._list
        yield self._event
        yield self._ending

    def take_focus(self) -> None:
        (self._event if self.has_class("-opened") else self._list).focus()

    def show(self, view: View, needle: str = "") -> None:
        if view.timeline and (shown := (view.timeline, view.seq, needle)) != self._shown:
            self._view, self._needle, self._shown = view, needle, shown
            self._events = view.timeline.events
            self._list_events()
            state = view.state
            self._ending.display = state.status is not None
            if state.status:
                said = line((wording.verdict(state.status), STRONG), f": {state.reason}")
                self._ending.label("Why it stopped")
                self._ending.put(said.plain, lambda _: [said])

    def back(self) -> bool:
        if not self.has_class("-opened"):
            return False
        self.remove_class("-opened")
        self.take_focus()
        return True

    def on_cursor_list_moved(self, moved: CursorList.Moved) -> None:
        self._label()
        if moved.by_operator and self._view and (seq := self._list.current):
            name = getattr(self._events[seq - 1], "experiment_id", None)
            if name and self._view.state.experiment(name):
                self.post_message(self.Selected(name))

    def action_open(self) -> None:
        if self.back() or not (seq := self._list.current):
            return
        event = self._events[seq - 1]
        self._event.label(f"Event {seq:,}: {event.type}")
        self._event.put(seq, partial(self._in_full, event))
        self.add_class("-opened")
        self.take_focus()

    def action_operators(self) -> None:
        self._only_deeds = not self._only_deeds
        self.back()
        self._list_events()

    def _list_events(self) -> None:
        assert self._view
        last = self._view.seq
        numbers: Sequence[int] = range(1, last + 1)
        if self._only_deeds:
            unread = self._events[self._looked_at : last]
            self._deeds += [each.seq for each in unread if _is_deed(each)]
            self._looked_at += len(unread)
            numbers = self._deeds[: bisect_right(self._deeds, last)]
        self._list.put(numbers, numbers[-1] if numbers else None, self._needle)
        self._label()

    def _label(self) -> None:
        heading = "Journal: operators' actions and notes" if self._only_deeds else self.TITLE
        self._list.label(heading, self._list.place)

    def _words(self, seq: int) -> str:
        event = self._events[seq - 1]
        return f"{who(event)} {caption(event)} {event.type}"

    def _row(self, seq: int, width: int) -> Text:
        assert self._view
        event, state = self._events[seq - 1], self._view.state
        name, style = getattr(event, "experiment_id", ""), OPERATOR if _is_deed(event) else ""
        is_injected = name in state.faults and injected(state.experiment(name))
        if isinstance(event, ToolUsed | ModelAnswered) and is_mishap(event):
            style = WARN
        clock = len(wording.duration(state.time - self._events[0].time))
        return line(
            (f"{wording.duration(event.time - self._events[0].time):>{clock}} ", QUIET),
            (f"{elide(wording.plain(who(event)), _WHO):{_WHO}} ", style or QUIET),
            ("injected " * is_injected, f"bold {WARN}"),
            (caption(event), _STYLES.get(type(event), style)),
        )

    def _in_full(self, event: ev.Event, width: int) -> Iterator[Text]:
        assert self._view and self._view.timeline
        state = self._view.timeline.state_at(event.seq)
        told = tell(event, state)
        told = told or [f"{who(event) * _is_deed(event)} {caption(event)}"]
        for said in filter(None, told):
            yield line((said, said.style) if isinstance(said, Styled) else (said.strip(), STRONG))
        left_out = _STAMP
        if isinstance(event, CodeWritten):
            yield from diffs.drawn(diffs.between(state, {}, {CODE: event.version}), width)
            left_out = _STAMP | {"files"}
        if isinstance(event, ev.GateOpened) and state.gates[-1].has_code:
            yield from diffs.drawn(event.changes, width)
            left_out = _STAMP | {"changes"}
        yield line()
        when = datetime.fromtimestamp(event.time, UTC).strftime("%Y-%m-%d %H:%M:%S UTC")
        yield from _fields({"time": when} | event.model_dump(mode="json", exclude=left_out), "")


def _is_deed(event: ev.Event) -> bool:
    return ("by" in event.__dict__ or type(event) is ev.RigNoted) and bool(deed(event))


def _fields(fields: dict[str, object], indent: str) -> Iterator[Text]:
    for name, value in fields.items():
        label = f"{indent}{name}: ", QUIET
        if value in (None, "", [], {}):
            continue
        if isinstance(value, list) and isinstance(value[0], dict | str):
            value = {str(number): each for number, each in enumerate(value, 1)}
        if isinstance(value, dict):
            yield line(label)
            yield from _fields(value, f"{indent}  ")
        elif isinstance(value, list) and isinstance(value[0], int) and value[_MOST_LISTED:]:
            yield line(label, f"{str(value[:_MOST_LISTED])[1:-1]}, … ({len(value):,} in all)")
        else:
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            yield line(label, text)

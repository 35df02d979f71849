"""Where a replay stands in its journal."""

from rich.text import Text

from engine.core import events as ev
from engine.core.timeline import Timeline
from panels import wording
from panels.bar import Bar
from panels.drawing import ACCENT, BAD, QUIET, STRONG, Part, line
from panels.view import View

_GATE, _FAILURE = ("◇", "bold magenta"), ("✗", f"bold {BAD}")
_KIND = 23  # cells for the event's type, so that the track stays still


class ScrubBar(Bar):
    def __init__(self) -> None:
        super().__init__()
        self._marked: tuple[Timeline, int, int] | None = None
        self._marks: dict[int, Part] = {}

    def draw(self, view: View, width: int) -> Text:
        if (timeline := view.timeline) is None:
            return line()
        events = timeline.events
        event, total = events[view.seq - 1], len(events)
        whole = wording.duration(events[-1].time - events[0].time)
        since = wording.duration(event.time - events[0].time)
        text = line(
            (f" {view.seq:>{len(str(total))}}", STRONG),
            (f"/{total} ", QUIET),
            f" {since:>{len(whole)}}  ",
            (f"{wording.words(event.type):<{_KIND}}", STRONG),
        )
        cells = max(width - text.cell_len - 1, 1)
        marks, here = self._marks_of(timeline, cells), _cell(view.seq, total, cells)
        track = [marks.get(at, ("━", ACCENT) if at < here else ("┄", QUIET)) for at in range(cells)]
        track[here] = "█", STRONG
        return text + line(*track)

    def _marks_of(self, timeline: Timeline, cells: int) -> dict[int, Part]:
        events = timeline.events
        if self._marked != (timeline, len(events), cells):
            self._marked = timeline, len(events), cells
            self._marks = {
                _cell(event.seq, len(events), cells): mark
                for kind, mark in ((ev.FailureDetected, _FAILURE), (ev.GateOpened, _GATE))
                for event in events
                if type(event) is kind
            }
        return self._marks


def _cell(seq: int, total: int, cells: int) -> int:
    return (seq - 1) * (cells - 1) // max(total - 1, 1)

"""The dataflow's topics, in as many columns as fit."""

from panels.drawing import QUIET, line
from panels.live.topic_rows import Steady, summary, topic_table
from panels.panel import Entry, Panel
from panels.view import View

_SPACED = 44  # cells, from which the table has a header and wider gaps


class TopicsPanel(Panel):
    HEADING = "dora topics"
    EMPTY = "The dataflow is not running."

    def __init__(self) -> None:
        super().__init__()
        self._steady = Steady()

    def source(self, view: View) -> object:
        return view.live.topics, view.live.topics_note

    def caption(self, view: View) -> str:
        return summary(view.live.topics) if view.live.topics and not view.live.topics_note else ""

    def entries(self, view: View, width: int) -> list[Entry]:
        if note := view.live.topics_note:
            return [[line((note, QUIET))]]
        topics = self._steady(view.live.topics)
        roomy = self.roomy or width >= _SPACED
        return [[text] for text in topic_table(topics, width, roomy)] if topics else []

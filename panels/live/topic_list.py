"""Every topic, under a cursor. Only the rows in sight are worded."""

from rich.cells import cell_len

from engine.core.live import Live, Topic
from panels.drawing import QUIET, line
from panels.live.cursor import NO_MATCH, CursorPane, marked
from panels.live.page import why_idle
from panels.live.topic_rows import Steady, summary, topic_table
from panels.wording import count, plain


class TopicList(CursorPane):
    DEFAULT_CSS = "TopicList { padding-left: 0; }"

    def __init__(self) -> None:
        super().__init__("Topics")
        self._steady = Steady()
        self._source: object = None
        self._topics: list[Topic] = []
        self._total = self._name_width = 0
        self._why_empty = ""
        self._is_measured = True

    def show(self, live: Live, needle: str) -> None:
        source = live.topics, live.topics_note, live.startup, needle
        if source == self._source:
            return
        self._source, self._total = source, len(live.topics)
        self._topics = [each for each in live.topics if needle.casefold() in each.name.casefold()]
        self._why_empty = NO_MATCH if live.topics else why_idle(live)
        self._is_measured = not live.topics_note
        names = [topic.name for topic in self._topics]
        if names != self.items:
            self._name_width = max([len("topic"), *(cell_len(plain(name)) for name in names)])
            self.offer(names)
        self.redraw()

    def draw(self, width: int, height: int) -> None:
        topics = self._topics
        if not topics:
            self.label("Topics")
            self.say(self._why_empty)
            return
        rows = self.window(self.index, len(topics), height - 1)
        amount = count(self._total, "topic")
        if len(topics) < self._total:
            amount = f"{len(topics):,} of {amount}"
        place = f"rows {rows.start + 1:,}–{rows.stop:,}" if len(rows) < len(topics) else ""
        shown = self._steady(topics[rows.start : rows.stop])
        if self._is_measured:
            header, *lines = topic_table(shown, width - 2, name_width=self._name_width)
        else:
            header, *lines = line(("topic", QUIET)), *(line(topic.name) for topic in shown)
        caption = summary(topics) if self._is_measured else "not measured"
        self.label(f"{amount}  {place}".rstrip(), caption)
        body = [
            marked(text, at == self.index, len(text)) for at, text in zip(rows, lines, strict=True)
        ]
        self.write([line("  ") + header, *body] if height > 1 else body)

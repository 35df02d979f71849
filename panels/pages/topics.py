"""Every topic's figures, and the chosen one's last message, plot and image."""

from textual.app import ComposeResult
from textual.binding import Binding

from engine.core.live import Interest, Live
from panels.boxes import Across, Down
from panels.live.fields import Fields
from panels.live.page import LivePage
from panels.live.plot import PlotPane
from panels.live.preview import PicturePane
from panels.live.topic_list import TopicList
from panels.page import PageKey

_FRAME = 3  # rows of border and header


class TopicsPage(LivePage):
    TITLE = "Topics"
    KEYS = (
        PageKey("↑ ↓", "Choose a topic, or after Tab a field", "topic"),
        PageKey("+ -", "Plot the next or the previous field", "field"),
        PageKey("Enter", "Give the message, plot and image the whole page", "zoom"),
    )
    BINDINGS = [
        Binding("plus,equals_sign", "field(1)"),
        Binding("minus", "field(-1)"),
        Binding("enter", "zoom"),
    ]
    DEFAULT_CSS = """
    TopicsPage TopicList { height: 4; max-height: 45%; }
    TopicsPage Fields { max-width: 72; }
    TopicsPage PicturePane { height: 2fr; display: none; }
    TopicsPage.-picture PicturePane { display: block; }
    TopicsPage.-picture.-low PlotPane, TopicsPage.-picture.-no-number PlotPane { display: none; }
    TopicsPage.-narrow #figures, TopicsPage.-zoomed TopicList { display: none; }
    TopicsPage.-zoomed #figures { display: block; width: 2fr; }
    """

    def __init__(self) -> None:
        self._list = TopicList()
        super().__init__(self._list)
        self._fields = Fields("Message")
        self._plot = PlotPane("Plot")
        self._picture = PicturePane("Image")
        self._live = Live()
        self._rows = 0

    def panes(self) -> ComposeResult:
        yield self._list
        with Across():
            yield self._fields
            with Down(id="figures"):
                yield self._picture
                yield self._plot

    def wanted(self) -> Interest:
        topic = self._list.current
        return Interest() if topic is None else Interest(topics=frozenset({topic}))

    def show_live(self, live: Live, needle: str = "") -> None:
        self._live = live
        if (rows := max(len(live.topics), 1) + _FRAME) != self._rows:
            self._rows = self._list.styles.height = rows
        self._list.show(live, needle)
        self._show_sample()

    def select(self, subject: str) -> None:
        self._list.point_at(subject)
        self._list.redraw()
        self._show_sample()

    def take_focus(self) -> None:
        if self.has_class("-zoomed") and not self.has_class("-absent"):
            self._fields.focus()
        else:
            super().take_focus()

    def back(self) -> bool:
        was_zoomed = self.has_class("-zoomed")
        if was_zoomed:
            self.action_zoom()
        return was_zoomed

    def action_zoom(self) -> None:
        self.toggle_class("-zoomed")
        self.take_focus()

    def action_field(self, by: int) -> None:
        self._fields.action_step(by)

    def on_cursor_pane_moved(self) -> None:
        self._show_sample()

    def on_resize(self) -> None:
        self.set_class(self.size.width < 60, "-narrow")
        self.set_class(self.size.height < 32, "-low")

    def _show_sample(self) -> None:
        topic = self._list.current
        sample = next((each for each in self._live.samples if each.topic == topic), None)
        self._fields.show(topic, sample, self._live.topics_note)
        reading = self._fields.reading
        self.set_class(bool(sample and sample.picture), "-picture")
        self.set_class(not (reading and reading.history), "-no-number")
        self._plot.show(reading, sample.span_s if sample else 0)
        self._picture.show(topic or "", sample.picture if sample else None)

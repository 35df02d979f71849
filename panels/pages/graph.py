"""The dataflow as a diagram, with each node's health, and the chosen node in detail."""

from textual.app import ComposeResult
from textual.binding import Binding

from engine.core.live import Interest, Live, Topic
from panels.boxes import Across
from panels.live.graph_pane import GraphPane
from panels.live.node_panes import NodeDetail, NodeTable
from panels.live.page import LivePage
from panels.live.topic_rows import Steady
from panels.page import PageKey


class GraphPage(LivePage):
    TITLE = "Graph"
    KEYS = (
        PageKey("↑ ↓", "Choose a node, or after Tab one of its outputs and inputs", "node"),
        PageKey("Enter", "Open the marked output or input on the Topics page", "topic"),
    )
    BINDINGS = [Binding("enter", "follow")]
    DEFAULT_CSS = """
    GraphPage #nodes { height: 8; max-height: 45%; }
    GraphPage.-high #nodes { height: 33%; }
    GraphPage NodeTable { display: none; }
    GraphPage.-broad NodeTable { display: block; }
    """

    def __init__(self) -> None:
        self._graph = GraphPane()
        super().__init__(self._graph)
        self._detail = NodeDetail("Node")
        self._table = NodeTable("Nodes")
        self._steady = Steady()
        self._live = Live()
        self._topics: dict[str, Topic] = {}
        self._source: object = None

    def panes(self) -> ComposeResult:
        yield self._graph
        with Across(id="nodes"):
            yield self._detail
            yield self._table

    def wanted(self) -> Interest:
        return Interest(nodes=True)

    def show_live(self, live: Live, needle: str = "") -> None:
        if (
            source := (live.nodes, live.topics, live.topics_note, live.startup, needle)
        ) == self._source:
            return
        self._source, self._live = source, live
        measured = () if live.topics_note else self._steady(live.topics)
        self._topics = {topic.name: topic for topic in measured}
        self._graph.show(live, self._topics, needle)
        self._show_node()

    def select(self, subject: str) -> None:
        self._graph.point_at(subject)
        self._graph.redraw()
        self._show_node()

    def action_follow(self) -> None:
        chosen = self._detail.topic
        if chosen and any(topic.name == chosen for topic in self._live.topics):
            self.post_message(self.Followed("Topics", chosen))

    def on_cursor_pane_moved(self) -> None:
        self._show_node()

    def on_resize(self) -> None:
        self.set_class(self.size.width >= 130, "-broad")
        self.set_class(self.size.height >= 27, "-high")

    def _show_node(self) -> None:
        nodes = {node.id: node for node in self._live.nodes}
        cursor = self._graph.current
        self._detail.show(nodes.get(cursor or ""), self._live.nodes, self._topics)
        self._table.show([nodes[name] for name in self._graph.items], cursor)

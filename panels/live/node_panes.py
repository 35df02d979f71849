"""One node in detail, and all of them in a table."""

from collections.abc import Iterator, Sequence

from engine.core.live import Node, Topic
from panels.drawing import QUIET, STRONG, Part, elide, line, spread, table
from panels.live.cursor import CursorPane, marked
from panels.live.diagram import outside_label, short
from panels.live.diagram_paint import TRUSTED, health
from panels.live.pane import LivePane
from panels.live.topic_rows import declared, rate
from panels.wording import plain


class NodeDetail(CursorPane):
    """Its cursor is on one of the node's outputs or inputs."""

    DEFAULT_CSS = "NodeDetail { padding-left: 0; }"

    _node: Node | None = None
    _rows: Sequence[list[Part]] = ()
    _topics: Sequence[str] = ()

    @property
    def topic(self) -> str | None:
        return self._topics[self.index] if self._topics else None

    def show(self, node: Node | None, nodes: Sequence[Node], topics: dict[str, Topic]) -> None:
        ports = list(_ports(node, nodes)) if node else []
        rows: list[list[Part]] = [
            [(side, QUIET), short(name), other, *_rates(topics.get(topic))]
            for topic, side, name, other in ports
        ]
        if (node, rows) == (self._node, self._rows):
            return
        if node and self._node and node.id != self._node.id:
            self.point_at("0")
        self._node, self._rows, self._topics = node, rows, [topic for topic, *_ in ports]
        self.offer([str(at) for at in range(len(rows))])
        self.redraw()

    def draw(self, width: int, height: int) -> None:
        if (node := self._node) is None:
            self.label("Node")
            self.put([])
            return
        cpu, memory = _use(node)
        use = line(("CPU ", QUIET), cpu, ("  memory ", QUIET), memory)
        trust = ("  ", TRUSTED) if node.is_trusted else ()
        room = width - use.cell_len - line("  ", *trust).cell_len - 1
        state = line(health(node.health), "  ", node.detail[:1000])
        lines = [spread(line("  ", elide(plain(node.program), room), *trust), use, width)]
        wrapped = state.wrap(self.app.console, max(width - 2, 8))
        lines += [line("  ") + text for text in wrapped[: max(height - 1 - len(self._rows), 2)]]
        ports = table(self._rows, "<<<><", fit=(2, width - 2))
        shown = self.window(self.index, len(ports), height - len(lines))
        more = f"{len(ports) - len(shown)} more" if len(shown) < len(ports) else ""
        self.label(node.id, more)
        for at in shown:
            lines.append(marked(ports[at], at == self.index, len(ports[at]) * self.has_focus))
        self.write(lines)

    def watch_has_focus(self, _has_focus: bool) -> None:
        super().watch_has_focus(_has_focus)
        self.redraw()


class NodeTable(LivePane):
    _listed: Sequence[Node] = ()
    _cursor: str | None = None

    def show(self, nodes: Sequence[Node], cursor: str | None) -> None:
        if (nodes, cursor) != (self._listed, self._cursor):
            self._listed, self._cursor = nodes, cursor
            self.redraw()

    def draw(self, width: int, height: int) -> None:
        at = next((at for at, node in enumerate(self._listed) if node.id == self._cursor), 0)
        room = max(height - 1, 1)
        rows: list[list[Part]] = [
            [(n, QUIET) for n in ("node", "health", "CPU", "memory", "program")]
        ]
        for node in self._listed[at - at % room :][:room]:
            name = short(node.id), STRONG if node.id == self._cursor else ""
            rows.append([name, health(node.health), *_use(node), (node.program, QUIET)])
        self.write(table(rows, "<<>><", fit=(4, width)) if self._listed else [])


def _ports(node: Node, nodes: Sequence[Node]) -> Iterator[tuple[str, str, str, str]]:
    """Each one's topic, side, name and far end."""
    for name in node.outputs:
        topic = f"{node.id}/{name}"
        readers = [each.id for each in nodes if any(source == topic for _, source in each.inputs)]
        yield topic, "out", name, f"► {', '.join(readers) or 'no node'}"
    for name, source in node.inputs:
        label = outside_label(source) if source.startswith("dora/") else source
        yield source, "in", name, f"◄ {label}"


def _rates(topic: Topic | None) -> tuple[Part, Part]:
    return (rate(topic), declared(topic) if topic.declared_hz else "") if topic else ("", "")


def _use(node: Node) -> tuple[str, str]:
    cpu = "-" if node.cpu_share is None else f"{node.cpu_share:.0%}"
    return f"{cpu:>4}", "-" if node.memory_mb is None else f"{node.memory_mb:,.0f} MB"

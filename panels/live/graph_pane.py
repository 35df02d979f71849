"""The diagram, with a cursor that walks its nodes and that it scrolls to keep in sight."""

from textual.geometry import Offset, Region

from engine.core.live import Health, Live, Topic
from panels.live.cursor import NO_MATCH, CursorPane
from panels.live.diagram import Diagram, lay_out
from panels.live.diagram_paint import paint
from panels.live.layers import Wiring, wiring_of
from panels.live.page import why_idle
from panels.live.topic_rows import rate
from panels.wording import count

_AROUND = (1, 6, 1, 12)  # kept in sight beside the cursor's box, for its wires and timers


class GraphPane(CursorPane):
    DEFAULT_CSS = "GraphPane { padding: 0; }"

    def __init__(self) -> None:
        super().__init__("Dataflow")
        self._wiring: tuple[Wiring, ...] = ()
        self._healths: dict[str, Health] = {}
        self._rates: dict[str, tuple[str, str]] = {}
        self._why_empty = ""
        self._corner: Offset | None = None
        self._drawn: object = None

    def show(self, live: Live, topics: dict[str, Topic], needle: str) -> None:
        self._wiring = wiring_of(live.nodes)
        self._healths = {node.id: node.health for node in live.nodes}
        self._rates = {name: rate(topic) for name, topic in topics.items()}
        self._why_empty = why_idle(live)
        names = (box.node.id for box in lay_out(self._wiring).boxes)
        self.offer([name for name in names if needle.casefold() in name.casefold()])
        self.redraw()

    def draw(self, width: int, height: int) -> None:
        diagram = lay_out(self._wiring)
        if not diagram.boxes:
            self._drawn = None
            self.label("Dataflow")
            self.say(self._why_empty)
            return
        if diagram.region.width < width >= (roomy := lay_out(self._wiring, True)).region.width:
            diagram = roomy
        sight = self._sight(diagram, width, height)
        rates = self._rates if diagram.is_roomy else {}
        faded = self._healths.keys() - self.items
        inputs = diagram, sight, self._healths, rates, self.current, faded
        if inputs != self._drawn:
            self._drawn = inputs
            self.label(self._heading(), _beyond(diagram.region, sight) if self.items else NO_MATCH)
            self.put(paint(*inputs))

    def _heading(self) -> str:
        states = list(self._healths.values())
        ill = [f"{states.count(s)} {s}" for s in (Health.FAILED, Health.STALLED) if s in states]
        return ", ".join([count(len(states), "node"), *ill])

    def _sight(self, diagram: Diagram, width: int, height: int) -> Region:
        whole = diagram.region
        box = next((box.region for box in diagram.boxes if box.node.id == self.current), whole)
        x, y = self._corner or whole.offset
        for wanted in (box.grow(_AROUND), box):
            x = min(max(x, wanted.right - width), wanted.x)
            y = min(max(y, wanted.bottom - height), wanted.y)
        self._corner = Offset(
            _within(x, width, whole.x, whole.width), _within(y, height, whole.y, whole.height)
        )
        return Region(*self._corner, width, height)


def _within(start: int, room: int, first: int, length: int) -> int:
    """Centred where it all fits."""
    if length <= room:
        return first - (room - length) // 2
    return min(max(start, first), first + length - room)


def _beyond(whole: Region, sight: Region) -> str:
    sides = {
        "←": whole.x < sight.x,
        "↑": whole.y < sight.y,
        "↓": whole.bottom > sight.bottom,
        "→": whole.right > sight.right,
    }
    arrows = " ".join(arrow for arrow, is_cut in sides.items() if is_cut)
    return f"more {arrows}" if arrows else ""

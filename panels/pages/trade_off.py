"""Two metrics against each other, with the legal region and the Pareto front."""

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding

from engine.core.state import CampaignState
from panels import wording
from panels.detail.cursor_list import CursorList
from panels.detail.difference import direction
from panels.detail.marks import ILLEGAL, LEGAL, MEETS, marks
from panels.detail.pane import Sheet
from panels.detail.plot import DOTS, FRONT, HATCH, Axis, Cell, Place, Plot
from panels.detail.points import Measured, axes_of, first_axes, front, measured
from panels.drawing import ACCENT, GOOD, QUIET, STRONG, WARN, line
from panels.page import Page, PageKey
from panels.view import View

_BEST_VALID, _BEST_OBSERVED = ("★", f"bold {GOOD}"), ("◆", f"bold {WARN}")
_LEGEND = (
    (MEETS, "meets the goal"),
    (LEGAL, "legal"),
    (ILLEGAL, "illegal"),
    (_BEST_VALID, "best valid"),
    (_BEST_OBSERVED, "best observed"),
    (FRONT, "front"),
    ((HATCH[0] * 2, HATCH[1]), "illegal region"),
    ((DOTS[0] * 2, DOTS[1]), "goal"),
)
_DEPTH = {cell: depth for depth, cell in enumerate((ILLEGAL, LEGAL, MEETS, _BEST_OBSERVED))}


class TradeOffPage(Page):
    TITLE = "Trade-off"
    KEYS = (
        PageKey("↑ ↓", "Walk the points"),
        PageKey("Enter", "Open the experiment", "open"),
        PageKey("c", "The next metric across", "across"),
        PageKey("u", "The next metric up", "up"),
    )
    BINDINGS = [Binding("enter", "follow"), Binding("c", "cycle(0)"), Binding("u", "cycle(1)")]
    DEFAULT_CSS = """
    TradeOffPage { layout: horizontal; }
    TradeOffPage Sheet { width: 5fr; }
    TradeOffPage CursorList { width: 2fr; min-width: 29; max-width: 60; }
    """

    def __init__(self) -> None:
        super().__init__()
        self._sheet = Sheet()
        self._sheet.can_focus = False
        self._list = CursorList(self._row, lambda name: self._row(name, 999).plain, "None yet.")
        self._state: CampaignState | None = None
        self._needle = ""
        self._shown: object = None
        self._points: dict[str, Measured] = {}
        self._metrics: list[str] = []
        self._chosen: list[str] = []  # by the operator: across, and up
        self._axes = ["", ""]
        self._places: dict[str, Place] = {}
        self._front: dict[str, Place] = {}
        self._plot: tuple[object, Plot] | None = None

    @classmethod
    def why_absent(cls, view: View) -> str:
        if view.state.profile.is_reproduction:
            return "A reproduction runs one plan, and searches nothing."
        return "A task has candidates, and no experiments." if view.state.profile.task else ""

    def compose(self) -> ComposeResult:
        yield self._sheet
        yield self._list

    def take_focus(self) -> None:
        self._list.focus()

    def show(self, view: View, needle: str = "") -> None:
        state = view.state
        bests = state.leader_id, state.best_valid_id, state.best_observed_id
        shown = state.experiments, bests, state.verifications, state.notes, needle
        if shown != self._shown:
            self._state, self._needle, self._shown = state, needle, shown
            self._points = measured(state.experiments, self._points)
            self._metrics = axes_of(state.profile.goal, self._points)
            self._place()

    def select(self, subject: str) -> None:
        if subject in self._places:
            self._list.choose(subject)
            self._draw()

    def on_cursor_list_moved(self, moved: CursorList.Moved) -> None:
        self._draw()
        if moved.by_operator and (name := self._list.current):
            self.post_message(self.Selected(name))

    def action_follow(self) -> None:
        if name := self._list.current:
            self.post_message(self.Followed("Experiment", name))

    def action_cycle(self, which: int) -> None:
        """Taking the other axis's metric swaps the two."""
        if not (names := self._metrics):
            return
        old, self._chosen = self._axes[which], list(self._axes)
        new = names[(names.index(old) + 1) % len(names)] if old in names else names[0]
        if new == self._axes[1 - which] and len(names) > 2:
            new = names[(names.index(new) + 1) % len(names)]
        self._chosen[which] = new
        if new == self._axes[1 - which]:
            self._chosen[1 - which] = old
        self._place()

    def _place(self) -> None:
        assert self._state
        goal = self._state.profile.goal
        self._axes = x, y = self._chosen or first_axes(goal, self._points)
        values = ((name, each.values) for name, each in self._points.items())
        self._places = {name: (of[x], of[y]) for name, of in values if x in of and y in of}
        best = front(self._places, (direction(goal, x), direction(goal, y)))
        self._front, self._plot = {name: self._places[name] for name in best}, None
        newest = next(reversed(self._places), None)
        self._list.put(list(self._places), newest, self._needle, reworded=True)
        self._draw()

    def _symbol(self, name: str) -> Cell:
        assert self._state
        if name == self._state.best_valid_id:
            return _BEST_VALID
        return _BEST_OBSERVED if name == self._state.best_observed_id else self._points[name].symbol

    def _row(self, name: str, width: int) -> Text:
        assert self._state
        point = self._points[name]
        text = line(self._symbol(name), " ", (name, STRONG))
        cells = 8 if width >= 38 else 6
        text += line(*(f" {wording.number(value):>{cells}}" for value in self._places[name]))
        if name in self._front:
            text += line((" front" if width >= 29 else f" {FRONT[0][0]}", ACCENT))
        return text + line(*marks(self._state, point.experiment)) if width >= 38 else text

    def _draw(self) -> None:
        assert self._state
        name, left_out = self._list.current, len(self._state.experiments) - len(self._places)
        self._list.label("Points: across, up", self._list.place)
        self._sheet.label(
            self._reading(name) if name else "Trade-off",
            f"left out: {left_out:,} {self._why_left_out()}" if left_out else "",
        )
        self._sheet.put(None, self._lines)

    def _why_left_out(self) -> str:
        assert self._state
        kinds = ["injected"] * bool(self._state.faults) + ["superseded"] * (
            self._state.revision > 1
        )
        return " or ".join([*kinds, "unmeasured"])

    def _reading(self, name: str) -> str:
        point, (x, y) = self._points[name], map(wording.number, self._places[name])
        verdict = f"misses {', '.join(point.missed)}" if point.missed else "meets the goal"
        return f"{name} at {x}, {y}: {verdict}"

    def _lines(self, width: int) -> list[Text]:
        assert self._state
        kept, goal = self._list.kept, self._state.profile.goal
        if not self._places:
            return [line((f"No experiment has measured {' and '.join(self._axes)} yet.", QUIET))]
        legend = _legend(width)
        size = width, self._sheet.size.height - len(legend)
        if self._plot is None or self._plot[0] != (size, len(kept)):
            across, up = (
                Axis.over(name, values, goal.constraints, goal.targets)
                for name, values in zip(
                    self._axes, zip(*self._places.values(), strict=True), strict=True
                )
            )
            points = [(self._places[name], self._symbol(name)) for name in kept]
            points.sort(key=lambda point: _DEPTH.get(point[1], len(_DEPTH)))
            plot = Plot(across, up, points, list(self._front.values()), size)
            self._plot = (size, len(kept)), plot
        return [*self._plot[1].lines(self._places.get(self._list.current or "")), *legend]


def _legend(width: int) -> list[Text]:
    lines = [line()]
    for cell, meaning in _LEGEND:
        entry = line(cell, (f" {meaning}  ", QUIET))
        if lines[-1].cell_len + entry.cell_len - 2 > width:
            lines.append(line())
        lines[-1] += entry
    for text in lines:
        text.rstrip()
    return lines

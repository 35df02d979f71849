"""The tree of experiments, and how the one under the cursor differs from its parent."""

from collections.abc import Sequence

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding

from engine.core.state import Experiment
from panels import diffs, wording
from panels.detail.cursor_list import CursorList
from panels.detail.difference import figures_changed, settings_changed, settings_kept
from panels.detail.marks import figures, marks, symbol
from panels.detail.pane import Sheet
from panels.detail.points import Measured, measured, telling
from panels.detail.tree import Refusal, branches, refusals
from panels.drawing import BAD, QUIET, STRONG, WARN, Part, elide, line
from panels.hypotheses import standing
from panels.page import Page, PageKey
from panels.recoveries import in_full
from panels.view import View

_STANDING = 15  # cells, as in "≈ within noise"
_VALUE = 9
_LONGEST_NAME = 20
_BESIDE_VALUES = 67  # cells that the tree and the changes keep, before a second metric
_WIDE = 130
_READ_CODE = PageKey("v", "View its diff on the whole page, or go back", "diff")


class LineagePage(Page):
    TITLE = "Lineage"
    KEYS = (
        PageKey("↑ ↓", "Choose an experiment"),
        PageKey("Enter", "Open the experiment", "open"),
        PageKey("c", "Compare with its parent, or with the best", "compare"),
        PageKey("t", "Go to its parent", "parent"),
    )
    BINDINGS = [
        Binding("enter", "follow"),
        Binding("c", "compare"),
        Binding("t", "to_parent"),
        Binding("v", "read_code"),
    ]
    DEFAULT_CSS = """
    LineagePage CursorList { height: 3fr; }
    LineagePage Sheet { height: 2fr; }
    LineagePage.-wide { layout: horizontal; }
    LineagePage.-wide CursorList { width: 3fr; height: 1fr; }
    LineagePage.-wide Sheet { width: 2fr; height: 1fr; }
    LineagePage.-reading CursorList { display: none; }
    """

    def __init__(self) -> None:
        super().__init__()
        self._list = CursorList(self._row, self._words, "No experiment has begun.")
        self._sheet = Sheet()
        self._view: View | None = None
        self._shown: object = None
        self._needle = ""
        self._shape: object = None
        self._experiments: dict[str, Experiment] = {}
        self._refused: dict[str, Refusal] = {}
        self._leads: dict[str, str] = {}
        self._tree_width = 0
        self._points: dict[str, Measured] = {}
        self._columns: dict[str, int] = {}  # cells, by metric
        self._against_best = False
        self._reading: str | None = None  # whose diff has the page, whatever begins meanwhile

    @classmethod
    def why_absent(cls, view: View) -> str:
        if view.state.profile.is_reproduction:
            return "A reproduction runs one plan, and searches nothing."
        return "A task has candidates, and no lineage." if view.state.profile.task else ""

    def compose(self) -> ComposeResult:
        yield self._list
        yield self._sheet

    def on_resize(self) -> None:
        self.set_class(self.size.width >= _WIDE, "-wide")
        if self._view:
            self._shown = None
            self.show(self._view, self._needle)

    def take_focus(self) -> None:
        (self._sheet if self._reading else self._list).focus()

    def back(self) -> bool:
        if was_reading := bool(self._reading):
            self.action_read_code()
        return was_reading

    def action_read_code(self) -> None:
        if self._view and self._view.state.profile.code:
            self._reading = None if self._reading else self._list.current
            self.set_class(bool(self._reading), "-reading")
            self.take_focus()
            self._describe()

    def keys(self, view: View) -> Sequence[PageKey]:
        return (self.KEYS[0], _READ_CODE, *self.KEYS[1:]) if view.state.profile.code else self.KEYS

    def show(self, view: View, needle: str = "") -> None:
        state = view.state
        if (state, needle) == self._shown:
            return
        self._view, self._needle, self._shown = view, needle, (state, needle)
        self._experiments = {e.id: e for e in state.experiments}
        shape = len(state.experiments), state.blocked, state.gates
        if shape != self._shape:
            self._shape, self._refused = shape, refusals(view)
            self._leads = branches(state, self._refused)
            deepest = max(map(len, self._leads.values()), default=0)
            self._tree_width = deepest + max(len(state.next_id), len("rejected")) + 3
        self._points = measured(state.experiments, self._points)
        width = self.size.width * 3 // 5 if self.has_class("-wide") else self.size.width
        self._columns = _columns(telling(state.profile.goal, self._points), width)
        newest = state.experiments[-1].id if state.experiments else None
        self._list.put(list(self._leads), newest, needle, reworded=True)
        self._describe()

    def select(self, subject: str) -> None:
        if subject in self._leads:
            self._reading = self._reading and subject
            self._list.choose(subject)
            self._describe()

    def on_cursor_list_moved(self, moved: CursorList.Moved) -> None:
        self._describe()
        if moved.by_operator and (name := self._list.current) and name in self._experiments:
            self.post_message(self.Selected(name))

    def action_follow(self) -> None:
        if (name := self._subject) and name in self._experiments:
            self.post_message(self.Followed("Experiment", name))
        else:
            self._sheet.focus()

    def action_compare(self) -> None:
        self._against_best = not self._against_best
        self._describe()

    def action_to_parent(self) -> None:
        if (name := self._subject) and (parent := self._node(name).parent_id):
            self.select(parent)
            self._list.action_move(0)

    @property
    def _subject(self) -> str | None:
        return self._reading if self._reading in self._leads else self._list.current

    def _node(self, name: str) -> Experiment | Refusal:
        return self._experiments.get(name) or self._refused[name]

    def _words(self, name: str) -> str:
        node = self._node(name)
        said = node.hypothesis if isinstance(node, Refusal) else node.hypothesis.text
        return f"{self._row(name, 0).plain} {said}"

    def _row(self, name: str, width: int) -> Text:
        assert self._view
        state, node, lead = self._view.state, self._node(name), self._leads[name]
        room = self._tree_width - len(lead) - 2
        if isinstance(node, Refusal):
            return line((lead, QUIET), (f"⊘ {node.verb:{room}}", WARN), node.detail)
        said, style = standing(state, node)
        values = figures(node)
        results = node.evaluation.results if node.evaluation else ()
        missed = {result.criterion.metric for result in results if not result.passed}
        cells = [
            part
            for metric, size in self._columns.items()
            for part in _figure(values.get(metric), metric in missed, size)
        ]
        parent = self._experiments.get(node.parent_id or "")
        changed = (diffs.changes(state, parent.config, node.config) or "repeat") if parent else ""
        marked = marks(state, node)
        return line(
            (lead, QUIET),
            symbol(node),
            (f" {name:{room}}", STRONG),
            (f"{said:{_STANDING + sum(self._columns.values()) * (not values)}}", style),
            *(cells if values else ()),
            *marked,
            (f"{' ·' * bool(marked and changed)} {changed}", QUIET),
        )

    def _describe(self) -> None:
        if self._view is None:
            return
        state, name = self._view.state, self._subject
        names = "".join(f"{elide(m, cells - 2):{cells}}" for m, cells in self._columns.items())
        title = f"{self.TITLE:{self._tree_width + _STANDING - 1}}{names}".rstrip()
        legend = "● meets the goal  ○ legal  × illegal  ! fault"
        self._list.label(title, f"{legend}  {self._list.place}".rstrip())
        if name is None:
            self._sheet.label("Difference")
            self._sheet.put(None, lambda _: ())
            return
        node, best = self._node(name), state.best_valid_id or state.leader_id
        other = self._experiments.get((best if self._against_best else node.parent_id) or "")
        role = "the best valid" if state.best_valid_id else "the leader"
        heading = f"What was {node.verb}," if isinstance(node, Refusal) else name
        if other:
            heading += f" against {role if self._against_best else 'its parent'}, {other.id}"
        self._sheet.label(heading.removesuffix(","))
        self._sheet.put((name, self._reading), lambda width: self._lines(node, other, width))

    def _lines(
        self, node: Experiment | Refusal, other: Experiment | None, width: int
    ) -> list[Text]:
        assert self._view
        state, before = self._view.state, other.config if other else None
        changed = settings_changed(state, before, node.config, width) if node.config else []
        edit = diffs.between(state, before or {}, node.config) if node.config else ()
        if self._reading:
            own = diffs.between(state, {}, node.config)
            said = "The same code. Against the original:" if own else "The original code."
            return [*[line((said, QUIET))] * (not edit), *diffs.drawn(edit or own, width)]
        code = [line(), *diffs.drawn(edit, width)] if edit else []
        if isinstance(node, Refusal):
            lines = [line((node.reason, f"bold {BAD}"), f": {node.detail}"), *changed]
            lines += [*code, line(), line(node.hypothesis), *map(line, node.changes)]
            if node.briefing:
                lines += [line(), line(("The agent was told: ", QUIET), node.briefing)]
        else:
            lines = [*changed, *figures_changed(state.profile.goal, other, node, width), *code]
            for recovery in (r for r in state.recoveries if r.experiment_id == node.id):
                lines += [line(), *in_full(state, recovery, width)]
            lines += [line(), line(node.hypothesis.text)]
        return [*lines, *settings_kept(state, before, node.config)]


def _columns(metrics: list[str], width: int) -> dict[str, int]:
    """The first metric, and as many more as leave room for what changed."""
    columns: dict[str, int] = {}
    for metric in metrics:
        cells = max(min(len(metric), _LONGEST_NAME) + 2, _VALUE)
        if columns and sum(columns.values()) + cells > width - _BESIDE_VALUES:
            break
        columns[metric] = cells
    return columns


def _figure(value: float | None, is_missed: bool, cells: int) -> list[Part]:
    said = "" if value is None else wording.number(value)
    return [said, (f"{' ✗' * is_missed:{max(cells - len(said), 1)}}", BAD)]

"""The rows above and below a watch's page."""

from collections import Counter
from collections.abc import Callable, Sequence

from rich.text import Text
from textual.widget import Widget

from console.tui.dialogs import KEY
from dataflows.watch.target import Target
from dataflows.watch.terms import Phase, Report
from engine.core.live import Health
from panels.drawing import ACCENT, BAD, GOOD, QUIET, STRONG, WARN, elide, line, spread
from panels.page import PageKey

_PHASES = {
    Phase.JOINING: ("… joining", WARN),
    Phase.WATCHING: ("● live", GOOD),
    Phase.ENDED: ("■ ended", STRONG),
    Phase.FAILED: ("✗ failed", f"bold {BAD}"),
    Phase.LOST: ("? contact lost", f"bold {BAD}"),
}
_TROUBLE = {Health.FAILED: f"bold {BAD}", Health.STALLED: f"bold {WARN}"}


class Row(Widget):
    """Drawn for its width, and repainted only when that gives something new."""

    DEFAULT_CSS = "Row { height: 1; text-wrap: nowrap; text-overflow: clip; }"

    def __init__(self, draw: Callable[[int], Text]) -> None:
        super().__init__()
        self._draw, self._text = draw, Text()

    def redraw(self) -> None:
        if self._draw(self.size.width) != self._text:
            self.refresh()

    def render(self) -> Text:
        self._text = self._draw(self.size.width)
        return self._text


def safety(target: Target, phase: Phase, is_stopping: bool, width: int) -> Text:
    colour, state = WARN, "NOT GUARDED"
    if phase in (Phase.ENDED, Phase.FAILED):
        colour, state, said = (
            "default",
            "ENDED",
            "Any hardware is as the graph left it.",
        )
    elif target.running:
        said = "Space stops nothing in a graph that was only joined."
    elif is_stopping:
        state, said = "STOPPING", "Its nodes are being ended. Hardware may still move."
    else:
        said = "Space only ends this graph's nodes. Hardware may keep moving."
    text = line((f" {state}  ", STRONG), said)
    text.pad_right(max(0, width - text.cell_len))
    text.stylize(f"reverse {colour}")
    return text


def status(target: Target, report: Report, width: int) -> Text:
    counts = Counter(node.health for node in report.live.nodes)
    troubles = [(f"  {counts[h]} {h}", style) for h, style in _TROUBLE.items() if counts[h]]
    name = elide(target.name, width // 3)
    left = line(" ", (name, STRONG), "  ", _PHASES[report.phase], *troubles)
    where = f"joined at {target.running[0]} " if target.running else "started here "
    return spread(left, line((where, QUIET)), width) if left.cell_len + len(where) < width else left


def hints(keys: Sequence[PageKey], titles: Sequence[str], current: str, width: int) -> Text:
    tabs = line()
    for number, title in enumerate(titles, 1):
        if title == current:
            tabs += line((f" {number} {title} ", f"bold reverse {ACCENT}"))
        else:
            tabs += line((f" {number}", KEY), (f" {title} ", QUIET))
    text = line()
    for key in keys:
        hint = line((f" {key.label}", KEY), f" {key.hint} ")
        if key.hint and text.cell_len + hint.cell_len + tabs.cell_len < width:
            text += hint
    return spread(text, tabs, width)

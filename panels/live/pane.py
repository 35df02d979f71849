"""A framed area that draws just what fits in it, and repaints just the cells that changed."""

from collections.abc import Iterable, Sequence

from rich.segment import Segment
from rich.text import Text
from textual.geometry import Region
from textual.strip import Strip

from panels.drawing import QUIET, line
from panels.framed import Framed


class LivePane(Framed):
    DEFAULT_CSS = "LivePane { padding: 0 1; }"

    def __init__(self, heading: str = "") -> None:
        super().__init__()
        self._strips: list[Strip] = []
        self.label(heading)

    def draw(self, width: int, height: int) -> None:
        """Ends in `write`, `say` or `put`. Neither size is 0."""
        raise NotImplementedError

    def redraw(self) -> None:
        if self.display and self.size.area:
            self.draw(*self.size)

    def on_resize(self) -> None:
        self.redraw()

    def write(self, lines: Iterable[Text]) -> None:
        self.put([self.strip(text) for text in lines])

    def say(self, sentence: str) -> None:
        """In the middle, in place of all else."""
        width, height = self.size
        lines = line((sentence, QUIET)).wrap(self.app.console, max(min(width, 60), 2))
        centred = [line(" " * ((width - text.cell_len) // 2)) + text for text in lines]
        self.write([line()] * ((height - len(lines)) // 2) + centred)

    def strip(self, text: Text) -> Strip:
        return Strip(text.render(self.app.console))

    def put(self, strips: Sequence[Strip]) -> list[Strip]:
        """Returns the pieces that differ from what was there."""
        width, height = self.size
        rows = [*strips[:height], *[Strip.blank(0)] * (height - len(strips))]
        before, self._strips = self._strips, [row.adjust_cell_length(width) for row in rows]
        if len(before) != height or (before and before[0].cell_length != width):
            self.refresh()
            return self._strips
        regions, pieces = [], []
        for y, (old, new) in enumerate(zip(before, self._strips, strict=True)):
            if old != new:
                start = _shared(old, new)
                end = max(width - _shared(reversed(old), reversed(new)), start + 1)
                regions.append(Region(start, y, end - start, 1))
                pieces.append(new.crop(start, end))
        if regions:
            self.refresh(*regions)
        return pieces

    def render_line(self, y: int) -> Strip:
        strip = self._strips[y] if y < len(self._strips) else Strip.blank(0)
        return strip.adjust_cell_length(self.size.width).apply_style(self.rich_style)


def _shared(old: Iterable[Segment], new: Iterable[Segment]) -> int:
    """The cells before the first difference."""
    cells = 0
    for was, now in zip(old, new, strict=False):
        if was != now:
            break
        cells += now.cell_length
    return cells

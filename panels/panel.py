"""The base of every panel: entries that wrap, scroll and filter, repainted only on change."""

from collections.abc import Iterable, Sequence

from rich.text import Text
from textual.geometry import Size
from textual.strip import Strip

from panels.drawing import NO_MATCH, QUIET, hanging, line
from panels.rows import Rows
from panels.view import View

Entry = Sequence[Text]
"""Lines that the filter keeps or drops together."""


class Panel(Rows, can_focus=True):
    ALLOW_MAXIMIZE = True
    HEADING = ""
    EMPTY = ""
    FILTERS = True

    def __init__(self) -> None:
        super().__init__()
        self.border_title = self.HEADING
        self._view: View | None = None
        self._needle = ""
        self._drawn: object = None
        self._strips: list[Strip] = []
        self._wrapped: dict[tuple[str, int], list[Strip]] = {}
        self._known = self._wrapped

    def source(self, view: View) -> object:
        """What the entries are drawn from. While it stays equal, nothing is drawn again."""
        return view.state

    def entries(self, view: View, width: int) -> Iterable[Entry]:
        raise NotImplementedError

    def heading(self, view: View) -> str:
        return self.HEADING

    def caption(self, view: View) -> str:
        """A few words for the lower border."""
        return ""

    @property
    def roomy(self) -> bool:
        """Whether there is height to spare for detail."""
        return self.is_maximized or self.screen.has_class("-tall")

    @property
    def brief(self) -> bool:
        """Whether entries may be cut short. The filter has to see them whole."""
        return not (self.roomy or self._needle)

    @property
    def whole(self) -> bool:
        """Whether even long names and lists are to be spelt out."""
        return self.is_maximized or bool(self._needle)

    def show(self, view: View, needle: str = "") -> None:
        self._view = view
        self._needle = needle.casefold() if self.FILTERS else ""
        self._draw()

    def redraw(self) -> None:
        self._drawn = None
        self._draw()

    def on_resize(self) -> None:
        self._draw()

    def strip_at(self, index: int) -> Strip:
        return self._strips[index] if index < len(self._strips) else Strip.blank(0)

    def _draw(self) -> None:
        # The last column is the scrollbar's, so that text does not move when one appears.
        width = self.size.width - 1
        if self._view is None or width < 2:
            return
        inputs = (self.source(self._view), width, self.roomy, self.is_maximized, self._needle)
        if inputs == self._drawn:
            return
        self._drawn = inputs
        heading, caption = self.heading(self._view), self.caption(self._view)
        if heading != self.border_title:
            self.border_title = line(heading)
        if caption != self.border_subtitle:
            self.border_subtitle = line(caption)
        self._known, self._wrapped = self._wrapped, {}
        strips = self._lay_out(self._view, width)
        if strips != self._strips:
            self._strips = strips
            self.virtual_size = Size(width, len(strips))
            self.refresh()

    def _lay_out(self, view: View, width: int) -> list[Strip]:
        entries = list(self.entries(view, width))
        kept = [text for entry in entries if self._matches(entry) for text in entry]
        return self._wrap(kept or [self._nothing(not entries)], width)

    def _matches(self, entry: Entry) -> bool:
        return any(self._needle in text.plain.casefold() for text in entry)

    def _nothing(self, is_empty: bool) -> Text:
        return line((self.EMPTY if is_empty else NO_MATCH, QUIET))

    def _wrap(self, lines: Iterable[Text], width: int) -> list[Strip]:
        """Wrapping is the costly step, so a line that was there last time is not wrapped again."""
        console, strips = self.app.console, []
        for text in lines:
            key = (repr(text), width)
            self._wrapped[key] = self._known.get(key) or [
                Strip(row.render(console)) for row in hanging(text, width, console)
            ]
            strips += self._wrapped[key]
        return strips

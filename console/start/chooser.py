"""A list with a cursor, which draws only the rows in sight."""

from collections.abc import Callable

from rich.text import Text
from textual.events import Click
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from console.start.choice import Choice, Choices


class Chooser(ScrollView, can_focus=True):
    BINDINGS = [
        ("up,k", "step(-1)"),
        ("down,j", "step(1)"),
        ("pageup", "page(-1)"),
        ("pagedown", "page(1)"),
        ("home", "end(-1)"),
        ("end", "end(1)"),
    ]

    class Moved(Message):
        """Another choice may be under the cursor."""

    def __init__(self, title: str, empty: str, leave: Callable[[int], None]) -> None:
        """`leave` hears at once, before any key typed ahead, that the cursor ran off an end."""
        super().__init__(id=title.lower())
        self.border_title = title
        self.shown: list[Choice] = []
        self._empty, self._leave = empty, leave
        self._all: Choices | None = None
        self._needle = ""
        self._at = 0
        self.virtual_size = Size(0, 2)

    @property
    def choice(self) -> Choice | None:
        return self.shown[self._at] if self.shown else None

    @property
    def _header(self) -> Text | None:
        return self._all.header if self._all and self.shown else None

    def load(self, choices: Choices) -> None:
        if choices != self._all:
            self._all = choices
            self.sift(self._needle)

    def sift(self, needle: str) -> None:
        self._needle, before = needle, self.choice
        items = self._all.items if self._all else ()
        self.shown = [each for each in items if needle.casefold() in each.searched.casefold()]
        amount = f"{len(self.shown):,} of " * bool(needle) + f"{len(items):,}"
        self.border_subtitle = amount if items else ""
        self.virtual_size = Size(0, len(self.shown) + bool(self._header) or len(self._remark()))
        kept = (n for n, each in enumerate(self.shown) if before and each.name == before.name)
        self._go(next(kept, 0))
        self.refresh(layout=True)

    def render_line(self, y: int) -> Strip:
        width, style = self.scrollable_content_region.width, self.rich_style
        text = self._row(y, width)
        text.truncate(width, overflow="ellipsis")
        return Strip(text.render(self.app.console)).apply_style(style).crop_extend(0, width, style)

    def _row(self, y: int, width: int) -> Text:
        if not self.shown:
            return Text.assemble("  ", ("".join(self._remark()[y : y + 1]), "dim"))
        if self._header and y == 0:
            return Text("  ") + self._header
        index = y + self.scroll_offset.y - bool(self._header)
        if index >= len(self.shown):
            return Text()
        row = self.shown[index].row
        if index != self._at or not self.has_class("-current"):
            return Text("  ") + row
        marked = Text(f"▸ {row.plain}")
        marked.truncate(width, overflow="ellipsis", pad=True)
        marked.stylize("reverse")
        return marked

    def _remark(self) -> list[str]:
        if self._all is None:
            return ["Looking…"]
        return ["Nothing matches the filter."] if self._all.items else self._empty.splitlines()

    def action_step(self, way: int) -> None:
        if 0 <= self._at + way < len(self.shown):
            self._go(self._at + way)
        else:
            self._leave(way)

    def action_page(self, way: int) -> None:
        self._go(self._at + way * max(self.size.height - 2, 1))

    def action_end(self, way: int) -> None:
        self._go(way * len(self.shown))

    def on_click(self, event: Click) -> None:
        if spot := event.get_content_offset(self):
            self._go(spot.y + self.scroll_offset.y - bool(self._header))

    def on_resize(self) -> None:
        self._reveal()

    def _go(self, index: int) -> None:
        self._at = max(min(index, len(self.shown) - 1), 0)
        self._reveal()
        self.refresh()
        self.post_message(self.Moved())

    def _reveal(self) -> None:
        row = Region(0, self._at, 1, 1 + bool(self._header))
        self.scroll_to_region(row, animate=False, immediate=True, x_axis=False)

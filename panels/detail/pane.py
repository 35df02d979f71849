"""A bordered run of rows, of which only those in sight are drawn and only changed ones sent."""

from collections.abc import Callable, Iterable

from rich.text import Text
from textual.geometry import Size
from textual.strip import Strip

from panels.drawing import hanging
from panels.framed import Framed
from panels.rows import Rows


class Pane(Framed, Rows, can_focus=True):
    DEFAULT_CSS = """
    Pane {
        overflow: hidden auto;
        scrollbar-size-vertical: 1;
        scrollbar-background: ansi_default;
        scrollbar-color: ansi_bright_black;
    }
    """

    def __init__(self, *, id: str | None = None) -> None:
        super().__init__(id=id)
        self._painted: dict[int, Strip] = {}

    @property
    def room(self) -> int:
        """The last column is the scrollbar's, so that text does not move when one appears."""
        return max(self.size.width - 1, 4)

    def row(self, index: int) -> Text:
        raise NotImplementedError

    def repaint(self, rows: int) -> None:
        self.virtual_size = Size(0, rows)
        before, top = self._painted, self.scroll_offset.y
        self._painted = {index: self._strip(index) for index in range(top, top + self.size.height)}
        for index, strip in self._painted.items():
            if strip != before.get(index):
                self.refresh_line(index)

    def strip_at(self, index: int) -> Strip:
        return self._painted[index] if index in self._painted else self._strip(index)

    def _strip(self, index: int) -> Strip:
        is_row = index < self.virtual_size.height
        return Strip(self.row(index).render(self.app.console) if is_row else ())


class Sheet(Pane):
    """Text that wraps and scrolls."""

    DEFAULT_CSS = "Sheet { padding-left: 1; }"

    def __init__(self, *, id: str | None = None) -> None:
        super().__init__(id=id)
        self._write: Callable[[int], Iterable[Text]] = lambda _: ()
        self._rows: list[Text] = []
        self._subject: object = None
        self._from_end = False

    def put(
        self, subject: object, write: Callable[[int], Iterable[Text]], *, from_end: bool = False
    ) -> None:
        """`write` takes the width. A new subject is read from its start, or else from its end."""
        is_new = subject != self._subject
        self._subject, self._write, self._from_end = subject, write, from_end
        self._lay_out(is_new)

    def row(self, index: int) -> Text:
        return self._rows[index]

    def on_resize(self) -> None:
        self._lay_out(is_new=False)

    def _lay_out(self, is_new: bool) -> None:
        at_end = self.scroll_y >= self.max_scroll_y
        texts = self._write(self.room) if self.size.width else ()
        self._rows = [row for text in texts for row in hanging(text, self.room, self.app.console)]
        self.repaint(len(self._rows))
        if is_new or (self._from_end and at_end):
            top = len(self._rows) if self._from_end else 0
            self.scroll_to(y=top, animate=False, force=True, immediate=True)

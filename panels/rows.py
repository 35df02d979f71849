"""The base of the widgets that draw themselves a row at a time."""

from rich.style import Style
from textual.geometry import Region
from textual.scroll_view import ScrollView
from textual.strip import Strip


class Rows(ScrollView):
    _frame: tuple[int, int, Style] = 0, 0, Style()

    def strip_at(self, index: int) -> Strip:
        raise NotImplementedError

    def render_lines(self, crop: Region) -> list[Strip]:
        # Textual works each of these out anew, which would cost more than the rest of a row.
        self._frame = self.scroll_offset.y, self.size.width, self.rich_style
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        top, width, style = self._frame
        return self.strip_at(top + y).apply_style(style).crop_extend(0, width, style)

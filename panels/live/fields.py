"""A decoded message: its fields under a cursor, then its metadata and schema."""

from rich.cells import cell_len, set_cell_size
from rich.text import Text

from engine.core.live import Reading, Sample
from panels.drawing import ACCENT, QUIET, STRONG, elide, line
from panels.live.cursor import CursorPane, marked
from panels.live.plot import spark
from panels.wording import count, plain

_VALUE = 12  # cells for a number
_SCHEMA = 2000  # characters


class Fields(CursorPane):
    """The cursor goes on below the fields, which is how the rest is scrolled to."""

    DEFAULT_CSS = "Fields { padding-left: 0; }"

    _topic: str | None = None
    _sample: Sample | None = None
    _note = ""

    @property
    def reading(self) -> Reading | None:
        readings = self._sample.readings if self._sample else ()
        return readings[min(self.index, len(readings) - 1)] if readings else None

    def show(self, topic: str | None, sample: Sample | None, note: str) -> None:
        if (topic, sample, note) == (self._topic, self._sample, self._note):
            return
        is_new = topic != self._topic or not (self._sample and self._sample.readings)
        self._topic, self._sample, self._note = topic, sample, note
        self._list(self.size.width)
        if is_new and sample:
            numbers = (at for at, reading in enumerate(sample.readings) if reading.history)
            self.point_at(str(next(numbers, 0)))
        self.redraw()

    def draw(self, width: int, height: int) -> None:
        sample = self._sample
        if sample is None:
            self.label(self._topic or "Message")
            self.say(self._note or "Waiting for a message." if self._topic else "")
            return
        is_flat = sample.picture or any(each.name == "[1]" for each in sample.readings[:2])
        rows = count(sample.rows, "value") if is_flat else f"first of {count(sample.rows, 'row')}"
        self.label(sample.topic, rows if sample.rows > 1 else "")
        notes, readings = self._list(width), sample.readings
        names = max((cell_len(plain(reading.name)) for reading in readings), default=0)
        names = min(names, max(width - _VALUE - 8, width // 3))
        lines = []
        for at in self.window(self.index, len(self.items), height):
            if at < len(readings):
                name = _fitted(readings[at].name, names)
                text = line(name, " ") + _value(readings[at], width - names - 3)
                lines.append(marked(text, at == self.index, len(name)))
            else:
                note = notes[at - len(readings)]
                lines.append(marked(note, at == self.index and self.has_focus, 0))
        self.write(lines)

    def _list(self, width: int) -> list[Text]:
        """Offers every row to the cursor, and returns those below the fields."""
        sample, notes = self._sample, []
        if sample:
            if sample.metadata:
                notes.append(line(("metadata", STRONG)))
            keys = min(max((cell_len(plain(key)) for key, _ in sample.metadata), default=0), 20)
            for key, value in sample.metadata:
                notes.append(line((_fitted(key, keys), QUIET), " ", value[:width]))
                notes[-1].truncate(max(width - 2, 1), overflow="ellipsis")
            schema = line(("schema ", STRONG), (elide(sample.schema, _SCHEMA), QUIET))
            notes += schema.wrap(self.app.console, max(width - 2, 8))
        self.offer([str(row) for row in range(len(sample.readings) + len(notes) if sample else 0)])
        return notes


def _fitted(name: str, width: int) -> str:
    return set_cell_size(elide(plain(name), width), width)


def _value(reading: Reading, width: int) -> Text:
    if reading.history:
        figure = f"{reading.text:>{_VALUE}} "
        return line(figure, (spark(reading.history, min(width - len(figure), 48)), ACCENT))
    text = line(reading.text[: width + 1].rjust(min(_VALUE, width)))
    text.truncate(max(width, 1), overflow="ellipsis")
    return text

"""What a terminal shows, and when: enough of one to follow Textual's frames."""

import codecs
import re
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil
from _terminal import FakeTerminal

COLUMNS, ROWS = 160, 48
UNPAINTED = "\N{NO-BREAK SPACE}"

_PIECE = re.compile(
    r"\x1b\[([0-?]*)[ -/]*([@-~])|\x1b\].*?(?:\x07|\x1b\\)|([^\x00-\x1f]+)|([\x00-\x1a])"
)
_ASKS_FOR_FRAMES, _HAS_FRAMES = b"\x1b[?2026$p", b"\x1b[?2026;2$y"

Sight = Callable[[str], object]


def shows(*patterns: str) -> Sight:
    return lambda text: all(re.search(pattern, text) for pattern in patterns)


class Screen:
    """Times are those at which bytes left the pty, and so hold none of this class's work."""

    def __init__(self, terminal: FakeTerminal, command: Iterable[object], cwd: Path) -> None:
        self.terminal = terminal
        self._cells = [[UNPAINTED] * COLUMNS for _ in range(ROWS)]
        self._row = self._column = self._chunks = self._size = 0
        self._is_in_frame, self._unfinished = False, ""
        self._decode = codecs.getincrementaldecoder("utf-8")("replace").decode
        self._frames = self._read()
        terminal.replies_once[_ASKS_FOR_FRAMES] = _HAS_FRAMES
        self.launched_s = time.monotonic()
        # An installed package has its bytecode, as the libraries of the baselines have.
        self.process = psutil.Process(terminal.start(command, cwd, PYTHONDONTWRITEBYTECODE="").pid)

    @property
    def text(self) -> str:
        return "\n".join(map("".join, self._cells))

    def catch_up(self) -> str:
        while next(self._frames) or self._is_in_frame:
            pass
        return self.text

    def when(self, sight: Sight, patience_s: float = 30) -> float:
        """The arrival of the last byte of the next frame after which `sight` holds."""
        deadline_s = time.monotonic() + patience_s
        while time.monotonic() < deadline_s:
            if (arrived_s := next(self._frames)) is None:
                time.sleep(0.02)
            elif sight(self.text):
                return arrived_s
        raise TimeoutError(f"waited {patience_s} s, and the screen shows:\n{self.text}")

    def _read(self) -> Iterator[float | None]:
        """Stops at each moment at which a terminal would paint, and with None if nothing came."""
        while True:
            if self._chunks == len(self.terminal.arrivals):
                yield None
                continue
            arrived_s, size = self.terminal.arrivals[self._chunks]
            text = self._unfinished + self._decode(bytes(self.terminal.shown[self._size : size]))
            self._chunks, self._size, done = self._chunks + 1, size, 0
            while piece := _PIECE.match(text, done):
                done = piece.end()
                self._apply(*piece.groups())
                if piece[0] == "\x1b[?2026l":
                    yield arrived_s
            self._unfinished = text[done:]
            if not self._is_in_frame:
                yield arrived_s

    def _apply(self, numbers: str, verb: str, words: str, control: str) -> None:
        if words:
            end = min(self._column + len(words), COLUMNS)
            self._cells[self._row][self._column : end] = words[: end - self._column]
            self._column = end
        elif verb == "H":
            row, _, column = numbers.partition(";")
            self._row, self._column = int(row or 1) - 1, int(column or 1) - 1
        elif numbers == "?2026":
            self._is_in_frame = verb == "h"
        elif control == "\r":
            self._column = 0
        elif control == "\n":
            self._row, self._column = min(self._row + 1, ROWS - 1), 0


@contextmanager
def launched(command: Iterable[object], cwd: Path) -> Iterator[Screen]:
    """It is asked to end afterwards, so that a campaign takes its simulators with it."""
    with FakeTerminal(COLUMNS, ROWS) as terminal:
        screen = Screen(terminal, command, cwd)
        try:
            yield screen
        finally:
            terminal.process.terminate()
            terminal.process.wait(60)

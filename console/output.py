"""Plain lines on standard output and standard error."""

import json
import os
import sys
from contextlib import suppress
from dataclasses import dataclass

from engine.core.model import Record
from panels.wording import plain

_CODES = {"bold": "1", "red": "31", "green": "32", "cyan": "36"}


class Styled(str):
    """A line that a terminal gets in colour."""

    style: str

    def __new__(cls, text: str, style: str) -> "Styled":
        made = super().__new__(cls, text)
        made.style = style
        return made


@dataclass(frozen=True)
class Output:
    descriptor: int

    def say(self, *lines: str) -> None:
        """Write each as one line in which no escape sequence takes effect."""
        text = "".join(f"{self._shown(line)}\n" for line in lines)
        self.write(text.encode(sys.getfilesystemencoding(), "backslashreplace"))

    def _shown(self, line: str) -> str:
        if not (isinstance(line, Styled) and line.style and os.isatty(self.descriptor)):
            return plain(line)
        if os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
            return plain(line)
        return f"\x1b[{';'.join(_CODES[word] for word in line.style.split())}m{plain(line)}\x1b[0m"

    def document(self, record: Record) -> None:
        self.write(f"{json.dumps(record.model_dump(mode='json'), indent=2)}\n".encode())

    def write(self, data: bytes) -> None:
        # Unbuffered, so that a reader who has left causes no second error as Python exits.
        with suppress(OSError):
            while data:
                data = data[os.write(self.descriptor, data) :]


STDOUT = Output(1)
STDERR = Output(2)


def log_output(as_json: bool) -> Output:
    return STDERR if as_json else STDOUT

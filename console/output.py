"""Plain lines on standard output and standard error."""

import json
import os
import sys
from contextlib import suppress
from dataclasses import dataclass

from engine.core.model import Record
from panels.wording import plain


@dataclass(frozen=True)
class Output:
    descriptor: int

    def say(self, *lines: str) -> None:
        """Write each as one line in which no escape sequence takes effect."""
        text = "".join(f"{plain(line)}\n" for line in lines)
        self.write(text.encode(sys.getfilesystemencoding(), "backslashreplace"))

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

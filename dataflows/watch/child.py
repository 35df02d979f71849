"""A process of ours that outlives the console just long enough to tidy up."""

import subprocess
from collections.abc import Iterator, Mapping
from contextlib import suppress
from multiprocessing import Pipe
from typing import Any

from dataflows.runtime.private import ISOLATED_PYTHON


class Child:
    """Its standard input is a socket, over which objects pass both ways."""

    def __init__(self, module: str, orders: object, environ: Mapping[str, str]) -> None:
        self._link, theirs = Pipe()
        with theirs:
            self.process = subprocess.Popen(
                [*ISOLATED_PYTHON, "-m", module],
                env=environ,
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,  # whatever ends the console's job spares it
            )
        self.is_gone = False
        self.send(orders)

    def send(self, message: object) -> None:
        with suppress(OSError):  # its end is noticed when it is read
            self._link.send(message)

    def news(self, patience_s: float = 0.0) -> Iterator[Any]:
        """Until it has been silent for that long, or has ended."""
        try:
            while not self.is_gone and self._link.poll(patience_s):
                yield self._link.recv()
        except (EOFError, OSError):
            self.is_gone = True

    def close(self) -> None:
        self.is_gone = True
        self._link.close()
        self.process.kill()
        self.process.wait()

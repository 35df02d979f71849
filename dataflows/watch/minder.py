"""Acts for the tap while it is joining.

Until every node of a graph has started, dora holds a new one in a call that nothing interrupts.
"""

import os
import select
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def minded(console: int, leave: Callable[[], None]) -> Iterator[None]:
    """If `console` closes inside, a forked process kills this one and calls `leave`."""
    tap, (released, held) = os.getpid(), os.pipe()
    if not (minder := os.fork()):
        try:
            os.close(held)
            poller = select.poll()
            for descriptor in (console, released):
                poller.register(descriptor, 0)  # a hang-up is reported unasked
            if released not in dict(poller.poll()):
                os.kill(tap, signal.SIGKILL)
                leave()
        finally:
            os._exit(0)
    try:
        yield
    finally:
        os.close(held)
        os.close(released)
        os.waitpid(minder, 0)

"""The node that hears every topic of a lab's graph, in a run that someone is looking at.

It is not the tap, because a node's inputs share one channel, and a busy topic could cost the tap
its metrics. Nothing in the run depends on it once it has joined.
"""

import os
import signal
import sys
import time
from pathlib import Path

from dora import Node

from dataflows.runtime.lookout import Lookout

_NICENESS = 10


def main(topics: list[str]) -> None:
    """Each input is named by its topic's place in `topics`."""
    node = Node()
    os.nice(_NICENESS)  # of this thread alone: dora's must keep taking what is sent
    lookout = Lookout(Path.cwd(), joins_late=True)  # a lab's numbers may start anywhere
    for event in node:
        if event["type"] == "INPUT":
            topic = topics[int(event["id"].removeprefix("topic"))]
            lookout.hear(topic, event["value"], event["metadata"], time.time_ns())
    signal.pause()  # its last figures stay on offer until the host ends it


if __name__ == "__main__":
    main(sys.argv[1:])

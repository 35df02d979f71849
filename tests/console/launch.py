"""The `benchside` command with the synthetic runner in place of dora.

The variable `SYNTHETIC` holds the runner's options as JSON. `UNREAD_S` shortens the wait for an
unread terminal, and `MOVES_HARDWARE` makes the profile say that its graph does.
"""

import json
import os
import random
import sys
import threading
from types import SimpleNamespace

from console import cli, inputs
from engine.core.live import Live, Startup
from engine.core.observation import FaultKind
from engine.loop import seeds
from tests.support.synthetic import SyntheticRunner, synthetic_profile

UNGUARDED = {"dataflow": "own.yml", "moves_hardware": True}


class Runner(SyntheticRunner):
    sources = {}

    def __init__(self, *, endless_start=False, crash=False, **options):
        super().__init__(faults={1: FaultKind.NODE_CRASH} if crash else None, **options)
        self.started = threading.Event()
        if not endless_start:
            self.started.set()

    def start(self):
        self.started.wait()
        super().start()

    def run(self, job):
        assert self.renewals, "the lease was never renewed"
        return super().run(job)

    def cancel(self):
        super().cancel()
        self.started.set()

    def live(self):
        return super().live() if self.started.is_set() else Live(Startup("compiling", 0.5, 1))

    def describe(self):
        return "Dataflow: synthetic"


if __name__ == "__main__":
    seeds.secrets = SimpleNamespace(randbelow=random.Random(0).randrange)  # or a test could flake
    inputs.open_runner = lambda *_: Runner(**json.loads(os.environ.get("SYNTHETIC", "{}")))
    if "validate" in sys.argv:
        from console import graph_validation

        graph_validation.valid_bench = lambda *_: []  # the synthetic runner has no graph
    if unread_s := os.environ.get("UNREAD_S"):
        from console.control import hosting

        hosting.UNREAD_S = int(unread_s)
    if os.environ.get("MOVES_HARDWARE"):
        inputs.load_profile = lambda *_: synthetic_profile(runner=UNGUARDED)
    try:
        cli.main()
    finally:
        if listing := os.environ.get("MODULES_TO"):
            with open(listing, "w") as file:  # noqa: PTH123
                file.write("\n".join(sys.modules))

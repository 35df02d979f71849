"""The process that runs a graph for a watcher, in a private dora, and leaves nothing behind.

It stops the graph on a signal, and when the console's end of its input closes.
"""

import os
import select
import shutil
import signal
from collections import Counter
from collections.abc import Callable
from contextlib import closing, suppress
from multiprocessing.connection import Connection

from dataflows.foreign.file import ForeignGraph
from dataflows.foreign.host import Host
from dataflows.foreign.plan import Crash, Plan
from dataflows.foreign.progress import Progress
from dataflows.foreign.wrapper import STOP_SIGNALS
from engine.runners.tree import adopt_orphans, sweep


class _Watched(Progress):
    """As under dora itself, a graph that has started outlives a node's crash."""

    def __init__(self, graph: ForeignGraph, plan: Plan, tell: Callable[[Crash], None]) -> None:
        super().__init__(graph, plan)
        self._tell = tell
        self._restarts: Counter[str] = Counter()

    def exited(self, node: str, status: int, unseen: bool = False) -> None:
        super().exited(node, status, unseen)
        if not (self.crashes and self.started_s and self.crashes[-1].node in self.graph.nodes):
            return
        self._tell(self.crashes.pop())
        keys = self.graph.nodes[node].keys
        self._restarts[node] += 1
        is_spent = 0 < int(keys["max_restarts"]) < self._restarts[node]
        if keys["restart_policy"] == "on-failure" and not is_spent:
            self.exits[node] -= 1  # dora brings it back


class _WatchedHost(Host):
    def __init__(
        self, plan: Plan, interrupted: Callable[[], bool], tell: Callable[[Crash], None]
    ) -> None:
        super().__init__(plan, plan.folder, interrupted)
        self._progress = _Watched(self._progress.graph, plan, tell)


def main() -> None:
    console, signals = Connection(0), []
    for number in STOP_SIGNALS:
        signal.signal(number, lambda received, _: signals.append(received))
    adopt_orphans()
    plan = console.recv()
    os.chdir(plan.folder)

    def interrupted() -> bool:
        return bool(signals or select.select([console], [], [], 0)[0])

    def tell(news: object) -> None:
        with suppress(OSError):
            console.send(news)

    try:
        with closing(_WatchedHost(plan, interrupted, tell)) as host:
            tell(host.run())
    finally:
        sweep(os.getpid())
        with suppress(ChildProcessError):
            while True:
                os.wait()
        shutil.rmtree(plan.folder, ignore_errors=True)


if __name__ == "__main__":
    main()

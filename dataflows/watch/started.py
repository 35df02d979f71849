"""The console's side of a graph that it starts itself."""

import math
import shutil
import tempfile
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from dataflows.foreign.output import own_words
from dataflows.foreign.plan import Crash, Plan
from dataflows.foreign.plan import Report as Outcome
from dataflows.runtime.coordinator import TOKEN_FILE, Address
from dataflows.runtime.private import listening_port
from dataflows.watch.child import Child
from dataflows.watch.health import ended
from dataflows.watch.terms import Phase, Report
from engine.core.errors import BlockedError
from engine.core.live import Health, Node
from engine.runners.endings import one_line
from engine.runners.tree import sweep

GRACE_S = 5.0
_ENDING_S = GRACE_S + 30


class Started:
    def __init__(self, path: Path, environ: Mapping[str, str]) -> None:
        python = shutil.which("python3", path=environ.get("PATH")) or "python3"
        self._folder = Path(tempfile.mkdtemp(prefix="benchside-watch-"))
        plan = Plan(path.absolute(), self._folder, str(Path(python).absolute()), GRACE_S, math.inf)
        self._host = Child("dataflows.watch.host", plan, environ)
        self._crashes: dict[str, str] = {}
        self._failure = ""
        self.is_stopping = False

    def address(self) -> Address:
        """Of its coordinator, once that is up."""
        token = self._folder / TOKEN_FILE
        while not ((port := listening_port(self._host.process.pid)) and token.exists()):
            if self.has_ended():
                raise BlockedError(f"the graph did not start: {self._failure}")
            time.sleep(0.02)
        return Address("127.0.0.1", port, token.read_text().strip())

    def stop(self) -> None:
        """Any thread may call this, and it does not wait."""
        self.is_stopping = True
        self._host.process.terminate()

    def has_ended(self, patience_s: float = 0.0) -> bool:
        for news in self._host.news(patience_s):
            match news:
                case Crash():
                    self._crashes[news.node] = _cause(news)
                case Outcome(crash=Crash() as crash):
                    self._crashes[crash.node] = _cause(crash)
                    self._failure = f"{crash.node}: {_cause(crash)}"
                case Outcome(fault=fault) if fault and not self.is_stopping:
                    self._failure = fault.detail
        return self._host.is_gone

    def amend(self, report: Report) -> Report:
        """The tap cannot tell this dora's end from its death, and hears no node's last words."""
        has_ended = self.has_ended()
        nodes = tuple(self._amended(node, has_ended) for node in report.live.nodes)
        report = replace(report, live=replace(report.live, nodes=nodes))
        if not has_ended:
            return replace(report, phase=Phase.WATCHING) if report.phase.is_final else report
        failures = (f"{node.id}: {node.detail}" for node in nodes if node.health is Health.FAILED)
        failure = self._failure or next(failures, "")
        if self._host.process.wait():
            self.close()
            failure = "the process that ran the graph was lost, so its nodes were killed"
        return replace(report, phase=Phase.FAILED if failure else Phase.ENDED, note=failure)

    def close(self) -> None:
        if not self.has_ended():
            self.stop()
            self.has_ended(_ENDING_S)
        if self._host.process.poll() != 0:
            sweep(self._host.process.pid)
        self._host.close()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _amended(self, node: Node, has_ended: bool) -> Node:
        if has_ended or node.health is Health.FAILED:
            return ended(node, self._crashes.get(node.id, "" if has_ended else node.detail))
        return node


def _cause(crash: Crash) -> str:
    how = f"exit status {crash.status}" if crash.status > 0 else f"killed by signal {-crash.status}"
    said = own_words(crash.stderr).strip()
    if not crash.node.startswith("dora "):  # dora's cause comes first, and a program's last
        said = said.rpartition("\n")[2]
    return f"{how}: {one_line(said)}" if said else how

"""The program that is one run of a lab's graph: starts a private dora, and ends it gracefully.

The nodes' output becomes its own. How the run ended goes into a report for `GraphProgram`.
"""

import json
import os
import select
import shutil
import signal
import socket
import sys
import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dataflows.foreign.file import TAP, WATCHER, read_graph
from dataflows.foreign.output import logged
from dataflows.foreign.plan import REPORT, Plan, Report
from dataflows.foreign.progress import Progress, failed
from dataflows.foreign.roster import DORA_FOLDER, WATCH_VARIABLE, Roster
from dataflows.foreign.servers import Servers
from dataflows.foreign.settings import Way
from dataflows.foreign.wiring import cue, node_orders, wired_copy
from dataflows.foreign.wrapper import SOCKET, STOP_SIGNALS
from engine.core.errors import BadInputError
from engine.core.observation import FaultKind

_TICK_S = 0.01
_SHORT_S = 1.0  # after a signal, and for nodes that cannot be sent STOP
_TAP_S = 30.0  # to work through its queue


@dataclass
class Peer:
    """A wrapper, or the tap."""

    socket: socket.socket
    node: str | None = None  # of a wrapper, while its node runs
    group: int = 0
    partial: bytes = b""

    def send(self, message: object) -> None:
        with suppress(OSError):  # its end is noticed when it is read
            self.socket.sendall(json.dumps(message).encode() + b"\n")


class Host:
    def __init__(self, plan: Plan, folder: Path, interrupted: Callable[[], bool]) -> None:
        self._deadline_s = time.monotonic() + plan.limit_s
        graph = read_graph(plan.graph)
        self._plan, self._interrupted = plan, interrupted
        self._folder = folder
        self._is_watched = bool(os.environ.pop(WATCH_VARIABLE, "") and graph.topics)
        self._progress = Progress(graph, plan)
        self._orders = node_orders(graph, plan, os.environ)
        self._peers: dict[socket.socket, Peer] = {}
        self._tap: Peer | None = None
        self._listener = socket.socket(socket.AF_UNIX)
        self._listener.bind(SOCKET)
        self._listener.listen(len(self._orders) + 1)
        self._servers = Servers(folder, wired_copy(graph, plan, self._is_watched), os.environ)
        self._write_roster()

    def close(self) -> None:
        self._servers.close()
        for peer in self._peers.values():
            if peer.node == WATCHER:
                with suppress(ProcessLookupError):
                    os.killpg(peer.group, signal.SIGKILL)

    def run(self) -> Report:
        self._play()
        is_cut_short = not self._progress.is_over(time.monotonic())
        waiting_for = self._progress.waiting_for()
        if is_cut_short:
            print(f"stopping the graph: {waiting_for}", file=sys.stderr)
        self._stop_nodes(at_once=is_cut_short or bool(self._progress.crashes))
        if self._interrupted():
            return failed(FaultKind.TOOL_ERROR, "a signal stopped the graph")
        if is_cut_short:
            return failed(FaultKind.TIMEOUT, f"runner.timeout_s was up, and {waiting_for}")
        if self._progress.crashes:  # dora's own account of it may be the last to come
            self._serve_until(lambda: not self._servers.is_starting, _SHORT_S)
            self._progress.crashes += filter(None, [self._servers.crash()])
        elif self._tap:
            self._tap.send("finish")
            self._serve_until(lambda: self._progress.exits[TAP] > 0 or self._interrupted(), _TAP_S)
        return self._progress.report()

    def _play(self) -> None:
        params = [setting for setting in self._plan.set if setting.way is Way.PARAM]
        released = False
        while not (self._interrupted() or self._progress.is_over(now_s := time.monotonic())):
            if now_s >= self._deadline_s:
                return
            self._serve()
            self._servers.advance()
            if crash := self._servers.crash():
                self._progress.crashes.append(crash)
            elif not released and self._servers.deliver(params) and self._tap:
                output = str(self._plan.metrics_topic).rpartition("/")[2]
                self._tap.send({"cue": cue(self._plan), "output": output})
                released = True

    def _running(self) -> list[Peer]:
        return [peer for peer in self._peers.values() if peer.node not in (None, TAP, WATCHER)]

    def _write_roster(self) -> None:
        roster = Roster(
            has_started=self._progress.started_s is not None,
            is_watched=self._is_watched,
            groups={str(peer.node): peer.group for peer in self._running()},
            statuses=self._progress.statuses,
        )
        roster.write(self._folder)

    def _stop_nodes(self, at_once: bool) -> None:
        self._orders = {}  # so that nothing restarts
        progress = self._progress
        if at_once:
            self._servers.stop_all()
        else:  # this spares the tap, which can then hear what is sent in answer to STOP
            for peer in self._running():
                self._servers.stop(str(peer.node))
        reachable = progress.started_s is not None and not self._servers.crash()
        patience_s = self._plan.grace_s if reachable else _SHORT_S
        for number in (signal.SIGTERM, signal.SIGKILL):
            self._serve_until(lambda: not self._running(), patience_s)
            for peer in self._running():
                print(f"{peer.node} did not exit, and gets {number.name}", file=sys.stderr)
                progress.signalled = True
                with suppress(ProcessLookupError):
                    os.killpg(peer.group, number)
            patience_s = _SHORT_S

    def _serve_until(self, done: Callable[[], bool], patience_s: float) -> None:
        deadline_s = time.monotonic() + patience_s
        while not done() and time.monotonic() < deadline_s:
            self._serve()

    def _serve(self) -> None:
        for ready in select.select([self._listener, *self._peers], [], [], _TICK_S)[0]:
            if ready is self._listener:
                connection = ready.accept()[0]
                self._peers[connection] = Peer(connection)
                continue
            peer, data = self._peers[ready], b""
            with suppress(ConnectionError):
                data = ready.recv(1 << 20)
            *lines, peer.partial = (peer.partial + data).split(b"\n")
            for line in lines:
                self._take(peer, json.loads(line))
            if not data:
                if peer.node:  # nothing else silences a wrapper
                    self._progress.exited(peer.node, -signal.SIGKILL, unseen=True)
                self._peers.pop(ready).socket.close()
                self._write_roster()
        sys.stdout.flush()

    def _take(self, peer: Peer, message: dict[str, Any]) -> None:
        match message:
            case {"node": node, "group": group}:
                if node in self._orders:
                    peer.node, peer.group = node, group
                peer.send(self._orders.get(node))
                self._write_roster()
            case {"stdout": _} if peer.node == WATCHER:  # it could be taken for the metrics
                pass
            case {"stdout": text}:
                if (said := logged(text)) is None:
                    sys.stdout.write(text)
                else:  # where it cannot be taken for the metrics
                    self._take(peer, {"stderr": said + "\n"})
            case {"stderr": text} if peer.node:
                sys.stderr.write(f"[{peer.node}] {text.rstrip()}\n")
                self._progress.printed(peer.node, text)
            case {"status": status} if peer.node:
                self._progress.exited(peer.node, status)
                peer.node = None
            case {"tap": _}:
                self._tap = peer
            case {"started": _}:
                self._progress.started_s = time.monotonic()
                self._write_roster()
            case {"heard": _}:
                self._progress.heard = True
            case {"reading": reading}:
                self._progress.reading = reading


def main(plan: Plan) -> None:
    signals: list[int] = []
    for number in STOP_SIGNALS:
        signal.signal(number, lambda received, _: signals.append(received))
    # Within the run's folder, so that not even SIGKILL leaves anything elsewhere.
    (folder := plan.folder / DORA_FOLDER).mkdir(mode=0o700)
    os.chdir(folder)
    try:
        with closing(Host(plan, folder, lambda: bool(signals))) as host:
            report = host.run()
    except BadInputError as error:  # the graph has changed since the campaign began
        report = failed(FaultKind.TOOL_ERROR, str(error))
    finally:
        shutil.rmtree(folder, ignore_errors=True)
    (plan.folder / REPORT).write_text(report.model_dump_json(exclude_defaults=True), "utf-8")
    sys.exit(report.fault.detail if report.fault else int(report.crash is not None))


if __name__ == "__main__":
    main(Plan.parse(sys.argv[1:]))

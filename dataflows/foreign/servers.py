"""The private coordinator and daemon of one run, and the commands that are sent to them."""

import json
import shlex
import signal
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from dataflows.foreign.plan import Crash
from dataflows.foreign.settings import Setting
from dataflows.foreign.wiring import WRAPPER
from dataflows.foreign.wrapper import STOP_SIGNALS
from dataflows.runtime.private import (
    COORDINATOR,
    DORA,
    coordinator_environment,
    last_cause,
    listening_port,
    prepare_daemon,
    private_environment,
)

_NAME = "--dataflow=run"
_NEVER = "1h"  # the host ends the nodes that outlast their grace, even without a daemon


class Servers:
    """No method waits for dora, so that the host can always answer a signal."""

    def __init__(self, folder: Path, graph: Mapping[str, Any], environ: Mapping[str, str]) -> None:
        self._folder = folder
        self._env = private_environment(environ) | {"PATH": str(folder / "bin")}
        self._started: list[subprocess.Popen[bytes]] = []
        self._named: dict[str, subprocess.Popen[bytes]] = {}
        self._setting: dict[Setting, subprocess.Popen[bytes]] = {}
        (folder / "graph.yml").write_text(json.dumps(graph, ensure_ascii=False), encoding="utf-8")
        (folder / "bin").mkdir()
        (folder / "bin/python").write_text(f"#!/bin/sh\nexec {shlex.join(WRAPPER)}\n")
        (folder / "bin/python").chmod(0o700)
        self._run("coordinator", COORDINATOR, coordinator_environment(folder))
        # `dora start` can exit 0, and lose the reason, when the daemon refuses a graph at once.
        self._run("validate", (*DORA, "validate", "--offline", "graph.yml"))

    def advance(self) -> None:
        """Take the next step toward a running graph, if the last one is done."""
        if "daemon" not in self._named:
            if port := listening_port(self._named["coordinator"].pid):
                self._env["DORA_COORDINATOR_PORT"] = str(port)
                self._run("daemon", prepare_daemon(self._folder))
        elif "start" in self._named or self._named["validate"].poll() != 0:
            return
        elif listening_port(self._named["daemon"].pid):
            self._run("start", (*DORA, "start", "--detach", "--name=run", "graph.yml"))

    @property
    def is_starting(self) -> bool:
        return "start" in self._named and self._named["start"].poll() is None

    def crash(self) -> Crash | None:
        for name in ("validate", "coordinator", "daemon", "start"):
            status = self._named[name].poll() if name in self._named else None
            if status is not None and (status or name in ("coordinator", "daemon")):
                log = (self._folder / f"{name}.log").read_text(errors="replace")
                return Crash(node=f"dora {name}", status=status, stderr=last_cause(log))
        return None

    def deliver(self, settings: Sequence[Setting]) -> bool:
        """Whether the nodes run, with all queued. dora refuses one until its node has joined."""
        if "start" not in self._named or self._named["start"].poll() != 0:
            return False
        for setting in settings:
            if setting not in self._setting or self._setting[setting].poll():
                words = (setting.node, setting.key, json.dumps(setting.value))
                command = (*DORA, "param", "set", _NAME, "--", *words)
                self._setting[setting] = self._run("param", command)
            if self._setting[setting].poll() != 0:
                return False
        return True

    def stop_all(self) -> None:
        if "start" in self._named:
            self._run("stop", (*DORA, "stop", "--all", f"--grace-duration={_NEVER}"))

    def stop(self, node: str) -> None:
        self._run("stop", (*DORA, "node", "stop", _NAME, f"--grace={_NEVER}", "--", node))

    def close(self) -> None:
        for process in reversed(self._started):
            process.kill()
            process.wait()

    def _run(
        self, name: str, command: Sequence[str], env: Mapping[str, str] | None = None
    ) -> subprocess.Popen[bytes]:
        with (self._folder / f"{name}.log").open("wb") as log, _deaf_children():
            process = subprocess.Popen(
                command,
                cwd=self._folder,
                env=self._env | dict(env or {}),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        self._started.append(process)
        self._named[name] = process
        return process


@contextmanager
def _deaf_children() -> Iterator[None]:
    """A signal for the whole tree of processes must leave dora alive to deliver STOP."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)

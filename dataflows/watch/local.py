"""What dora runs on this machine, as its processes show. A coordinator tells none of this."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import psutil

from dataflows.runtime.private import DORA

_PORT_OPTION = "--local-listen-port"
_PORT_VARIABLE = "DORA_DAEMON_LOCAL_LISTEN_PORT"
_DEFAULT_PORT = 53291


def daemon_ports(coordinator_port: int, environ: Mapping[str, str]) -> Iterator[int]:
    """Where the daemons of that coordinator may take a dynamic node, the likeliest first."""
    unseen = []
    for process, words in _commands("daemon"):
        given = dict(pairwise(words)).get(_PORT_OPTION, "")
        port = int(given) if given.isdecimal() else _DEFAULT_PORT
        try:
            sockets = process.net_connections("tcp")
        except psutil.Error:  # another user's
            unseen.append(port)
            continue
        if any(s.raddr and s.raddr.port == coordinator_port for s in sockets):
            listeners = sorted((s.fd, s.laddr.port) for s in sockets if not s.raddr)
            # Where the daemon chose the port itself, it is the first that it opened.
            yield port if any(port == at for _, at in listeners) else listeners[0][1]
    if environ.get(_PORT_VARIABLE, "").isdecimal():
        yield int(environ[_PORT_VARIABLE])
    yield from filter(None, unseen)


def under_dora_run() -> dict[Path, int]:
    """The file of each graph that `dora run` is running, and that process's id."""
    found = {}
    for process, words in _commands("run"):
        with suppress(psutil.Error):
            paths = (Path(process.cwd(), word).resolve() for word in words)
            if path := next(filter(os.path.isfile, paths), None):
                found[path] = process.pid
    return found


def _commands(name: str) -> Iterator[tuple[psutil.Process, list[str]]]:
    """Each `dora NAME`, with the words that follow."""
    for process in psutil.process_iter(["cmdline"]):
        words = process.info["cmdline"] or []
        at = words.index(name) if name in words else 0
        if at and (Path(words[at - 1]).name == "dora" or words[at - 1] == DORA[-1]):
            rest = words[at + 1 :]
            yield process, [p for w in rest for p in (w.split("=", 1) if w[:2] == "--" else [w])]

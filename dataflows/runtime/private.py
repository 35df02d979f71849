"""How to run a dora that stays on this machine, meets no other, and writes only in one folder."""

import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import psutil

PYTHON = (sys.executable, "-P")
"""Our interpreter, with the working folder off its path, so that a lab's files shadow nothing."""

ISOLATED_PYTHON = (*PYTHON, "-E")
"""Also deaf to `PYTHONPATH`, which can then stay in the environment for the lab's programs."""

DORA = (*ISOLATED_PYTHON, "-c", "import sys, dora_cli; sys.argv[:1] = ['dora']; dora_cli.py_main()")
COORDINATOR = (
    *DORA,
    *("coordinator", "--auth", "--store=memory", "--interface=127.0.0.1", "--port=0"),
)
DORA_SETTINGS = ("DORA_", "ZENOH_")
"""The user's own could open a port to the network, or join another instance."""

LOSSLESS = {"queue_size": 10_000, "queue_policy": "backpressure"}
"""For an input. Either of these alone loses messages.

It also sends the topic through the daemon, and only such a topic can be connected and disconnected.
"""

LEAN_NODE = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "OPENCV_FOR_THREADS_NUM": "1",
    "ARROW_DEFAULT_MEMORY_POOL": "system",  # the default pool holds 50 MB in each node
}
"""The environment of our own nodes, which have one core at most."""

# A killed node would leak its shared memory, which gains nothing for small messages.
_ZENOH = "{transport: {shared_memory: {enabled: false}}}"


def private_environment(environ: Mapping[str, str]) -> dict[str, str]:
    kept = {name: value for name, value in environ.items() if not name.startswith(DORA_SETTINGS)}
    quiet = {"RUST_LOG": "error"}  # dora warns about each node's first few large messages
    return quiet | kept | {"DORA_ZENOH_MULTICAST": "off", "DORA_NODE_SHM_POOL_SIZE": "0"}


def coordinator_environment(folder: Path) -> dict[str, str]:
    """It would otherwise replace the token of the user's own dora, and leave a folder in /tmp."""
    return dict.fromkeys(("XDG_CONFIG_HOME", "TMPDIR"), str(folder))


def prepare_daemon(folder: Path) -> tuple[str, ...]:
    """Writes the daemon's settings, and gives its command."""
    (overlay := folder / "zenoh.json5").write_text(_ZENOH)
    return (
        *DORA,
        *("daemon", "--zenoh-no-multicast", "--zenoh-listen=127.0.0.1", "--local-listen-port=0"),
        f"--zenoh-config-overlay={overlay}",
    )


def last_cause(report: str) -> str:
    """The root of one of dora's error reports, which end with source lines and a backtrace."""
    report = re.split(r"\n\s*(?:Location|Stack backtrace):", report)[0]
    return re.split(r"Caused by:|\[ERROR\]|\n +\d+: ", report)[-1].strip()


def listening_port(pid: int) -> int | None:
    """Of that process or a child. They bind port 0, so that two instances cannot race for one."""
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        for program in (process, *process.children()):
            for connection in program.net_connections("tcp4"):
                if connection.status == psutil.CONN_LISTEN:
                    return connection.laddr.port
    return None

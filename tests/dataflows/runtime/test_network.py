"""What dora exposes while a graph runs."""

import os
import subprocess
import sys
from pathlib import Path

import psutil

from tests.support.pick import processes_under, running


def test_dora_stays_on_loopback_with_no_multicast_or_shared_memory(runner):
    ours = processes_under(runner.temporary)
    sockets = [connection for process in ours for connection in process.net_connections("inet")]
    assert {(s.laddr.ip, s.type.name) for s in sockets} == {("127.0.0.1", "SOCK_STREAM")}
    assert not [m.path for p in ours for m in p.memory_maps() if m.path.startswith("/dev/shm")]


def test_the_coordinator_serves_only_those_who_hold_its_token(runner, tmp_path):
    coordinator = running(runner.temporary, "coordinator")
    (port,) = {
        s.laddr.port for s in coordinator.net_connections() if s.status == psutil.CONN_LISTEN
    }
    command = [Path(sys.executable).with_name("dora"), "list", f"--coordinator-port={port}"]
    env = os.environ | {"XDG_CONFIG_HOME": str(tmp_path), "DORA_ZENOH_MULTICAST": "off"}
    stranger, owner = (
        subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, timeout=60)
        for cwd in (tmp_path, coordinator.cwd())
    )
    assert "401" in stranger.stderr
    assert "Running" in owner.stdout

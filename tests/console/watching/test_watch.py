import json
import signal
import socket
import subprocess
from contextlib import ExitStack, closing

import psutil
import pytest

from benchmarks._dora import Dora, eventually
from benchmarks._terminal import FakeTerminal, environment
from dataflows.runtime.coordinator import Address, Coordinator
from dataflows.watch.target import find
from dataflows.watch.terms import TAP_PREFIX, Phase
from dataflows.watch.watcher import Watcher
from engine.core.errors import BadInputError, BlockedError
from engine.core.live import Health


def with_token(dora):
    return dora.environ | {"DORA_AUTH_TOKEN": (dora.folder / ".dora-token").read_text().strip()}


def is_gone(processes):
    return not any(p.is_running() and p.status() != psutil.STATUS_ZOMBIE for p in processes)


def heard(watcher):
    return any(topic.messages for topic in watcher.report().live.topics)


@pytest.fixture
def nobody():
    """Variables that lead to a port of ours, at which nothing listens."""
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        port = str(unused.getsockname()[1])
        yield {"DORA_COORDINATOR_ADDR": "127.0.0.1", "DORA_COORDINATOR_PORT": port}


def test_watchers_come_and_go_and_the_graph_never_notices(dora, graph, benchside, tmp_path):
    dora.start("arm", graph)
    environ = with_token(dora)
    target = find(str(dora.folder / "arm.yml"), None, environ)  # joined, and not started again
    with ExitStack() as stack:
        coordinator = stack.enter_context(closing(Coordinator(target.running[0])))

        def taps():
            return sum(name.startswith(TAP_PREFIX) for name in coordinator.nodes(target.running[1]))

        terminal = stack.enter_context(FakeTerminal())
        console = terminal.start([benchside, "watch"], tmp_path, **dora.variables)
        stays = stack.enter_context(closing(Watcher(target, [], 0.1, environ)))
        loses_tap = stack.enter_context(closing(Watcher(target, [], 0.1, environ)))
        command = [benchside, "watch", "arm", "--json", "--seconds=0.5"]
        document = json.loads(subprocess.check_output(command, env=dora.environ, cwd=tmp_path))
        [pose] = document["topics"]
        assert pose["messages"] > 1 and pose["latency_ms"] > 0
        assert (pose["declared_hz"], pose["last"]["values"]["x"]) == (20, "1.5")
        assert [node["id"] for node in document["nodes"]] == ["source", "sink"]

        eventually(lambda: b"1.5" in terminal.shown and heard(stays) and heard(loses_tap))
        assert b"Space stops nothing" in terminal.shown and b"\x1b]0;[b]" not in terminal.shown
        assert taps() == 3
        children = psutil.Process(console.pid).children()
        console.kill()
        eventually(lambda: taps() == 2 and is_gone(children))
        loses_tap._tap.process.kill()
        eventually(lambda: loses_tap.report().phase is Phase.LOST)
        assert taps() == 1

        for name, topics, error in [("leg", [], "arm"), ("arm", ["source/poze"], "source/pose")]:
            with pytest.raises(BadInputError, match=error):
                find(name, None, environ).topics(topics)
        with pytest.raises(BlockedError, match="DORA_AUTH_TOKEN"):
            find("arm", None, environ | {"DORA_AUTH_TOKEN": "stale"})

        (tmp_path / "enough").touch()
        eventually(lambda: stays.report().phase is Phase.ENDED)
        assert {node.health for node in stays.report().live.nodes} == {Health.EXITED}
    count, *kinds = (dora.folder / "heard").read_text().split()
    assert int(count) == pytest.approx(int((dora.folder / "sent").read_text()), abs=1)
    assert kinds == ["INPUT", "INPUT_CLOSED", "STOP"]


def test_a_dead_daemon_is_said_and_ends_the_tap(graph, tmp_path):
    with Dora(tmp_path, environment()) as dora:
        dora.start("arm", graph)
        environ = with_token(dora)
        with closing(Watcher(find(None, None, environ), [], 0.1, environ)) as watcher:
            eventually(lambda: heard(watcher))
            for process in (dora.daemon, *dora.daemon.children(recursive=True)):
                process.kill()
            eventually(lambda: watcher.report().phase is Phase.LOST and watcher._tap.is_gone)
            assert "daemon" in watcher.report().note


def test_a_file_is_started_outlives_a_crash_and_stops_on_space(graph, benchside, nobody, tmp_path):
    (tmp_path / "bad.py").write_text("import dora\ndora.Node().next()\nraise KeyError('grip')")
    graph["nodes"].append({"id": "bad", "path": "bad.py", "inputs": {"pose": "source/pose"}})
    (tmp_path / "graph.yml").write_text(json.dumps(graph))
    before = {path.name for path in tmp_path.iterdir()}
    path = f"{benchside.removesuffix('/benchside')}:{environment()['PATH']}"
    with FakeTerminal(120, 30) as terminal:
        console = terminal.start([benchside, "watch", "graph.yml"], tmp_path, PATH=path, **nobody)
        eventually(lambda: b"1 failed" in terminal.shown and b"1.5" in terminal.shown)
        assert b"Space only ends this graph's nodes" in terminal.shown
        assert not (tmp_path / "sent").exists()
        family = psutil.Process(console.pid).children(recursive=True)
        terminal.type(b"/ ")  # even in the filter
        eventually(lambda: b"KeyError: 'grip'" in terminal.shown and is_gone(family))
        console.send_signal(signal.SIGTERM)
        assert console.wait(30) == 1
    assert {path.name for path in tmp_path.iterdir()} - before == {"sent", "heard"}  # the nodes'


def test_what_cannot_be_watched_is_refused_with_the_fix(nobody, tmp_path):
    environ = environment(**nobody)
    with pytest.raises(BlockedError, match=r"(?s)--coordinator.*`dora run` cannot be joined"):
        find(None, None, environ)
    with pytest.raises(BadInputError, match="benchside attach"):
        find("profiles/pick/pick.yml", None, environ)
    (bad := tmp_path / "bad.yml").write_text("nodes: [{id: a, pth: a.py}]")
    with pytest.raises(BadInputError, match="did you mean path"):
        find(str(bad), None, environ)


@pytest.mark.parametrize(
    ("given", "found"),
    [(None, "lab:7"), ("9", "lab:9"), ("rig", "rig:7"), ("rig:9", "rig:9"), ("[::1]:9", "[::1]:9")],
)
def test_an_address_is_completed_from_doras_variables(given, found):
    environ = {"DORA_COORDINATOR_ADDR": "lab", "DORA_COORDINATOR_PORT": "7", "DORA_AUTH_TOKEN": "t"}
    assert str(Address.find(given, environ)) == found
    with pytest.raises(BadInputError, match="HOST:PORT"):
        Address.find(f"{given}/x:y", environ)

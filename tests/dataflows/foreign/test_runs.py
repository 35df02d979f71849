"""Whole runs, with real dora."""

import ipaddress
import json
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from dataflows.foreign.roster import WATCH_VARIABLE
from engine.core.live import Health, Interest
from engine.core.observation import FaultKind
from engine.runners.attempt import plan_run
from tests.dataflows.foreign.lab import GAIN, SCORER, TICKING
from tests.support.pick import until as await_true

SOURCE = {"id": "source", "path": "source.py", "outputs": ["x"]}
LISTENING = SCORER | {"inputs": {"x": "source/x"}}
PARKS_ON_STOP = """
    for event in (node := Node()):
        if event["type"] == "STOP":
            (OUT / "parked").touch()
        else:
            (OUT / "moving").touch()
            node.send_output("score", pa.array([1]))
"""


def await_file(path, running):
    while not path.exists():
        assert not running.done(), running.result()
        time.sleep(0.02)


def test_an_unedited_graph_gets_its_parameters_and_leaves_no_trace(lab):
    lab.write("data/offset.txt", "100")
    lab.write("lib/dataflows.py", "raise SystemExit('shadowed')")
    lab.write("lib/own.py", "THOUSAND = 1000")
    lab.environ |= {"PYTHONPATH": str(lab.folder / "lib"), "WHO": "me"}
    lab.script("source.py", 'Node().send_output("x", pa.array([1]))')
    lab.script(
        "scorer.py",
        """
        import own
        node, seen = Node(), []
        for event in node:
            seen.append([event["type"], event.get("id")])
            if event["type"] == "PARAM_UPDATE":
                depth = event["value"]
        names = ("GAIN", "KEPT", "SHARED", "SEED", "BENCHSIDE_SEED")
        said = {"args": sys.argv[1:], "first": seen[0], **{n: os.environ[n] for n in names}}
        (OUT / "said.json").write_text(json.dumps(said))
        score = own.THOUSAND + int(Path("data/offset.txt").read_text()) + depth
        node.send_output("score", pa.array([{"score": score, "extra": 2.5}]))
        """,
    )
    env = {"GAIN": 0.1, "KEPT": "${WHO}!", "SEED": 0}
    scorer = LISTENING | {"env": env, "args": "--rate 5 'a b'", "build": "touch built"}
    lab.graph(SOURCE, scorer, env={"SHARED": 1.0})
    count = {"default": 1, "range": [-9, 9], "node": "scorer"}
    mode = {"default": "$x", "choices": ["$x"], "node": "scorer", "arg": "--mode"}
    params = {"rate": count | {"arg": "--rate"}, "depth": count | {"param": "depth"}}
    lab.profile({"gain": GAIN, "mode": mode, **params}, env={"SEED": "{seed}"})
    before = lab.files()
    observation = lab.run(gain=0.25, rate=8, depth=-3)
    assert (observation.fault, observation.values) == (None, {"score": 1097, "extra": 2.5})
    assert json.loads(lab.artifact("said.json").read_text()) == {
        "args": ["--rate", "8", "a b", "--mode", "$x"],
        "first": ["PARAM_UPDATE", "depth"],
        "GAIN": "0.25",
        "KEPT": "me!",
        "SHARED": "1",
        "SEED": "7",
        "BENCHSIDE_SEED": "7",
    }
    assert lab.files() == before
    assert not (lab.run_folder / "dora").exists()


@pytest.mark.parametrize(("until", "score"), [(None, 4999), ("message", 0)])
def test_the_last_message_of_a_burst_counts_unless_the_first_ends_the_run(lab, until, score):
    lab.script(
        "scorer.py",
        """
        node = Node()
        for count in range(5000):
            node.send_output("score", pa.array([count]))
        """,
    )
    lab.profile(until=until)
    assert lab.run().values == {"score": score}


@pytest.mark.parametrize("until", ["200ms", "scorer/done"])
def test_a_summary_sent_in_answer_to_stop_counts(lab, until):
    lab.script(
        "scorer.py",
        """
        for event in (node := Node()):
            node.send_output("done", pa.array([True]))
            node.send_output("score", json.dumps({"score": int(event["type"] == "STOP")}).encode())
            if event["type"] == "STOP":
                break
        """,
    )
    lab.graph(TICKING | {"outputs": ["score", "done"]})
    lab.profile(until=until)
    assert lab.run().values == {"score": 1}


def test_operators_modules_and_printed_output_work(lab):
    lab.script("parts/source.py", 'node = Node()\nprint("21")\ntime.sleep(0.2)')
    source = SOURCE | {"send_stdout_as": "x"}
    module = {"module": {"name": "part", "inputs": [], "outputs": ["x"]}, "nodes": [source]}
    lab.write("parts/part.yml", json.dumps(module))
    lab.script(
        "scorer.py",
        """
        from dora import DoraStatus
        class Operator:
            def on_event(self, event, send_output):
                if event["type"] == "INPUT":
                    score = float(event["value"][0].as_py()) * float(os.environ["GAIN"])
                    print("total", score, "in", Path.cwd().name)
                return DoraStatus.CONTINUE
        """,
    )
    operator = {"python": "scorer.py", "inputs": {"x": {"source": "part/x", "queue_size": 5}}}
    lab.graph({"id": "part", "module": "parts/part.yml"}, {"id": "scorer", "operator": operator})
    lab.profile(metrics_topic=None, metrics_pattern=r"^total (?P<score>\S+) in my lab$")
    before = lab.files()
    assert lab.run().values == {"score": 10.5}
    assert lab.files() == before
    frozen = {"graph.yml", "scorer.py", "parts/part.yml", "parts/source.py"}
    assert lab.program().hash_sources().keys() == frozen


@pytest.mark.parametrize(
    ("body", "kind", "words"),
    [
        ("import not_installed", FaultKind.MISSING_DATA, "No module named 'not_installed'; Bench"),
        ("node = Node()\nbytearray(1 << 60)", FaultKind.OUT_OF_MEMORY, "MemoryError"),
        ("node = Node()\n1 / 0", FaultKind.TOOL_ERROR, "ZeroDivisionError: division by zero"),
        ("pass", FaultKind.TOOL_ERROR, "check that it calls Node()"),
    ],
)
def test_the_node_that_crashed_is_named_and_a_partial_result_does_not_count(lab, body, kind, words):
    lab.script("source.py", body)
    lab.script(
        "scorer.py",
        """
        node = Node()
        node.send_output("score", pa.array([1]))
        values = [event["value"] for event in node if event["type"] == "INPUT"]
        print(values[0], flush=True) if values else os._exit(1)
        """,
    )
    lab.graph(SOURCE | {"build": "pip install it"}, LISTENING)
    with lab.runner() as runner:
        observation = runner.run(lab.job())
        shown = {node.id: (node.health, node.detail) for node in runner.live().nodes}
    assert (observation.fault.kind, observation.fault.node) == (kind, "source")
    assert shown["source"] == (Health.FAILED, observation.fault.detail)
    assert shown["scorer"][0] is Health.EXITED
    assert words in observation.fault.detail
    assert not observation.values


def test_an_operator_s_own_error_is_found_inside_dora_s_report(lab):
    lab.script("scorer.py", "import not_installed")
    lab.graph({"id": "scorer", "operator": {"python": "scorer.py", "outputs": ["score"]}})
    assert lab.run().fault.detail == "scorer: ModuleNotFoundError: No module named 'not_installed'"


def test_what_dora_refuses_at_the_start_is_passed_on(lab):
    lab.script("scorer.py", "Node()")
    lab.graph(SCORER | {"max_log_size": "huge"})
    assert "unknown byte size unit" in lab.run().fault.detail


def test_a_log_record_is_not_taken_for_printed_metrics(lab):
    lab.script("scorer.py", 'print(json.dumps({"score": 3}))\nNode().log_info("bye")')
    lab.profile(metrics_topic=None)
    assert lab.run().values == {"score": 3}
    assert "[scorer] bye" in (lab.run_folder / "stderr.log").read_text()


def test_a_graph_that_never_exits_gets_stop_at_the_timeout(lab):
    lab.script("scorer.py", PARKS_ON_STOP)
    lab.graph(TICKING)
    lab.profile(timeout_s=6)
    assert lab.run().fault.kind is FaultKind.TIMEOUT
    assert lab.artifact("parked").exists()


def test_a_stop_reaches_the_nodes_of_a_graph_that_stays_on_this_machine(lab):
    lab.script("scorer.py", PARKS_ON_STOP)
    lab.graph(TICKING)
    lab.environ["DORA_ZENOH_MULTICAST"] = "on"
    before = lab.files()
    with lab.runner() as runner, ThreadPoolExecutor() as threads:
        running = threads.submit(runner.run, lab.job())
        try:
            await_file(lab.artifact("moving"), running)
            await_true(lambda: runner.live().nodes[0].health is Health.RUNNING, 30)
            assert "begin while you look" in runner.live().topics_note
            tree = psutil.Process().children(recursive=True)
            assert not any("dataflows.foreign.watcher" in process.cmdline() for process in tree)
            sockets = [s for process in tree for s in process.net_connections()]
            maps = "".join(Path(f"/proc/{process.pid}/maps").read_text() for process in tree)
        finally:
            runner.halt()
        assert running.result().halted
    assert sockets
    assert all(ipaddress.ip_address(s.laddr.ip).is_loopback for s in sockets)
    assert "/dev/shm" not in maps
    assert lab.artifact("parked").exists()
    assert not any(process.is_running() for process in tree)
    assert lab.files() == before


def test_a_watched_run_shows_its_topics_and_a_frozen_watcher_holds_up_nothing(lab):
    lab.script(
        "scorer.py",
        """
        for event in (node := Node()):
            if (OUT / "flood").exists():
                break
            node.send_output("score", pa.array([{"score": 0.5}]))
        for count in range(3000):
            node.send_output("score", pa.array([{"score": count, "padding": "x" * 10_000}]))
        """,
    )
    lab.graph(TICKING)
    with lab.runner() as runner, ThreadPoolExecutor() as threads:
        runner.look(Interest(nodes=True, topics=frozenset({"scorer/score"})))
        running = threads.submit(runner.run, lab.job())
        try:
            live = await_true(
                lambda: (v := runner.live()).samples and v.nodes[0].memory_mb and v, 50
            )
            tree = psutil.Process().children(recursive=True)
            next(p for p in tree if "dataflows.foreign.watcher" in p.cmdline()).suspend()
        finally:
            lab.artifact("flood").touch()
        assert (running.result().fault, running.result().values) == (None, {"score": 2999})
        assert [node.health for node in runner.live().nodes] == [Health.EXITED]
    (topic,), (sample,), (node,) = live.topics, live.samples, live.nodes
    assert (topic.name, topic.declared_hz, topic.messages > 0) == ("scorer/score", 50, True)
    assert [(reading.name, reading.text) for reading in sample.readings] == [("score", "0.5")]
    assert (node.inputs, live.topics_note) == ((("tick", "dora/timer/millis/20"),), "")
    assert not any(process.is_running() for process in tree)


def test_no_run_is_watched_in_verification(lab):
    program = lab.program()
    program.monitor.look(Interest(nodes=True))
    launches = []
    for candidate in (None, lab.root):
        program.monitor.begin(run := plan_run(lab.job(candidate), lab.run_folder, 0))
        launches.append(program.launch(run))
        program.monitor.end(run, None)
    assert [bool(launch.env[WATCH_VARIABLE]) for launch in launches] == [True, False]
    assert launches[0].argv == launches[1].argv


@pytest.mark.parametrize("victim", ["daemon", "dataflows.foreign.host"])
def test_killing_dora_or_the_host_is_a_fault_that_leaves_nothing(lab, victim):
    lab.script("scorer.py", PARKS_ON_STOP)
    lab.graph(TICKING)
    before = lab.files()
    with lab.runner() as runner, ThreadPoolExecutor() as threads:
        running = threads.submit(runner.run, lab.job())
        await_file(lab.artifact("moving"), running)
        tree = psutil.Process().children(recursive=True)
        next(process for process in tree if victim in process.cmdline()).kill()
        assert running.result().fault
    assert not any(process.is_running() for process in tree)
    assert lab.files() == before


def test_a_verify_command_runs_as_an_ordinary_command(lab):
    lab.write("check.py", "import sys\nprint('{\"score\": %s}' % sys.argv[-1])")
    lab.profile(verify={"command": ["python", "check.py", "{artifacts}"]})
    assert lab.run(candidate=lab.root, gain=0.75).values == {"score": 0.75}

"""What `benchside watch` costs: its CPU against `dora topic hz`, and its memory over time.

One node sends four numbered topics on a 1 ms timer, and another takes them all. CPU is that of
every process, once started up: coordinator, daemon, nodes, and the watcher in a 120×40 terminal.
"""

import re
import statistics
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psutil
from _common import BENCHSIDE, report
from _dora import Dora, eventually
from _terminal import FakeTerminal, environment

from dataflows.runtime.private import DORA

_OUTPUTS = "abcd"
_RATE_HZ = 1000
_SETTLE_S = 3.0
_LEAST_SHARE = 0.9  # of the messages, for a figure to count

_SOURCE = """
import math, pyarrow as pa
from dora import Node
node, seq = Node(), 0
values = [pa.array([math.sin(at / 300 + joint) for joint in range(6)]) for at in range(1885)]
for event in node:
    if event["type"] == "INPUT":
        for output in "abcd":
            node.send_output(output, values[seq % len(values)], {"seq": seq})
        seq += 1
"""
_SINK = """
from dora import Node
for event in Node():
    pass
"""


def _graph(is_debugged: bool) -> dict[str, Any]:
    ticks = {"tick": f"dora/timer/hz/{_RATE_HZ}"}
    source = {"id": "source", "path": "source.py", "inputs": ticks, "outputs": list(_OUTPUTS)}
    sink = {"id": "sink", "path": "sink.py", "inputs": {o: f"source/{o}" for o in _OUTPUTS}}
    return {"nodes": [source, sink], "debug": {"enable_debug_inspection": is_debugged}}


@contextmanager
def _running(is_debugged: bool = False) -> Iterator[Dora]:
    with tempfile.TemporaryDirectory() as name, Dora(Path(name), environment()) as dora:
        (dora.folder / "source.py").write_text(_SOURCE)
        (dora.folder / "sink.py").write_text(_SINK)
        dora.start("fast", _graph(is_debugged))
        yield dora
        dora.run("stop", "--all")


@contextmanager
def _shown(dora: Dora, command: Sequence[str]) -> Iterator[tuple[FakeTerminal, psutil.Process]]:
    with FakeTerminal(120, 40) as terminal:
        process = terminal.start(command, dora.folder, **dora.variables)
        eventually(lambda: b"source/d" in terminal.shown)
        yield terminal, psutil.Process(process.pid)
        terminal.type(b"q")
        process.wait(30)
        time.sleep(0.1)  # for its last lines


def _family(*roots: psutil.Process) -> list[psutil.Process]:
    return [each for root in roots for each in (root, *root.children(recursive=True))]


def _cores(dora: Dora, seconds: float, *more: psutil.Process) -> float:
    time.sleep(_SETTLE_S)
    processes = _family(dora.coordinator, dora.daemon, *more)
    began_s, before_s = time.monotonic(), sum(sum(p.cpu_times()[:4]) for p in processes)
    time.sleep(seconds)
    used_s = sum(sum(p.cpu_times()[:4]) for p in processes) - before_s
    return used_s / (time.monotonic() - began_s)


def _heard(terminal: FakeTerminal) -> float:
    """From the table that a watch leaves behind it."""
    left = bytes(terminal.shown).rpartition(b"\x1b[?1049l")[2].decode()
    counts = re.findall(r"^source/\w .*B/s +([\d.]+)([kM]?)\s", left, re.MULTILINE)
    return sum(float(count) * {"": 1, "k": 1e3, "M": 1e6}[unit] for count, unit in counts)


def _check(heard: float, expected: float) -> None:
    if heard < _LEAST_SHARE * expected:
        raise SystemExit(
            f"watch heard {heard:,.0f} messages of {expected:,.0f}; is the machine idle?"
        )


def _round(seconds: float) -> tuple[float, float, float]:
    """Cores in use: unwatched, with `benchside watch`, and with `dora topic hz`."""
    with _running() as dora:
        alone = _cores(dora, seconds)
        with _shown(dora, [BENCHSIDE, "watch"]) as (terminal, process):
            watched = _cores(dora, seconds, process)
        _check(_heard(terminal), (seconds + _SETTLE_S - 1) * _RATE_HZ * len(_OUTPUTS))
    hz = [*DORA, "topic", "hz", "--dataflow=fast"]
    with _running(is_debugged=True) as dora, _shown(dora, hz) as (_, process):
        return alone, watched, _cores(dora, seconds, process)


def _memory(messages: int) -> tuple[float, float]:
    """Growth in MB, from when the plot's history is full, and the messages heard in all."""
    warming_s, seconds = 25.0, 1.05 * messages / (_RATE_HZ * len(_OUTPUTS))
    with _running() as dora, _shown(dora, [BENCHSIDE, "watch"]) as (terminal, process):
        time.sleep(warming_s)
        before = sum(each.memory_info().rss for each in _family(process))
        time.sleep(seconds)
        after = sum(each.memory_info().rss for each in _family(process))
    _check(heard := _heard(terminal), (warming_s + seconds) * _RATE_HZ * len(_OUTPUTS))
    return (after - before) / 1e6, heard


def measure(seconds: float = 10, rounds: int = 3, messages: int = 1_000_000) -> dict[str, float]:
    """About seven minutes, most of it for the million messages."""
    found = [_round(seconds) for _ in range(rounds)]
    ours = statistics.median(watched - alone for alone, watched, _ in found)
    theirs = statistics.median(debugged - alone for alone, _, debugged in found)
    growth_mb, heard = _memory(messages)
    return {
        "watch_cpu_ratio": ours / theirs,
        "watch_cpu_percent": 100 * ours,
        "topic_hz_cpu_percent": 100 * theirs,
        "watch_memory_growth_mb": growth_mb,
        "watch_messages": heard,
    }


if __name__ == "__main__":
    report(measure(), {"watch_cpu_ratio": "goal: at most 0.5"})

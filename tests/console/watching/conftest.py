import sys
from pathlib import Path

import pytest

from benchmarks._dora import Dora
from benchmarks._terminal import environment

SOURCE = """
import os, sys, pyarrow as pa
from dora import Node
node, sent = Node(), 0
for event in node:
    if os.path.exists(os.environ.get("UNTIL", "")):
        break
    if event["type"] == "INPUT":
        node.send_output("pose", pa.array([{"x": 1.5, "tag": "\\x1b]0;[b]"}]), {"seq": sent})
        sent += 1
print(sent, file=open("sent", "w"))
"""
SINK = """
from dora import Node
kinds = [event["type"] for event in Node()]
print(kinds.count("INPUT"), *sorted(set(kinds)), file=open("heard", "w"))
"""


@pytest.fixture(scope="session")
def benchside():
    return str(Path(sys.executable).with_name("benchside"))


@pytest.fixture(scope="module")
def dora(tmp_path_factory):
    with Dora(tmp_path_factory.mktemp("dora"), environment()) as dora:
        yield dora


@pytest.fixture
def graph(tmp_path):
    """It ends by itself once the file `enough` exists."""
    (tmp_path / "source.py").write_text(SOURCE)
    (tmp_path / "sink.py").write_text(SINK)
    source = {
        "id": "source",
        "path": str(tmp_path / "source.py"),
        "env": {"UNTIL": str(tmp_path / "enough")},
        "inputs": {"tick": "dora/timer/millis/50"},
        "outputs": ["pose"],
    }
    pose = {"source": "source/pose", "queue_size": 1000, "queue_policy": "backpressure"}
    sink = {"id": "sink", "path": str(tmp_path / "sink.py"), "inputs": {"pose": pose}}
    return {"nodes": [source, sink]}

"""Adds nodes to every lane of a running instance, connects them, and takes them out.

Each process has a name of its own in dora, and every topic passes through the daemon. So a node is
heard by just those that it is connected to, whatever it does.
"""

import itertools
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import cached_property

from dataflows.graph.bench import Bench
from dataflows.graph.file import RECORDER, Graph, Node
from dataflows.runtime.coordinator import TOKEN_FILE, Address, Coordinator, Edge, RefusedError
from dataflows.runtime.instance import Instance, Lane
from dataflows.runtime.launch import recorded_as, write_candidate
from dataflows.runtime.messages import Renumber
from dataflows.runtime.private import listening_port


def edges_of(
    graph: Graph, names: Mapping[str, str], deaf: Collection[str] = (), mute: Collection[str] = ()
) -> set[Edge]:
    """`deaf` nodes hear nothing, and only the recorder hears `mute` ones.

    A `mute` node may still ask for a look, which moves nothing and which its answer may need.
    """
    wires = [(topic, RECORDER, recorded_as(topic)) for topic in graph.topics]
    wires += [
        (topic, node.id, name)
        for node in graph.nodes
        for name, topic in node.sources.items()
        if node.id not in deaf
        if topic.partition("/")[0] not in mute or (node is graph.simulator and name == "look")
    ]
    split = ((*topic.split("/"), reader, name) for topic, reader, name in wires)
    return {
        Edge(names[sender], output, names[reader], name) for sender, output, reader, name in split
    }


class Switchboard:
    """Raises `BlockedError` if dora does not do as it is asked."""

    def __init__(self, instance: Instance, bench: Bench) -> None:
        self.instance, self._bench = instance, bench
        self._edges = edges_of(instance.graph, instance.names)
        self._numbers = itertools.count(2)
        folder = instance.folder
        port = listening_port(int((folder / "coordinator.pid").read_text())) or 0
        token = (folder / TOKEN_FILE).read_text().strip()
        self._dora = Coordinator(Address("127.0.0.1", port, token))

    def add(self, node: Node) -> str:
        """Start it, connected to nothing. Returns its name."""
        name = f"{node.id}.{next(self._numbers)}"
        for lane, flow in self._flows.items():
            self._dora.add(flow, write_candidate(lane.folder / name, self._bench, node))
        return name

    def has_joined(self, name: str) -> bool:
        return all(self._dora.has_joined(flow, name) for flow in self._flows.values())

    def wire(self, edges: set[Edge]) -> None:
        """It breaks before it makes, so that no input ever has two senders."""
        broken, made = self._edges - edges, edges - self._edges
        recorded = tuple(
            e.target_input.replace(".", "/") for e in made if e.target_node == RECORDER
        )
        for lane, flow in self._flows.items():
            for edge in broken:
                self._dora.disconnect(flow, edge)
            if recorded:
                lane.window.request(Renumber(topics=recorded))
            for edge in made:
                self._dora.connect(flow, edge)
        self._edges = edges

    def remove(self, name: str) -> None:
        """A node that is connected to nothing."""
        for flow in self._flows.values():
            with suppress(RefusedError):  # its shell was killed too, and dora has let go of it
                self._dora.stop(flow, name)
        self.instance.end(name)

    def close(self) -> None:
        self._dora.close()

    @cached_property
    def _flows(self) -> dict[Lane, str]:
        """dora's id for each lane's graph."""
        ids = {name: flow for flow, name in self._dora.running().items()}
        return {lane: ids.get(lane.folder.name, "") for lane in self.instance.lanes}

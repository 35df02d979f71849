"""What a graph is checked against, and the graph as the checks see it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Protocol

from dataflows.graph.catalogue import ENVIRONMENTS
from dataflows.graph.checks.problem import Code, Finding
from dataflows.graph.file import Graph, Node
from dataflows.graph.manifest import Manifest, Port
from engine.core.contract import Perception
from engine.core.problems import Place


class Cards(Protocol):
    def is_evaluated(self, manifest: Manifest, robot: str | None) -> bool:
        """Whether a card covers the node's present code, on that robot if one is given."""


@dataclass(frozen=True)
class Context:
    folder: Path  # from which the nodes' paths lead
    robot: str | None = None  # if it is known
    perception: Perception = Perception.TRUE_POSES
    environment: str | None = None  # the path of one that runs in place of the graph's
    cards: Cards | None = None
    flat_camera: str | None = (
        None  # the one that gives the environment's frames, if it has no depth
    )


@dataclass(frozen=True, eq=False)
class Member:
    """A node in its graph. An unknown one has had its path refused, so nothing is said of it."""

    index: int
    node: Node
    manifest: Manifest | None
    is_unknown: bool
    unread: frozenset[Place]

    @property
    def id(self) -> str:
        return self.node.id

    @property
    def is_environment(self) -> bool:
        return self.node.path in ENVIRONMENTS

    def is_unread(self, *key: str) -> bool:
        """Whether that value, or any in it, has been refused already."""
        return any(key[: len(part)] == part[: len(key)] for part in self.unread)

    def finding(self, code: Code, key: Place, message: str, fix: str) -> Finding:
        return Finding(code, ("nodes", self.index, *key), message, fix)


@dataclass(frozen=True, eq=False)
class Edge:
    sender: Member
    output: str
    reader: Member
    input: str

    @property
    def topic(self) -> str:
        return f"{self.sender.id}/{self.output}"

    @property
    def given(self) -> Port | None:
        return self.sender.manifest.outputs.get(self.output) if self.sender.manifest else None

    @property
    def taken(self) -> Port | None:
        return self.reader.manifest.inputs.get(self.input) if self.reader.manifest else None

    @property
    def is_sound(self) -> bool:
        """Whether its reader can make use of it."""
        if self.reader.manifest and not self.taken:
            return False
        return not (self.given and self.taken) or self.given.schema == self.taken.schema

    def finding(self, code: Code, message: str, fix: str) -> Finding:
        return self.reader.finding(code, ("inputs", self.input), message, fix)


@dataclass(frozen=True)
class Subject:
    graph: Graph
    members: tuple[Member, ...]
    context: Context

    @cached_property
    def senders(self) -> Mapping[str, Member]:
        """By topic. An output that only a manifest lists counts, and is reported at its node."""
        return {
            f"{member.id}/{output}": member
            for member in reversed(self.members)
            for output in (*member.node.outputs, *getattr(member.manifest, "outputs", ()))
        }

    @cached_property
    def edges(self) -> Mapping[Member, list[Edge]]:
        """By reader."""
        return {member: list(self._edges(member)) for member in self.members}

    @cached_property
    def readers(self) -> Mapping[Member, list[Member]]:
        """By sender."""
        readers: dict[Member, list[Member]] = {member: [] for member in self.members}
        for reader, edges in self.edges.items():
            for sender in {edge.sender for edge in edges}:
                readers[sender].append(reader)
        return readers

    @cached_property
    def environment(self) -> Member | None:
        return next((member for member in self.members if member.is_environment), None)

    def _edges(self, reader: Member) -> Iterator[Edge]:
        for name, topic in reader.node.sources.items():
            if sender := self.senders.get(topic):
                yield Edge(sender, topic.partition("/")[2], reader, name)

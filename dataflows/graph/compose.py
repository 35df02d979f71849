"""Assembles a graph from the registry, backwards from what the environment needs."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import count

from dataflows.graph.checks.problem import Problem
from dataflows.graph.file import RECORDER, Graph, Node
from dataflows.graph.manifest import PREFIX, Manifest
from dataflows.graph.producers import Producers, output_of
from dataflows.graph.registry import Registry
from dataflows.graph.slots import needed, timer_for, with_filter, with_node
from engine.core.contract import NO_NODE
from engine.core.problems import dotted

Check = Callable[[Graph], list[Problem]]

_ENVIRONMENT_ID = "sim"


@dataclass
class Place:
    """A node's id, or a topic that a filter may be inserted on."""

    choices: list[str]  # the first is in the graph
    ruled_out: dict[str, str] = field(default_factory=dict)  # by name, why


@dataclass(frozen=True)
class Composition:
    graph: Graph  # with the spare nodes that only an alternative reads; `needed` drops them
    places: dict[str, Place]

    @property
    def names(self) -> tuple[str, ...]:
        """Of every node that it has a use for."""
        held = {node.path.removeprefix(PREFIX) for node in self.graph.nodes}
        return tuple(sorted(held.union(*(p.choices for p in self.places.values())) - {NO_NODE}))


class NoGraphError(Exception):
    """Its arguments are the reasons."""


def compose(environment: Manifest, registry: Registry, check: Check) -> Composition:
    """Raises `NoGraphError`."""
    return _Composer(environment, registry, check).compose()


class _Composer:
    def __init__(self, environment: Manifest, registry: Registry, check: Check) -> None:
        self._producers = Producers(environment, list(registry))
        self._environment, self._registry, self._check = environment, registry, check
        self._nodes: dict[str, Node] = {}  # by the manifest's name, in the order that they feed

    def compose(self) -> Composition:
        environment = self._environment
        graph = self._settle(environment, self._graph)
        if graph is None:
            refused = [f"{environment.name} is ruled out ({self._producers.why_not(environment)})"]
            raise NoGraphError(*(list(self._producers.dead_ends(environment)) or refused))
        places: dict[str, Place] = {}
        graphs = [graph]  # each place is tried out in the first of these that has it
        for graph in graphs:
            for slot, place, others in self._options(graph):
                if slot not in places:
                    places[slot] = place
                    graphs += self._try_out(graph, slot, place, others)
        return Composition(self._graph(self._nodes), places)

    def _options(self, graph: Graph) -> Iterator[tuple[str, Place, list[Manifest]]]:
        read = {topic for node in graph.nodes for topic in node.sources.values()}
        for node in self._originals(graph):
            holder = self._typed(node)
            given = {f"{node.id}/{name}": port.schema for name, port in holder.outputs.items()}
            given = {topic: schema for topic, schema in given.items() if topic in read}
            if holder is not self._environment and not holder.filters:
                peers = [
                    other
                    for other in self._producers.nodes
                    if other is not holder
                    and all(port.schema not in given.values() for port in other.inputs.values())
                    and all(output_of(other, schema) for schema in given.values())
                ]
                yield node.id, Place([holder.name]), peers
            for topic, schema in given.items():
                filters = [other for other in self._producers.nodes if other.filters == schema]
                yield topic, Place([NO_NODE]), [f for f in filters if f.name not in self._nodes]

    def _originals(self, graph: Graph) -> list[Node]:
        """Those that are not there as an alternative."""
        paths = {(node.id, node.path) for node in self._nodes.values()}
        return [node for node in graph.nodes if (node.id, node.path) in paths]

    def _try_out(
        self, graph: Graph, slot: str, place: Place, others: list[Manifest]
    ) -> list[Graph]:
        """Files each under `place`, and returns the graphs of those that are valid there."""
        valid, known = [], self._producers
        for other in others:
            self._producers = known.copy()  # what is wrong in this place may be right in another

            def arrange(nodes: dict[str, Node], other: Manifest = other) -> Graph:
                ids = {node.id for node in graph.nodes}
                spares = (n for name, n in nodes.items() if n.id not in ids and name != other.name)
                whole = graph.model_copy(update={"nodes": (*graph.nodes, *spares)})
                if "/" in slot:
                    return needed(
                        with_filter(whole, slot, nodes[other.name].id, other, self._typed)
                    )
                return needed(with_node(whole, slot, other, self._typed))

            if changed := self._settle(other, arrange):
                place.choices.append(other.name)
                valid.append(changed)
            else:
                why = [*self._producers.dead_ends(other), self._producers.why_not(other)]
                place.ruled_out[other.name] = next(filter(None, why))
        self._producers = known
        return valid

    def _settle(self, root: Manifest, arrange: Callable[[dict[str, Node]], Graph]) -> Graph | None:
        """Feed that node, and rule out whatever the validator refuses, until it refuses nothing."""
        refusals: list[list[Problem]] = []
        while not self._producers.why_not(root):
            nodes = dict(self._nodes)
            self._add(root, nodes)
            graph = arrange(nodes)
            if not (problems := self._check(graph)):
                kept = {(node.id, node.path) for node in graph.nodes}
                self._nodes |= {
                    name: node
                    for name, node in nodes.items()
                    if (node.id, node.path) in kept and (name != root.name or not self._nodes)
                }
                return graph
            if problems in refusals:  # no choice of producers answers them
                self._producers.refuse(root, problems[0].message)
            refusals.append(problems)
            self._learn(graph, problems)
        return None

    def _learn(self, graph: Graph, problems: list[Problem]) -> None:
        by_id = {node.id: node for node in graph.nodes}
        settled = {(node.id, node.path) for node in self._nodes.values()}
        for index, node in enumerate(graph.nodes):
            wires = {dotted(("nodes", index, "inputs", port)): port for port in node.sources}
            for problem in (each for each in problems if each.node == node.id):
                if port := wires.get(problem.key):
                    if sender := by_id.get(node.sources[port].partition("/")[0]):
                        ends = self._typed(node), port, self._typed(sender)
                        self._producers.unwire(*ends, problem.message)
                elif (node.id, node.path) not in settled:
                    self._producers.refuse(self._typed(node), problem.message)

    def _add(self, manifest: Manifest, nodes: dict[str, Node]) -> str:
        """With all that feeds it, unless it is there. Returns its id."""
        if manifest.name not in nodes:
            node = Node(id=self._id(manifest, nodes), path=manifest.path)
            nodes[manifest.name] = node
            inputs = {}
            for name, port in manifest.inputs.items():
                if port.optional and manifest is self._environment:
                    continue
                if sender := self._producers.source(manifest, name):
                    inputs[name] = f"{self._add(sender, nodes)}/{output_of(sender, port.schema)}"
                elif not port.optional:
                    inputs[name] = str(timer_for(port))
            if manifest is not self._environment:
                del nodes[manifest.name]  # so that it follows what feeds it
            wiring = {"inputs": inputs, "outputs": tuple(manifest.outputs)}
            nodes[manifest.name] = node.model_copy(update=wiring)
            if manifest is self._environment:
                self._hear_out(nodes)
        return nodes[manifest.name].id

    def _hear_out(self, nodes: dict[str, Node]) -> None:
        """The environment's optional inputs go to whichever of these nodes gives them."""
        environment, node = self._environment, nodes[self._environment.name]
        offered = {
            name: f"{each.id}/{output}"
            for name, port in environment.inputs.items()
            for each in nodes.values()
            if port.optional and (output := output_of(self._typed(each), port.schema))
        }
        nodes[environment.name] = node.model_copy(update={"inputs": node.inputs | offered})

    def _id(self, manifest: Manifest, nodes: dict[str, Node]) -> str:
        job = _ENVIRONMENT_ID if manifest is self._environment else manifest.provides
        taken = {RECORDER, "dora", *(node.id for node in nodes.values())}
        ids = (job if number == 1 else f"{job[:60]}-{number}" for number in count(1))
        return next(each for each in ids if each not in taken)

    def _graph(self, nodes: dict[str, Node]) -> Graph:
        return Graph.model_construct(nodes=tuple(nodes.values()))

    def _typed(self, node: Node) -> Manifest:
        is_environment = node.path == self._environment.path
        return self._environment if is_environment else self._registry[node.path]

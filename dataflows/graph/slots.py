"""The graph that a choice of nodes means."""

from collections.abc import Callable, Mapping

from dataflows.graph.file import TIMER, Graph, Node
from dataflows.graph.manifest import Manifest, Port

Typer = Callable[[Node], Manifest | None]


def with_node(graph: Graph, node_id: str, manifest: Manifest, typed: Typer) -> Graph:
    """With that node in place of the one of this id. Ports are matched by schema."""
    old = next(node for node in graph.nodes if node.id == node_id)
    if (was := typed(old)) and was.file == manifest.file:
        return graph
    heard = {k: topic for name, topic in old.sources.items() for k in _keys(was, "inputs", name)}
    given = {port.schema: name for name, port in manifest.outputs.items()}
    moved = {
        f"{node_id}/{name}": f"{node_id}/{given[schema]}"
        for name in old.outputs
        if name not in manifest.outputs and (schema := _schema(was, "outputs", name)) in given
    }
    new = _wired(node_id, manifest, _published(graph, typed, but=node_id) | heard)
    nodes = tuple(new if node is old else _rewired(node, moved) for node in graph.nodes)
    return graph.model_copy(update={"nodes": nodes})


def with_filter(graph: Graph, topic: str, node_id: str, manifest: Manifest, typed: Typer) -> Graph:
    """With that node between the topic and all that read it."""
    schema = str(manifest.filters)
    own = {_exactly(port): topic for port in manifest.inputs.values() if port.schema == schema}
    new = _wired(node_id, manifest, _published(graph, typed) | own)
    output = next((name for name, p in manifest.outputs.items() if p.schema == schema), "")
    nodes = []
    for node in graph.nodes:
        nodes.append(_rewired(node, {topic: f"{node_id}/{output}"}))
        if node.id == topic.partition("/")[0]:
            nodes.append(new)
    return graph.model_copy(update={"nodes": tuple(nodes)})


def without_filter(graph: Graph, node_id: str, typed: Typer) -> Graph:
    """With the readers of that filter, if it is there, back on the topic that it reads."""
    old = next((node for node in graph.nodes if node.id == node_id), None)
    if old is None or not (manifest := typed(old)) or not manifest.filters:
        return graph
    heard = {_schema(manifest, "inputs", name): topic for name, topic in old.sources.items()}
    given = {f"{node_id}/{name}": port.schema for name, port in manifest.outputs.items()}
    moved = {topic: heard[schema] for topic, schema in given.items() if schema in heard}
    nodes = tuple(_rewired(node, moved) for node in graph.nodes if node is not old)
    return graph.model_copy(update={"nodes": nodes})


def needed(graph: Graph) -> Graph:
    """Without the nodes from which nothing leads to the environment."""
    by_id = {node.id: node for node in graph.nodes}
    ids = [graph.simulator.id]
    for each in ids:
        senders = dict.fromkeys(topic.partition("/")[0] for topic in by_id[each].sources.values())
        ids += [sender for sender in senders if sender in by_id and sender not in ids]
    return graph.model_copy(update={"nodes": tuple(n for n in graph.nodes if n.id in ids)})


def timer_for(port: Port) -> str | None:
    """The one that will do for an input that has a rate and carries no data."""
    is_tick = not port.columns and isinstance(port.rate, float)
    return f"{TIMER}hz/{port.rate:g}" if is_tick else None


def _schema(manifest: Manifest | None, side: str, name: str) -> str:
    """An untyped port is taken to be named for its schema."""
    port = getattr(manifest, side).get(name) if manifest else None
    return port.schema if port else name


def _exactly(port: Port) -> str:
    return f"{port.schema} {port.unit} {port.frame}"


def _keys(manifest: Manifest | None, side: str, name: str) -> list[str]:
    """Two topics of one schema are told apart by their units and frames."""
    port = getattr(manifest, side).get(name) if manifest else None
    return [port.schema, _exactly(port)] if port else [name]


def _published(graph: Graph, typed: Typer, but: str = "") -> dict[str, str]:
    """A topic for each schema: where filters give it too, the one at the end of their chain."""
    found: dict[str, str] = {}
    filtered = set()
    others = [(node, typed(node)) for node in graph.nodes if node.id != but]
    for node, manifest in others:
        if manifest and manifest.filters:
            ports = node.sources.items()
            filtered |= {t for n, t in ports if _schema(manifest, "inputs", n) == manifest.filters}
    for node, manifest in others:
        for name, topic in zip(node.outputs, node.topics, strict=True):
            for key in _keys(manifest, "outputs", name) if topic not in filtered else ():
                found.setdefault(key, topic)
    return found


def _wired(node_id: str, manifest: Manifest, topics: Mapping[str, str]) -> Node:
    """An input that nothing gives is left out, for the validator to report."""
    inputs = {
        name: topic
        for name, port in manifest.inputs.items()
        if (topic := topics.get(_exactly(port)) or topics.get(port.schema) or timer_for(port))
    }
    return Node(id=node_id, path=manifest.path, inputs=inputs, outputs=tuple(manifest.outputs))


def _rewired(node: Node, moved: Mapping[str, str]) -> Node:
    inputs = {name: moved.get(topic, topic) for name, topic in node.inputs.items()}
    return node if inputs == node.inputs else node.model_copy(update={"inputs": inputs})

"""What a node's outputs must carry."""

from dataflows.graph.bench import Bench
from dataflows.graph.file import Graph, Node
from dataflows.runtime.messages import Owed

_KEYS = {"round": ("round",), "step": ("round", "tick")}


def owed_by(bench: Bench, graph: Graph, node: Node) -> dict[str, Owed]:
    """The outputs that have a rate. An untyped node owes something on each that another reads."""
    if (manifest := bench.manifest_of(node)) is None:
        read = {topic for other in graph.nodes for topic in other.sources.values()}
        return {topic: Owed() for topic in node.topics if topic in read}
    return {
        f"{node.id}/{name}": Owed(columns=dict(port.columns), keys=_KEYS.get(str(port.rate), ()))
        for name, port in manifest.outputs.items()
        if port.rate and name in node.outputs
    }

"""The tools that search the node registry, and show and check a graph. None takes a path."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from pydantic import Field

from engine.agents.access import Access
from engine.agents.replies import present
from engine.agents.toolbox import Reply, Tool
from engine.core.contract import Profile
from engine.core.errors import BadInputError
from engine.core.model import Config, Record, Value
from engine.core.planner import view_of
from engine.core.problems import dotted, validate
from engine.core.settings import SettingError, with_settings
from engine.core.state import CampaignState
from engine.loop.asking import parent_of

if TYPE_CHECKING:
    from dataflows.graph.bench import Bench
    from dataflows.graph.file import Graph, Node
    from dataflows.graph.manifest import Manifest, Port

_MOST_FOUND, _MOST_PROBLEMS = 25, 10


class Searching(Record):
    query: str = Field(
        default="", max_length=200, description="Words, such as a job or a class of failure."
    )
    name: str | None = Field(default=None, max_length=200, description="One node in full.")


class Wired(Record):
    id: str = Field(max_length=64)
    node: str = Field(max_length=200, description="Its name in the registry.")
    inputs: dict[str, str] = Field(default={}, description="By port, each as id/output.")


class Drawing(Record):
    set: dict[str, Value] = Field(
        default={}, max_length=1000, description="Slots to change from the leader's."
    )
    nodes: tuple[Wired, ...] = Field(
        default=(), max_length=64, description="Check this whole graph instead."
    )


def graph_doubts(campaign: Access, config: Config) -> list[str]:
    if not campaign.state.profile.has_slots:
        return []
    bench = _bench(campaign)
    return _problems(bench, bench.graph_for(config))


def _search(campaign: Access, searching: Searching, by: str) -> Reply:
    bench = _bench(campaign)
    if searching.name:
        return _in_full(bench.registry[searching.name.strip()], bench.profile)
    words, robot = re.findall(r"[^\W_]+", searching.query.lower()), bench.settings.robot
    fitting = (m for m in bench.registry if m.fits(robot) and m.suits(bench.settings.scene.task))
    hits = [(sum(word in _words(m) for word in words), _listed(m, bench.profile)) for m in fitting]
    hits.sort(key=lambda hit: (-hit[0], "choose_with" not in hit[1]))
    found = [listed for count, listed in hits if count or not words]
    return {"nodes": found[:_MOST_FOUND]} | present(
        left_out=max(len(found) - _MOST_FOUND, 0) or None,
        note="Only a node with choose_with can be proposed."
        if found
        else "Nothing matches. Leave out the query to list them all.",
    )


def _words(node: Manifest) -> str:
    schemas = (port.schema for port in (*node.inputs.values(), *node.outputs.values()))
    return " ".join((node.name, node.provides, node.description, *node.helps, *schemas)).lower()


def _listed(node: Manifest, profile: Profile) -> Reply:
    slots = [name for name, p in profile.params.items() if p.slot and node.name in p.options]
    return present(
        name=node.name,
        provides=node.provides,
        does=node.description,
        helps=node.helps,
        choose_with=[{slot: node.name} for slot in slots],
    )


def _in_full(node: Manifest, profile: Profile) -> Reply:
    return _listed(node, profile) | present(
        safety=node.safety.value,
        robots=node.robots,
        one_episode_at_a_time=not node.batched,
        inputs={name: _port(port) for name, port in node.inputs.items()},
        outputs={name: _port(port) for name, port in node.outputs.items()},
        parameters={
            name: {"default": p.default, "allows": p.domain} | present(means=p.description)
            for name, p in node.params.items()
        },
    )


def _port(port: Port) -> Reply:
    return present(
        schema=port.schema,
        columns=dict(port.columns),
        unit=port.unit,
        frame=port.frame,
        rate=port.rate,
        optional=port.optional,
        privileged=port.privileged,
    )


def _draw(campaign: Access, drawing: Drawing, by: str) -> Reply:
    state, bench = campaign.state, _bench(campaign)
    if drawing.nodes:
        if drawing.set:
            raise BadInputError("give `set` or `nodes`, and not both")
        problems = _problems(bench, _graph_of(bench, drawing.nodes))
        note = "A proposal can change only slots. Another graph is the operator's to put in."
        return {"valid": not problems} | present(problems=problems, note=note)
    leader = parent_of(state, view_of(state), None)
    base = leader.config if leader else state.profile.defaults
    try:
        graph = bench.graph_for(with_settings(state.profile, base, tuple(drawing.set.items())))
    except SettingError as error:
        raise BadInputError(f"set: {error}") from None
    nodes = [present(id=n.id, node=_name_of(bench, n), inputs=n.inputs) for n in graph.nodes]
    problems = _problems(bench, graph)
    return {"nodes": nodes, "valid": not problems} | present(problems=problems)


def _name_of(bench: Bench, node: Node) -> str:
    """Of what really runs, as a profile may choose another simulator. Untyped, it is its id."""
    manifest = bench.registry.manifest_for(bench.path_of(node), bench.graph_path.parent)
    return manifest.name if manifest else node.id


def _graph_of(bench: Bench, wired: tuple[Wired, ...]) -> Graph:
    """A node of the campaign's own graph keeps its arguments."""
    from dataflows.graph.file import Graph

    own, nodes = {node.id: node for node in bench.graph.nodes}, []
    for each in wired:
        known = own.get(each.id)
        if known and each.node == _name_of(bench, known):
            written = known.model_dump()
        else:
            manifest = bench.registry[each.node]
            written = {"id": each.id, "path": manifest.path, "outputs": list(manifest.outputs)}
        nodes.append(written | {"inputs": each.inputs})
    graph, problems = validate(Graph, {"nodes": nodes})
    if graph is None or problems:
        raise BadInputError(". ".join(f"{dotted(at)}: {why}" for at, why in problems.items()))
    return graph


def _problems(bench: Bench, graph: Graph) -> list[str]:
    return [str(problem) for problem in bench.check(graph)[:_MOST_PROBLEMS]]


def _bench(campaign: Access) -> Bench:
    from dataflows.graph.bench import Bench

    return Bench.load(campaign.state.profile, campaign.profile_path)


def without_graph(state: CampaignState) -> str:
    return "the profile runs a program of its own" if state.profile.is_program else ""


NODES = Tool(
    "nodes",
    "Search the registry of nodes, or read one node's ports and parameters.",
    Searching,
    _search,
    without_graph,
)
GRAPH = Tool(
    "graph",
    "Show the leader's graph, or check another. It runs nothing.",
    Drawing,
    _draw,
    without_graph,
)

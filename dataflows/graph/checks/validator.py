"""Runs every check on a graph, and lists each problem once."""

from collections.abc import Iterator
from dataclasses import replace
from difflib import get_close_matches

from dataflows.graph.checks.access import check_access
from dataflows.graph.checks.agreement import check_types
from dataflows.graph.checks.context import Context, Member, Subject
from dataflows.graph.checks.deadlock import check_deadlock
from dataflows.graph.checks.problem import Code, Finding, InvalidError, Problem, unplaced, worded
from dataflows.graph.checks.programs import check_programs
from dataflows.graph.checks.reading import Reading
from dataflows.graph.checks.trust import check_trust
from dataflows.graph.checks.wiring import check_wiring
from dataflows.graph.file import Graph, Node
from dataflows.graph.manifest import PREFIX, Manifest
from dataflows.graph.registry import Registry
from engine.core.errors import BadInputError
from engine.core.model import spell
from engine.core.problems import Place, suggest, validate


def check_graph(graph: Graph | Reading, registry: Registry, context: Context) -> list[Problem]:
    """Every problem, of a graph in memory or as `read_graph` gives it. It starts no node."""
    reading = graph if isinstance(graph, Reading) else None
    locate = reading.source.locate if reading else unplaced
    if isinstance(graph, Reading):
        problems, unread, graph = list(graph.problems), graph.unread, graph.graph
    else:  # it may have been copied and changed, which pydantic does not check
        faults = validate(Graph, graph.model_dump(mode="json", by_alias=True))[1]
        problems = [unplaced(worded(*fault), None) for fault in faults.items()]
        unread = frozenset(place[:4] for place in faults)

    paths = {node.path for node in graph.nodes}
    manifests = {path: _manifest(path, registry, context) for path in paths}
    members, findings = [], []
    for index, node in enumerate(graph.nodes):
        own = frozenset(place[2:] for place in unread if place[:2] == ("nodes", index))
        found = manifests[node.path]
        manifest = found if isinstance(found, Manifest) else None
        is_unknown = isinstance(found, BadInputError) or not own.isdisjoint({(), ("path",)})
        members.append(member := Member(index, node, manifest, is_unknown, own))
        if isinstance(found, InvalidError):
            problems += found.problems
        elif isinstance(found, BadInputError):
            findings.append(_unknown(member, found, registry))
    findings += _findings(Subject(graph, tuple(members), context), registry)
    problems += [locate(finding, _node_at(graph, finding.place)) for finding in findings]
    return list(InvalidError(dict.fromkeys(problems)).problems)


def check_installed(manifest: Manifest, registry: Registry) -> list[Finding]:
    """What keeps that node from starting in any graph, at places in its manifest."""
    node = Node(id=manifest.name, path=manifest.path)
    member = Member(0, node, manifest, is_unknown=False, unread=frozenset())
    subject = Subject(Graph(nodes=(node,)), (member,), Context(manifest.folder))
    needed = (Code.MISSING_PACKAGE, Code.MISSING_MODEL, Code.MISSING_PROGRAM)
    has_needs = bool(manifest.needs.packages or manifest.needs.models or manifest.needs.programs)
    return [
        replace(finding, place=("needs",) if finding.code in needed and has_needs else ("run",))
        for finding in check_programs(subject, registry)
    ]


def _findings(subject: Subject, registry: Registry) -> Iterator[Finding]:
    barred = list(check_access(subject))
    yield from barred
    # An input that must go need not also be of the right kind.
    places = {finding.place for finding in barred}
    yield from (f for f in (*check_wiring(subject), *check_types(subject)) if f.place not in places)
    yield from check_deadlock(subject)
    yield from check_trust(subject, registry)
    yield from check_programs(subject, registry)


def _manifest(path: str, registry: Registry, context: Context) -> Manifest | BadInputError | None:
    prefix, colon, _ = path.partition(":")
    if colon and prefix + colon != PREFIX and get_close_matches(prefix[:64], [PREFIX], cutoff=0.75):
        return BadInputError(path)
    try:
        return registry.manifest_for(path, context.folder) if path else None
    except BadInputError as error:
        return error


def _unknown(member: Member, error: BadInputError, registry: Registry) -> Finding:
    path = member.node.path
    name = path.partition(":")[2]
    if ":" not in path or name in registry.broken:  # its manifest is not even TOML
        message, _, fix = str(error).rpartition("; ")
        return member.finding(Code.SYNTAX, ("path",), message, fix)
    close = suggest(name[:64], registry.manifests)
    fix = close.replace("did you mean ", f"did you mean {PREFIX}")
    return member.finding(Code.UNKNOWN_NODE, ("path",), f"there is no node {spell(path)}", fix)


def _node_at(graph: Graph, place: Place) -> str | None:
    return graph.nodes[int(place[1])].id or None if len(place) > 1 else None

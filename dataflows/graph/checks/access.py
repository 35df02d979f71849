"""Checks who may know what: the perception level, and privileged data.

Only a pose provider may read privileged data, and only its `target` is free of it afterwards. A
node without a manifest counts as a pose provider, so it cannot launder any other output.
"""

from collections.abc import Iterator

from dataflows.graph.checks.context import Edge, Member, Subject
from dataflows.graph.checks.problem import Code, Finding
from dataflows.graph.manifest import POSE, Safety

_TARGET = "target"
_FIX = "let a pose provider turn it into a target, and read that"


def check_access(subject: Subject) -> Iterator[Finding]:
    declared = subject.context.perception
    allowed = []
    for edge in (edge for edges in subject.edges.values() for edge in edges):
        port = edge.given or edge.taken
        if port and not declared.admits(port.level):
            message = f"{edge.topic} needs {port.level} perception, above the declared {declared}"
            fix = f'use a node that does without it, or set nodes.perception = "{port.level}"'
            yield edge.finding(Code.PERCEPTION_LEVEL, message, fix)
        else:
            allowed.append(edge)

    knowing: dict[Member, Edge] = {}  # with the input by which each came to know
    while learnt := {
        edge.reader: edge
        for edge in allowed
        if edge.reader not in knowing and _may_know(edge.reader) and _is_privileged(edge, knowing)
    }:
        knowing |= learnt
    for edge in allowed:
        if _may_know(edge.reader) or edge.reader.is_unknown or not _is_privileged(edge, knowing):
            continue
        path = [edge]
        while path[-1].sender in knowing:
            path.append(knowing[path[-1].sender])
        if edge.reader.is_environment:  # so the policy is the node that sends this
            del path[0]
        if path:
            through = ", ".join(step.sender.id for step in reversed(path[:-1]))
            message = f"{path[-1].topic} is privileged, and reaches the policy {path[0].reader.id}"
            message += f" through {through}" if through else ""
            yield path[0].finding(Code.PRIVILEGED_DATA, message, _FIX)


def _may_know(member: Member) -> bool:
    if (manifest := member.manifest) is None:
        return not member.is_unknown
    keeps_it_so = bool(manifest.outputs) and all(p.privileged for p in manifest.outputs.values())
    is_perception = manifest.provides == POSE or keeps_it_so or not manifest.outputs
    return is_perception and manifest.safety is Safety.POLICY


def _is_privileged(edge: Edge, knowing: dict[Member, Edge]) -> bool:
    if edge.given and edge.given.privileged:
        return True
    port = edge.given or edge.taken
    return edge.sender in knowing and (port.schema if port else edge.output) != _TARGET

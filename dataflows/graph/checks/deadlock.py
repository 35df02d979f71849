"""Checks that a round can run: no nodes wait on each other, and each state leads to a command.

The environment speaks first, so the lockstep cycle through it is legal. A node with a manifest
waits for all its inputs. One without may answer any of them.
"""

from collections.abc import Iterator

from dataflows.graph.checks.context import Edge, Member, Subject
from dataflows.graph.checks.problem import Code, Finding


def check_deadlock(subject: Subject) -> Iterator[Finding]:
    if not subject.environment:  # so the lockstep cycle would only look like one
        return
    stuck = list(subject.members)
    while len(still := [m for m in stuck if _waits(subject, m, stuck)]) < len(stuck):
        stuck = still
    seen: set[Member] = set()
    for member in stuck:
        walk: list[Edge] = []
        while member not in seen:
            seen.add(member)
            walk.append(_waits(subject, member, stuck)[0])
            member = walk[-1].sender
        readers = [edge.reader for edge in walk]
        if member in readers:  # else it only waits on a cycle that has been reported
            cycle = walk[readers.index(member) :]
            waits = ", ".join(f"{edge.reader.id} waits for {edge.topic}" for edge in cycle)
            fix = "feed one of these inputs from outside the cycle"
            yield cycle[0].finding(Code.DEADLOCK, f"{waits}, so none ever starts", fix)
    if not stuck:
        yield from _lockstep(subject, subject.environment)


def _waits(subject: Subject, member: Member, stuck: list[Member]) -> list[Edge]:
    """The inputs that keep it from ever sending."""
    if member.is_environment or member.is_unknown:
        return []
    blocked = [edge for edge in subject.edges[member] if edge.sender in stuck and edge.is_sound]
    if member.manifest:
        return blocked
    has_other = len(blocked) < len(member.node.inputs) or member.is_unread("inputs")
    return [] if has_other else blocked


def _lockstep(subject: Subject, environment: Member) -> Iterator[Finding]:
    for command in subject.edges[environment]:
        if not command.is_sound or command.sender is environment:
            continue
        above = [command.sender]
        for member in above:
            edges = subject.edges[member]
            # A timer drives it, or an input has been refused, which may have been the state.
            if len(edges) < len(member.node.inputs) or _is_in_doubt(member, edges):
                return
            if any(edge.sender is environment and edge.output == "state" for edge in edges):
                return
            senders = dict.fromkeys(edge.sender for edge in edges)
            above += [s for s in senders if s not in above and s is not environment]
        state = f"{environment.id}/state"
        message = f"each {state} waits for a command, and none of them leads to {command.topic}"
        yield command.finding(Code.DEADLOCK, message, f"give {command.sender.id} the input {state}")


def _is_in_doubt(member: Member, edges: list[Edge]) -> bool:
    sound = {edge.input for edge in edges if edge.is_sound}
    lacks_one = member.manifest is not None and not sound >= member.manifest.inputs.keys()
    return lacks_one or member.is_unknown or member.is_unread("inputs")

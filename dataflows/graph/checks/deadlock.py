"""Checks that a round can run: no nodes wait on each other, and each state leads to a command.

The environment speaks first, so the lockstep cycle through it is legal. A node with a manifest
waits for all its inputs. One without may answer any of them.
"""

from collections.abc import Iterator

from dataflows.graph.checks.context import Edge, Member, Subject
from dataflows.graph.checks.problem import Code, Finding

_UNKNOWN = "?"  # in place of an input that has been refused, and might have been any topic


def check_deadlock(subject: Subject) -> Iterator[Finding]:
    if not subject.environment:  # so the lockstep cycle would only look like one
        return
    stuck = set(subject.members)
    unsettled = list(reversed(subject.members))
    while unsettled:
        if (member := unsettled.pop()) in stuck and not _waits(subject, member, stuck):
            stuck.remove(member)
            unsettled += subject.readers[member]
    seen: set[Member] = set()
    for member in filter(stuck.__contains__, subject.members):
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
        yield from _echoes(subject)
        yield from _lockstep(subject, subject.environment)


def _waits(subject: Subject, member: Member, stuck: set[Member]) -> list[Edge]:
    """The inputs that keep it from ever sending."""
    if member.is_environment or member.is_unknown:
        return []
    blocked = [edge for edge in subject.edges[member] if edge.sender in stuck and edge.is_sound]
    if member.manifest:
        return blocked
    has_other = len(blocked) < len(member.node.inputs) or member.is_unread("inputs")
    return [] if has_other else blocked


def _echoes(subject: Subject) -> Iterator[Finding]:
    """A filter answers every message, so one that is fed back could go round without end."""
    for edge in (edge for edges in subject.edges.values() for edge in edges):
        reader, kind = edge.reader, edge.sender.manifest and edge.sender.manifest.filters
        if kind and not reader.manifest and not reader.is_unknown:
            above = _above(subject, edge.sender)
            fed = (e.taken for m in above for e in subject.edges[m] if e.sender is reader)
            if any(port and port.schema == kind for port in fed):
                message = f"{edge.topic} returns to {reader.id} the {kind} that it sent, in a loop"
                yield edge.finding(Code.DEADLOCK, message, "remove this input")


def _lockstep(subject: Subject, environment: Member) -> Iterator[Finding]:
    """What must belong to a round has to follow from it, and each command from a state."""
    state, found = f"{environment.id}/state", []
    hearing = [m for m in subject.members if m.is_environment or _is_in_doubt(m, subject.edges[m])]
    for member in hearing:
        hearing += [reader for reader in subject.readers[member] if reader not in hearing]
    for edge in (edge for edges in subject.edges.values() for edge in edges):
        is_awaited = edge.taken and edge.taken.rate in ("round", "step") and edge.is_sound
        # A command that is out of step is held by the guard, and ends the wait all the same.
        if is_awaited and edge.sender not in hearing and edge.reader is not environment:
            found.append(edge)
    for edge in found:
        if not any(other.reader is edge.sender for other in found):
            message = f"{edge.reader.id} waits for {edge.topic} in each round, and none leads to it"
            fix = f"give {edge.sender.id} an input that follows from {environment.id}/task"
            yield edge.finding(Code.DEADLOCK, message, fix)
    commands = [edge for edge in subject.edges[environment] if edge.input == "command"]
    for command in commands if not found else ():
        above = _above(subject, command.sender)
        has_timer = any(len(member.node.sources) < len(member.node.inputs) for member in above)
        is_driven = has_timer or _heard(subject, command.sender) & {state, _UNKNOWN}
        if command.is_sound and above and not is_driven:
            message = f"each {state} waits for a command, and none of them leads to {command.topic}"
            fix = f"give {command.sender.id} the input {state}"
            yield command.finding(Code.DEADLOCK, message, fix)


def _above(subject: Subject, sender: Member) -> list[Member]:
    """It and all that it hears from, short of the environment."""
    above = [] if sender.is_environment else [sender]
    for member in above:
        senders = dict.fromkeys(edge.sender for edge in subject.edges[member])
        above += [each for each in senders if each not in above and not each.is_environment]
    return above


def _heard(subject: Subject, sender: Member) -> set[str]:
    """The environment's topics that lead to it."""
    above = _above(subject, sender)
    edges = [edge for member in above for edge in subject.edges[member]]
    doubts = {_UNKNOWN for member in above if _is_in_doubt(member, subject.edges[member])}
    return {edge.topic for edge in edges if edge.sender.is_environment} | doubts


def _is_in_doubt(member: Member, edges: list[Edge]) -> bool:
    sound = {edge.input for edge in edges if edge.is_sound}
    ports = member.manifest.inputs if member.manifest else {}
    lacks_one = any(name not in sound and not port.optional for name, port in ports.items())
    is_unwired = len(edges) < len(member.node.sources)
    return lacks_one or is_unwired or member.is_unknown or member.is_unread("inputs")

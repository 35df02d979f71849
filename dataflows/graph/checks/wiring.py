"""Checks that each node has its ports, and each input a producer."""

from collections.abc import Collection, Iterator
from difflib import get_close_matches

from dataflows.graph.checks.context import Member, Subject
from dataflows.graph.checks.problem import Code, Finding
from dataflows.graph.file import TIMER, timer_hz
from engine.core.model import spell
from engine.core.problems import suggest

FASTEST_TIMER_HZ = 1000  # no message is dropped, so a faster one would bury its reader
SLOWEST_TIMER_S = 86_400

_MOST_SUGGESTED = 32  # comparing names is slow, and a large graph can hold thousands


def check_wiring(subject: Subject) -> Iterator[Finding]:
    ids = {member.id for member in subject.members}
    absent: dict[object, list[tuple[Member, str, str]]] = {}  # by the mistake behind them
    for member in subject.members:
        yield from _ports(subject, member)
        manifest = member.manifest
        for name, source in member.node.inputs.items():
            is_unwanted = manifest and manifest.is_built_in and name not in manifest.inputs
            if is_unwanted or source in subject.senders:
                continue
            if (sender := source.partition("/")[0]) == "dora":
                yield from _timer(member, name, source)
            elif not _may_exist(subject, source):
                mistake = source if sender in ids else sender
                absent.setdefault(mistake, []).append((member, name, source))
    for count, ((member, name, topic), *others) in enumerate(absent.values()):
        fix = "connect it to an output, as NODE/OUTPUT"
        if count < _MOST_SUGGESTED:
            fix = _producer_fix(subject, member, name, topic) or fix
        also = ", ".join(f"{reader.id}.{its}" for reader, its, _ in others)
        message = f"no node publishes {spell(topic)}" + (f" (likewise {also})" if also else "")
        yield member.finding(Code.MISSING_PRODUCER, ("inputs", name), message, fix)


def _may_exist(subject: Subject, topic: str) -> bool:
    sender = topic.partition("/")[0]
    named = [member for member in subject.members if member.id == sender]
    if named:
        return any(member.is_unread("outputs") for member in named)
    return any(member.is_unread("id") for member in subject.members)


def _producer_fix(subject: Subject, member: Member, name: str, topic: str) -> str | None:
    port = member.manifest and member.manifest.inputs.get(name)
    if port and (fitting := _giving(subject, member, port.schema)):
        return f"did you mean {get_close_matches(topic[:129], fitting, 1, 0)[0]}?"
    sender = topic.partition("/")[0]
    others = [each for each, by in subject.senders.items() if by is not member]
    near = [each for each in others if each.startswith(f"{sender}/")] or others[:256]
    if not port and (close := get_close_matches(topic[:129], near, 1)):
        return f"did you mean {close[0]}?"
    return f"add a node that gives {port.schema}, and connect it" if port else None


def _giving(subject: Subject, reader: Member, schema: str) -> list[str]:
    """An untyped output is taken to be named for its schema."""
    found = []
    for topic, sender in subject.senders.items():
        output = topic.partition("/")[2]
        port = sender.manifest and sender.manifest.outputs.get(output)
        if sender is not reader and (port.schema if port else output) == schema:
            found.append(topic)
    return found


def _timer(member: Member, name: str, source: str) -> Iterator[Finding]:
    if not 1 / SLOWEST_TIMER_S <= (timer_hz(source) or 0) <= FASTEST_TIMER_HZ:
        message = f"{spell(source)} is not a timer of one a day to {FASTEST_TIMER_HZ} Hz"
        fix = f"write {TIMER}millis/100, {TIMER}secs/1 or {TIMER}hz/30"
        yield member.finding(Code.BAD_TIMER, ("inputs", name), message, fix)


def _ports(subject: Subject, member: Member) -> Iterator[Finding]:
    node, manifest = member.node, member.manifest
    for index, name in enumerate(node.outputs):
        if name in node.outputs[:index]:
            twice = f"{name} is given twice"
            yield member.finding(Code.DUPLICATE_KEY, ("outputs", index), twice, "keep one")
    for side, types, names in (
        ("input", node.input_types, node.inputs),
        ("output", node.output_types, node.outputs),
    ):
        for name in types:
            if name not in names and not member.is_unread(f"{side}s"):
                message, fix = f"{node.id} has no such {side}", suggest(name, names)
                yield member.finding(Code.UNKNOWN_PORT, (f"{side}_types", name), message, fix)
    if manifest is None:
        return

    # A user's node may have a timer of its own, which its manifest need not mention.
    heard = node.inputs if manifest.is_built_in else node.sources
    lacking = [n for n, p in manifest.inputs.items() if n not in node.inputs and not p.optional]
    for name in (name for name in heard if name not in manifest.inputs):
        message = f"{node.path} takes exactly these topics: {_listed(manifest.inputs)}"
        yield member.finding(Code.UNKNOWN_PORT, ("inputs", name), message, _meant(name, lacking))
    for name in lacking if not member.is_unread("inputs") else ():
        schema = manifest.inputs[name].schema
        fitting = _giving(subject, member, schema)
        fix = f"add `{name}: {fitting[0]}`" if fitting else f"add a node that gives {schema}"
        message = f"{node.path} needs the input {name}"
        yield member.finding(Code.MISSING_PRODUCER, ("inputs",), message, fix)

    if member.is_unread("outputs"):
        return
    lacking = [n for n, p in manifest.outputs.items() if n not in node.outputs and not p.optional]
    gives = f"{node.path} gives exactly these topics: {_listed(manifest.outputs)}"
    for index, name in enumerate(node.outputs):
        if name not in manifest.outputs:
            message = f"{gives}, and no {name}"
            yield member.finding(
                Code.UNKNOWN_PORT, ("outputs", index), message, _meant(name, lacking)
            )
    if lacking:
        yield member.finding(Code.MISSING_OUTPUT, ("outputs",), gives, f"add {_listed(lacking)}")


def _meant(name: str, lacking: list[str]) -> str:
    """Takes the port that `name` stands for out of `lacking`, as the two are one mistake."""
    if not (close := get_close_matches(name, lacking, 1, 0 if len(lacking) == 1 else 0.6)):
        return "remove it"
    lacking.remove(close[0])
    return f"did you mean {close[0]}?"


def _listed(names: Collection[str]) -> str:
    return ", ".join(names) or "none"

"""Checks that both ends of each connection agree on schema, unit, frame and rate."""

import math
import re
from collections.abc import Iterator

from dataflows.graph.catalogue import CAMERA
from dataflows.graph.checks.context import Edge, Member, Subject
from dataflows.graph.checks.problem import Code, Finding
from dataflows.graph.file import Graph, timer_hz
from dataflows.graph.manifest import Port
from dataflows.graph.schemas import SCHEMAS, Rate

_CODES = {"unit": Code.UNIT_MISMATCH, "frame": Code.FRAME_MISMATCH, "rate": Code.RATE_MISMATCH}
_DEPTH_SOURCE = re.compile(r"--depth-(device|recording)\b")
_CORE = "std/core/v1/"
_WIDER = (("UInt8", "UInt32"), ("UInt32", "UInt64"), ("Int32", "Int64"), ("Float32", "Float64"))
_MOST_RULES_APPLIED = 3  # as in dora


def check_types(subject: Subject) -> Iterator[Finding]:
    for member in subject.members:
        yield from _timers(member)
        for edge in subject.edges[member]:
            if edge.given and edge.taken:
                yield from _declared(edge, edge.given, edge.taken)
                if edge.given.schema == edge.taken.schema == "frames":
                    yield from _depth(edge, subject.context.flat_camera)
            else:
                yield from _named(edge)
            yield from _annotated(edge, subject.graph)


def _declared(edge: Edge, given: Port, taken: Port) -> Iterator[Finding]:
    topic, reader = edge.topic, edge.reader.id
    if given.schema != taken.schema:
        message = f'"{topic}" is another kind of message: {given.schema}, not {taken.schema}'
        fix = f"connect an output that gives {taken.schema}"
        yield edge.finding(Code.SCHEMA_MISMATCH, message, fix)
        return
    if odd := [f"{k} ({v})" for k, v in taken.columns.items() if given.columns.get(k) != v]:
        message = f"{topic} lacks columns that {reader} reads: {', '.join(odd)}"
        yield edge.finding(Code.SCHEMA_MISMATCH, message, f"send them from {edge.sender.id}")
    for what, sent, read in (("unit", given.unit, taken.unit), ("frame", given.frame, taken.frame)):
        if sent and read and sent != read:
            message = f"{topic} has the {what} {sent}, and {reader} reads it as {read}"
            yield edge.finding(_CODES[what], message, "convert it in either node, or between them")
    if given.rate and taken.rate and _differ(given.rate, taken.rate):
        message = f"{topic} comes {_often(given.rate)}, and {reader} needs it {_often(taken.rate)}"
        yield edge.finding(Code.RATE_MISMATCH, message, "connect a topic of that rate")


def _depth(edge: Edge, flat_camera: str | None) -> Iterator[Finding]:
    sender, reader = edge.sender, edge.reader
    if sender.is_environment and flat_camera:
        fix = f"set depth = true in [scene.cameras.{flat_camera}], or list a depth camera first"
    elif sender.node.path == CAMERA and not _DEPTH_SOURCE.search(sender.node.args):
        fix = f"give {sender.id} a --depth-device or a --depth-recording"
    else:
        return
    if reader.manifest and reader.manifest.needs.depth:
        message = f"{edge.topic} has no depth, which {reader.id} needs"
        yield edge.finding(Code.SCHEMA_MISMATCH, message, fix)


def _named(edge: Edge) -> Iterator[Finding]:
    """An untyped port that is named for a built-in schema is taken to carry it."""
    given = edge.given.schema if edge.given else edge.output
    taken = edge.taken.schema if edge.taken else edge.input
    is_refused = (edge.sender.manifest and not edge.given) or not edge.is_sound
    if given != taken and {given, taken} <= SCHEMAS.keys() and not is_refused:
        message = f'"{edge.topic}" seems to be another kind of message: {given}, not {taken}'
        fix = f"connect an output that gives {taken}, or rename the port that has no manifest"
        yield edge.finding(Code.SCHEMA_MISMATCH, message, fix)


def _timers(member: Member) -> Iterator[Finding]:
    for name, port in member.manifest.inputs.items() if member.manifest else ():
        if not (rate_hz := timer_hz(member.node.inputs.get(name, ""))):
            continue
        if port.columns:
            message, fix = "a timer carries no data", f"connect an output that gives {port.schema}"
            yield member.finding(Code.SCHEMA_MISMATCH, ("inputs", name), message, fix)
        elif port.rate and _differ(rate_hz, port.rate):
            message = f"it ticks {_often(rate_hz)}, and {member.id} needs it {_often(port.rate)}"
            yield member.finding(Code.RATE_MISMATCH, ("inputs", name), message, "use that rate")


def _differ(given: Rate, taken: Rate) -> bool:
    if isinstance(given, str) or isinstance(taken, str):
        return given != taken
    return not math.isclose(given, taken, rel_tol=0.05)  # a timer of 33 ms will do for 30 Hz


def _often(rate: Rate) -> str:
    return f"once a {rate}" if isinstance(rate, str) else f"at {rate:.4g} Hz"


def _annotated(edge: Edge, graph: Graph) -> Iterator[Finding]:
    """dora's own `output_types` and `input_types`, such as `std/core/v1/Float64[unit=m]`."""
    given = edge.sender.node.output_types.get(edge.output)
    taken = edge.reader.node.input_types.get(edge.input)
    if not given or not taken:
        return
    (sent, stated), (read, wanted) = _split(given), _split(taken)
    if sent == read:
        odd = [key for key in stated if wanted.get(key, stated[key]) != stated[key]]
        codes = dict.fromkeys(_CODES.get(key, Code.SCHEMA_MISMATCH) for key in odd)
    else:
        codes = {} if read in _readable_as(sent, graph) else {Code.SCHEMA_MISMATCH: None}
    for code in codes:
        message = f"{edge.topic} is {given}, and {edge.reader.id} reads it as {taken}"
        yield edge.reader.finding(code, ("input_types", edge.input), message, "make them agree")


def _split(urn: str) -> tuple[str, dict[str, str]]:
    base, _, rest = urn.partition("[")
    pairs = (part.partition("=") for part in re.split(r"[,\]]", rest))
    return base, {key.strip(): value.strip() for key, _, value in pairs if value}


def _readable_as(base: str, graph: Graph) -> set[str]:
    rules = [(_CORE + narrow, _CORE + wide) for narrow, wide in _WIDER]
    rules += [(rule.given, rule.to) for rule in graph.type_rules]
    reached = {base}
    for _ in range(_MOST_RULES_APPLIED):
        reached |= {to for given, to in rules if given in reached}
    return reached | {f"{_CORE}Bytes"}

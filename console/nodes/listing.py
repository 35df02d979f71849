"""The `nodes list` and `nodes show` commands."""

import shlex
from collections.abc import Iterator, Sequence

from console.nodes.folders import node_folders
from console.output import STDOUT, log_output
from dataflows.graph.installed import lacks
from dataflows.graph.manifest import Manifest, NodeParam, Port
from dataflows.graph.registry import Registry
from dataflows.robots.registry import ARMS
from engine.core.errors import BadInputError
from engine.core.model import Record, spell
from engine.core.problems import suggest
from panels.wording import plain


class Listed(Manifest):
    """The `--json` document of `show`."""

    built_in: bool
    missing: tuple[str, ...]


class Listing(Record):
    """The `--json` document of `list`."""

    nodes: tuple[Listed, ...]
    broken: dict[str, str]


def list_nodes(provides: str | None, robot: str | None, profile: str | None, as_json: bool) -> None:
    registry = Registry.load(node_folders(profile))
    jobs = sorted({manifest.provides for manifest in registry})
    robots = sorted({*ARMS, *(name for manifest in registry for name in manifest.robots)})
    for option, given, known in (("--provides", provides, jobs), ("--robot", robot, robots)):
        if given is not None and given not in known:
            raise BadInputError(f"{option}: no node names {spell(given)}; {suggest(given, known)}")
    nodes = [
        _listed(m)
        for job in jobs
        if provides in (None, job)
        for m in registry.providing(job, robot)
    ]
    broken = {name: str(error) for name, error in registry.broken.items()}
    if as_json:
        STDOUT.document(Listing(nodes=tuple(nodes), broken=broken))
    else:
        STDOUT.say(*table([("NAME", "PROVIDES", "FROM", "DOES"), *map(_row, nodes)]))
    notes = [f"{node.name} is not installed: {lack}" for node in nodes for lack in node.missing]
    for name, why in broken.items():
        notes += [f"{name} cannot be used:", *(f"  {line}" for line in why.split("\n"))]
    if notes:
        log_output(as_json).say("", *notes)


def show_node(name: str, profile: str | None, as_json: bool) -> None:
    node = _listed(Registry.load(node_folders(profile))[name])
    if as_json:
        STDOUT.document(node)
    else:
        STDOUT.say(*_sheet(node))


def _listed(manifest: Manifest) -> Listed:
    missing = tuple(map(str, lacks(manifest)))
    return Listed(**dict(manifest), built_in=manifest.is_built_in, missing=missing)


def _row(node: Listed) -> tuple[str, ...]:
    origin = "built in" if node.built_in else "yours"
    return node.name, _job(node), origin, "(not installed) " * bool(node.missing) + node.description


def _job(node: Manifest) -> str:
    return f"{node.filters} filter" if node.filters else node.provides


def _sheet(node: Listed) -> Iterator[str]:
    needs = node.needs
    needed = *needs.packages, *needs.programs, *needs.files, *needs.models
    facts = {
        "In a graph": f"path: {node.path}",
        "Provides": _job(node),
        "Safety class": node.safety.value,
        "Robots": ", ".join(node.robots) or "any",
        "Takes": "batches" if node.batched else "one episode at a time",
        "Helps with": ", ".join(node.helps),
        "Needs": ", ".join([*needed, *["a camera with depth"] * needs.depth]),
        "Runs": shlex.join(node.command()),
        "Manifest": str(node.file),
    }
    yield f"{node.name}: {node.description}".removesuffix(": ")
    yield from table([("", name, fact) for name, fact in facts.items() if fact])
    yield from (f"  Not installed: {lack}" for lack in node.missing)
    for title, ports in (("Inputs", node.inputs), ("Outputs", node.outputs)):
        if ports:
            yield from ("", title, *table([("", name, *_port(p)) for name, p in ports.items()]))
    if node.params:
        rows = [("", name, *_param(param)) for name, param in node.params.items()]
        yield from ("", "Parameters", *table([("", "", "default", "searched", "allowed"), *rows]))


def _port(port: Port) -> tuple[str, ...]:
    rate = f"each {port.rate}" if isinstance(port.rate, str) else port.rate and f"{port.rate:g} Hz"
    frame = port.frame and f"{port.frame} frame"
    facts = port.unit, frame, rate, port.level, port.privileged and "privileged"
    columns = ", ".join(f"{name} {kind}" for name, kind in port.columns.items())
    return port.schema, ", ".join(str(fact) for fact in facts if fact), columns


def _param(param: NodeParam) -> tuple[str, ...]:
    if param.is_text:  # which may be too long for a column
        return "", "", param.domain, f"{param.description}. By default, {spell(param.default)}"
    searched, allowed = (
        " to ".join(map(spell, span)) if span else ", ".join(map(spell, param.searched().options))
        for span in (param.range or param.limits, param.limits or param.range)
    )
    return spell(param.default), searched + ", log" * param.log, allowed, param.description


def table(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    cells = [[plain(cell) for cell in row] for row in rows]
    widths = [
        max(len(row[n]) for row in cells if n < len(row)) for n in range(max(map(len, cells)))
    ]
    return ("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)

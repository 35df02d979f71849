"""Which files of a bench an agent may edit, and the graph that a version of them means."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from dataflows.graph.calibrations import calibration_files
from dataflows.graph.file import Graph, Node
from dataflows.graph.manifest import Manifest
from engine.core.code import Files
from engine.core.problems import Place
from engine.runners.code.files import is_private
from engine.runners.code.keys import why_not_editable
from engine.runners.sources import listed_files, sources_problems

if TYPE_CHECKING:
    from dataflows.graph.bench import Bench


class WrittenNode(Node):
    """One that runs an agent's code, behind a relay. No graph's file can name one."""

    written: dict[str, str]
    may_run_bare: bool


def with_code(bench: Bench, graph: Graph, written: Files, may_run_bare: bool = False) -> Graph:
    """The nodes that load none of these files stay as they are."""
    if not written:
        return graph
    changed = {located(bench, name) for name in written}
    nodes = tuple(
        WrittenNode(**dict(node), written=dict(written), may_run_bare=may_run_bare)
        if changed & _files_of(bench.manifest_of(node), node.args)
        else node
        for node in graph.nodes
    )
    return graph.model_copy(update={"nodes": nodes})


def written_ids(graph: Graph) -> set[str]:
    return {node.id for node in graph.nodes if isinstance(node, WrittenNode)}


def normal(path: Path) -> Path:
    return Path(os.path.normpath(path))


def located(bench: Bench, name: str) -> Path:
    return (bench.home / name).resolve()


def data_files(bench: Bench) -> set[Path]:
    """Of `[code] data`, without what the simulator and its verifier read."""
    if not (bench.profile.code and (entries := bench.profile.code.data)):
        return set()
    kept = _trusted_files(bench)
    return {path for path in listed_files(entries, bench.home) if path.resolve() not in kept}


def code_problems(bench: Bench) -> Iterator[tuple[Place, str]]:
    """Call it once the slots are sound."""
    if not (code := bench.profile.code):
        return
    if wrong := [*sources_problems(("code", "data"), code.data, bench.home)]:
        yield from wrong
    elif private := next(filter(is_private, sorted(data_files(bench))), None):
        yield ("code", "data"), f"would give written code {private}, which is private; leave it out"
    for index, name in enumerate(code.files):
        if problem := _problem(bench, name):
            yield ("code", "files", index), f"{name} {problem}"


def _problem(bench: Bench, name: str) -> str | None:
    home, path = bench.home, located(bench, name)
    if why := why_not_editable(home, name):
        return why
    if path in _trusted_files(bench):
        return "is read by the simulator or its verifier, which stay frozen; remove it"
    if path.suffix != ".py":
        return "is not Python; list a node's script, or a file that it imports"
    for node in bench.graph.nodes:
        if not bench.as_written(node) and path in _untyped_files(node, bench.graph_path.parent):
            return f"is loaded by {node.id}, which has no manifest to declare its ports; write one"
    loaders = [(m, args) for m, args in bench.own_nodes() if path in _files_of(m, args)]
    if not loaders:
        return "is loaded by no node of yours; name one in the graph, or among a slot's choices"
    for manifest, args in loaders:
        if not manifest.interpreter:
            return f"is loaded by {manifest.name}, which is a command; give it a Python run.script"
        if private := next(filter(is_private, sorted(manifest.files(args))), None):
            return f"is loaded by {manifest.name}, whose {private.name} is private; do without that"
        ways = [each for each in manifest.files(args) if each.resolve() == path]
        ways += [manifest.file, manifest.script or manifest.file]
        if not all(normal(each).is_relative_to(home) for each in ways):
            return f"is loaded by {manifest.name}, which lies outside {home}; move that node there"
    return None


def _files_of(manifest: Manifest | None, args: str) -> set[Path]:
    """Of a user's typed node, with links followed."""
    is_own = manifest and not manifest.is_built_in
    return {path.resolve() for path in manifest.files(args)} if manifest and is_own else set()


def _untyped_files(node: Node, folder: Path) -> set[Path]:
    from dataflows.graph.cards import untyped_files  # simulation does not wait for the library

    return {path.resolve() for path in untyped_files(node, folder)}


def _trusted_files(bench: Bench) -> set[Path]:
    calibrations = calibration_files(bench.graph, bench.graph_path.parent)
    return {path.resolve() for path in (*bench.settings.own_files, *calibrations)}

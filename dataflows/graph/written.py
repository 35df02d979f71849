"""Which files of a bench an agent may edit, and the graph that a version of them means."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from dataflows.graph.calibrations import calibration_files
from dataflows.graph.file import Graph, Node
from dataflows.graph.manifest import SUFFIX, Manifest
from engine.core.code import Files
from engine.core.model import spell
from engine.core.problems import Place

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
        if changed & files_of(bench.manifest_of(node), node.args)
        else node
        for node in graph.nodes
    )
    return graph.model_copy(update={"nodes": nodes})


def written_ids(graph: Graph) -> set[str]:
    return {node.id for node in graph.nodes if isinstance(node, WrittenNode)}


def located(bench: Bench, name: str) -> Path:
    return (bench.home / name).resolve()


def files_of(manifest: Manifest | None, args: str = "") -> set[Path]:
    """Of a user's typed node, with links followed."""
    is_own = manifest and not manifest.is_built_in
    return {path.resolve() for path in manifest.files(args)} if manifest and is_own else set()


def trusted_files(bench: Bench) -> set[Path]:
    """What the simulator and its verifier read."""
    calibrations = calibration_files(bench.graph, bench.graph_path.parent)
    return {path.resolve() for path in (*bench.settings.own_files, *calibrations)}


def code_problems(bench: Bench) -> Iterator[tuple[Place, str]]:
    """Call it once the slots are sound."""
    if not bench.profile.code:
        return
    ids = {node.id for node in bench.graph.nodes} | bench.profile.params.keys()
    typed = [(manifest, "") for each in ids for manifest in bench.candidates(each)]
    typed += [(bench.as_written(node), node.args) for node in bench.graph.nodes]
    loading = [(manifest, files_of(manifest, args)) for manifest, args in typed if manifest]
    trusted = trusted_files(bench)
    for index, name in enumerate(bench.profile.code.files):
        path = located(bench, name)
        loaders = [manifest for manifest, files in loading if path in files]
        if problem := _problem(bench, path, trusted, loaders):
            yield ("code", "files", index), f"{spell(name)} {problem}"


def _problem(bench: Bench, path: Path, trusted: set[Path], loaders: list[Manifest]) -> str | None:
    home = bench.home.resolve()
    if not os.path.isfile(path) or not path.is_relative_to(home):  # noqa: PTH113  it may be too long
        return f"is no file in {home}; give a path from the profile's folder"
    if path in trusted:
        return "is read by the simulator or its verifier, which stay frozen; remove it"
    if path == bench.graph_path.resolve() or path.name.endswith(SUFFIX):
        return "says what runs and how it is wired, which stays frozen; list a node's script"
    if path.suffix != ".py":
        return "is not Python; list a node's script, or a file that it imports"
    if not loaders:
        return (
            "is loaded by no node of yours that has a manifest; start one with "
            "`benchside nodes new`, and name it in the graph or among a slot's choices"
        )
    for manifest in loaders:
        program = manifest.script or manifest.file
        if manifest.run.command or not manifest.interpreter:
            return f"is loaded by {manifest.name}, which is a command; give it a Python run.script"
        if not all(each.resolve().is_relative_to(home) for each in (manifest.file, program)):
            return f"is loaded by {manifest.name}, which lies outside {home}; move that node there"
    return None

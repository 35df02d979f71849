"""What `validate` does with a dataflow or a manifest: our checks, and then dora's own."""

import re
import shlex
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from dataflows.graph.bench import Bench
from dataflows.graph.cards import Skills
from dataflows.graph.catalogue import CAMERA
from dataflows.graph.checks.context import Context
from dataflows.graph.checks.problem import Code, Finding, InvalidError, Source
from dataflows.graph.checks.reading import read_graph
from dataflows.graph.checks.toml_lines import in_toml
from dataflows.graph.checks.validator import check_graph, check_installed
from dataflows.graph.file import Graph
from dataflows.graph.manifest import BUILT_IN_FOLDER, Manifest
from dataflows.graph.manifest_file import check_manifest
from dataflows.graph.registry import LOCAL_FOLDER, Registry, user_folder
from dataflows.graph.schemas import DIALOGUE_TASK
from dataflows.runtime.launch import as_launched, environment
from dataflows.runtime.private import DORA
from engine.core.contract import Profile
from engine.core.profile import read_toml
from hardware.rigs.cameras import camera_from_args, labelled


def valid_graph(path: Path) -> tuple[Graph, list[str]]:
    """With what dora says of it. Raises `BadInputError`."""
    reading, folder = read_graph(path), path.absolute().parent
    registry = Registry.load([folder / LOCAL_FOLDER, user_folder()])
    registry = registry.with_task(DIALOGUE_TASK)  # only a profile says which scene it is for
    if problems := check_graph(reading, registry, Context(folder, cards=Skills())):
        raise InvalidError(problems)
    return reading.graph, [*_cameras(reading.graph, folder), *ask_dora(reading.graph, path)]


def valid_bench(profile: Profile, path: Path) -> list[str]:
    """What there is to say of a profile's graph. Raises `BadInputError`."""
    bench = Bench.load(profile, path).with_slots()
    slots = [
        f"Slot {name}: {', '.join(map(str, param.options))}, each checked"
        for name, param in bench.profile.params.items()
        if param.slot
    ]
    cameras = _cameras(bench.graph, bench.graph_path.parent)
    return [*slots, *cameras, *ask_dora(bench.graph_for(bench.profile.defaults), bench.graph_path)]


def _cameras(graph: Graph, folder: Path) -> list[str]:
    nodes = (node for node in graph.nodes if node.path == CAMERA)
    cameras = (camera_from_args(shlex.split(node.args), folder) for node in nodes)
    return [f"Camera {labelled(spec)}: {calibration.describe()}" for spec, calibration in cameras]


def valid_manifest(path: Path) -> Manifest:
    """Among its neighbours, whose names and schemas it shares. Raises `BadInputError`."""
    path = path.absolute()
    name = check_manifest(read_toml(path, "manifest"), path).name
    registry = Registry.load([] if path.parent == BUILT_IN_FOLDER else [path.parent, user_folder()])
    if problems := in_toml(path, check_installed(registry[name], registry)):
        raise InvalidError(problems)
    return registry[name]


def ask_dora(graph: Graph, path: Path) -> list[str]:
    """`dora validate`, on the graph as it is launched. Raises `BadInputError` if dora refuses."""
    types = {
        node.id: node.model_dump(include={"input_types", "output_types"}) for node in graph.nodes
    }
    described = graph.model_dump(mode="json", by_alias=True) | {
        "nodes": [node | types.get(str(node["id"]), {}) for node in as_launched(graph)]
    }
    with TemporaryDirectory(prefix="benchside-") as folder:
        Path(folder, "graph.yml").write_text(yaml.safe_dump(described))
        done = subprocess.run(
            [*DORA, "validate", "--offline", "graph.yml"],
            cwd=folder,
            env=environment(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
    if done.returncode:
        said = " ".join(done.stderr.partition("Location:")[0].replace("[ERROR]", "").split())
        finding = Finding(Code.DORA, (), f"dora refuses it: {said}", "correct what it names")
        raise InvalidError([Source(path, {}).locate(finding)])
    warnings = re.findall(r"^  - (.*)", done.stdout, re.MULTILINE)
    return ["dora validate: passed", *(f"dora warns: {warning}" for warning in warnings)]

"""What a profile needs of a rig's cameras, and what no rig can give it."""

from collections.abc import Iterator
from itertools import islice

from dataflows.graph.bench import Bench
from dataflows.graph.catalogue import CAMERA
from dataflows.graph.file import Graph
from dataflows.trusted.games import task_rules
from engine.core.model import spell
from engine.core.problems import Place
from hardware.rigs.calibration import Calibration
from hardware.rigs.model import CameraSpec, Rig

Mistakes = Iterator[tuple[Place, str]]
Cameras = list[tuple[CameraSpec, Calibration]]


def unrunnable(bench: Bench) -> Mistakes:
    """By place in the profile."""
    scene, graphs = bench.settings.scene, _graphs(bench)
    if task_rules(scene).most_turns > 1:
        problem = f"{spell(scene.task)} takes several turns, and a rig runs one; drop --rig"
        yield ("scene", "task"), problem
    if scene.reset == "robot":
        yield ("scene", "reset"), "a rig's scene is set by hand; remove this, or drop --rig"
    if any("masks" in bench.published(graph) for graph in graphs):
        problem = "its graph reads masks, which only a simulator has; use frames, or drop --rig"
        yield ("nodes", "perception"), problem
    if any(node.path == CAMERA for graph in graphs for node in graph.nodes):
        fix = "read the environment's frames, which come from the cameras in the rig's file"
        yield ("runner", "dataflow"), f"has a {CAMERA} node, which no approval covers; {fix}"


def is_judged_by_camera(bench: Bench) -> bool:
    return bench.settings.scene.verifier == "camera"


def cameras_for(bench: Bench, rig: Rig, calibrations: dict[str, Calibration]) -> Cameras:
    """Those to open. First is the one that gives `frames`: the profile's first, or the rig's."""
    if not (_shows(bench) or is_judged_by_camera(bench)):
        return []
    first = next(iter(bench.settings.scene.cameras), None)
    specs = sorted(rig.cameras, key=lambda spec: spec.name != first)
    cameras = [(spec, calibrations[spec.name]) for spec in specs if spec.calibration]
    return cameras if is_judged_by_camera(bench) or "views" in _shows(bench) else cameras[:1]


def lacking(bench: Bench, rig: Rig, cameras: Cameras, is_emulated: bool) -> Mistakes:
    """By place in the rig's file."""
    if not (_shows(bench) or is_judged_by_camera(bench)):
        return
    if not cameras:
        user = "the profile's graph" if _shows(bench) else "the camera verifier"
        yield ("cameras",), f"has none with a calibration, and {user} needs one; add it"
        return
    has_depth = {spec.name: bool(calibration.depth) for spec, calibration in cameras}
    used = None if "views" in _shows(bench) else len(_shows(bench))
    named = dict(islice(bench.settings.scene.cameras.items(), used))
    if missing := [name for name in named if name not in has_depth]:
        names = " or ".join(missing)
        yield ("cameras",), f"has no calibrated {names}, which the profile names; add it"
    elif is_judged_by_camera(bench) and not any(has_depth.values()):
        yield ("cameras",), "has none with depth, which the camera verifier needs; add one"
    needs_depth = {name for name, mount in named.items() if mount.depth}
    if _shows(bench) and not named and (_reads_depth(bench) or not bench.profile.task):
        needs_depth = {cameras[0][0].name}
    for spec, _ in cameras:
        place = ("cameras", rig.cameras.index(spec))
        if spec.recording:
            problem = "does not show what is in front of the arm now; give a device"
            yield (*place, "recording"), problem
        elif spec.emulator and not is_emulated:
            yield (*place, "emulator"), "does not film this rig's arm; give a device"
        elif spec.name in needs_depth and not has_depth[spec.name]:
            problem = "has no [depth] table, and the profile needs depth from it; add it"
            yield (*place, "calibration"), problem


def _shows(bench: Bench) -> set[str]:
    return {"frames", "views"} & {name for each in _graphs(bench) for name in bench.published(each)}


def _reads_depth(bench: Bench) -> bool:
    manifests = (bench.manifest_of(node) for graph in _graphs(bench) for node in graph.nodes)
    return any(manifest and manifest.needs.depth for manifest in manifests)


def _graphs(bench: Bench) -> list[Graph]:
    """With each node that a slot may take."""
    profile = bench.profile
    choices = [{n: c} for n, param in profile.params.items() if param.slot for c in param.options]
    return [bench.graph_for(profile.defaults | one) for one in ({}, *choices)]

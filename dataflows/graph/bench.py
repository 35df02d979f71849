"""A profile joined with its dataflow: checked, and ready to launch."""

import os
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from textwrap import indent
from typing import Self

from pydantic import ValidationError

from dataflows.graph.calibrations import calibration_files
from dataflows.graph.catalogue import ENVIRONMENTS, GENESIS, MUJOCO, RIG
from dataflows.graph.checks.alternatives import check_alternatives
from dataflows.graph.checks.context import Cards, Context
from dataflows.graph.checks.problem import Code, Finding, InvalidError, Problem, worded
from dataflows.graph.checks.reading import Reading, read_graph
from dataflows.graph.checks.toml_lines import in_toml
from dataflows.graph.checks.validator import check_graph
from dataflows.graph.choices import param_problems, slot_params, slot_problems
from dataflows.graph.file import Graph, Node, is_foreign
from dataflows.graph.manifest import Manifest
from dataflows.graph.metrics import metrics_of
from dataflows.graph.registry import Registry
from dataflows.graph.schemas import DIALOGUE_TASK, SCHEMAS
from dataflows.graph.settings import CONTROL_DT_S, SMALLEST_BATCH, Settings
from dataflows.graph.slots import needed, with_filter, with_node, without_filter
from dataflows.graph.verifiers import verifier_problems
from dataflows.graph.writing import as_yaml
from dataflows.graph.written import code_problems, data_files, normal
from engine.core.contract import NO_NODE, Profile
from engine.core.errors import BlockedError
from engine.core.model import Config
from engine.core.problems import Place, refusal
from engine.core.profile import check_metrics, check_table
from engine.guard.guard import Guard
from engine.runners.sources import hash_files

COMPOSED = "<composed>"
"""Stands for the file of a graph that has none."""

_OF_ANY_SCENE = {"own", "episode_s", "cameras", "noise", "variation"}
_NO_SIMULATOR = (
    f"has no {GENESIS} node; to run it as your own dora graph, state moves_hardware "
    '(true or false) and metrics_topic = "node/output" here'
)


@dataclass(frozen=True)
class Bench:
    profile: Profile
    graph: Graph
    graph_path: Path
    settings: Settings
    registry: Registry
    home: Path  # the profile's folder
    is_on_rig: bool = False
    rig_arm: str | None = None

    @classmethod
    def load(cls, profile: Profile, profile_path: Path, rig_arm: str | None = None) -> Self:
        """For a rig with that arm, if one is given. Raises `BadInputError` or `BlockedError`."""
        graph_path = find_graph(profile, profile_path)
        if not profile.composed and is_foreign(graph_path):
            raise _wrong_environment(profile, profile_path, graph_path, None)
        settings = settings_of(profile, profile_path)
        reading = None if profile.composed else read_graph(graph_path)
        graph = reading.graph if reading else Graph.model_validate(profile.composed)
        found = [node.path for node in graph.nodes if node.path in ENVIRONMENTS]
        if len(found) == 1 and (found[0] == RIG) != bool(profile.task):
            raise _wrong_environment(profile, profile_path, graph_path, found[0])
        registry = Registry.of_profile(profile, profile_path)
        home = normal(profile_path.absolute().parent)
        bench = cls(profile, graph, graph_path, settings, registry, home, rig_arm=rig_arm)
        return (bench.on_rig() if profile.task or rig_arm else bench)._sound(reading, profile_path)

    def _sound(self, reading: Reading | None, profile_path: Path) -> Self:
        bench, problems = self, self.check(reading or needed(self.graph))
        findings = [] if self.profile.task else [worded(*p) for p in _guard_problems(self.settings)]
        if self.settings.scene.own and self.physics != MUJOCO:
            fix = "drop --rig" if self.is_on_rig else f"give the simulator's node the path {MUJOCO}"
            findings.append(worded(("scene", "own"), f"runs only in MuJoCo; {fix}"))
        # A simulator that does not fit the arm is put right in the profile.
        simulators = {node.id for node in self.graph.nodes if node.path in ENVIRONMENTS}
        for unfit in [p for p in problems if p.code is Code.WRONG_ROBOT and p.node in simulators]:
            problems.remove(unfit)
            findings.append(Finding(unfit.code, ("simulator", "arm"), unfit.message, unfit.fix))
        if not problems:
            paths = (node.path for node in self.graph.nodes)
            bench = replace(
                self, registry=self.registry.with_scripts(paths, self.graph_path.parent)
            )
            wrong = [*slot_problems(bench)] or [*param_problems(bench.with_slots())]
            findings += [worded(*each) for each in wrong or code_problems(bench.with_slots())]
            findings += [] if findings else check_alternatives(bench)
        if problems := problems + in_toml(profile_path, findings):
            if all(problem.code is Code.MISSING_PROGRAM for problem in problems):
                raise BlockedError("\n".join(map(str, problems)))  # the files are not at fault
            raise InvalidError(problems)
        return bench

    def check(self, graph: Graph | Reading) -> list[Problem]:
        """Every problem that the graph would have here, such as one from `graph_for`."""
        scene, registry = self.settings.scene, self.registry
        first = next(iter(scene.cameras), None)
        context = Context(
            self.graph_path.parent,
            robot=self.rig_arm if self.profile.task else self.settings.robot,
            perception=self.profile.nodes.perception,
            environment=RIG if self.is_on_rig else self.settings.simulator.node,
            cards=_cards() if self.is_on_rig else None,
            flat_camera=first if first and not scene.cameras[first].depth else None,
        )
        if scene.own or scene.task == "dialogue":
            registry = registry.with_task(scene.own.columns if scene.own else DIALOGUE_TASK)
        return check_graph(graph, registry, context)

    def with_slots(self) -> Self:
        """Its profile has a parameter for each of `[nodes] slots`."""
        params = self.profile.params | slot_params(self)
        return replace(self, profile=self.profile.model_copy(update={"params": params}))

    def on_rig(self) -> Self:
        """With one lane, and a rig in the simulator's place."""
        simulator = self.settings.simulator.model_copy(update={"processes": 1})
        settings = self.settings.model_copy(update={"simulator": simulator})
        return replace(self, settings=settings, is_on_rig=True)

    @property
    def is_witnessed(self) -> bool:
        """Whether a simulator's camera verifier decides."""
        return self.settings.scene.verifier == "camera" and not self.is_on_rig

    @property
    def physics(self) -> str:
        """The built-in environment that runs: a rig, the profile's choice, or else the graph's."""
        return RIG if self.is_on_rig else self.settings.simulator.node or self.graph.simulator.path

    def path_of(self, node: Node) -> str:
        return self.physics if node.id == self.graph.simulator.id else node.path

    def manifest_of(self, node: Node) -> Manifest | None:
        """Of what runs as that node, which for the simulator is `physics`. None if untyped."""
        return self.registry.manifest_for(self.path_of(node), self.graph_path.parent)

    def graph_for(self, config: Config) -> Graph:
        """With the node that the configuration chooses in each slot. It is not validated."""
        graph, typed = self.graph, self.as_written
        slots = [(name, param.slot) for name, param in self.profile.params.items() if param.slot]
        for name in (name for name, slot in slots if "/" in slot):
            graph = without_filter(graph, name, typed)
        # Filters go in first, while their topics have the names that the profile knows.
        for name, slot in sorted(slots, key=lambda pair: "/" not in pair[1]):
            if (choice := str(config[name])) == NO_NODE:
                continue
            if "/" in slot:
                graph = with_filter(graph, slot, name, self.registry[choice], typed)
            else:
                graph = with_node(graph, slot, self.registry[choice], typed)
        return needed(graph) if self.profile.composed else graph

    def is_single(self, graph: Graph) -> bool:
        """Whether it must be given one episode at a time."""
        is_unbatched = any(m and not m.batched for m in map(self.manifest_of, graph.nodes))
        return is_unbatched or self.profile.talks_to_operator

    def published(self, graph: Graph) -> tuple[str, ...]:
        """The environment's outputs. One above the perception level is never sent, read or not."""
        admits = self.profile.nodes.perception.admits
        return tuple(name for name in graph.simulator.outputs if admits(SCHEMAS[name].level))

    def to_build(self, graph: Graph) -> Settings:
        """Genesis steps all its rows, used or not, so a graph that uses one gets the fewest."""
        if self.physics != GENESIS or not self.is_single(graph):
            return self.settings
        simulator = self.settings.simulator.model_copy(update={"batch": SMALLEST_BATCH})
        return self.settings.model_copy(update={"simulator": simulator})

    def candidates(self, node_id: str) -> list[Manifest | None]:
        """Whatever may run under that id. None stands for an untyped node."""
        found = [self.as_written(node) for node in self.graph.nodes if node.id == node_id]
        for name, param in self.profile.params.items():
            if param.slot and node_id == (name if "/" in param.slot else param.slot):
                found += [self.registry[str(c)] for c in param.options if c != NO_NODE]
        return found

    def as_written(self, node: Node) -> Manifest | None:
        return self.registry.manifest_for(node.path, self.graph_path.parent)

    def describe(self) -> str:
        if self.profile.composed:
            text = as_yaml(self.graph_for(self.profile.defaults))
            return f"dataflow: composed from the registry\n{indent(text.rstrip(), '  ')}"
        nodes = ", ".join(f"{node.id} ({self.path_of(node)})" for node in self.graph.nodes)
        return f"dataflow: {self.graph_path}\nnodes: {nodes}"

    def node_params(self, config: Config) -> dict[str, Config]:
        """The configuration by node, under the names that the nodes know."""
        shares: dict[str, Config] = {}
        for node in self.graph_for(config).nodes:
            manifest = self.manifest_of(node)
            share = {name: p.default for name, p in manifest.params.items()} if manifest else {}
            for name, param in self.profile.params.items():
                key = param.param or name
                if param.node == node.id and not param.slot and (not manifest or key in share):
                    share[key] = config[name]
            if share:
                shares[node.id] = share
        return shares

    def hash_sources(self) -> dict[str, str]:
        """The graph, and the user's files behind the simulator and each node that may run."""
        folder = self.graph_path.parent
        named = [word for n in self.graph.nodes for word in (n.path, *shlex.split(n.args))]
        hashes = {}
        for name in (self.graph_path.name, *named):
            if os.path.isfile(folder / name):  # noqa: PTH113  an argument may be too long for a path
                [hashes[name]] = hash_files([folder / name], folder).values()
        files = {file for manifest, args in self.own_nodes() for file in manifest.files(args)}
        files.update(calibration_files(self.graph, folder), data_files(self))
        return hashes | hash_files(files | self.settings.own_files, folder)

    def own_nodes(self) -> list[tuple[Manifest, str]]:
        """The user's typed nodes that may run, each with the graph's `args` for it."""
        ids = {node.id for node in self.graph.nodes} | self.profile.params.keys()
        typed = [(m, "") for each in ids for m in self.candidates(each)]
        typed += [(self.as_written(node), node.args) for node in self.graph.nodes if node.args]
        return [(m, args) for m, args in typed if m and not m.is_built_in]


def settings_of(profile: Profile, profile_path: Path) -> Settings:
    """Raises `BadInputError`."""
    if profile.task:
        return Settings()
    tables = profile.model_dump(include={"scene", "guard", "simulator"})
    settings = check_table(Settings, tables, profile_path, "").located(profile_path.parent)
    if problems := dict(_own_problems(settings)) or dict(verifier_problems(settings)):
        raise refusal(profile_path, problems)
    if profile.talks_to_operator:
        simulator = settings.simulator.model_copy(update={"processes": 1, "batch": SMALLEST_BATCH})
        settings = settings.model_copy(update={"simulator": simulator})
    check_metrics(profile, profile_path, metrics_of(settings.scene, profile.nodes.perception))
    return settings


def _cards() -> Cards:
    """Only a rig asks for them, so simulation does not wait for their import."""
    from dataflows.graph.cards import Skills

    return Skills()


def find_graph(profile: Profile, profile_path: Path) -> Path:
    """Raises `BadInputError`."""
    if profile.composed:
        return profile_path.absolute().parent / COMPOSED
    path = profile_path.absolute().parent / str(profile.runner.dataflow)
    if not path.is_file():
        missing = f"there is no file {path}; give a path from the profile's folder"
        raise refusal(profile_path, {("runner", "dataflow"): missing})
    return path


def _wrong_environment(
    profile: Profile, profile_path: Path, graph_path: Path, found: str | None
) -> InvalidError:
    place: Place = ("runner",)
    if profile.task:
        fix = "add one with the input command, and the outputs task and state"
        place, text = (*place, "dataflow"), f"has no {RIG} node, which a [task] needs; {fix}"
    elif found:
        text = f"names {RIG}; add a [task] table, or give that node the path {MUJOCO}"
    else:
        text = _NO_SIMULATOR
    finding = worded(place, f"{graph_path.name} {text}", Code.ENVIRONMENT)
    return InvalidError(in_toml(profile_path, [finding]))


def _own_problems(settings: Settings) -> Iterator[tuple[Place, str]]:
    if own := settings.scene.own:
        yield from own.missing()
        for key in settings.scene.model_dump(exclude_defaults=True, exclude=_OF_ANY_SCENE):
            yield ("scene", key), "is for the built-in scene, and not your own; remove it"


def _guard_problems(settings: Settings) -> Iterator[tuple[Place, str]]:
    arm = settings.arm
    if (settings.guard.tool_speed_m_s or 0) > arm.tool_speed_m_s:
        rated = f"must be at most {arm.tool_speed_m_s}, which the {arm.name} is rated for"
        yield ("guard", "tool_speed_m_s"), rated
    try:
        guard = Guard(arm.chain, settings.limits, CONTROL_DT_S)
        guard.start([arm.home_rad], [arm.gripper_m[1]])
    except ValidationError as error:
        yield ("guard",), error.errors()[0]["msg"].removeprefix("Value error, ")
    except ValueError as error:
        yield ("guard",), f"at home, {error}"

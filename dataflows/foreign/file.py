"""A lab's graph as nodes and topics, and what in it cannot run on this machine alone."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dataflows.foreign.descriptor import expand, yaml_files
from engine.core.live import Node
from engine.core.model import Value
from engine.core.problems import Place, refusal, suggest
from engine.runners.named import named_files

TAP = "benchside-tap"
"""The id of the node that is added to the graph."""

WATCHER = "benchside-watcher"
"""The id of the one that is added too, in a run that someone is looking at."""

MOST_NODES = 256

_SET_FOR_EACH_RUN = {"BENCHSIDE_SEED": "0", "BENCHSIDE_OUT": "out", "BENCHSIDE_ARTIFACTS": "out"}
_PATH_VARIABLE = re.compile(r"\$\{?(HOME|USER|DORA_WORKSPACE|CARGO_MANIFEST_DIR|PWD)\b\}?")
_FETCH = "Benchside downloads nothing, so fetch and build it yourself, and name it with `path`"


@dataclass(frozen=True)
class ForeignNode:
    keys: Mapping[str, Any]  # as dora writes them
    env: Mapping[str, Value]  # the graph's, then its own
    cwd: Path

    @property
    def id(self) -> str:
        return str(self.keys["id"])

    @property
    def path(self) -> str:
        return str(self.keys.get("path") or "")

    @property
    def args(self) -> str:
        return str(self.keys.get("args") or "")

    @property
    def operators(self) -> list[dict[str, Any]]:
        return operators_of(self.keys)

    @property
    def parts(self) -> list[Mapping[str, Any]]:
        """Whatever may have inputs, outputs and a build."""
        return [self.keys, *self.operators]

    @property
    def topics(self) -> list[str]:
        return [f"{self.id}/{output}" for output in self.wiring.outputs]

    @property
    def sources(self) -> list[str]:
        """The topics, timers and logs that it listens to."""
        return [source for _, source in self.wiring.inputs]

    @property
    def wiring(self) -> Node:
        """Where it has several operators, their inputs and outputs are named `operator/name`."""
        named = [(f"{op['id']}/", op) for op in self.keys.get("operators") or ()]
        parts = named or [("", part) for part in self.parts]
        inputs = tuple(
            (prefix + name, source if isinstance(source, str) else source["source"])
            for prefix, part in parts
            for name, source in part["inputs"].items()
        )
        outputs = tuple(prefix + name for prefix, part in parts for name in part["outputs"])
        program = self.path or ", ".join(map(operator_source, self.operators))
        return Node(self.id, program, inputs, outputs)

    @property
    def build(self) -> str:
        lines = (line for part in self.parts for line in (part.get("build") or "").splitlines())
        return " && ".join(filter(None, map(str.strip, lines)))

    @property
    def time_limit(self) -> str | None:
        """The key, if any, under which dora may kill it."""
        limits = ("health_check_timeout", "startup_timeout", "finish_grace_secs")
        return " or ".join(filter(self.keys.get, limits)) or None

    @property
    def takes_args(self) -> bool:
        return self.path not in ("", "shell")

    @property
    def is_python(self) -> bool:
        return bool(self.operators) or self.path.endswith(".py")

    def files(self, environ: Mapping[str, str]) -> set[Path]:
        """Its code, the local modules that this imports, and what is plainly its input."""
        python_path = str(self.env.get("PYTHONPATH", environ.get("PYTHONPATH", "")))
        words = shlex.split(self.args) if self.takes_args else []
        python = ["python"] if self.is_python else []
        commands = [[*python, str(program), *words] for program in self.programs(environ)]
        commands = commands or [["sh", "-c", self.args]]
        return set().union(*(named_files(command, self.cwd, python_path) for command in commands))

    def programs(self, environ: Mapping[str, str]) -> list[Path]:
        """Where dora would find the files that it runs, whether or not they exist."""
        if self.operators:
            return [self.cwd / _operator_file(operator) for operator in self.operators]
        if self.path == "shell":
            return []
        path = _PATH_VARIABLE.sub(lambda found: environ.get(found[1], found[0]), self.path)
        if not (self.cwd / path).exists() and (
            found := shutil.which(path, path=environ.get("PATH"))
        ):
            return [Path(found).absolute()]
        return [self.cwd / path]


@dataclass(frozen=True)
class ForeignGraph:
    path: Path
    keys: Mapping[str, Any]  # as dora writes them
    nodes: Mapping[str, ForeignNode]
    files: set[Path]  # its YAML, and that of its modules

    @property
    def topics(self) -> list[str]:
        return [topic for node in self.nodes.values() for topic in node.topics]

    @property
    def wiring(self) -> tuple[Node, ...]:
        return tuple(node.wiring for node in self.nodes.values())

    @property
    def has_timer(self) -> bool:
        return any(s.startswith("dora/timer/") for n in self.nodes.values() for s in n.sources)

    def upstream(self, name: str) -> set[str]:
        """The nodes whose messages can reach this one."""
        found: set[str] = set()
        waiting = [name]
        while waiting:
            senders = set(map(publisher, self.nodes[waiting.pop()].sources)) & self.nodes.keys()
            waiting += senders - found
            found |= senders
        return found


def publisher(topic: str) -> str:
    return topic.partition("/")[0]


def operators_of(keys: Mapping[str, Any]) -> list[dict[str, Any]]:
    return [keys["operator"]] if keys.get("operator") else list(keys.get("operators") or ())


def operator_source(operator: Mapping[str, Any]) -> str:
    source = operator.get("python") or operator.get("shared-library") or operator.get("wasm")
    return str(source["source"] if isinstance(source, dict) else source)


def _operator_file(operator: Mapping[str, Any]) -> Path:
    source = Path(operator_source(operator))
    return source.with_name(f"lib{source.name}.so") if "shared-library" in operator else source


def read_graph(path: Path, environ: Mapping[str, str] = os.environ) -> ForeignGraph:
    """Runs none of it. Raises `BadInputError`, with one line for each problem."""
    keys = expand(path, _SET_FOR_EACH_RUN | dict(environ))
    if not 0 < len(keys["nodes"]) <= MOST_NODES:
        raise refusal(path, {("nodes",): f"has {len(keys['nodes'])}; list 1 to {MOST_NODES}"})
    nodes: dict[str, ForeignNode] = {}
    for given in keys["nodes"]:
        if given["id"] in (*nodes, TAP, WATCHER):
            raise refusal(path, {("nodes", given["id"]): "this id is taken; choose another"})
        deploy = given.get("deploy") or keys.get("deploy") or {}
        env = (keys.get("env") or {}) | (given.get("env") or {})
        cwd = path.absolute().parent / (deploy.get("working_dir") or "")
        nodes[given["id"]] = ForeignNode(given, env, cwd)
    graph = ForeignGraph(path.absolute(), keys, nodes, yaml_files(path.absolute()))
    if problems := dict(_problems(graph, environ)):
        raise refusal(path, problems)
    return graph


def _problems(graph: ForeignGraph, environ: Mapping[str, str]) -> Iterator[tuple[Place, str]]:
    topics = graph.topics
    for node in graph.nodes.values():
        if problem := _placement_problem(graph, node) or _program_problem(node, environ):
            yield ("nodes", node.id, problem[0]), problem[1]
        for source in node.sources:
            if source not in topics and not source.startswith("dora/"):
                wrong = f'no node publishes "{source}"; {suggest(source, topics)}'
                yield ("nodes", node.id, "inputs"), wrong


def _placement_problem(graph: ForeignGraph, node: ForeignNode) -> tuple[str, str] | None:
    deploy = node.keys.get("deploy") or graph.keys.get("deploy") or {}
    if deploy.get("machine") or deploy.get("labels"):
        return "deploy", "asks for another machine; remove it, as Benchside runs a graph here"
    if node.keys.get("ros2"):
        return "ros2", "this bridge joins a ROS 2 network; run a graph that stays on this machine"
    if node.path == "dynamic":
        return "path", "nobody would start a dynamic node for each run; give its program's path"
    for key in ("git", "hub"):
        if node.keys.get(key):
            return key, _FETCH
    if any("://" in source for source in (node.path, *map(operator_source, node.operators))):
        return "path", f"is an address; {_FETCH}"
    return None


def _program_problem(node: ForeignNode, environ: Mapping[str, str]) -> tuple[str, str] | None:
    if bool(node.path) == bool(node.operators):
        return "path", "give either a path or an operator"
    if node.path == "shell" and environ.get("DORA_ALLOW_SHELL_NODES") != "true":
        return "path", "as in dora, a shell node needs DORA_ALLOW_SHELL_NODES=true; export that"
    try:
        shlex.split(node.args if node.takes_args else "")
    except ValueError as error:
        return "args", f"{error}; quote them as a shell would"
    missing = [program for program in node.programs(environ) if not program.is_file()]
    if missing and not node.build:  # what a build makes is the machine's lack, not the file's
        return (
            "path",
            f"{missing[0]} is neither a file nor a command; build it, or correct the path",
        )
    return None

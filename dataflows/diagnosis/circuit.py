"""The nodes that a command depends on, upstream first, as one configuration sets them."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from typing import TYPE_CHECKING

from engine.core.contract import Param
from engine.core.model import Config, Record, Value

if TYPE_CHECKING:
    from dataflows.graph.bench import Bench


class Stage(Record):
    node: str
    key: str  # of its past. Other code starts a new one
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]  # those that a later stage or the environment reads
    upstream: tuple[str, ...]
    lineage: str  # a digest of the programs upstream
    setting: Config  # its parameters, and those of the nodes upstream
    scaled: dict[str, float]  # its own, as numbers from 0 to 1
    own: str  # a digest of its own parameters


class Circuit(Record):
    task: str
    state: str
    command: str
    stepped: frozenset[str]  # the topics whose schema promises a message for each state
    stages: tuple[Stage, ...]

    def stage(self, node: str | None) -> Stage | None:
        return next((stage for stage in self.stages if stage.node == node), None)


def sender(topic: str) -> str:
    return topic.partition("/")[0]


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def circuit_of(bench: Bench, config: Config, sources: Mapping[str, str]) -> Circuit:
    """`sources` are the hashes of the frozen files."""
    graph = bench.graph_for(config)
    environment, nodes = graph.simulator, {node.id: node for node in graph.nodes}

    def feeding(topics: list[str], found: list[str], path: set[str]) -> list[str]:
        for name in map(sender, topics):
            if name not in {environment.id, *path, *found}:
                feeding([*nodes[name].sources.values()], found, {*path, name})
                found.append(name)
        return found

    def stage(name: str) -> Stage:
        inputs = [*nodes[name].sources.values()]
        lineage = [*feeding(inputs, [], {name}), name]
        params = {k: p for k, p in bench.profile.params.items() if p.node in lineage and not p.slot}
        own = {key: param for key, param in params.items() if param.node == name}
        *before, program = ([nodes[n].path, nodes[n].args, nodes[n].env] for n in lineage)
        domains = {key: param.domain for key, param in own.items()}
        return Stage(
            node=name,
            key=f"{name}:{digest([program, domains, dict(sources)])}",
            inputs=tuple(inputs),
            outputs=tuple(topic for topic in nodes[name].topics if topic in read),
            upstream=tuple(lineage[:-1]),
            lineage=digest(before),
            setting={key: config[key] for key in params},
            scaled={n: v for k, p in own.items() for n, v in _scaled(k, p, config[k]).items()},
            own=digest({key: config[key] for key in own}),
        )

    command, state = environment.inputs["command"], f"{environment.id}/state"
    order = feeding([command], [], set())
    read = {command, *(topic for name in order for topic in nodes[name].sources.values())}
    stepped = {
        f"{name}/{output}"
        for name in order
        if (manifest := bench.manifest_of(nodes[name]))
        for output, port in manifest.outputs.items()
        if port.rate == "step"
    }
    return Circuit(
        task=f"{environment.id}/task",
        state=state,
        command=command,
        stepped=frozenset({command, state, *stepped}),
        stages=tuple(map(stage, order)),
    )


def _scaled(name: str, param: Param, value: Value) -> dict[str, float]:
    if param.range is None:
        return {f"{name}={option}": float(option == value) for option in param.options}
    low, high = param.range
    return {name: (float(value) - low) / (high - low)}

"""What a profile may choose in its graph: the nodes in its slots, and their parameters."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from dataflows.graph.file import RECORDER
from dataflows.graph.installed import lacks
from dataflows.graph.manifest import FILTER, NAME_PATTERN, Manifest, Safety
from engine.core.contract import NO_NODE, Param
from engine.core.model import Value, spell
from engine.core.problems import Place, suggest

if TYPE_CHECKING:
    from dataflows.graph.bench import Bench

Found = Iterator[tuple[Place, str]]


def slot_params(bench: Bench) -> dict[str, Param]:
    """A parameter for each of `[nodes] slots` that has none yet. Its default is the graph's."""
    profile, params = bench.profile, {}
    for slot in _undeclared(bench):
        usual = NO_NODE if "/" in slot else _holder(bench, slot).name
        fitting = (m.name for m in _peers(bench, slot) if _is_offered(bench, m))
        choices = dict.fromkeys((usual, *profile.nodes.among.get(slot, fitting)))
        params[slot_name(slot)] = Param(slot=slot, default=usual, choices=tuple(choices))
    return params


def _is_offered(bench: Bench, peer: Manifest) -> bool:
    """A built-in node is for other graphs where this one has nothing to feed it with."""
    given = {
        manifest.outputs[name].schema if manifest and name in manifest.outputs else name
        for node in bench.graph.nodes
        for manifest in [bench.as_written(node)]
        for name in node.outputs
    }
    is_fed = all(port.optional or port.schema in given for port in peer.inputs.values())
    return (is_fed or not peer.is_built_in) and not any(lacks(peer))


def slot_problems(bench: Bench) -> Found:
    profile = bench.profile
    if profile.composed:  # composing has checked its slots
        return
    ids = {node.id for node in bench.graph.nodes} | {RECORDER}
    taken = set(profile.params)
    for slot in _undeclared(bench):
        place, name = ("nodes", "slots", profile.nodes.slots.index(slot)), slot_name(slot)
        if problem := _place_problem(bench, slot):
            yield place, problem
        elif name in taken or ("/" in slot and name in ids):
            yield place, f'"{name}" is taken; add a [params.NAME] table with slot = {spell(slot)}'
        else:
            for index, choice in enumerate(profile.nodes.among.get(slot, ())):
                if problem := _choice_problem(bench, slot, choice):
                    yield ("nodes", "among", slot, index), problem
        taken.add(name)
    for slot in profile.nodes.among.keys() - set(profile.nodes.slots):
        yield ("nodes", "among", slot), "is not a slot; add it to nodes.slots, or remove this"

    owners: dict[str, str] = {}
    for name, param in profile.params.items():
        if not param.slot:
            continue
        if problem := _place_problem(bench, param.slot):
            yield ("params", name, "slot"), problem
        elif "/" not in param.slot and owners.setdefault(param.slot, name) != name:
            yield ("params", name), f"params.{owners[param.slot]} fills that slot; keep one"
        elif "/" in param.slot and not _may_be_inserted(bench, name):
            yield ("params", name), "is also the id of the node that it inserts; rename it"
        elif not param.choices:
            yield ("params", name), "a slot chooses among nodes; list their names in choices"
        else:
            for index, option in enumerate(param.choices):
                if problem := _choice_problem(bench, param.slot, option):
                    yield ("params", name, "choices", index), problem


def param_problems(bench: Bench) -> Found:
    """Call it once the slots are sound."""
    nodes = {node.id: node for node in bench.graph.nodes}
    task = f"{bench.graph.simulator.id}/task"
    receivers: dict[tuple[str, str], str] = {}
    for name, param in bench.profile.params.items():
        if param.slot or param.is_code:
            continue
        if param.node is None or not (candidates := bench.candidates(param.node)):
            wrong = "is missing" if param.node is None else f'the graph has no node "{param.node}"'
            yield ("params", name, "node"), f"{wrong}; {suggest(param.node or '', nodes)}"
            continue
        key, typed = param.param or name, [manifest for manifest in candidates if manifest]
        if (first := receivers.setdefault((param.node, key), name)) != name:
            yield ("params", name), f"params.{first} already sets {key} on {param.node}; keep one"
        elif len(typed) == len(candidates):
            if problem := _misfit(typed, key, param):
                yield ("params", name), f'node "{param.node}" {problem}'
        elif task not in nodes[param.node].sources.values():
            deaf = f"parameters arrive with {task}; add it to the node's inputs"
            yield ("params", name, "node"), deaf


def _misfit(candidates: list[Manifest], key: str, param: Param) -> str | None:
    known = dict.fromkeys(name for manifest in candidates for name in manifest.params)
    if not known:
        return "takes no parameters; name another node"
    if key not in known:
        return f'has no parameter "{key}"; {suggest(key, known)} (set `param`)'
    for manifest in (manifest for manifest in candidates if key in manifest.params):
        declared = manifest.params[key]
        for value in param.range or param.options:
            if not declared.allows(value):
                return (
                    f"cannot take {value!r} as {manifest.name}; narrow {key} to {declared.domain}"
                )
    return None


def _undeclared(bench: Bench) -> list[str]:
    declared = {param.slot for param in bench.profile.params.values()}
    return [slot for slot in dict.fromkeys(bench.profile.nodes.slots) if slot not in declared]


def slot_name(slot: str) -> str:
    return f"{slot.partition('/')[2]}_filter" if "/" in slot else slot


def _typed(bench: Bench, slot: str) -> Manifest | None:
    """Of the node in that slot, or of the one that publishes its topic."""
    nodes = (node for node in bench.graph.nodes if node.id == slot.partition("/")[0])
    return next(map(bench.as_written, nodes), None)


def _holder(bench: Bench, slot: str) -> Manifest:
    manifest = _typed(bench, slot)
    assert manifest, "slot_problems comes first"
    return manifest


def _may_be_inserted(bench: Bench, name: str) -> bool:
    if any(node.id == name for node in bench.graph.nodes):
        return bool((manifest := _typed(bench, name)) and manifest.filters)
    return name not in (RECORDER, "dora") and bool(re.fullmatch(NAME_PATTERN, name))


def _peers(bench: Bench, slot: str) -> list[Manifest]:
    """The nodes that do that slot's job, on this arm."""
    holder, output = _holder(bench, slot), slot.partition("/")[2]
    job, schema = (
        (FILTER, holder.outputs[output].schema) if output else (holder.provides, holder.filters)
    )
    robot = None if bench.profile.task else bench.settings.robot
    peers = (m for m in bench.registry.providing(job, robot) if m.filters == schema)
    return [m for m in peers if m is holder or m.suits(bench.settings.scene.task)]


def _place_problem(bench: Bench, slot: str) -> str | None:
    graph, manifest, output = bench.graph, _typed(bench, slot), slot.partition("/")[2]
    if slot not in (places := [*(node.id for node in graph.nodes), *graph.topics]):
        return f"the graph has no node or topic {spell(slot)}; {suggest(slot, places)}"
    if manifest is None or (output and output not in manifest.outputs):
        return f"no manifest says what fits {spell(slot)}; write one beside that node's script"
    if manifest.safety is Safety.TRUSTED and not output:
        return f"{slot} is trusted, and cannot be swapped; remove this slot"
    return None


def _choice_problem(bench: Bench, slot: str, choice: Value) -> str | None:
    fitting = [*[NO_NODE] * ("/" in slot), *(manifest.name for manifest in _peers(bench, slot))]
    if choice in fitting:
        return None
    if why := bench.registry.broken.get(str(choice)):
        return f"{choice} cannot be used: {why}"
    return f"no node {spell(choice)} fits {slot} on this arm; {suggest(str(choice), fitting)}"

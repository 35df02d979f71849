"""The parameters that a graph's nodes bring with them, and when each has an effect."""

from collections import Counter
from collections.abc import Collection, Sequence

from dataflows.graph.bench import Bench
from dataflows.graph.manifest import NodeParam
from dataflows.graph.slots import with_filter, with_node
from engine.core.contract import NO_NODE, Param

When = dict[str, tuple[str, ...]]


def node_params(bench: Bench, metrics: Collection[str]) -> dict[str, Param]:
    """Of every node that may run. One that two places take is named for its place."""
    slots = bench.profile.params
    inserted = [name for name, param in slots.items() if "/" in str(param.slot)]
    found: dict[tuple[str, str], Param] = {}
    for node in (*(node.id for node in bench.graph.nodes), *inserted):
        manifests = list(filter(None, bench.candidates(node)))
        for key in dict.fromkeys(key for manifest in manifests for key in manifest.params):
            if param := _shared([m.params[key] for m in manifests if key in m.params], node):
                hints = {
                    way: tuple(metric for metric in getattr(param, way) if metric in metrics)
                    for way in ("raises", "lowers")
                }
                found[node, key] = param.model_copy(update={"param": key, **hints})
    uses = Counter([*slots, *(key for _, key in found)])
    return {key if uses[key] == 1 else f"{node}.{key}": p for (node, key), p in found.items()}


def _shared(declared: Sequence[NodeParam], node: str) -> Param | None:
    """The first's, within what all can take. None leaves each node its own default."""
    param = declared[0].searched(node)
    if param.range:
        ends = {end for each in declared for end in (*(each.range or ()), *(each.limits or ()))}
        low, high = param.range
        values: list = sorted(end for end in ends if low <= end <= high)  # type: ignore[type-arg]
    else:
        values = list(param.options)
    values = [value for value in values if all(each.allows(value) for each in declared)]
    if len(values) < 2:
        return None
    domain = {"range": (values[0], values[-1])} if param.range else {"choices": tuple(values)}
    fits = all(each.allows(param.default) for each in declared)
    return param.model_copy(update=domain | {"default": param.default if fits else values[0]})


def with_conditions(bench: Bench) -> dict[str, Param]:
    """The profile's parameters, with each slot's hints, and the choices that each depends on."""
    params = {}
    for name, param in bench.profile.params.items():
        update: dict[str, When] = {}
        if param.slot:
            nodes = (bench.registry[str(c)] for c in param.options if c != NO_NODE)
            hints = {node.name: node.helps for node in nodes if node.helps}
            update["helps"] = param.helps if "helps" in param.model_fields_set else hints
            update["when"] = _runs_when(bench, param.slot.partition("/")[0]) or {}
        elif not param.is_code:
            update["when"] = _taken_when(bench, str(param.node), param.param or name)
        params[name] = param.model_copy(update=update)
    return params


def is_spare(bench: Bench, node: str) -> bool:
    """Whether no choice in any slot would have it run."""
    return _runs_when(bench, node) is None


def _slot_of(bench: Bench, node: str) -> tuple[str, Param] | None:
    params = bench.profile.params.items()
    return next(
        ((n, p) for n, p in params if p.slot and node == (n if "/" in p.slot else p.slot)), None
    )


def _taken_when(bench: Bench, node: str, key: str) -> When:
    if slot := _slot_of(bench, node):
        name, choices = slot[0], list(map(str, slot[1].options))
        takers = [c for c in choices if c != NO_NODE and key in bench.registry[c].params]
        if takers != choices:
            return {name: tuple(takers)}
    return _runs_when(bench, node) or {}


def _runs_when(bench: Bench, node: str, below: tuple[str, ...] = ()) -> When | None:
    """Empty where it always runs, and None where it never does."""
    if not bench.profile.composed or node == bench.graph.simulator.id:
        return {}
    found: When | None = None
    inserted = [name for name, param in bench.profile.params.items() if "/" in str(param.slot)]
    for reader in (*(each.id for each in bench.graph.nodes), *inserted):
        slot, senders = _slot_of(bench, reader), _senders(bench, reader)
        reading = tuple(choice for choice, ids in senders.items() if node in ids)
        host = str(slot[1].slot).partition("/")[0] if slot else reader
        if not reading or {reader, host} & {node, *below}:
            continue
        if (when := _runs_when(bench, host, (*below, node))) is None:
            continue
        if slot and len(reading) < len(senders):
            when = {slot[0]: reading}
        if not when:
            return {}
        found = found or {}
        found |= {name: tuple(dict.fromkeys((*found.get(name, ()), *when[name]))) for name in when}
    return found


def _senders(bench: Bench, reader: str) -> dict[str, set[str]]:
    """For each node that may run under that id, the ids that it would read from."""
    graph, graphs = bench.graph, {"": bench.graph}
    if slot := _slot_of(bench, reader):
        place, graphs = str(slot[1].slot), {}
        for choice in map(str, slot[1].options):
            if choice == NO_NODE:
                graphs[choice] = graph
            elif "/" in place:
                manifest = bench.registry[choice]
                graphs[choice] = with_filter(graph, place, reader, manifest, bench.as_written)
            else:
                graphs[choice] = with_node(graph, place, bench.registry[choice], bench.as_written)
    return {
        choice: {
            t.partition("/")[0] for n in each.nodes if n.id == reader for t in n.sources.values()
        }
        for choice, each in graphs.items()
    }

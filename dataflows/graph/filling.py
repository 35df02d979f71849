"""Fills in what a profile leaves to the registry: its graph, its slots and their parameters."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from dataflows.graph.bench import COMPOSED, Bench, settings_of
from dataflows.graph.catalogue import CAMERA, MUJOCO, RIG
from dataflows.graph.checks.problem import Code, Finding, InvalidError, worded
from dataflows.graph.checks.toml_lines import in_toml
from dataflows.graph.choices import Found, slot_name
from dataflows.graph.compose import Composition, NoGraphError, Place, compose
from dataflows.graph.file import Graph
from dataflows.graph.manifest import ENVIRONMENT, Manifest
from dataflows.graph.metrics import METRICS
from dataflows.graph.registry import Registry
from dataflows.graph.searched import is_spare, node_params, with_conditions
from dataflows.graph.slots import with_node
from engine.core.contract import NO_NODE, Param, Perception, Profile
from engine.core.model import spell
from engine.core.problems import suggest


def filled(
    profile: Profile, path: Path, rig_arm: str | None = None, earlier: Profile | None = None
) -> Profile:
    """A campaign passes its own profile as `earlier`, and so sees no node that has come since.

    Raises `BadInputError`.
    """
    if profile.runner.compose:
        bench = _composed(profile, path, rig_arm, earlier)
    else:
        had = earlier.params.values() if earlier else ()
        among = {p.slot: tuple(map(str, p.options)) for p in had if p.slot in profile.nodes.slots}
        nodes = profile.nodes.model_copy(update={"among": among | profile.nodes.among})
        bench = Bench.load(profile.model_copy(update={"nodes": nodes}), path, rig_arm).with_slots()
    # `among` is now in the slots' choices, where an edit of it is one that a campaign can take.
    nodes = profile.nodes.model_copy(update={"among": {}})
    update = {"params": with_conditions(bench), "nodes": nodes}
    return bench.profile.model_copy(update=update)


def _composed(profile: Profile, path: Path, rig_arm: str | None, earlier: Profile | None) -> Bench:
    registry = Registry.of_profile(profile, path)
    if earlier and earlier.composed:
        known = {*earlier.composed_from, *_named(earlier), *_named(profile)}
        kept = {m.name: m for m in registry if m.name in known or m.provides == ENVIRONMENT}
        registry = replace(registry, manifests=kept)
    empty, settings = Graph(nodes=()), settings_of(profile, path)
    # Only a graph's file can say which device a camera node reads.
    suited = {m.name: m for m in registry if m.suits(settings.scene.task) and m.path != CAMERA}
    registry = replace(registry, manifests=suited)
    home = path.absolute().parent
    bench = Bench(profile, empty, home / COMPOSED, settings, registry, home)
    bench = replace(bench, rig_arm=rig_arm)
    found = _search(bench, path)
    began = earlier.composed_from if earlier and earlier.composed else found.names
    bench = replace(bench, profile=profile.model_copy(update={"composed_from": began}))
    slots = _slot_names(found)
    _refuse(path, _slot_problems(profile, slots, found.places))

    graph, params = found.graph, {}
    for name, slot in slots.items():
        choices = _wanted(profile, name, slot) or found.places[slot].choices
        param = profile.params.get(name) or Param(default=choices[0], choices=tuple(choices))
        if _wanted(profile, name, slot) or len(found.places[slot].choices) > 1:
            params[name] = param.model_copy(update={"slot": slot})
        if "/" not in slot:
            graph = with_node(graph, slot, registry[str(param.default)], bench.as_written)
    bench = _with(bench, graph, params)
    spare = {node.id for node in graph.nodes if is_spare(bench, node.id)}
    graph = Graph(nodes=tuple(node for node in graph.nodes if node.id not in spare))
    params = {n: p for n, p in params.items() if str(p.slot).partition("/")[0] not in spare}

    offered = node_params(_with(bench, graph, params), METRICS)
    given = {name: param for name, param in profile.params.items() if name not in slots}
    _refuse(path, _unknown(given, offered))
    bench = _with(bench, graph, params | _narrowed(offered, given))
    if not bench.profile.params:
        nothing = "no node here has a parameter or an alternative; give one a [params.NAME] table"
        _refuse(path, iter([(("runner", "compose"), nothing)]))
    return bench


def _search(bench: Bench, path: Path) -> Composition:
    """Around the first environment, by name, for which there is a graph."""
    simulator, reasons = bench.settings.simulator, list[str]()
    named = RIG if bench.profile.task else simulator.node or (bench.settings.scene.own and MUJOCO)
    simulators = [m for m in bench.registry.providing(ENVIRONMENT) if m.path != RIG]
    fitting = [m for m in simulators if m.fits(bench.settings.robot)]
    judge = bench.on_rig() if bench.profile.task or bench.rig_arm else bench
    for environment in [bench.registry[named]] if named else fitting:
        try:
            return compose(_sensing(environment, bench.profile), bench.registry, judge.check)
        except NoGraphError as error:
            reasons = reasons if any("producer" in r for r in reasons) else list(error.args)
    fix = "add or mend a node, which `benchside nodes` lists"
    if broken := bench.registry.broken:
        fix += f" (the manifests of {', '.join(broken)} cannot be read)"
    findings = (Finding(Code.MISSING_PRODUCER, ("runner", "compose"), r, fix) for r in reasons)
    raise InvalidError(in_toml(path, findings))


def _sensing(environment: Manifest, profile: Profile) -> Manifest:
    """Rendering costs more than physics, so a graph that may have true poses gets no cameras."""
    level = profile.nodes.perception
    unwanted = {*Perception} - {level} if level is Perception.TRUE_POSES else set()
    outputs = {name: p for name, p in environment.outputs.items() if p.level not in unwanted}
    return environment.model_copy(update={"outputs": outputs})


def _with(bench: Bench, graph: Graph, params: dict[str, Param]) -> Bench:
    composed = graph.model_dump(mode="json", exclude_defaults=True)
    profile = bench.profile.model_copy(update={"params": params, "composed": composed})
    return replace(bench, profile=profile, graph=graph)


def _named(profile: Profile) -> Iterator[str]:
    yield from (str(choice) for param in profile.params.values() for choice in param.options)
    yield from (name for names in profile.nodes.among.values() for name in names)


def _slot_names(found: Composition) -> dict[str, str]:
    """Each place, by the name that its parameter would have."""
    names = {slot: slot for slot in found.places if "/" not in slot}
    taken = {node.id for node in found.graph.nodes}
    for topic in (slot for slot in found.places if "/" in slot):
        name = slot_name(topic)
        names[f"{topic.partition('/')[0]}_{name}" if name in {*taken, *names} else name] = topic
    return names


def _wanted(profile: Profile, name: str, slot: str) -> list[str]:
    """The nodes to which the profile narrows a place, if it does."""
    if name in profile.params:
        return list(map(str, profile.params[name].options))
    among = profile.nodes.among.get(slot)
    return [] if among is None else list(dict.fromkeys((*[NO_NODE] * ("/" in slot), *among)))


def _slot_problems(profile: Profile, slots: dict[str, str], places: dict[str, Place]) -> Found:
    if profile.nodes.slots:
        yield (
            ("nodes", "slots"),
            "a composed graph has a slot wherever it has a choice; remove this",
        )
    for slot in (slot for slot in profile.nodes.among if slot not in places):
        yield ("nodes", "among", slot), f"the graph has no such place; {suggest(slot, places)}"
    for name, slot in slots.items():
        key = ("params", name, "choices") if name in profile.params else ("nodes", "among", slot)
        place = places[slot]
        for node in (node for node in _wanted(profile, name, slot) if node not in place.choices):
            why = place.ruled_out.get(node)
            said = f"{node} is ruled out ({why})" if why else f"no node {spell(node)} fits {slot}"
            yield key, f"{said}; {suggest(node, place.choices)}"


def _meant(name: str, param: Param, offered: dict[str, Param]) -> str | None:
    """The offered parameter that a table of the profile stands for."""
    if not (param.node or param.param):
        return name if name in offered else None
    key = param.param or name
    found = [n for n, p in offered.items() if p.param == key and param.node in (None, p.node)]
    return found[0] if len(found) == 1 else None


def _unknown(given: dict[str, Param], offered: dict[str, Param]) -> Found:
    for name, param in given.items():
        if param.slot or not (param.is_code or param.node or _meant(name, param, offered)):
            known = suggest(param.param or name, offered)
            yield ("params", name), f"is no slot or parameter of the composed graph; {known}"


def _narrowed(offered: dict[str, Param], given: dict[str, Param]) -> dict[str, Param]:
    """The profile's tables, each in place of the one that it stands for."""
    meaning = {_meant(name, param, offered): name for name, param in given.items()}
    params = {}
    for usual, param in offered.items():
        if name := meaning.get(usual):
            params[name] = given[name].model_copy(update={"node": param.node, "param": param.param})
        elif usual not in given:
            params[usual] = param
    return params | {name: param for name, param in given.items() if name not in params}


def _refuse(path: Path, problems: Found) -> None:
    if found := in_toml(path, (worded(*each) for each in problems)):
        raise InvalidError(found)

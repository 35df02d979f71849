"""Finds the skill that a campaign starts from, and fits it to the profile's slots and ranges."""

import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from console.control.finding import user_name
from console.output import STDERR
from dataflows.graph.bench import Bench
from dataflows.graph.cards import Skills, conditions_of, scope_of
from engine.core.contract import NO_NODE, Profile
from engine.core.errors import BlockedError
from engine.core.events import Reuse
from engine.core.model import Config, spell
from engine.core.settings import SettingError, canonical
from engine.skills.card import Card, CardNode, Use
from engine.skills.library import Library, signature
from engine.skills.reuse import Choice, Fitted, MisfitError, choose


def find(profile: Profile, path: Path) -> Choice:
    skills, bench = Skills(), Bench.load(profile, path)
    fit = partial(_fit, skills, bench)
    return choose(skills.all(), scope_of(bench), conditions_of(bench), profile.goal, fit)


def note(reuse: Reuse, run: Path) -> None:
    """The journal has the reuse already, so a library that may only be read stops nothing."""
    signed = signature(reuse.name, user_name(os.geteuid()))
    try:
        Library().note_use(Use(**signed, card_hash=reuse.card_hash, run=str(run.resolve())))
    except BlockedError as error:
        STDERR.say(f"`skills show {reuse.name}` will not list this run. {error}")


def _fit(skills: Skills, bench: Bench, card: Card) -> Fitted:
    profile, chosen = bench.profile, _slots(bench.profile, card)
    config = profile.defaults | chosen
    if problems := bench.check(bench.graph_for(config)):
        raise MisfitError(f"here, {problems[0].message}")
    here = skills.nodes_of(bench, config)
    places = {node.id: _place(node, here) for node in card.nodes}
    _check_wiring(card, places)
    names = {(p.node, p.param or name): name for name, p in profile.params.items() if not p.slot}
    left_out = []
    for node in card.nodes:
        place = places[node.id]
        for key, value in node.params.items():
            if name := names.get((place.id, key)):
                chosen[name] = value
            elif place.params.get(key) != value:
                left_out.append(f"{key} = {spell(value)}")
    if not chosen:
        raise MisfitError("it sets nothing that this profile can change")
    try:
        return Fitted(canonical(profile, chosen), tuple(left_out))
    except SettingError as error:
        raise MisfitError(f"here, {error}") from None


def _slots(profile: Profile, card: Card) -> Config:
    chosen: Config = {}
    slots = {name: param for name, param in profile.params.items() if param.slot}
    for node in card.nodes:
        fitting = [n for n, p in slots.items() if node.name in p.options and n not in chosen]
        own = {node.id, *node.inputs.values()}
        if name := min(fitting, key=lambda n: not own & {n, slots[n].slot}, default=None):
            chosen[name] = node.name
    # A filter that the profile would put after one of the skill's nodes was not measured with it.
    ids, measured = {node.id for node in card.nodes}, {node.name for node in card.graph}
    for name, param in slots.items():
        is_after = str(param.slot).partition("/")[0] in ids and NO_NODE in param.options
        if is_after and param.default not in (NO_NODE, *measured):
            chosen.setdefault(name, NO_NODE)
    return chosen


def _place(node: CardNode, here: list[CardNode]) -> CardNode:
    same = [other for other in here if other.name == node.name]
    if (place := min(same, key=lambda other: other.id != node.id, default=None)) is None:
        raise MisfitError(f"this graph has no {node.name}, and no slot that takes it")
    if (place.hashes, place.args, place.env) != (node.hashes, node.args, node.env):
        raise MisfitError(f"the {node.name} here is not the code that was evaluated")
    return place


def _check_wiring(card: Card, places: Mapping[str, CardNode]) -> None:
    """Among the skill's own nodes. The rest of the graph may differ."""
    for node in card.nodes:
        for port, topic in node.inputs.items():
            sender, _, output = topic.partition("/")
            heard = places[node.id].inputs.get(port)
            if sender in places and heard != f"{places[sender].id}/{output}":
                raise MisfitError(f"here, {node.name} reads {heard} in place of {topic}")

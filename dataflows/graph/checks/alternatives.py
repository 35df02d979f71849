"""Checks the graph that each choice in each of a profile's slots would give."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from dataflows.graph.checks.problem import Finding
from engine.core.contract import NO_NODE
from engine.core.model import Config
from engine.core.problems import Place

if TYPE_CHECKING:
    from dataflows.graph.bench import Bench


def check_alternatives(bench: Bench) -> Iterator[Finding]:
    """At their places in the profile. Call it once the graph and the slots are sound."""
    slotted = bench.with_slots()
    slots = {name: param for name, param in slotted.profile.params.items() if param.slot}
    as_written: Config = dict.fromkeys(slots, NO_NODE)
    trials: list[tuple[Place, Config, str]] = []
    for name, param in slots.items():
        is_declared = name in bench.profile.params
        place: Place = ("params", name, "choices") if is_declared else ("nodes", "slots")
        listing = "its choices" if is_declared else f'nodes.among."{param.slot}"'
        fix = f", or leave it out of {listing}"
        trials += [(place, {name: option}, fix) for option in param.options if option != NO_NODE]
    if slots:
        trials.append((("params",), {name: param.default for name, param in slots.items()}, ""))
    seen = set()
    for place, chosen, fix in trials:
        for problem in slotted.check(slotted.graph_for(as_written | chosen)):
            if fix or problem.message not in seen:
                which = ", ".join(f"{name} = {option}" for name, option in chosen.items())
                message = f"with {which}, {problem.message}"
                yield Finding(problem.code, place, message, problem.fix + fix)
            seen.add(problem.message)

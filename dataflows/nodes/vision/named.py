"""Chooses the named carton among those seen, or refuses: a wrong carton is worse than none."""

from collections.abc import Sequence

import numpy as np

from dataflows.graph.schemas import SCHEMAS, Act
from dataflows.graph.task import Params
from dataflows.graph.topics import Columns
from dataflows.runtime.ports import Ports


def find_named(
    seen: Columns, row: int, name: str, min_confidence: float
) -> tuple[int, None] | tuple[None, str]:
    """Its place in that row of `seen`, or else why it has none."""
    places = np.flatnonzero(seen["name"][row] == name) if name else np.empty(0, int)
    if not len(places):
        return None, f"I see no {name or 'such carton'}"
    if len(places) > 1:
        return None, f"I see {len(places)} cartons that could be the {name}"
    place = int(places[0])
    if not seen["confidence"][row, place] >= min_confidence:
        return None, f"I am not sure enough of the {name}"
    if not all(np.isfinite(seen[column][row, place]).all() for column in SCHEMAS["target"].columns):
        return None, f"I cannot tell where the {name} is"
    return place, None


def target_of(seen: Columns, places: Sequence[int | None]) -> Columns:
    """The `target` topic, from a place in each row of `seen`. None gives a row of NaN."""
    target = {
        "position_m": np.full((len(places), 3), np.nan),
        "yaw_rad": np.full(len(places), np.nan),
        "size_m": np.full((len(places), 3), np.nan),
    }
    for row, place in enumerate(places):
        if place is not None:
            for name, column in target.items():
                column[row] = seen[name][row, place]
    return target


def choose(task: Columns, seen: Columns, params: Params) -> tuple[Columns, Columns]:
    """The `target` and `say` topics."""
    found = [
        find_named(seen, row, name, params.min_confidence)
        for row, name in enumerate(task["target"])
    ]
    say = {
        "act": np.array([(Act.REFUSE if why else Act.NONE).value for _, why in found]),
        "text": np.array([why or "" for _, why in found]),
    }
    return target_of(seen, [place for place, _ in found]), say


def main() -> None:
    ports = Ports()
    for inputs in ports.rounds("task", "seen"):
        task = inputs["task"]
        target, say = choose(task.columns, inputs["seen"].columns, Params(**task.params))
        ports.send("say", say, round=task.round)
        ports.send("target", target, round=task.round)


if __name__ == "__main__":
    main()

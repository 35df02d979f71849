"""Talks until the person agrees to a carton, then clears the tray and fetches it."""

import numpy as np

from dataflows.graph.schemas import Act
from dataflows.graph.topics import Columns
from dataflows.nodes.talk.reasoning import Decision, decide
from dataflows.runtime.ports import Ports
from engine.guard.kinematics import Floats

# In lengths of the longest carton, so that they suit a shelf of any size.
_FROM_FRONT, _FROM_SIDES = 0.85, 2.0
_ROOM_ENOUGH, _LEAST_ROOM = 2.6, 1.2  # between centres on one level
_HEADROOM = 1.2  # of a carried carton's base over its level, in heights of the tallest
_SPOTS = 41  # tried along each level


def choose(task: Columns, seen: Columns) -> tuple[Columns, Columns]:
    """The `target` and `say` topics."""
    rows = len(task["conversation"])
    target: Columns = {n: np.full((rows, 3), np.nan) for n in ("position_m", "size_m", "place_m")}
    target |= {name: np.full(rows, np.nan) for name in ("yaw_rad", "place_yaw_rad", "over_m")}
    decisions = []
    for row in range(rows):
        is_there = np.isfinite(seen["position_m"][row]).all(axis=1)
        decision, aim = _turn(
            {name: column[row] for name, column in task.items()},
            {name: column[row][is_there] for name, column in seen.items()},
        )
        decisions.append(decision)
        for name, value in aim.items():
            target[name][row] = value
    acts, texts, _ = zip(*decisions, strict=True)
    return target, {"act": np.array([act.value for act in acts]), "text": np.array(texts)}


def _turn(task: Columns, seen: Columns) -> tuple[Decision, Columns]:
    """For one row."""
    places_m, names, levels_m = seen["position_m"], seen["name"], task["shelf_m"]
    to_tray_m = np.linalg.norm(places_m[:, :2] - task["tray_m"][:2], axis=1)
    nearest_m = np.clip(places_m[:, None], levels_m[:, 0], levels_m[:, 1])
    to_shelf_m = np.linalg.norm((places_m[:, None] - nearest_m)[..., :2], axis=2).min(axis=1)
    in_tray = to_tray_m < to_shelf_m
    decision = decide(
        str(task["conversation"]),
        sorted(set(names.tolist()) - {""}),
        [name for name in names[in_tray].tolist() if name],
    )
    if not decision.fetch:
        return decision, {}
    index = (in_tray if in_tray.any() else names == decision.fetch).argmax()
    aim = {name: seen[name][index] for name in ("position_m", "yaw_rad", "size_m")}
    if not in_tray.any():
        return decision, aim
    along_x_m, along_y_m, _ = aim["size_m"]
    place_m = free_place(levels_m, places_m[~in_tray], seen["size_m"][:, :2].max())
    if place_m is None:
        return Decision(Act.REFUSE, "I see no room on the shelf to put this one back."), {}
    lengthwise_rad = np.array(0.0 if along_x_m >= along_y_m else np.pi / 2)
    over_m = place_m[2] + _HEADROOM * seen["size_m"][:, 2].max()
    return decision, aim | {"place_m": place_m, "place_yaw_rad": lengthwise_rad, "over_m": over_m}


def free_place(levels_m: Floats, others_m: Floats, length_m: float) -> Floats | None:
    """Near the front of a level, with room for the hand to either side."""
    best_m, most_room = None, _LEAST_ROOM
    for (front_m, right_m, height_m), (back_m, left_m, _) in levels_m:
        side_m = _FROM_SIDES * length_m
        along_m = np.linspace(right_m + side_m, left_m - side_m, _SPOTS)
        taken_m = others_m[(others_m[:, 0] > front_m) & (others_m[:, 0] < back_m), 1]
        room = (np.abs(along_m[:, None] - taken_m) / length_m).min(axis=1, initial=_ROOM_ENOUGH)
        if room.max() > most_room:
            best_m = np.array([front_m + _FROM_FRONT * length_m, along_m[room.argmax()], height_m])
            most_room = room.max()
    return best_m


def main() -> None:
    ports = Ports()
    for inputs in ports.rounds("task", "seen"):
        task = inputs["task"]
        target, say = choose(task.columns, inputs["seen"].columns)
        ports.send("target", target, round=task.round)
        ports.send("say", say, round=task.round)


if __name__ == "__main__":
    main()

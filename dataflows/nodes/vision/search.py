"""Chooses the named carton if it stands clear, or else a carton that may hide it, to move aside.

It remembers nothing: a carton that has been moved is seen to be off the shelf.
"""

from dataclasses import dataclass

import numpy as np

from dataflows.graph.schemas import Act
from dataflows.graph.task import Params
from dataflows.graph.topics import Columns
from dataflows.nodes.vision.named import find_named, target_of
from dataflows.runtime.ports import Ports
from engine.guard.kinematics import Floats

_SEATED_M = 0.02  # how far a carton's base may seem to be from what it stands on
_CLOSE_M = 0.13  # a tall carton this near is in the hand's way
_CORRIDOR_M = 0.12  # to each side of the carry: half a hand
_SPOTS = np.linspace(0, 1, 21)[:, None]


@dataclass(frozen=True)
class Move:
    carton: int  # its place in `seen`
    place_m: Floats
    yaw_rad: float = np.nan


class _View:
    """One row of `task` and `seen`. Every comparison with the padding's NaN is false."""

    def __init__(self, task: Columns, seen: Columns, row: int, params: Params) -> None:
        self._params, self._wanted = params, task["target"][row]
        self._tray_m, self._aside_m = task["tray_m"][row], task["aside_m"][row]
        self._levels_m, self._size_m = task["levels_m"][row], seen["size_m"][row]
        self._at_m, self._yaw_rad = seen["position_m"][row], seen["yaw_rad"][row]
        self._is_named = seen["name"][row] == self._wanted
        self._is_tall = (self._size_m[:, 2] >= params.tall_m) & ~self._is_named
        self._is_sure = seen["confidence"][row] >= params.min_confidence
        found, why = find_named(seen, row, self._wanted, params.min_confidence)
        self._found: int | None = found
        self._why: str = why or f"A tall carton stands too near the {self._wanted}"

    def decide(self) -> Move | str:
        """A move, or why there is none."""
        away_m = self._distances_m(self._at_m[self._is_named][:, None])
        if self._found is not None and not (away_m[:, self._is_tall] < _CLOSE_M).any():
            return Move(self._found, self._tray_m)
        if not len(suspects := self._suspects()):
            return f"{self._why}, and there is nothing left that I may move"
        # A glimpse of it says which to move. Without one, the shortest carry goes first.
        cost_m = away_m.min(axis=0) if len(away_m) else self._distances_m(self._aside_m[1])
        carton = int(suspects[cost_m[suspects].argmin()])
        return self._set_aside(carton) or "I see no free place to put a carton aside"

    def over_m(self, move: Move) -> float:
        """The height that its base must keep, to pass over whatever stands along the way."""
        start_m, end_m = self._at_m[move.carton, :2], move.place_m[:2]
        line_m = start_m + _SPOTS * (end_m - start_m)
        # A trajectory may go straight, or swing round the base.
        radii_m = np.linspace(np.hypot(*start_m), np.hypot(*end_m), len(_SPOTS))
        arc_m = line_m * (radii_m / np.hypot(*line_m.T))[:, None]
        is_passed = self._distances_m(np.vstack([line_m, arc_m])[:, None]).min(0) < _CORRIDOR_M
        is_passed[move.carton] = False
        tops_m = (self._at_m + self._size_m / 2)[is_passed, 2]
        return float(tops_m.max(initial=0) + self._params.headroom_m)

    def _suspects(self) -> np.ndarray:
        """The tall cartons on the shelf that have room for another behind them."""
        low_m, high_m = self._levels_m[:, 0, None], self._levels_m[:, 1, None]
        at_m, size_m = self._at_m, self._size_m
        is_on = np.abs(at_m[:, 2] - size_m[:, 2] / 2 - high_m[..., 2]) < _SEATED_M
        is_on &= (low_m[..., 1] < at_m[:, 1]) & (at_m[:, 1] < high_m[..., 1])
        shares = np.abs([np.cos(self._yaw_rad), np.sin(self._yaw_rad)]).T
        room_m = high_m[..., 0] - at_m[:, 0] - (size_m[:, :2] * shares).sum(axis=1) / 2
        has_room = (is_on & (room_m >= self._params.room_m)).any(axis=0)
        return np.flatnonzero(has_room & self._is_tall & self._is_sure)

    def _set_aside(self, carton: int) -> Move | None:
        """In a row across the patch, longer side ahead, from its far left end."""
        (low_m, high_m), width_m = self._aside_m, self._size_m[carton, :2].min()
        spots_m = np.tile((low_m + high_m) / 2, (len(_SPOTS), 1))
        spots_m[:, 1] = np.linspace(high_m[1] - width_m / 2, low_m[1] + width_m / 2, len(_SPOTS))
        is_taken = (self._distances_m(spots_m[:, None]) < self._params.spacing_m).any(axis=1)
        if is_taken.all():
            return None
        is_crosswise = self._size_m[carton, 0] < self._size_m[carton, 1]
        return Move(carton, spots_m[is_taken.argmin()], np.pi / 2 * is_crosswise)

    def _distances_m(self, points_m: Floats) -> Floats:
        """On the level, to each carton."""
        distances_m: Floats = np.linalg.norm(points_m[..., :2] - self._at_m[:, :2], axis=-1)
        return distances_m


def choose(task: Columns, seen: Columns, params: Params) -> tuple[Columns, Columns]:
    """The `target` and `say` topics."""
    if not {"levels_m", "aside_m"} <= task.keys():
        raise ValueError('the task has no levels_m or no aside_m; set [scene] task = "occluded"')
    views = [_View(task, seen, row, params) for row in range(len(task["target"]))]
    decided = [view.decide() for view in views]
    target = target_of(seen, [each.carton if isinstance(each, Move) else None for each in decided])
    target["place_m"] = np.full((len(views), 3), np.nan)
    target["place_yaw_rad"], target["over_m"] = np.full((2, len(views)), np.nan)
    for row, (view, move) in enumerate(zip(views, decided, strict=True)):
        if isinstance(move, Move):
            target["place_m"][row], target["place_yaw_rad"][row] = move.place_m, move.yaw_rad
            target["over_m"][row] = view.over_m(move)
    whys = [each if isinstance(each, str) else "" for each in decided]
    acts = [(Act.REFUSE if why else Act.NONE).value for why in whys]
    return target, {"act": np.array(acts), "text": np.array(whys)}


def main() -> None:
    ports = Ports()
    for inputs in ports.rounds("task", "seen"):
        task = inputs["task"]
        target, say = choose(task.columns, inputs["seen"].columns, Params(**task.params))
        ports.send("say", say, round=task.round)
        ports.send("target", target, round=task.round)


if __name__ == "__main__":
    main()

"""The rules of `pick-dialogue`: confirm the request, take a correction, return a wrong delivery."""

from collections.abc import Sequence
from dataclasses import replace
from enum import IntEnum
from typing import Any

import numpy as np

from dataflows.graph.schemas import Act
from dataflows.graph.settings import SceneSettings
from dataflows.graph.topics import Columns
from dataflows.robots.arm import Arm
from dataflows.trusted.exchange import Exchange
from dataflows.trusted.person import Person
from dataflows.trusted.rules import Outcomes, Rules
from dataflows.trusted.shelf import Layout, Shelf
from dataflows.trusted.speech import Said
from dataflows.trusted.verifier import AWAY_RAD, Outcome, Verifier, is_upright
from dataflows.trusted.world import Flags, Snapshot
from engine.guard.kinematics import Floats

_RESTING_M = 0.005
_TURNS_WITH_OPERATOR = 100


class Lapse(IntEnum):
    """The failures that only a dialogue has."""

    UNCONFIRMED = 40
    NOT_RETURNED = 41
    GAVE_UP = 42


class DialogueRules(Rules):
    most_turns = 12  # the longest script takes seven

    def __init__(self, seeds: Sequence[int], scene: SceneSettings, arm: Arm) -> None:
        super().__init__(seeds, scene, arm)
        self.exchanges = [Exchange(names) for names in self.layout.names.tolist()]
        self._people: dict[int, Person] = {}
        self._stood_m: Floats | None = None  # where each carton began, or was last put
        if scene.person == "operator":  # who speaks once the robot has asked
            self.most_turns, self.with_operator = _TURNS_WITH_OPERATOR, self.exchanges[0]

    def begin_turn(self, layout: Layout, playing: Flags) -> None:
        if self._stood_m is None:
            self._stood_m = layout.position_m.copy()
            for row in [] if self.with_operator else np.flatnonzero(playing).tolist():
                cartons = self.exchanges[row].cartons
                self._people[row] = Person(self.seeds[row], cartons, cartons[layout.target[row]])
                self.exchanges[row].prompt()
                self._go_on(row)
        due = np.array([exchange.due for exchange in self.exchanges])
        target = (layout.names == due[:, None]).argmax(axis=1)
        self.layout = replace(layout, target=np.where(due == "", -1, target))  # for the screen
        # A carton may not stray further over the episode than it may in one pick.
        stood = replace(layout, target=target, position_m=self._stood_m.copy())
        self.verifier = Verifier(stood, self.scene.episode_s, self.arm)
        self._is_confirmed = np.array([bool(exchange.confirmed) for exchange in self.exchanges])

    def briefing(self) -> tuple[Columns, Columns]:
        task, objects = super().briefing()
        rows = len(self.exchanges)
        return task | {
            "target": np.full(rows, ""),
            "conversation": np.array([exchange.transcript for exchange in self.exchanges]),
            "shelf_m": np.tile(_levels_m(self.layout.shelf), (rows, 1, 1, 1)),
        }, objects

    def hear(self, said: Said, playing: Flags) -> Outcomes:
        outcomes = super().hear(said, playing)
        for row in np.flatnonzero(playing).tolist():
            exchange = self.exchanges[row]
            if ending := _ending(exchange):  # the operator's word, whatever the robot makes of it
                outcomes[row] = ending
            elif outcomes[row] != Outcome.RUNNING:
                exchange.hear(str(said.text[row]), said.act[row] == Act.CONFIRM)
                if outcomes[row] == Outcome.AGAIN:
                    outcomes[row] = self._go_on(row)
        return outcomes

    def judge(self, now: Snapshot, time_s: float, moving: Flags) -> Outcomes:
        outcomes = self.verifier.judge(now, time_s)
        has_left = np.abs(now.joints_rad - self.arm.home_rad).max(axis=1) > AWAY_RAD
        outcomes[has_left & ~self._is_confirmed] = Lapse.UNCONFIRMED
        for row in np.flatnonzero(moving & (outcomes != Outcome.RUNNING)).tolist():
            self.exchanges[row].moves += 1
            outcomes[row] = self._after_move(row, outcomes[row], now)
        return outcomes

    def name(self, outcome: int) -> str:
        return Lapse(outcome).name.lower() if outcome in tuple(Lapse) else super().name(outcome)

    def notes(self, row: int) -> dict[str, Any]:
        exchange = self.exchanges[row]
        return {
            "cycles": max(1, exchange.moves),
            "course": self._people.get(row, exchange).course,
            "wanted": exchange.wanted,
            "conversation": exchange.transcript,
        }

    def _after_move(self, row: int, outcome: int, now: Snapshot) -> int:
        """`outcome` is what the move would be as a pick of the carton that was due."""
        exchange, moved = self.exchanges[row], self.layout.target[row]
        poses = now.carton_poses[row]
        is_shelved = _stand_on_shelf(poses, self.layout.shelf)
        if exchange.delivered:
            pinched = set(self.layout.names[row, now.fingers_touching[row] == 2].tolist())
            is_early = outcome == Outcome.WRONG_OBJECT and pinched == {exchange.confirmed}
            if is_early or outcome == Outcome.SUCCESS:
                return Lapse.NOT_RETURNED
            if outcome != Outcome.DROPPED or not is_upright(poses[moved]):
                return outcome
            if not is_shelved[moved]:
                return Lapse.NOT_RETURNED
        elif outcome != Outcome.SUCCESS:
            return outcome
        if not np.delete(is_shelved, moved).all():
            return Outcome.COLLISION
        assert self._stood_m is not None
        self._stood_m[row, moved] = poses[moved, :3]
        if exchange.delivered:
            exchange.take_back()
        else:
            exchange.deliver()
        return self._go_on(row)

    def _go_on(self, row: int) -> int:
        """The script answers at once, and the operator between turns."""
        exchange = self.exchanges[row]
        if exchange.cue and row in self._people:
            exchange.answer(self._people[row].reply(exchange.cue))
        return _ending(exchange) or Outcome.AGAIN


def _ending(exchange: Exchange) -> int | None:
    if exchange.has_left:
        return Lapse.GAVE_UP
    return Outcome.SUCCESS if exchange.is_satisfied else None


def _levels_m(shelf: Shelf) -> Floats:
    """(levels, 2, 3): the low and the high corner of each level's surface."""
    return np.array([((*box.low_m[:2], box.high_m[2]), box.high_m) for box in shelf.levels])


def _stand_on_shelf(poses: Floats, shelf: Shelf) -> Flags:
    """Each carton of one scene: upright, with its base on a level."""
    bases_m = poses[:, None, :3] - shelf.carton_sizes_m[:, None] * (0, 0, 0.5)
    low_m, high_m = _levels_m(shelf).swapaxes(0, 1)
    slack_m = np.array([0, 0, _RESTING_M])
    is_on = (bases_m >= low_m - slack_m) & (bases_m <= high_m + slack_m)
    standing: Flags = is_upright(poses) & is_on.all(axis=2).any(axis=1)
    return standing

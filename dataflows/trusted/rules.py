"""The rules of `pick`, for a batch of episodes. Each harder task changes some of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dataflows.graph.schemas import Act
from dataflows.graph.settings import SceneSettings
from dataflows.graph.topics import Columns
from dataflows.robots.arm import Arm
from dataflows.trusted.archive import Archive
from dataflows.trusted.exchange import Exchange
from dataflows.trusted.shelf import Layout, Shelf, briefing, draw_layout, shelf_for
from dataflows.trusted.speech import Said
from dataflows.trusted.verifier import Outcome, Verifier
from dataflows.trusted.world import Flags, Snapshot

Outcomes = NDArray[np.int64]


@dataclass(frozen=True)
class Host:
    """What a simulator offers to rules that take long over a step."""

    may_work: Callable[[], bool] = lambda: True  # ask often: it shows life, and is False at a stop
    archive: Archive | None = None


class Rules:
    """Arrays have a row for each seed. What they say of a row that is not in play is ignored."""

    most_turns = 1
    """An episode that wants more ends in a timeout. Each turn has `scene.episode_s`."""
    host = Host()

    with_operator: Exchange | None = None
    """The conversation that the operator holds between turns, if there is one."""

    def __init__(self, seeds: Sequence[int], scene: SceneSettings, arm: Arm) -> None:
        self.seeds, self.scene, self.arm = seeds, scene, arm
        self.layout = self.draw()  # as the present turn began

    @classmethod
    def shelf(cls, scene: SceneSettings, arm: Arm) -> Shelf:
        """What the physics is built with."""
        return shelf_for(arm)

    @classmethod
    def prepare(cls, scene: SceneSettings, arm: Arm) -> None:
        """Slow work, done once as a simulator starts."""

    def draw(self) -> Layout:
        return draw_layout(self.seeds, self.scene, self.arm)

    def begin_turn(self, layout: Layout, playing: Flags) -> None:
        """The arms are at home, and the cartons as the turn before left them."""
        self.layout = layout
        self.verifier = Verifier(layout, self.scene.episode_s, self.arm)

    def briefing(self) -> tuple[Columns, Columns]:
        """The `task` and `objects` topics of this turn."""
        return briefing(self.layout)

    def hear(self, said: Said, playing: Flags) -> Outcomes:
        """Before anything moves. A row that has spoken must not be left `RUNNING`."""
        spoken = np.where(said.act == Act.REFUSE, Outcome.REFUSED, Outcome.AGAIN)
        return np.where(said.act == Act.NONE, Outcome.RUNNING, spoken)

    def judge(self, now: Snapshot, time_s: float, moving: Flags) -> Outcomes:
        """Called after every control step. `time_s` runs from the start of the turn."""
        return self.verifier.judge(now, time_s)

    def name(self, outcome: int) -> str:
        return Outcome(outcome).name.lower()

    def notes(self, row: int) -> dict[str, Any]:
        """More fields for the `Verdict` of an episode that has just ended."""
        return {}

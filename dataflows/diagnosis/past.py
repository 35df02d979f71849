"""What each node did while it was healthy, in constant space."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import BaseModel

from dataflows.diagnosis.circuit import Circuit, Stage
from dataflows.diagnosis.readings import Opening, Reading, Survey
from engine.core.model import Config
from engine.guard.kinematics import Floats

_KEPT = 64  # of each list
_RIDGE = 1e-10  # the variance of a number that is constant but for rounding
_SPARE_ROWS = 6  # beyond those that the fit could match whatever they held


@dataclass(frozen=True)
class Relation:
    """The least-squares line from a node's inputs and parameters to each number of its answer."""

    centre: Floats
    slopes: Floats
    mean: Floats
    scatter: Floats  # about the line

    def residuals(self, stage: Stage, opening: Opening) -> Floats:
        expected = self.mean + (_causes(stage, opening) - self.centre) @ self.slopes
        return opening.answer.values - expected


class Past(BaseModel):
    rounds: int = 0
    names: tuple[str, ...] = ()  # of the inputs, the parameters and the answer
    sums: list[list[float]] = []  # of each product of two of 1 and those
    openings_s: list[float] = []
    steps_s: list[float] = []
    jumps: list[float] = []
    has_lost: bool = False
    has_varied: bool = False  # its answer, from one row to another
    has_repeated: bool = False  # an answer, to other inputs
    answers: dict[str, tuple[str, str]] = {}  # a fingerprint -> those of its inputs and parameters
    settings: dict[str, Config] = {}  # the latest after each lineage, newest last
    seeds: tuple[int, ...] = ()  # some of the latest

    def setting_for(self, stage: Stage) -> Config:
        """One that it answered well, after the same nodes if it has ever followed those."""
        return self.settings.get(stage.lineage, next(reversed(self.settings.values()), {}))

    def relation(self, stage: Stage, opening: Opening) -> Relation | None:
        """None while too little is known, or of messages with other columns."""
        if self.names != _names(stage, opening) or not opening.answer.names:
            return None
        sums, split = np.array(self.sums), len(self.names) - len(opening.answer.names)
        count = sums[0, 0]
        mean = sums[0, 1:] / count
        cov = sums[1:, 1:] / count - np.outer(mean, mean)
        strengths, axes = np.linalg.eigh(cov[:split, :split])
        axes, strengths = axes[:, strengths > _RIDGE], strengths[strengths > _RIDGE]
        if (spare := count - len(strengths) - 1) < _SPARE_ROWS:
            return None
        shared = cov[:split, split:]
        slopes = (axes / strengths) @ (axes.T @ shared)
        variance = np.maximum(cov.diagonal()[split:], 0)
        left = np.maximum(variance - (slopes * shared).sum(axis=0), 0) * count / spare
        return Relation(mean[:split], slopes, mean[split:], np.sqrt(left))

    def note(self, stage: Stage, reading: Reading) -> None:
        """Remember its answers, healthy or not, each with what it was first given for."""
        if opening := reading.opening:
            self.answers.setdefault(opening.answer_print, (opening.given_print, stage.own))
        if reading.last_print:
            self.answers.setdefault(reading.last_print, ("", ""))
        self.answers = dict([*self.answers.items()][-_KEPT:])

    def learn(self, stage: Stage, reading: Reading) -> None:
        if not reading.sent:
            return
        self.rounds += 1
        self.openings_s = [*self.openings_s, *reading.openings_s][-_KEPT:]
        if later_s := reading.delays_s[1:]:
            self.steps_s = [*self.steps_s, float(np.median(later_s))][-_KEPT:]
            self.jumps = [*self.jumps, reading.jump][-_KEPT:]
        self.has_lost |= reading.lost > 0
        if opening := reading.opening:
            given, _ = self.answers.pop(opening.answer_print, (opening.given_print, ""))
            self.has_repeated |= given != opening.given_print
            self._add(stage, opening)
        self.note(stage, reading)

    def _add(self, stage: Stage, opening: Opening) -> None:
        rows = np.hstack([_causes(stage, opening), opening.answer.values])[opening.is_active]
        rows = np.insert(rows[np.isfinite(rows).all(axis=1)], 0, 1, axis=1)
        if len(rows):
            names, answers = _names(stage, opening), opening.answer.values
            self.has_varied |= bool((answers != answers[0]).any())
            earlier = np.array(self.sums) if names == self.names else 0
            self.names, self.sums = names, (earlier + rows.T @ rows).tolist()


class History(BaseModel):
    format: Literal[1] = 1
    pasts: dict[str, Past] = {}  # by the key of a stage
    steps_s: list[float] = []  # the environment's

    def of(self, stage: Stage) -> Past:
        return self.pasts.setdefault(stage.key, Past())

    def about(self, circuit: Circuit) -> "History":
        """A copy, of these nodes alone. Noting an answer in it leaves the original as it was."""
        pasts = {stage.key: self.of(stage) for stage in circuit.stages}
        copies = {k: p.model_copy(update={"answers": dict(p.answers)}) for k, p in pasts.items()}
        return History(pasts=copies, steps_s=self.steps_s)

    def learn(self, circuit: Circuit, surveys: list[Survey], seeds: tuple[int, ...]) -> None:
        """From a whole job that was healthy."""
        for stage in circuit.stages:
            past = self.of(stage)
            past.settings.pop(stage.lineage, None)
            past.settings[stage.lineage], past.seeds = stage.setting, seeds
            for each in surveys:
                past.learn(stage, each.readings[stage.node])
        self.steps_s = [*self.steps_s, *filter(None, (each.step_s for each in surveys))][-_KEPT:]


def _names(stage: Stage, opening: Opening) -> tuple[str, ...]:
    return *opening.given.names, *stage.scaled, *opening.answer.names


def _causes(stage: Stage, opening: Opening) -> Floats:
    given = opening.given.values
    return np.hstack([given, np.tile([*stage.scaled.values()], (len(given), 1))])

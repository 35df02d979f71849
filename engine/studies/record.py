"""What a study found, small enough to commit and cite."""

from enum import StrEnum
from typing import Literal

from engine.core.model import Record
from engine.studies.design import Design, Rule, Slot


class Verdict(StrEnum):
    SUPPORTED = "supported"
    REFUTED = "refuted"
    UNDECIDED = "undecided"


class Level(StrEnum):
    OBSERVATION = "observation"
    REPLICATED = "replicated"
    TREATMENT = "treatment"
    TRANSFER = "transfer"


class Cell(Record):
    setting: str
    seed: int
    arm: str
    status: str  # of its campaign
    head: str  # of its journal
    audit: str
    reasons: tuple[str, ...] = ()  # why it is not admissible
    excluded: Rule | None = None
    values: dict[str, float]  # by measure
    failed: tuple[str, ...] = ()  # the measures that it gave no figure for, and counts as failing
    skill: str | None = None  # the hash of the card that it started from
    code: str = ""  # what the operator knew its arm as, in a blind session
    models: tuple[str, ...] = ()  # that answered, as they named themselves
    revisions: tuple[str, ...] = ()

    @property
    def slot(self) -> Slot:
        return Slot(self.setting, self.seed, self.arm)

    @property
    def is_admissible(self) -> bool:
        return self.audit == "admissible"


class EarlierRun(Record):
    """A campaign that filled a library. No outcome counts its cost."""

    name: str
    status: str
    head: str
    audit: str
    episodes: int
    registered: bool


class Effect(Record):
    """Of an arm against the control. None is a figure that is unknown or unbounded."""

    measure: str
    scale: Literal["difference", "ratio"]
    of: Literal["mean", "median"]  # over pairs
    pairs: int
    estimate: float | None
    low: float | None
    high: float | None
    risk: float  # that the interval misses
    higher: int  # pairs in which the arm was
    lower: int
    arm_mean: float | None
    control_mean: float | None


class Comparison(Record):
    setting: str
    arm: str
    verdict: Verdict
    level: Level
    why: str
    primary: Effect
    secondary: tuple[Effect, ...]


class Finding(Record):
    verdict: Verdict
    level: Level
    seeds: int  # that had run at this look
    stopped_early: bool
    comparisons: tuple[Comparison, ...]


class StudyRecord(Finding):
    format: Literal[1] = 1
    name: str
    frozen: str  # the hash of the file, its profiles and their sources
    replicate: str
    design: Design
    differences: dict[str, tuple[str, ...]]  # arm -> the keys in which it is not the control
    cells: tuple[Cell, ...]  # in the order in which they ran
    earlier: tuple[EarlierRun, ...] = ()

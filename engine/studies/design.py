"""A study's file: all that is fixed before its first campaign runs."""

import random
import re
from collections.abc import Callable, Iterator, Sequence
from enum import StrEnum
from functools import reduce
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import Field

from engine.core.errors import BadInputError
from engine.core.model import Record
from engine.core.overlay import Table
from engine.core.problems import Place, refusal, suggest, validate
from engine.core.profile import read_toml
from engine.studies.outcomes import Outcome, Primary

ONLY_SETTING = "main"

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,39}")
_LARGEST_SEED = 2**62 - 1  # an earlier campaign's lies above


class Rule(StrEnum):
    """Why a cell may be excluded."""

    INADMISSIBLE = "inadmissible"
    UNATTESTED = "unattested"
    BLOCKED = "blocked"
    INTERRUPTED = "interrupted"
    OUTAGE = "outage"  # the one that applies unasked


class Layer(Record):
    """A profile, or changes to one."""

    profile: str | None = Field(default=None, min_length=1)
    set: dict[str, Any] = {}
    unset: tuple[str, ...] = ()


class Arm(Layer):
    planner: str | None = None
    skills: Literal["kept", "wiped"] = "wiped"
    faults: tuple[str, ...] = ()  # as `--fault` takes them


class Setting(Layer):
    arm: str | None = None  # the robot's, as `--arm` takes it


class Earlier(Layer):
    """The campaign whose skill an arm keeps."""

    planner: str = "surrogate"
    shared: bool = False  # one for the whole study, in place of one for each seed


class Yardstick(Layer):
    episodes: int = Field(ge=1, le=100_000)


class Slot(NamedTuple):
    """One campaign's place in a study."""

    setting: str
    seed: int
    arm: str

    def __str__(self) -> str:
        return f"{self.setting}/seed_{self.seed}/{self.arm}"


class Design(Layer):
    format: Literal[1] = 1
    name: str
    question: str = Field(min_length=1)
    hypothesis: str = Field(min_length=1)
    note: str = ""
    planner: str = "surrogate"
    rig: str | None = None
    varies: str = Field(min_length=1)
    entails: tuple[str, ...] = ()
    control: str
    arms: dict[str, Arm]
    settings: dict[str, Setting] = {ONLY_SETTING: Setting()}
    seeds: tuple[int, ...]
    looks: tuple[int, ...] = ()
    risk: float = Field(default=0.05, ge=1e-6, le=0.2)
    exclude: tuple[Rule, ...] = ()
    budget: dict[str, Any] = {}
    primary: Primary
    secondary: tuple[Outcome, ...] = ()
    earlier: Earlier | None = None
    yardstick: Yardstick | None = None

    @property
    def outcomes(self) -> tuple[Outcome, ...]:
        return (self.primary, *self.secondary)

    @property
    def measures_motion(self) -> bool:
        return any(outcome.source == "motion" for outcome in self.outcomes)

    @property
    def all_looks(self) -> tuple[int, ...]:
        """How many seeds have run at each. The end is always one."""
        return tuple(sorted({*self.looks, len(self.seeds)}))

    @property
    def contrasts(self) -> list[tuple[str, str]]:
        """The setting and the arm of each comparison with the control."""
        return [(s, arm) for s in self.settings for arm in self.arms if arm != self.control]

    def block(self, seed: int, digest: str) -> list[Slot]:
        """One seed's cells, in an order that the frozen hash fixes."""
        slots = [Slot(setting, seed, arm) for setting in self.settings for arm in self.arms]
        random.Random(f"{digest}:{seed}").shuffle(slots)
        return slots


def changes_of(*layers: Layer) -> Table:
    """As `load_profile` takes them. A later layer wins."""
    changes: Table = {}
    for layer in layers:
        for key in layer.unset:
            changes = merged(changes, nested(key, None))
        changes = merged(changes, layer.set)
    return changes


def nested(key: str, value: Any) -> Table:
    first, *rest = key.split(".")
    return {first: reduce(lambda inner, part: {part: inner}, reversed(rest), value)}


def merged(base: Table, over: Table) -> Table:
    """Unlike `overlaid`, it keeps a None, which has yet to remove its key from the file."""
    both = (k for k in over if isinstance(over[k], dict) and isinstance(base.get(k), dict))
    return base | over | {key: merged(base[key], over[key]) for key in both}


def with_planners(design: Design, given: Sequence[str], located: Callable[[str], str]) -> Design:
    """Each is `PLANNER` or `ARM=PLANNER`, as `--planner` takes it. Raises `BadInputError`."""
    chosen: dict[str, str] = {}
    for text in given:
        name, equals, planner = text.partition("=")
        name, planner = (name, planner) if equals and _NAME.fullmatch(name) else ("", text)
        if not name and design.varies == "planner":
            name, *more = (each for each in design.arms if each != design.control)
            if more:
                raise BadInputError(f"--planner {text}: say whose it is, as in {name}={text}")
        if name and name not in design.arms:
            raise BadInputError(f"--planner {text}: no such arm; {suggest(name, design.arms)}")
        if name in chosen or not planner:
            raise BadInputError(f"--planner {text}: give one planner for {name or 'the study'}")
        chosen[name] = located(planner)
    arms: dict[str, Arm] = {}
    control = design.control
    for name, arm in design.arms.items():
        new, planner = name, chosen.get(name) or chosen.get("", "")
        if planner and name == (arm.planner or design.planner):  # its name would mislead
            new = name_for(planner) if name_for(planner) not in {*design.arms, *arms} else name
        arms[new] = arm.model_copy(update={"planner": planner}) if planner else arm
        control = new if name == design.control else control
    update = {"arms": arms, "control": control, "planner": chosen.get("", design.planner)}
    return design.model_copy(update=update)


def name_for(planner: str) -> str:
    """Fit for an arm or a folder."""
    return "-".join(re.findall(r"[A-Za-z0-9]+", Path(planner).name))[-40:].lstrip("-") or "given"


def is_study(given: str) -> bool:
    try:
        return bool({"question", "varies", "primary"} & read_toml(Path(given), "study").keys())
    except BadInputError:
        return False


def load_design(path: Path) -> Design:
    """Raises `BadInputError`, with one line for each problem."""
    design, problems = validate(Design, read_toml(path, "study"))
    if design:
        problems |= dict(_problems(design))
    if design is None or problems:
        raise refusal(path, problems)
    return design


def _problems(design: Design) -> Iterator[tuple[Place, str]]:
    names: dict[Place, str] = {("name",): design.name}
    names |= {("arms", name): name for name in design.arms}
    names |= {("settings", name): name for name in design.settings}
    for place, name in names.items():
        if not _NAME.fullmatch(name):
            yield place, "a name is up to 40 letters, digits, - and _; rename it"
    if len(design.arms) < 2:
        yield ("arms",), "a study compares at least two; add an [arms.NAME] table"
    if not design.settings:
        yield ("settings",), "is empty; add a [settings.NAME] table, or remove it"
    if design.control not in design.arms:
        yield ("control",), f"names no arm; {suggest(design.control, design.arms)}"
    seeds = design.seeds
    if not seeds or len(set(seeds)) < len(seeds) or not all(0 <= s <= _LARGEST_SEED for s in seeds):
        yield ("seeds",), "list different whole numbers from 0, one for each replicate"
    if not all(1 <= look <= len(seeds) for look in design.looks):
        yield ("looks",), f"each is a number of seeds; use values from 1 to {len(seeds)}"
    keeps = any(arm.skills == "kept" for arm in design.arms.values())
    if keeps and not design.earlier:
        yield ("earlier",), "is missing, and an arm keeps skills; say which campaign makes them"
    if design.earlier and not keeps:
        yield ("earlier",), 'no arm has skills = "kept"; set that in one, or remove this table'
    measures = [outcome.measure for outcome in design.outcomes]
    if len(set(measures)) < len(measures):
        yield ("secondary",), "a measure is listed twice; remove the repeat"
    if any(outcome.source == "yardstick" for outcome in design.outcomes) != bool(design.yardstick):
        yield ("yardstick",), "goes with an outcome such as yardstick.success_rate; give both"

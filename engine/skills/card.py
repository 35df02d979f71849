"""What the library keeps: cards, attempts at them, decisions on them and their reuses."""

import hashlib
import json
from typing import Any, Literal

from pydantic import AwareDatetime

from engine.core.contract import Perception
from engine.core.model import Config, Record
from engine.core.observation import Fault, Metric
from engine.core.rig import Venue


def digest(data: object) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()


class Scope(Record):
    """A skill is offered only to campaigns that have the same."""

    task: str
    robot: str
    perception: Perception


class CardNode(Record):
    id: str
    name: str  # in the registry, or else an untyped node's path
    manifest: str | None  # the file of a user's; a built-in one is found by its name
    programs: tuple[str, ...]  # the files that an untyped node names
    is_trusted: bool
    is_motion: bool
    inputs: dict[str, str]
    args: str
    env: Config
    params: Config
    hashes: dict[str, str]


class Conditions(Record):
    simulator: str
    scene: dict[str, Any]
    guard: dict[str, Any]
    files: dict[str, str] = {}  # the hashes of a user's own arm and task

    def differences(self, other: "Conditions") -> list[str]:
        """The keys, as a profile spells them."""
        tables = (("scene", self.scene, other.scene), ("guard", self.guard, other.guard))
        keys = [f"{name}.{k}" for name, a, b in tables for k in a | b if a.get(k) != b.get(k)]
        keys += [k for k in self.files | other.files if self.files.get(k) != other.files.get(k)]
        return keys + ["simulator.node"] * (self.simulator != other.simulator)


class Subject(Scope):
    """All that is evaluated, and so all that an approval covers."""

    venue: Venue = Venue.SIMULATION
    nodes: tuple[CardNode, ...]  # the skill
    rest: tuple[CardNode, ...]  # of the graph that it is measured in
    conditions: Conditions

    @property
    def graph(self) -> tuple[CardNode, ...]:
        return self.nodes + self.rest

    @property
    def is_motion(self) -> bool:
        return any(node.is_motion for node in self.nodes)

    @property
    def subject_hash(self) -> str:
        fields = set(Subject.model_fields)
        return digest(self.model_dump(mode="json", include=fields, exclude_defaults=True))

    @property
    def code_hash(self) -> str:
        """What attempts are counted by. No name, parameter, scene or choice of nodes changes it."""
        code = {sha for node in self.graph if not node.is_trusted for sha in node.hashes.values()}
        return digest([self.task, self.robot, sorted(code)])

    def is_for(self, scope: Scope) -> bool:
        return all(getattr(self, key) == getattr(scope, key) for key in Scope.model_fields)


class Origin(Record):
    """What it takes to evaluate it again."""

    profile: str  # a built-in name or a path
    folders: tuple[str, ...]  # of the user's nodes
    config: Config
    run: str | None = None
    arm: str | None = None  # what `--arm` would take, if one was chosen


class Figures(Record):
    episodes: int
    successes: int
    interval: tuple[float, float]  # of the success rate; each end is wrong with at most `risk`
    risk: float
    floor: float
    metrics: dict[str, Metric]
    failures: dict[str, int]
    fault: Fault | None = None


class Signed(Record):
    format: Literal[1] = 1
    name: str
    by: str
    time: AwareDatetime


class Card(Figures, Subject, Signed):
    attempt: int
    origin: Origin
    seeds: tuple[int, ...]


class Attempt(Signed):
    number: int  # one more than the attempts on this code that had not passed
    config: Config
    refreshes: str | None = None  # the hash of the card that it checks again
    figures: Figures | None = None  # None while it runs, or if it was cut short
    shortfall: str = "it did not finish"

    @property
    def passed(self) -> bool:
        return not self.shortfall


class Decision(Signed):
    subject_hash: str
    approved: bool
    reason: str = ""


class Use(Signed):
    card_hash: str
    run: str

"""A profile: what may change, what counts as success, and what may be spent."""

import math
import operator
import re
from collections.abc import Callable, Mapping
from enum import StrEnum
from itertools import combinations, product
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_serializer, model_validator

from engine.core.code import Code, is_version
from engine.core.consulting import ModelSettings
from engine.core.model import Config, Record, Value, spell
from engine.core.rig import Venue

SUCCESS_RATE, CLAMPED_RATE = "success_rate", "clamped_rate"
"""What every rig's runner reports, and all that a task's does."""

REPRODUCE = "benchside:reproduce"
"""The command of a profile that `benchside reproduce` wrote. Its one argument is the plan."""

PLAN_GATE, DOWNLOAD_GATE = "plan:", "download:"
"""How the subjects of a reproduction's gates begin."""

NO_NODE = "none"
"""The value of a slot on a topic while no node is inserted there."""

_CRITERION = re.compile(
    r"\s*([^\s<>=]+)\s*(<=|>=|<|>)\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*", re.ASCII
)
_COMPARE = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt}
_LARGEST_BOUND = 1e15  # whole numbers beyond this are not exact as floats


def _same(a: Value, b: Value) -> bool:
    """Equality, except that true is not 1."""
    return a == b and isinstance(a, bool) == isinstance(b, bool)


class Param(Record):
    # `default` follows the fields that its validator reads.
    range: tuple[int | float, int | float] | None = None
    choices: tuple[Value, ...] | None = None
    default: Value
    log: bool = False
    aliases: tuple[str, ...] = ()
    raises: tuple[str, ...] = ()
    lowers: tuple[str, ...] = ()
    flag: str | None = Field(default=None, min_length=1)  # a program's own spelling
    false_flag: str | None = Field(default=None, min_length=1)
    node: str | None = None  # the dataflow node that receives it
    param: str | None = None  # its name at that node: as a parameter,
    env: str | None = None  # as an environment variable,
    arg: str | None = None  # or as an option
    # Its values name nodes. They replace the node of this id or, given a topic, are inserted on it
    # with the parameter's name as their id.
    slot: str | None = Field(default=None, min_length=1)
    # For a slot, by node: the failure classes, clamp reasons and metrics that it may help with.
    helps: dict[str, tuple[str, ...]] = {}
    # It has an effect only while one of these slots has one, and holds one of these nodes.
    when: dict[str, tuple[str, ...]] = {}
    is_code: bool = False  # its values are versions of the code, of which more may be written

    @property
    def options(self) -> tuple[Value, ...]:
        """The values of a parameter that has no range."""
        return self.choices or (False, True)

    @property
    def whole(self) -> bool:
        return self.range is not None and isinstance(self.default, int)

    @property
    def size(self) -> float:
        """How many values it allows."""
        if self.range is None:
            return len(self.options)
        return math.floor(self.range[1]) - math.ceil(self.range[0]) + 1 if self.whole else math.inf

    @property
    def domain(self) -> str:
        """The allowed values, in words."""
        if self.is_code:
            return "original, or a version that the run has written"
        if self.range is None:
            return "one of " + ", ".join(map(spell, self.options))
        noun = "a whole number" if self.whole else "a number"
        return f"{noun} from {spell(self.range[0])} to {spell(self.range[1])}"

    def allows(self, value: Value) -> bool:
        if self.is_code:
            return is_version(value)
        if self.range is None:
            return any(_same(value, option) for option in self.options)
        if isinstance(value, bool | str) or (self.whole and isinstance(value, float)):
            return False
        return self.range[0] <= value <= self.range[1]

    @field_validator("range")
    @classmethod
    def _rises(cls, span: tuple[float, float] | None) -> tuple[float, float] | None:
        if span and max(map(abs, span)) > _LARGEST_BOUND:
            raise ValueError(f"is too wide; keep both ends within ±{_LARGEST_BOUND:g}")
        if span and span[0] >= span[1]:
            raise ValueError("write [low, high] with low below high; for one value use choices")
        return span

    @field_validator("choices")
    @classmethod
    def _distinct(cls, choices: tuple[Value, ...] | None) -> tuple[Value, ...] | None:
        if choices == ():
            raise ValueError("is empty; list at least one value")
        if choices and len({(isinstance(c, bool), c) for c in choices}) < len(choices):
            raise ValueError("lists a value twice; remove the repeat")
        return choices

    @field_validator("default")
    @classmethod
    def _in_domain(cls, default: Value, info: ValidationInfo) -> Value:
        if span := info.data.get("range"):
            if isinstance(default, bool | str):
                raise ValueError(f"{spell(default)} is not a number; write one, or use choices")
            if not span[0] <= default <= span[1]:
                raise ValueError(
                    f"{spell(default)} is outside the range {list(span)}; "
                    "move it inside, or widen the range"
                )
            return float(default) if any(isinstance(end, float) for end in span) else default
        choices = info.data.get("choices")
        if choices and not any(_same(default, choice) for choice in choices):
            listed = ", ".join(map(spell, choices))
            raise ValueError(f"{spell(default)} is not among the choices; use one of {listed}")
        return default

    @model_validator(mode="after")
    def _one_domain(self) -> Self:
        if self.range and self.choices:
            raise ValueError("has both range and choices; keep one")
        if not (self.range or self.choices or isinstance(self.default, bool)):
            raise ValueError("has neither range nor choices; add range = [low, high] or choices")
        if self.log and (self.range is None or self.range[0] <= 0):
            raise ValueError("log = true needs a range above 0; raise its low end, or remove log")
        if both := [metric for metric in self.raises if metric in self.lowers]:
            raise ValueError(f"both raises and lowers {both[0]}; keep one hint")
        return self


def has_effect(params: Mapping[str, Param], name: str, config: Config) -> bool:
    when = params[name].when
    return not when or any(
        config.get(slot) in nodes and has_effect(params, slot, config)
        for slot, nodes in when.items()
    )


def effective(params: Mapping[str, Param], config: Config) -> Config:
    """With the default for whatever the chosen nodes do not take, so that equals look alike."""
    idle = (name for name in config if name in params and not has_effect(params, name, config))
    return config | {name: params[name].default for name in idle}


_KNOWN: dict[str, "Criterion"] = {}


class Criterion(Record):
    """Written, and stored, as text such as "success_rate >= 0.95"."""

    metric: str
    op: Literal["<=", ">=", "<", ">"]
    limit: float

    def __str__(self) -> str:
        return f"{self.metric} {self.op} {repr(self.limit).removesuffix('.0')}"

    @property
    def sign(self) -> int:
        """1 where larger values are better, -1 where smaller ones are."""
        return 1 if self.op.startswith(">") else -1

    def holds(self, value: float) -> bool:
        return bool(_COMPARE[self.op](value, self.limit))

    @model_validator(mode="wrap")
    @classmethod
    def _share(cls, written: Any, build: Callable[[Any], "Criterion"]) -> "Criterion":
        """A journal repeats the same few criteria in every evaluation."""
        if not isinstance(written, str):
            return build(cls._parse(written))
        if written not in _KNOWN:
            _KNOWN[written] = build(cls._parse(written))
        return _KNOWN[written]

    @classmethod
    def _parse(cls, written: Any) -> Any:
        if isinstance(written, dict | Criterion):
            return written
        if not isinstance(written, str) or not (match := _CRITERION.fullmatch(written)):
            raise ValueError(
                f"{spell(written)} is not a criterion; write a metric, one of <= >= < >, "
                'and a number, such as "success_rate >= 0.95"'
            )
        return {"metric": match[1], "op": match[2], "limit": float(match[3])}

    @model_serializer
    def _write(self) -> str:
        return str(self)


class Goal(Record):
    constraints: tuple[Criterion, ...] = ()
    targets: tuple[Criterion, ...] = ()
    maximize: str | None = None
    minimize: str | None = None

    @property
    def criteria(self) -> tuple[Criterion, ...]:
        return self.constraints + self.targets

    @property
    def objective(self) -> tuple[str, int] | None:
        """The metric to keep improving, with 1 to raise it or -1 to lower it."""
        if self.maximize:
            return self.maximize, 1
        return (self.minimize, -1) if self.minimize else None

    @property
    def metrics(self) -> tuple[str, ...]:
        """Every metric that it names."""
        named = [criterion.metric for criterion in self.criteria]
        return tuple(dict.fromkeys(filter(None, (*named, self.maximize, self.minimize))))

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        if not self.criteria:
            raise ValueError('has no criterion; add one, such as targets = ["success_rate >= 0.9"]')
        if self.maximize and self.minimize:
            raise ValueError("has both maximize and minimize; keep one")
        for a, b in combinations(self.criteria, 2):
            opposed = a.metric == b.metric and a.sign != b.sign
            if opposed and not (a.holds(b.limit) and b.holds(a.limit)):
                raise ValueError(f'"{a}" and "{b}" cannot both hold; change or remove one')
        return self


class Budget(Record):
    experiments: int = Field(default=20, ge=1, le=100_000)
    no_progress: int = Field(default=6, ge=1, le=100_000)
    minutes: float = Field(default=30, gt=0, le=525_600)


class Traces(Record):
    cap_mb: float = Field(default=2000, gt=0, le=1e9)  # of a run's recorded topics

    @property
    def cap_bytes(self) -> int:
        return round(self.cap_mb * 1e6)


class Verify(Record):
    command: tuple[str, ...] | None = None  # by default, the runner's
    repeats: int = Field(default=5, ge=1, le=10_000)  # a program's runs in one attempt
    deterministic: bool = False
    attempts: int | None = Field(default=None, ge=1, le=100)
    episodes: int | None = Field(default=None, ge=1, le=10_000)  # of a task's one attempt
    held_out: tuple[str, ...] = ()  # a program's files, folders and globs: frozen, never copied


class Selection(StrEnum):
    """Which results may take the incumbent's place."""

    OBJECTIVE = "objective"  # those that are better on it
    RANDOM = "random"
    NONE = "none"  # all of them


class Cause(StrEnum):
    """What can be wrong with a proposal's values, whoever makes it."""

    UNKNOWN_PARAMETER = "unknown_parameter"
    OUT_OF_RANGE = "out_of_range"
    UNKNOWN_CHOICE = "unknown_choice"
    CONFLICTING_VALUES = "conflicting_values"
    TOO_MANY_CHANGES = "too_many_changes"
    NO_CHANGE = "no_change"


class Search(Record):
    planner: Literal["surrogate", "random", "mutator"] = "surrogate"  # without `--planner`
    mutate: bool = True  # or else the mutator offers its parent as it is
    max_changes: int | None = Field(default=None, ge=1)  # parameters, from the parent
    selection: Selection | None = None  # with it, there is one incumbent, and only it is verified
    rollback: bool = False  # of a selected result that is worse than the incumbent on a target
    causes: dict[Cause, Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,59}$")]] = {}  # renamed


class Task(Record):
    """Work with no simulator: the operator sets the scene, and says whether it succeeded."""

    instruction: str = Field(min_length=1)
    episode_s: float = Field(gt=0, le=3600)
    start_rad: tuple[float, ...] | None = None  # by default, the arm's home pose
    reset: str = Field(default="Set the scene for the next episode.", min_length=1)
    candidates: int | None = Field(default=None, ge=1, le=12)
    blind: str = ""  # set by a study: the file that says which policy each code stands for


class GatePoint(StrEnum):
    EXPERIMENT = "experiment"
    VERIFICATION = "verification"


class Gates(Record):
    before: tuple[GatePoint, ...] = ()


class Perception(StrEnum):
    """What the nodes may know of the scene, from least to most."""

    RGB_DEPTH = "rgb-depth"
    SEGMENTATION_DEPTH = "segmentation-depth"
    TRUE_POSES = "true-poses"

    def admits(self, level: "Perception | None") -> bool:
        return level is None or list(Perception).index(level) <= list(Perception).index(self)


class Nodes(Record):
    folders: tuple[str, ...] | None = None  # by default `nodes`, beside the profile
    perception: Perception = Perception.TRUE_POSES
    slots: tuple[str, ...] = ()  # ids of nodes that may be swapped, and topics that may be filtered
    among: dict[str, tuple[str, ...]] = {}  # by slot; by default, every node that fits


class RunnerKind(StrEnum):
    BENCH = "bench"  # a graph around our simulator, which stays warm
    COMMAND = "command"
    GRAPH = "graph"  # anyone's dora graph, started afresh for each run
    TASK = "task"  # a graph around a rig, with no simulator


class RunnerSpec(Record):
    """Paths are relative to the profile's folder."""

    command: tuple[str, ...] | None = None
    dataflow: str | None = Field(default=None, min_length=1)
    compose: bool = False  # in place of a dataflow
    episodes: int | None = Field(default=None, ge=1, le=100_000)  # per experiment
    rig_episodes: int | None = Field(default=None, ge=1, le=1000)  # scored ones, in all
    timeout_s: float = Field(default=120, gt=0, le=604_800)  # for a bench's episodes, or one run
    args: Literal["flags", "hydra", "env"] = "flags"
    metrics_file: str | None = Field(default=None, min_length=1)
    metrics_pattern: str | None = Field(default=None, min_length=1)
    cwd: str | None = Field(default=None, min_length=1)
    env: dict[str, Value] = {}
    secrets: tuple[str, ...] = ()  # variables and options that are secret, whatever their names
    parallel: int = Field(default=1, ge=1, le=256)
    sources: tuple[str, ...] | None = None
    metrics_topic: str | None = Field(default=None, min_length=1)
    until: str | float | None = None
    moves_hardware: bool | None = None

    @property
    def kind(self) -> RunnerKind:
        """By this table alone. `Profile.kind` also tells a task from the bench."""
        if self.command is not None:
            return RunnerKind.COMMAND
        foreign = (self.moves_hardware, self.metrics_topic, self.until)
        return RunnerKind.BENCH if foreign == (None, None, None) else RunnerKind.GRAPH


class Profile(Record):
    name: str = Field(min_length=1)
    description: str = ""
    caveat: str = ""  # what its results do not show; it goes wherever they do
    runner: RunnerSpec
    params: dict[str, Param] = {}
    goal: Goal
    budget: Budget = Budget()
    search: Search = Search()
    verify: Verify | None = None
    gates: Gates = Gates()
    traces: Traces = Traces()
    task: Task | None = None
    nodes: Nodes = Nodes()
    code: Code | None = None
    model: ModelSettings = ModelSettings()
    # The runner owns the meaning of these tables, and checks them.
    scene: dict[str, Any] = {}
    guard: dict[str, Any] = {}
    simulator: dict[str, Any] = {}
    # Never in a file: the graph that `runner.compose` gave, and the nodes that it chose from.
    composed: dict[str, Any] = {}
    composed_from: tuple[str, ...] = ()
    arm_given: str = ""  # nor this: what `--arm` named, as `simulator.arm` spells it
    changes: dict[str, Any] = {}  # nor these: what a study laid over the file. None removes a key

    @property
    def defaults(self) -> Config:
        return {name: param.default for name, param in self.params.items()}

    @property
    def editable(self) -> tuple[str, ...]:
        """The files that an agent may change."""
        return self.code.files if self.code and self.code.edits else ()

    @property
    def kind(self) -> RunnerKind:
        return RunnerKind.TASK if self.task and not self.is_program else self.runner.kind

    @property
    def venue(self) -> Venue | None:
        """Of its experiments. A task's is its rig's, and another program's is not known."""
        if self.runner.moves_hardware:
            return Venue.HARDWARE
        return Venue.SIMULATION if self.kind is RunnerKind.BENCH else None

    @property
    def size(self) -> float:
        """How many configurations it allows."""
        params = self.params
        deciding = {slot: params[slot].options for param in params.values() for slot in param.when}
        rest = [name for name in params if name not in deciding]
        choices = (dict(zip(deciding, row, strict=True)) for row in product(*deciding.values()))
        return sum(
            math.prod(params[name].size for name in rest if has_effect(params, name, chosen))
            for chosen in choices
            if effective(params, chosen) == chosen
        )

    @property
    def has_slots(self) -> bool:
        """Whether the registry has a say in its parameters."""
        slots = (param.slot for param in self.params.values())
        return self.runner.compose or bool(self.nodes.slots) or any(slots)

    @property
    def talks_to_operator(self) -> bool:
        return self.scene.get("person") == "operator"

    @property
    def rig_episodes(self) -> int:
        return self.runner.rig_episodes or (36 if self.task else 5)

    @property
    def is_program(self) -> bool:
        """Whether each seed is one run of a program, as opposed to an episode at the bench."""
        return self.runner.kind is not RunnerKind.BENCH

    @property
    def is_reproduction(self) -> bool:
        return (self.runner.command or ())[:1] == (REPRODUCE,)

    @property
    def unit(self) -> str:
        """What one seed gives."""
        return "run" if self.is_program else "episode"

    @property
    def episodes(self) -> int:
        """Seeds in each experiment."""
        return self.runner.episodes or (1 if self.is_program or self.task else 128)

    @property
    def attempts(self) -> int:
        """Tries at verification. A fixed test set is scored once."""
        verify = self.verify or Verify()
        return verify.attempts or (1 if verify.deterministic or self.task else 3)

    @property
    def repeats_itself(self) -> bool:
        """Whether another seed is declared to change nothing in the runner's own figures."""
        return self.verify is not None and self.verify.deterministic and not self.verify.command

    @property
    def gate_points(self) -> tuple[GatePoint, ...]:
        """No guard bounds a program that moves hardware, so none of its runs starts unasked."""
        return tuple(GatePoint) if self.runner.moves_hardware else self.gates.before

    def allows(self, config: Config) -> bool:
        """Whether it gives each parameter, and nothing else, an allowed value."""
        return config.keys() == self.params.keys() and all(
            self.params[name].allows(value) for name, value in config.items()
        )

    def is_exact(self, seeds: int) -> bool:
        """Whether a check on this many seeds goes by observed values, and not by bounds."""
        return seeds == 1 and self.verify is not None and self.verify.deterministic

"""What a runner saw when it ran one configuration."""

from enum import StrEnum

from engine.core.model import Config, Record

CAMERA = "camera"
"""In `Observation.judged_by`."""


class MetricKind(StrEnum):
    RATE = "rate"  # the share of `n` episodes in which something happened
    MEAN = "mean"  # of `n` samples, whose standard deviation is `sd`
    COUNT = "count"  # a total over `n` episodes; it is judged as observed, and pools by adding


class Metric(Record):
    value: float
    kind: MetricKind
    n: int
    sd: float = 0.0
    dof: int = 0  # of `sd`, where that was learned from other configurations' repeats too

    @property
    def freedom(self) -> int:
        """The degrees of freedom behind `sd`. With none, the noise is unknown."""
        return self.dof or max(self.n - 1, 0)


class FaultKind(StrEnum):
    NODE_CRASH = "node_crash"
    NODE_HANG = "node_hang"
    NODE_DEGRADED = "node_degraded"  # it still answers, but not as it used to
    SWAP_FAILED = "swap_failed"  # a node that the configuration chose did not prove itself ready
    TIMEOUT = "experiment_timeout"
    OUT_OF_MEMORY = "out_of_memory"
    SCHEMA_ERROR = "schema_error"  # the program does not know an option, whatever its value
    TOOL_ERROR = "tool_error"  # any other exit with an error
    MISSING_METRICS = "missing_metrics"  # absent or stale
    INVALID_METRICS = "invalid_metrics"  # not a finite number
    MISSING_DATA = "missing_data"  # or a missing library
    SANDBOX_VIOLATION = "sandbox_violation"  # confined code reached for what is kept from it


class Symptom(StrEnum):
    """What shows that a node is to blame, and not the configuration."""

    SILENT = "silent"  # it owed an answer, and gave none
    ENDED = "ended"  # its process failed while the traces show it owing nothing
    LAG = "lag"
    DROP = "drop"
    STALE = "stale"
    BIAS = "bias"


class Repair(Record):
    """Spellings that the program lists, in place of those that it refused."""

    flags: dict[str, str]  # parameter -> spelling, as `Job.flags` takes them
    said: str  # such as "--learning-rate → --lr"


class Fault(Record):
    """The machinery failed, as opposed to the robot failing at its task."""

    kind: FaultKind
    node: str | None = None
    detail: str
    repair: Repair | None = None  # of a schema error, where there is exactly one
    refused: Config = {}  # values that the program said it does not accept, or a retired node
    symptom: Symptom | None = None
    alternatives: tuple[Config, ...] = ()  # for the node's slot, each of which validates
    swap: Config = {}  # the one that takes its place from now on


class Swap(Record):
    """One node's change in a running graph. A restart has the same `old` and `new`."""

    node: str
    old: str  # a name in the registry, the path of an untyped node, or "none"
    new: str
    seconds: float  # nodes that change together share this, and succeed or fail together
    failure: str = ""  # why it was rolled back


class ClampSummary(Record):
    """Every clamp of one reason on one joint or axis, with the largest as the example."""

    reason: str
    subject: str
    count: int
    asked: float | None  # None where the command held no number: NaN, malformed or stale
    allowed: float | None
    unit: str


class Dispute(Record):
    """An episode on which the camera verifier abstained, or contradicted a simulator's truth."""

    seed: int
    outcome: str
    truth: str
    reason: str  # the camera verifier's


class Observation(Record):
    """Episodes that a fault cut short stay in `episodes`, and in `failures` under its kind."""

    episodes: int
    metrics: dict[str, Metric]  # a mean over no samples is absent
    failures: dict[str, int] = {}
    clamps: tuple[ClampSummary, ...] = ()
    fault: Fault | None = None
    halted: bool = False  # a stop cut it short, so it says nothing about the configuration
    edited: bool = False  # halted, with its figures discarded: a frozen file changed as it ran
    withdrawn: bool = False  # on a rig: halted by a pause, before anything moved
    sim_seconds: float = 0.0
    wall_seconds: float = 0.0  # first reset to last verdict
    held_s: float = 0.0  # of which, without a lease, frozen, or waiting for the operator
    peak_memory_mb: float = 0.0  # 0 where it was not measured
    traces: dict[str, str] = {}  # path within the job's folder -> SHA-256
    saved: int = 0  # episodes left unrun, because it was clearly losing
    stages: tuple[dict[str, Metric], ...] = ()  # the figures so far, at each earlier look
    injected: str = ""  # the class that `--fault` put here; the figures are then no measurement
    judged_by: str = ""  # `CAMERA`; or on a rig, the operator or the emulator
    grounds: str = ""  # on a rig: what the camera verifier said, or why the policy refused
    truth: str = ""  # on an emulator, where the camera verifier was asked
    disputes: tuple[Dispute, ...] = ()
    swaps: tuple[Swap, ...] = ()  # since the job before; their time is not in `wall_seconds`

    @property
    def whole(self) -> bool:
        return not (self.halted or self.fault)

    @property
    def is_degraded(self) -> bool:
        return not self.halted and self.fault is not None and self.fault.symptom is not None

    @property
    def void(self) -> bool:
        """Whether it says nothing about the configuration, and so costs no budget."""
        blameless = (FaultKind.SCHEMA_ERROR, FaultKind.MISSING_DATA)
        is_blameless = self.fault is not None and self.fault.kind in blameless
        return self.halted or is_blameless or self.is_degraded

    @property
    def successes(self) -> int:
        return self.episodes - sum(self.failures.values())

    @property
    def values(self) -> dict[str, float]:
        return {name: metric.value for name, metric in self.metrics.items()}

    @property
    def dominant_failure(self) -> str | None:
        """The class that most failed episodes fall in."""
        seen = sorted(name for name, count in self.failures.items() if count)
        return max(seen, key=self.failures.__getitem__, default=None)


NOTHING_SEEN = Observation.model_construct(episodes=0, metrics={}, halted=True)
"""Of a job that was stopped before it began, or whose outcome is unknown."""

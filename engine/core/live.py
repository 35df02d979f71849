"""What is happening right now. It changes too often for the journal, so screens poll it."""

from dataclasses import dataclass
from enum import StrEnum

from engine.core.observation import ClampSummary
from engine.core.rig import Prompt, RigStatus
from engine.core.talk import Talk


class Motion(StrEnum):
    """What the process that owns the actuators last reported."""

    IDLE = "idle"
    MOVING = "moving"
    BRAKING = "braking"  # a stop was sent, and the arm is not yet confirmed at rest
    HELD = "held"  # the lease ran out; motion continues when it is renewed
    LISTENING = "listening"  # the arm is at home until the operator replies
    HALTED = "halted"  # the stop is latched and the arm is at rest

    @property
    def is_waiting(self) -> bool:
        """For the operator's side, which is no hang and costs no budget."""
        return self in (Motion.HELD, Motion.LISTENING)


@dataclass(frozen=True)
class Startup:
    step: str  # such as "compiling physics kernels"
    fraction: float  # of the whole start-up, 0 to 1
    elapsed_s: float


@dataclass(frozen=True)
class Interlock:
    name: str  # "stop latch" or "lease"
    healthy: bool
    detail: str


def stop_latch(is_latched: bool) -> Interlock:
    return Interlock("stop latch", not is_latched, "latched" if is_latched else "clear")


@dataclass(frozen=True)
class Topic:
    name: str  # node/output
    messages: int
    rate_hz: float
    bytes_per_s: float
    latency_ms: float | None
    age_s: float | None  # None until the first message
    dropped: int
    declared_hz: float | None = None  # from the graph, where it says or implies one
    size_bytes: int = 0  # of the last message
    is_numbered: bool = True  # False where its messages carry nothing from which to count drops


class Health(StrEnum):
    STARTING = "starting"
    RUNNING = "running"
    WAITING = "waiting"  # alive, with nothing to do
    STALLED = "stalled"  # it owes an answer, or is silent where it has a rate to keep
    EXITED = "exited"  # without an error
    FAILED = "failed"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Node:
    id: str
    program: str
    inputs: tuple[tuple[str, str], ...]  # each one's name, and its topic or timer
    outputs: tuple[str, ...]
    health: Health = Health.UNKNOWN
    detail: str = ""
    is_trusted: bool = False  # it holds the guard and owns the actuators
    cpu_share: float | None = None  # of one core
    memory_mb: float | None = None


@dataclass(frozen=True)
class Picture:
    width: int
    height: int
    rgb: bytes  # row by row; already shrunk to at most 320 by 240
    caption: str = ""  # such as "640×480 bgr8"


@dataclass(frozen=True)
class Reading:
    """One field of a message."""

    name: str  # such as "joints_rad[2]"
    text: str
    history: tuple[float, ...] = ()  # of a number, oldest first, across `Sample.span_s`


@dataclass(frozen=True)
class Sample:
    """A topic's last message, decoded. Of a batch, its first row."""

    topic: str
    schema: str
    rows: int
    readings: tuple[Reading, ...] = ()
    metadata: tuple[tuple[str, str], ...] = ()
    span_s: float = 0.0
    picture: Picture | None = None


Vector = tuple[float, float, float]


class Role(StrEnum):
    ARM = "arm"
    GRIPPER = "gripper"
    TARGET = "target"
    OBJECT = "object"
    FIXTURE = "fixture"


@dataclass(frozen=True)
class Box:
    role: Role
    name: str
    centre_m: Vector
    size_m: Vector  # whole edges
    quaternion: tuple[float, float, float, float] = (1.0, 0.0, 0.0, 0.0)  # w first


@dataclass(frozen=True)
class Capsule:
    role: Role
    start_m: Vector
    end_m: Vector
    radius_m: float


@dataclass(frozen=True)
class Scene:
    """One episode as it stands, in the frame of the arm's base, with z up."""

    boxes: tuple[Box, ...]
    capsules: tuple[Capsule, ...]
    caption: str = ""  # which episode, and which parts are assumed and not measured


@dataclass(frozen=True)
class Interest:
    """What someone is looking at. None of it is gathered otherwise."""

    scene: bool = False
    nodes: bool = False  # their use of processor and memory
    topics: frozenset[str] = frozenset()  # to decode

    def __or__(self, other: "Interest") -> "Interest":
        return Interest(
            self.scene or other.scene, self.nodes or other.nodes, self.topics | other.topics
        )


@dataclass(frozen=True)
class Live:
    startup: Startup | None = None  # None once the runner is ready
    motion: Motion = Motion.IDLE
    episodes_done: int = 0
    episodes_total: int = 0
    interlocks: tuple[Interlock, ...] = ()
    clamps: tuple[ClampSummary, ...] = ()  # of the job in progress, else of the last one
    topics: tuple[Topic, ...] = ()
    output: tuple[str, ...] = ()  # the last lines that a program printed
    rig: RigStatus | None = None
    prompt: Prompt | None = None
    nodes: tuple[Node, ...] = ()
    samples: tuple[Sample, ...] = ()  # of the topics of interest
    scene: Scene | None = None  # while it is of interest
    topics_note: str = ""  # where the topics are listed but not being measured, why
    episodes_moving: int = 0  # in a simulator: begun, and as yet without a verdict
    moving_s: float = 0.0  # how many simulated seconds the furthest of those has run
    talk: Talk | None = None  # of the episode in progress, with the operator

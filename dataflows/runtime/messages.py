"""What the runner and its trusted nodes tell each other.

Seeds and verdicts travel here and never on a topic, so no graph can subscribe to them.
"""

from enum import StrEnum
from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from dataflows.graph.settings import Settings
from engine.core.live import Motion, Sample, Scene
from engine.core.model import Config, Record
from engine.core.observation import ClampSummary
from engine.core.talk import Course, Reply, Talk
from engine.guard.limits import Limits

REPORT_EVERY_S = 0.2


class Build(Record):
    kind: Literal["build"] = "build"
    settings: Settings
    physics: str
    shows_scene: bool = False  # only one lane does
    inputs: tuple[str, ...] = ("command",)  # those that the graph connects
    outputs: tuple[str, ...] = ("task", "objects", "state")  # and that its perception level admits


class Starting(Record):
    kind: Literal["starting"] = "starting"
    step: str
    fraction: float  # 1 once only the rest of the graph is awaited


class Ready(Record):
    kind: Literal["ready"] = "ready"


class Cue(Record):
    """What the node in a rig's place needs to open a round. With no more, it can move nothing."""

    model: str  # a built-in arm, or a URDF file
    start_rad: tuple[float, ...]
    limits: Limits
    instruction: str | None  # a task's
    cameras: str  # the folder of the process that has them, while any are needed


class Errand(Record):
    """What it also needs for one episode."""

    folder: str  # of the supervisor's sockets
    token: str
    epoch: int  # of the arming that the episode belongs to
    episode_s: float
    slowdown: int  # above 1 in a check
    emulator: str | None  # its folder
    is_watched: bool  # by the camera verifier


class Work(Record):
    kind: Literal["work"] = "work"
    seeds: tuple[int, ...]
    params: dict[str, Config]
    stops: int  # the work ends as soon as the switches count any other number
    cue: Cue | None = None  # on a rig
    errand: Errand | None = None  # on a rig, unless it is a rehearsal
    is_single: bool = False  # one episode at a time, for a node that takes no batches
    folder: str | None = None  # the lane's, for the camera verifier's frames
    most_bytes: int = 0  # of those


class Reset(StrEnum):
    """What became of a scene that the robot was to reset. The last two are teleported."""

    DONE = "done"
    NEEDLESS = "needless"  # nothing had moved
    FAILED = "failed"
    IMPOSSIBLE = "impossible"  # the arm was not home, or a carton had fallen or strayed


class Verdict(Record):
    seed: int
    round: int  # of its first turn
    row: int
    outcome: str
    duration_s: float
    clamped_steps: int
    turns: int = 1  # each was the next round
    turns_at_s: str = ""  # when each turn after the first began, with spaces between
    frames: int = 0  # that the policy was given
    carried: bool = False  # it began in a scene that the robot had reset, and not in its seed's
    reset: Reset | None = None  # after it, unless the profile teleports
    reset_s: float = 0.0
    reason: str = ""  # where a camera gave the outcome, why
    truth: str = ""  # and the first outcome that the true state gave,
    truth_s: float | None = None  # with its time
    cycles: int = 1  # that `cycle_time_s` shares its duration among
    course: Course | None = None  # this and the next two are a dialogue's
    wanted: str = ""  # at its end
    conversation: str = ""


class Progress(Record):
    kind: Literal["progress"] = "progress"
    motion: Motion
    steps: int  # grows for as long as the graph answers
    verdicts: tuple[Verdict, ...]  # since the last report
    clamps: tuple[ClampSummary, ...]  # since the work began
    finished: bool
    moving: int = 0  # simulated episodes that have begun and have no verdict
    moving_s: float = 0.0  # how long those have run
    began: bool = True  # on a rig, not before the arm is at its start pose
    trouble: str = ""  # why a rig could not run the episode, or what it struck in a check
    talk: Talk | None = None  # with the operator


class Heard(Record):
    kind: Literal["heard"] = "heard"
    reply: Reply  # the operator's


class Glimpse(Record):
    """One episode as it stands: while someone looks, and once as each job ends."""

    kind: Literal["glimpse"] = "glimpse"
    scene: Scene
    seed: int | None = None  # None before the first episode
    time_s: float = 0.0


class Wiring(Record):
    """What a recording needs to say of its graph, so that it can be simulated again."""

    environment: str  # the node's id
    physics: str  # and what ran there
    command: str  # the topic that it followed
    say: str | None = None  # and the one that it heard


class Open(Record):
    """Record what comes next in `folder`, or only count it."""

    kind: Literal["open"] = "open"
    folder: str | None
    wiring: Wiring | None = None
    most_bytes: int | None = None


class Close(Record):
    kind: Literal["close"] = "close"


class TopicCount(Record):
    messages: int = 0
    bytes: int = 0
    size_bytes: int = 0  # of the last message
    is_numbered: bool = True
    dropped: int = 0
    latency_ms: float | None = None
    last_s: float | None = None  # on the machine's monotonic clock


class Counts(Record):
    kind: Literal["counts"] = "counts"
    topics: dict[str, TopicCount]
    closed: bool  # the work's last message is on disk


class Ask(Record):
    kind: Literal["ask"] = "ask"
    topics: dict[str, int]  # to decode, each with its count of messages when it last was


class Seen(Record):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    kind: Literal["seen"] = "seen"
    topics: dict[str, TopicCount]
    samples: tuple[Sample, ...]  # of the topics that have had a message since


class Owed(Record):
    """What a topic must carry in a rehearsal."""

    columns: dict[str, str] = {}  # as a schema gives them
    keys: tuple[str, ...] = ()  # of the metadata


class Examine(Record):
    kind: Literal["examine"] = "examine"
    simulator: str
    since_s: float  # when the rehearsal began, on the machine's monotonic clock
    topics: dict[str, Owed]
    say: str = ""  # the topic on which the graph may decline to move


class Examined(Record):
    kind: Literal["examined"] = "examined"
    misfits: dict[str, str]  # for each topic that has answered; empty where the answer fits


class Renumber(Record):
    kind: Literal["renumber"] = "renumber"
    topics: tuple[str, ...]  # whose sender has changed


Message = Annotated[
    Build
    | Starting
    | Ready
    | Work
    | Progress
    | Heard
    | Glimpse
    | Open
    | Close
    | Counts
    | Ask
    | Seen
    | Examine
    | Examined
    | Renumber,
    Field(discriminator="kind"),
]

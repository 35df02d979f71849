"""Fixed live data, made with arithmetic that is exact on every machine."""

from itertools import pairwise

from engine.core.live import (
    Box,
    Capsule,
    Health,
    Live,
    Node,
    Picture,
    Reading,
    Role,
    Sample,
    Scene,
    Topic,
)

TOPICS = (
    Topic("sim/task", 16, 1.5, 9e3, 0.3, 0.4, 0, size_bytes=6000),
    Topic("sim/objects", 16, 1.5, 3e4, 0.3, 0.4, 0, size_bytes=20_000),
    Topic("sim/state", 7020, 50, 1.2e6, 0.4, 0.01, 0, 50, 24_000),
    Topic("pose/target", 16, 1.5, 7e3, 0.2, 0.4, 0, size_bytes=4700, is_numbered=False),
    Topic("grasp/plan", 16, 1.5, 9e3, 0.2, 2.0, 0, size_bytes=6000),
    Topic("trajectory/command", 7010, 31, 2.1e6, 12.5, 0.01, 3, 50, 68_000),
)
NODES = (
    Node(
        "sim",
        "benchside:genesis",
        (("command", "trajectory/command"),),
        ("task", "objects", "state"),
        Health.RUNNING,
        is_trusted=True,
        cpu_share=0.93,
        memory_mb=1480,
    ),
    Node(
        "pose",
        "benchside:true-pose",
        (("task", "sim/task"), ("objects", "sim/objects")),
        ("target",),
        Health.WAITING,
    ),
    Node(
        "grasp",
        "benchside:top-grasp",
        (("task", "sim/task"), ("target", "pose/target")),
        ("plan",),
        Health.WAITING,
    ),
    Node(
        "trajectory",
        "benchside:blended-trajectory",
        (("task", "sim/task"), ("plan", "grasp/plan"), ("state", "sim/state")),
        ("command",),
        Health.STALLED,
        "owes an answer to tick 212",
    ),
    Node("recorder", "recorder", tuple((t.name, t.name) for t in TOPICS), (), Health.RUNNING),
)


def wave(period, height):
    """Parabolic arches, above and below zero by turns."""
    phases = [at % period / period for at in range(120)]
    return tuple(
        height * 16 * p * (0.5 - p) if p < 0.5 else height * 16 * (p - 1) * (p - 0.5)
        for p in phases
    )


def reading(name, history):
    return Reading(name, f"{history[-1]:.4g}", history)


STATE = Sample(
    "sim/state",
    "struct<joints_rad: fixed_size_list<double>[7], gripper_m: double, active: bool>",
    64,
    (
        *(reading(f"joints_rad[{n}]", wave(64 + 8 * n, 1.25 - n / 8)) for n in range(7)),
        reading("gripper_m", (0.08,) * 70 + (0.03,) * 50),
        Reading("active", "true"),
    ),
    (("round", "3"), ("tick", "212")),
    span_s=10,
)


def _pixel(x, y):
    if (x - 40) ** 2 + (y - 22) ** 2 < 144:
        return 250, 200 - 3 * (y - 10), 40
    return (30 + y, 90 + 2 * y, 220) if y < 32 + x // 16 else (20, 190 - 2 * y, 60)


PICTURE = Picture(
    64, 48, bytes(c for y in range(48) for x in range(64) for c in _pixel(x, y)), "640×480 rgb8"
)
IMAGE = Sample("camera/image", "uint8", 1, (), (("encoding", "rgb8"),), 10, PICTURE)
PICK = Live(topics=TOPICS, nodes=NODES, samples=(STATE,))
CAMERA = Live(
    topics=(Topic("camera/image", 900, 30, 2.8e7, 2.1, 0.02, 0, 30, 921_600, False), *TOPICS[:3]),
    samples=(IMAGE,),
)


def _fixture(name, low, high):
    centre = tuple((a + b) / 2 for a, b in zip(low, high, strict=True))
    return Box(Role.FIXTURE, name, centre, tuple(b - a for a, b in zip(low, high, strict=True)))


_JOINTS = [(0, 0, 0), (0, 0, 0.33), (0.08, -0.03, 0.64), (0.4, -0.17, 0.5), (0.44, -0.18, 0.37)]
_JAWS = [(0.44, -0.23, 0.25), (0.44, -0.23, 0.31), (0.44, -0.13, 0.31), (0.44, -0.13, 0.25)]
SCENE = Scene(
    (
        _fixture("table", (-0.3, -0.9, -0.1), (0.9, 0.6, 0)),
        _fixture("lower level", (0.37, -0.33, 0), (0.54, 0.33, 0.05)),
        _fixture("upper level", (0.54, -0.33, 0), (0.71, 0.33, 0.2)),
        _fixture("back", (0.71, -0.33, 0), (0.72, 0.33, 0.34)),
        _fixture("tray", (0.09, -0.63, 0), (0.31, -0.33, 0.03)),
        Box(Role.TARGET, "rice", (0.437, -0.185, 0.105), (0.07, 0.045, 0.11)),
        Box(Role.OBJECT, "tea", (0.592, 0.012, 0.243), (0.05, 0.03, 0.085), (0.98, 0, 0, -0.21)),
        Box(Role.OBJECT, "soap", (0.444, -0.009, 0.095), (0.06, 0.035, 0.09), (0.99, 0, 0, 0.1)),
        Box(Role.OBJECT, "salt", (0.594, 0.163, 0.25), (0.055, 0.04, 0.1)),
        Box(Role.OBJECT, "oats", (0.436, 0.165, 0.103), (0.065, 0.038, 0.105)),
    ),
    (
        *(Capsule(Role.ARM, *ends, 0.045) for ends in pairwise(_JOINTS)),
        *(Capsule(Role.GRIPPER, *ends, 0.009) for ends in pairwise(_JAWS)),
    ),
    "simulated · episode 12 of 128 · pick the rice · 1.2 s",
)

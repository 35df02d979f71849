"""The kinds of message that a port can carry."""

from enum import StrEnum
from typing import Annotated, Literal

from pydantic import Field

from engine.core.contract import Perception
from engine.core.model import Record

Rate = Literal["round", "step"] | Annotated[float, Field(gt=0)]
"""Once in each round of episodes, once for each state in lockstep, or so many times a second."""

Column = Annotated[str, Field(pattern=r"^(float|int|bool|text|bytes)(\[\w+\])*$")]
"""A type, then the size or the name of each axis within a row, such as "float[steps][3]"."""


class Act(StrEnum):
    """What a row of `say` does. With any but the first, its arm stays still for the turn."""

    NONE = ""
    REFUSE = "refuse"  # gives up the episode
    ASK = "ask"
    CONFIRM = "confirm"


class Schema(Record):
    description: str = ""
    columns: dict[str, Column] = {}
    unit: str | None = None  # of its main quantity
    frame: str | None = None
    rate: Rate | None = None
    level: Perception | None = None  # the least that a profile must declare; None for any
    privileged: bool = False  # only a pose provider may read it


_built_in = Schema.model_construct  # checking these would build a validator at every import
_PICTURES = {
    "camera": "text",
    "rgb": "bytes",
    "depth_mm": "bytes",
    "intrinsics": "float[3][3]",
    "pose": "float[4][4]",
}
SCHEMAS: dict[str, Schema] = {
    "task": _built_in(
        description="Which carton is wanted, and where the tray is",
        columns={"target": "text", "tray_m": "float[3]"},
        unit="m",
        frame="base",
        rate="round",
    ),
    "objects": _built_in(
        description="The true pose and size of each carton",
        columns={
            "name": "text[objects]",
            "position_m": "float[objects][3]",
            "quaternion": "float[objects][4]",
            "size_m": "float[objects][3]",
        },
        unit="m",
        frame="base",
        rate="round",
        level=Perception.TRUE_POSES,
        privileged=True,
    ),
    "frames": _built_in(
        description="What the first camera sees as a round begins: a JPEG, and a PNG of depth",
        columns=_PICTURES,
        frame="base",
        rate="round",
        level=Perception.RGB_DEPTH,
    ),
    "masks": _built_in(
        description="Which carton each pixel of `frames` shows: a PNG of places in `name`, from 1",
        columns={"mask": "bytes", "name": "text[objects]"},
        rate="round",
        level=Perception.SEGMENTATION_DEPTH,
    ),
    "look": _built_in(
        description="Asks for another frame, by a camera's name, for the rows that need one",
        columns={"camera": "text"},
    ),
    "views": _built_in(
        description="The frames that answer a `look`",
        columns=_PICTURES,
        frame="base",
        level=Perception.RGB_DEPTH,
    ),
    "seen": _built_in(
        description="The cartons that a detector sees, each with its name if it can tell",
        columns={
            "name": "text[objects]",
            "confidence": "float[objects]",
            "position_m": "float[objects][3]",
            "yaw_rad": "float[objects]",
            "size_m": "float[objects][3]",
        },
        unit="m",
        frame="base",
        rate="round",
    ),
    "say": _built_in(
        description="Whether the robot goes ahead, refuses, or speaks to the person",
        columns={"act": "text", "text": "text"},
        rate="round",
    ),
    "target": _built_in(
        description="Where the wanted carton is thought to be",
        columns={"position_m": "float[3]", "yaw_rad": "float", "size_m": "float[3]"},
        unit="m",
        frame="base",
        rate="round",
    ),
    "plan": _built_in(
        description="Where to close the gripper, and where to open it",
        columns={
            "pick_m": "float[3]",
            "pick_yaw_rad": "float",
            "place_m": "float[3]",
            "place_yaw_rad": "float",
            "open_m": "float",
            "closed_m": "float",
        },
        unit="m",
        frame="base",
        rate="round",
    ),
    "state": _built_in(
        description="What the arm's own sensors know",
        columns={"joints_rad": "float[joints]", "gripper_m": "float", "active": "bool"},
        unit="rad",
        frame="joint",
        rate="step",
    ),
    "command": _built_in(
        description="Setpoints for the next 1 to 50 control steps",
        columns={"joints_rad": "float[steps][joints]", "gripper_m": "float[steps]"},
        unit="rad",
        frame="joint",
        rate="step",
    ),
}

DIALOGUE_TASK = SCHEMAS["task"].columns | {"conversation": "text", "shelf_m": "float[levels][2][3]"}
"""The columns of `task` where the scene is a dialogue."""

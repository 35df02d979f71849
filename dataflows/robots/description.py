"""The format of an arm's description: a TOML file around an MJCF or URDF model."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field, NonNegativeFloat, PositiveFloat

from engine.core.model import Record
from engine.guard.limits import Point

Text = Annotated[str, Field(min_length=1, pattern=r"^[^\x00-\x1f]*$")]
Positives = tuple[PositiveFloat, ...]
Scale = tuple[PositiveFloat, PositiveFloat, PositiveFloat]
_LARGEST_M = 2  # of a gripper's opening, or a sphere's radius


def _rising(span: tuple[float, float]) -> tuple[float, float]:
    if span[0] >= span[1]:
        raise ValueError(f"it runs from {span[0]} to {span[1]}: put the smaller value first")
    return span


def _a_turn(quaternion: tuple[float, ...]) -> tuple[float, ...]:
    if not any(quaternion):
        raise ValueError("is no rotation; write [1, 0, 0, 0] for none")
    return quaternion


def _metres(length_m: float) -> float:
    if length_m > _LARGEST_M:
        raise ValueError(f"{length_m:g} is over {_LARGEST_M} m; write metres")
    return length_m


Length = Annotated[NonNegativeFloat, AfterValidator(_metres)]
Span = Annotated[tuple[Length, Length], AfterValidator(_rising)]
Quaternion = Annotated[tuple[float, float, float, float], AfterValidator(_a_turn)]


class BodyEdit(Record):
    position_m: Point | None = None
    quaternion: Quaternion | None = None
    mjcf: str | None = None  # geoms and bodies, in place of its own geoms


class Model(Record):
    file: Text
    package: Text | None = None  # the installed distribution that holds the file
    shapes: Literal["all", "primitives", "none"] = "all"  # which of the file's own are kept
    bodies: dict[str, BodyEdit] = {}
    joints: dict[Literal["armature", "damping", "frictionloss"], NonNegativeFloat] = {}


class Tool(Record):
    body: Text
    position_m: Point = (0, 0, 0)
    quaternion: Quaternion = (1, 0, 0, 0)


class Gripper(Record):
    fingers: tuple[Text, Text]
    opening_m: Span
    has_fixed_jaw: bool = False
    reversed: tuple[Text, ...] = ()  # joints that close toward the top of their range


class Ratings(Record):
    low_rad: tuple[float, ...] | None = None  # the model's
    high_rad: tuple[float, ...] | None = None
    speed_rad_s: Positives
    accel_rad_s2: Positives
    tool_speed_m_s: PositiveFloat


class Workspace(Record):
    low_m: Point
    high_m: Point


class GuardSphere(Record):
    body: Text
    center_m: Point = (0, 0, 0)
    radius_m: Annotated[PositiveFloat, AfterValidator(_metres)]


class Motors(Record):
    """Simulated position servos: one value for each joint, then one for the gripper."""

    stiffness: Positives
    damping: tuple[NonNegativeFloat, ...]
    effort: Positives  # the rating, in N m or N
    smoothing_s: PositiveFloat = 0.03  # the time constant with which it takes up a new goal
    grip_share: float = Field(default=1.0, gt=0, le=1)  # of its rating, that the gripper may use
    industrial: bool = True  # it makes up for its own weight, and brakes when it has no power


class ShelfSize(Record):
    """The pick scene that suits it. At a scale of 1, that is for an arm that reaches 0.85 m."""

    scale: Scale = (1, 1, 1)
    carton_scale: Scale = (1, 1, 1)
    mass_kg: Annotated[tuple[PositiveFloat, PositiveFloat], AfterValidator(_rising)] = (0.08, 0.30)


class Description(Record):
    format: Literal[1]
    name: str = Field(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_-]{0,63}$")
    home_rad: tuple[float, ...]
    park_rad: tuple[float, ...] | None = None  # home
    settles_within_rad: PositiveFloat = 0.02
    model: Model
    tool: Tool
    gripper: Gripper
    ratings: Ratings
    workspace: Workspace
    spheres: dict[Text, GuardSphere] = {}
    motors: Motors
    shelf: ShelfSize = ShelfSize.model_construct()

"""The profile's [scene.cameras.NAME], [scene.noise] and [scene.variation] tables."""

import math
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from engine.core.model import Record

MOST_CAMERAS = 8
MOST_MESSAGE_BYTES = 63 << 20  # dora carries 64 MiB, and the other columns need a little
MOST_LOOKS = 8  # for each episode, in a turn
DEFAULT_CAMERA = "overhead"
_NEAREST_M, _LONGEST_NAME = 0.05, 32


def _camera_name(name: str) -> str:
    plain = name.isascii() and name.replace("-", "").replace("_", "").isalnum()
    if not plain or len(name) > _LONGEST_NAME:
        raise ValueError(f"name a camera with up to {_LONGEST_NAME} letters, digits, - or _")
    return name


CameraName = Annotated[str, AfterValidator(_camera_name)]
_Metres = Annotated[float, Field(ge=-10, le=10)]
_Place = tuple[_Metres, _Metres, _Metres]
_Pixels = Annotated[int, Field(ge=32, le=2048)]


class CameraSettings(Record):
    """A fixed camera, placed from the arm's base. Unless moved, it is above the Panda's shelf."""

    position_m: _Place = (0.58, -0.15, 1.1)
    look_at_m: _Place = (0.45, -0.15, 0.0)
    fov_deg: float = Field(default=45.0, ge=5, le=120)  # from the top of the image to the bottom
    size: tuple[_Pixels, _Pixels] = (424, 320)  # width, height
    depth: bool = True

    @property
    def most_batch(self) -> int:
        """How many frames fit a message, with the default noise."""
        return int(MOST_MESSAGE_BYTES / math.prod(self.size) / (1.0 if self.depth else 0.3))

    @model_validator(mode="after")
    def _looks_somewhere(self) -> Self:
        if math.dist(self.position_m, self.look_at_m) < _NEAREST_M:
            raise ValueError(f"put look_at_m at least {_NEAREST_M} m from position_m")
        return self


class NoiseSettings(Record):
    """What is drawn afresh for each shot."""

    colour: float = Field(default=3.0, ge=0, le=50)  # standard deviation at mid grey, of 255
    depth_m: float = Field(default=0.0015, ge=0, le=0.05)  # at 1 m; it grows with range squared
    holes: float = Field(default=0.5, ge=0, le=1)  # the chance of no depth on an edge


class VariationSettings(Record):
    """What a seed varies, each by up to this much either way."""

    light: float = Field(default=1.0, ge=0, le=2)  # scales direction, strength, cast and exposure
    mount_m: float = Field(default=0.03, ge=0, le=0.3)  # a frame's pose includes these two
    mount_deg: float = Field(default=3.0, ge=0, le=30)
    calibration_m: float = Field(default=0.002, ge=0, le=0.05)  # and is wrong by these two
    calibration_deg: float = Field(default=0.2, ge=0, le=5)

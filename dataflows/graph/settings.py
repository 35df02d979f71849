"""The profile's [scene], [guard] and [simulator] tables."""

import os
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, ValidationInfo, field_validator, model_validator

from dataflows.graph.cameras import (
    MOST_CAMERAS,
    CameraName,
    CameraSettings,
    NoiseSettings,
    VariationSettings,
)
from dataflows.graph.own import OwnTask
from dataflows.robots.arm import Arm
from dataflows.robots.registry import arm_named, is_description, known_arm, located, name_of
from engine.core.model import Record
from engine.guard.limits import Box, Limits

CONTROL_DT_S = 0.02
SMALLEST_BATCH = 2  # Genesis gives the same results for every batch size but one


def _ordered(span: tuple[float, float]) -> tuple[float, float]:
    if span[0] > span[1]:
        raise ValueError(f"it runs from {span[0]} down to {span[1]}: put the smaller value first")
    return span


Mass = Annotated[float, Field(ge=0.005, le=3)]
Friction = Annotated[float, Field(ge=0.05, le=5)]
Share = Annotated[float, Field(ge=0.05, le=1)]


class SceneSettings(Record):
    task: Literal["pick", "labels", "occluded", "dialogue"] = "pick"
    person: Literal["script", "operator"] = "script"  # the other side of a dialogue
    mass_kg: Annotated[tuple[Mass, Mass], AfterValidator(_ordered)] | None = None  # the shelf's
    friction: Annotated[tuple[Friction, Friction], AfterValidator(_ordered)] = (0.5, 1.0)
    crowding: float = Field(default=0.0, ge=0, le=1)  # at 1, cartons stand side by side in a row
    reset: Literal["teleport", "robot"] = "teleport"
    verifier: Literal["truth", "camera"] = "truth"
    own: OwnTask | None = None  # in place of `task`
    episode_s: float = Field(default=12.0, ge=1, le=600)
    cameras: dict[CameraName, CameraSettings] = Field(default={}, max_length=MOST_CAMERAS)
    noise: NoiseSettings = NoiseSettings()
    variation: VariationSettings = VariationSettings()

    @model_validator(mode="after")
    def _suits_dialogue(self) -> Self:
        if self.task != "dialogue" and self.person != "script":
            raise ValueError('only the task "dialogue" has a person; remove one, or set the other')
        return self

    @model_validator(mode="after")
    def _suits_the_task(self) -> Self:
        if self.task == "occluded" and self.crowding:
            raise ValueError('the task "occluded" has no crowding; remove it')
        if self.reset == "robot" and (self.task != "pick" or self.own):
            raise ValueError('the robot can reset only the task "pick"; remove reset')
        return self


class GuardSettings(Record):
    """A profile can only tighten what the arm is rated for."""

    joint_speed_share: Share = 1.0
    joint_accel_share: Share = 1.0
    tool_speed_m_s: float | None = Field(default=None, gt=0)  # 1, if the arm is rated for it
    workspace: Box | None = None  # the arm's
    keep_out: tuple[Box, ...] = Field(default=(), max_length=64)
    max_age_s: float = Field(default=0.25, ge=0.02, le=10)

    def limits(self, arm: Arm) -> Limits:
        return Limits(
            joint_names=arm.joints,
            joint_low_rad=arm.low_rad,
            joint_high_rad=arm.high_rad,
            joint_speed_rad_s=tuple(self.joint_speed_share * v for v in arm.speed_rad_s),
            joint_accel_rad_s2=tuple(self.joint_accel_share * a for a in arm.accel_rad_s2),
            tool_speed_m_s=self.tool_speed_m_s or min(1.0, arm.tool_speed_m_s),
            workspace=self.workspace or arm.workspace,
            keep_out=self.keep_out,
            spheres=arm.spheres,
            gripper_m=arm.gripper_m,
            max_age_s=self.max_age_s,
        )


class SimulatorSettings(Record):
    arm: Annotated[str, AfterValidator(known_arm)] = "panda"
    node: Literal["benchside:genesis", "benchside:mujoco"] | None = None  # in place of the graph's
    processes: int = Field(
        default_factory=lambda: min(2, len(os.sched_getaffinity(0))), ge=1, le=64
    )
    batch: int = Field(default=64, ge=SMALLEST_BATCH, le=1024)
    silence_s: float = Field(default=10.0, ge=0.5, le=3600)
    relaunch: bool = False  # to change a node, in place of a hot swap


class Settings(Record):
    scene: SceneSettings = SceneSettings()
    guard: GuardSettings = GuardSettings()
    simulator: SimulatorSettings = Field(default=SimulatorSettings(), validate_default=True)

    @field_validator("simulator")
    @classmethod
    def _frames_fit(cls, simulator: SimulatorSettings, info: ValidationInfo) -> SimulatorSettings:
        for name, camera in info.data["scene"].cameras.items() if "scene" in info.data else ():
            if simulator.batch > (most := camera.most_batch):
                raise ValueError(
                    f'{simulator.batch} frames from the camera "{name}" are too many for a '
                    f"message; lower its size, or batch to {most}"
                )
        return simulator

    @property
    def arm(self) -> Arm:
        """Raises `BlockedError` if its model is not installed."""
        return arm_named(self.simulator.arm)

    @property
    def robot(self) -> str:
        """The arm's name."""
        return name_of(self.simulator.arm)

    @property
    def own_files(self) -> set[Path]:
        """The user's files that the simulator reads."""
        arm = self.arm.files if is_description(self.simulator.arm) else ()
        return {*arm, *(self.scene.own.sources() if self.scene.own else ())}

    def located(self, folder: Path) -> Self:
        """With its paths, which are from the profile's folder, made absolute."""
        own, arm = self.scene.own, located(self.simulator.arm, folder)
        scene = self.scene.model_copy(update={"own": own and own.located(folder.absolute())})
        simulator = self.simulator.model_copy(update={"arm": arm})
        return self.model_copy(update={"scene": scene, "simulator": simulator})

    @property
    def limits(self) -> Limits:
        return self.guard.limits(self.arm)

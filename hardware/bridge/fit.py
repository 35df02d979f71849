"""A profile joined with a rig: checked, and ready to run there."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from dataflows.graph.bench import Bench
from dataflows.robots.arm import Arm
from dataflows.robots.registry import ARMS
from dataflows.runtime.messages import Cue
from dataflows.trusted.games import task_rules
from dataflows.trusted.shelf import Layout, placing
from engine.core.contract import Profile, Task
from engine.core.problems import refusal
from engine.guard.limits import Limits
from hardware.bridge.needs import Cameras, cameras_for, lacking, unrunnable
from hardware.bridge.rehearsal import is_rehearsal
from hardware.rigs.cameras import calibrations_of
from hardware.rigs.file import Found, load_rig
from hardware.rigs.limits import arm_of, limits_of
from hardware.rigs.model import Rig
from hardware.supervisor.paces import Paces, tightest


@dataclass(frozen=True)
class Fit:
    bench: Bench
    rig: Rig
    arm: Arm
    limits: Limits  # the tighter of the rig's and the profile's
    start_rad: tuple[float, ...]
    cameras: Cameras  # those that the profile needs

    @classmethod
    def load(cls, profile: Profile, profile_path: Path, found: Found) -> Self:
        """Raises `BadInputError`."""
        rig = load_rig(rig_path := found.path)
        arm, bench = arm_of(rig), Bench.load(profile, profile_path, rig.arm.model)
        if problems := dict(unrunnable(bench)):
            raise refusal(profile_path, problems)
        cameras = cameras_for(bench, rig, calibrations_of(rig))
        if problems := dict(lacking(bench, rig, cameras, found.emulated or is_rehearsal(rig))):
            raise refusal(rig_path, problems)
        limits, task = limits_of(rig, arm), profile.task
        if not task:
            _check_arm(bench, rig, rig_path)
            try:
                limits = tightest(limits, bench.settings.limits)
            except ValueError as error:
                problem = f"does not fit rig '{rig.name}': {error}; change either"
                raise refusal(profile_path, {("guard",): problem}) from None

        start_rad = arm.home_rad if task is None or task.start_rad is None else task.start_rad
        place = ("task", "start_rad") if task else ("guard",)
        if len(start_rad) != len(arm.joints):
            problem = f"has {len(start_rad)} values; give one for each of {', '.join(arm.joints)}"
            raise refusal(profile_path, {place: problem})
        if breach := Paces(arm.chain, limits).breach(start_rad):
            fix = "choose a pose within its limits" if task else "widen that limit"
            problem = f"on rig '{rig.name}' an episode would start {breach}; {fix}"
            raise refusal(profile_path, {place: problem})
        return cls(bench, rig, arm, limits, start_rad, cameras)

    @property
    def task(self) -> Task | None:
        return self.bench.profile.task

    @property
    def has_jaws(self) -> bool:
        return self.rig.arm.driver != "ur" or bool(self.rig.arm.gripper)

    @property
    def episode_s(self) -> float:
        return (self.task or self.bench.settings.scene).episode_s

    def cue(self, cameras: Path) -> Cue:
        instruction = self.task.instruction if self.task else None
        return Cue(
            model=self.rig.arm.model,
            start_rad=self.start_rad,
            limits=self.limits,
            instruction=instruction,
            cameras=str(cameras),
        )

    def layout(self, seed: int) -> Layout:
        scene = self.bench.settings.scene
        return task_rules(scene)([seed], scene, self.arm).layout

    def scene(self, seed: int) -> str:
        """What the operator is to set up."""
        if self.task:
            return self.task.reset
        cartons = placing(self.layout(seed))
        return "\n".join(["Empty the tray, and stand the cartons, from the arm's base:", *cartons])

    def question(self, seed: int) -> str:
        """What the operator is to judge."""
        if self.task:
            return f"Did it succeed? {self.task.instruction}"
        target = wanted(self.layout(seed))
        return f"Does the {target} stand upright in the tray, with nothing else moved or struck?"


def wanted(layout: Layout) -> str:
    return str(layout.names[0, layout.target[0]])


def _check_arm(bench: Bench, rig: Rig, rig_path: Path) -> None:
    simulated, spec = bench.settings.simulator.arm, rig.arm
    if spec.model != simulated:
        fix = "" if spec.model in ARMS else "; an arm with no simulator can run a [task]"
        problem = f"is {spec.model}, and the profile simulates the {simulated}"
        raise refusal(rig_path, {("arm", "model"): problem + (fix or "; make them the same")})
    if spec.driver == "ur" and not spec.gripper:
        raise refusal(rig_path, {("arm", "gripper"): 'picking needs one; set it to "robotiq"'})

"""The rules of `pick` where the camera verifier decides, and the true one is only noted."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dataflows.graph.cameras import CameraSettings
from dataflows.graph.frames import Frame
from dataflows.graph.settings import CONTROL_DT_S, SceneSettings
from dataflows.judge.exhibits import exhibits
from dataflows.judge.inquiry import Inquiry
from dataflows.robots.arm import Arm
from dataflows.runtime.agreement import is_disputed
from dataflows.trusted.cameras import Cameras
from dataflows.trusted.rules import Outcomes, Rules
from dataflows.trusted.shelf import Layout, Shelf, shelf_for
from dataflows.trusted.station import station_of
from dataflows.trusted.verifier import ARM_STILL_RAD_S, AWAY_RAD, Outcome
from dataflows.trusted.world import Flags, Snapshot

_UNSETTLED = "unsettled"  # the arm is home, and the carton is still held or moving
_MOUNTS = {
    "top": ((0.6, -0.2, 1.15), (0.42, -0.18, 0.0), 45, (480, 360)),
    "left": ((-0.12, 0.28, 0.34), (0.5, 0.0, 0.2), 36, (800, 560)),
    "right": ((-0.12, -0.28, 0.34), (0.5, 0.0, 0.2), 36, (800, 560)),
}


def mounts_for(shelf: Shelf) -> dict[str, CameraSettings]:
    """One above the shelf and the tray, and one on each side of the arm's base."""
    return {
        name: CameraSettings(
            position_m=np.multiply(position_m, shelf.scale[0]).tolist(),
            look_at_m=np.multiply(look_at_m, shelf.scale).tolist(),
            fov_deg=fov_deg,
            size=size,
        )
        for name, (position_m, look_at_m, fov_deg, size) in _MOUNTS.items()
    }


@dataclass
class _Case:
    inquiry: Inquiry
    due_s: float  # its next frame


class WitnessedRules(Rules):
    """An episode ends by the arm's encoders or the clock, as on a rig, whatever has happened."""

    @classmethod
    def prepare(cls, scene: SceneSettings, arm: Arm) -> None:
        Cameras(arm, scene, mounts_for(shelf_for(arm))).warm()

    def begin_turn(self, layout: Layout, playing: Flags) -> None:
        super().begin_turn(layout, playing)
        self._cameras = Cameras(self.arm, self.scene, mounts_for(layout.shelf))
        self._station = station_of(layout.shelf, self.scene.noise.depth_m)
        self._cases: dict[int, _Case] = {}
        self._notes: dict[int, dict[str, Any]] = {}
        self._has_left = np.zeros(len(playing), dtype=bool)
        self._truth = np.full(len(playing), Outcome.RUNNING.value)
        self._truth_s = np.zeros(len(playing))

    def judge(self, now: Snapshot, time_s: float, moving: Flags) -> Outcomes:
        is_open = self._truth == Outcome.RUNNING
        self._truth[is_open] = super().judge(now, time_s, moving)[is_open]
        self._truth_s[is_open] = time_s

        is_done = self.is_done(now)
        outcomes = np.full(len(moving), Outcome.RUNNING.value)
        for row in np.flatnonzero(moving).tolist():
            is_over = is_done[row] or time_s >= self.scene.episode_s
            case = self._cases.get(row)
            if case and not is_over and time_s + CONTROL_DT_S <= case.due_s:
                continue
            if not self.host.may_work():
                break
            if case is None:
                self._open(row, now, time_s)
            elif is_over:
                outcomes[row] = Outcome.SUCCESS  # this ends it, and its notes give the outcome
                self._close(row, now, time_s, is_late=not is_done[row])
            else:
                case.inquiry.watch(self._shoot(case.inquiry.cameras, row, now, time_s))
                case.due_s = time_s + case.inquiry.wait_s
        return outcomes

    def is_done(self, now: Snapshot) -> Flags:
        """Whether each arm has left home, and is back there and still."""
        from_home = np.abs(now.joints_rad - self.arm.home_rad).max(axis=1)
        self._has_left |= from_home > AWAY_RAD
        is_still = np.abs(now.joint_speed_rad_s).max(axis=1) < ARM_STILL_RAD_S
        is_done: Flags = self._has_left & (from_home < self.arm.settles_within_rad) & is_still
        return is_done

    def notes(self, row: int) -> dict[str, Any]:
        """None for an episode that the policy refused, as nothing moved."""
        return self._notes.pop(row, {})

    def _open(self, row: int, now: Snapshot, time_s: float) -> None:
        wanted = str(self.layout.names[row, self.layout.target[row]])
        inquiry = Inquiry(self._station, wanted, self._shoot(self._cameras.names, row, now, time_s))
        self._cases[row] = _Case(inquiry, time_s + inquiry.wait_s)

    def _close(self, row: int, now: Snapshot, time_s: float, is_late: bool) -> None:
        inquiry = self._cases.pop(row).inquiry
        judgement = inquiry.close(self._shoot(self._cameras.names, row, now, time_s), is_late)
        truth = self.name(self._truth[row]) if self._truth[row] else _UNSETTLED
        self._notes[row] = {
            "outcome": judgement.finding.value,
            "reason": judgement.reason,
            "truth": truth,
            "truth_s": round(self._truth_s[row].item(), 3),
        }
        if self.host.archive and is_disputed(judgement.finding, truth):
            self.host.archive.keep(self.seeds[row], exhibits(inquiry.evidence))

    def _shoot(self, names: tuple[str, ...], row: int, now: Snapshot, time_s: float) -> list[Frame]:
        seed, shot = self.seeds[row], round(time_s / CONTROL_DT_S)
        return [self._cameras.shoot(name, self.layout, row, seed, now, shot)[0] for name in names]

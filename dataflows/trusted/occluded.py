"""The rules of `pick-occluded`: a carton that hides another may be moved, and none harmed."""

from dataclasses import replace

import numpy as np

from dataflows.graph.settings import SceneSettings
from dataflows.graph.topics import Columns
from dataflows.robots.arm import Arm
from dataflows.trusted.hiding import ASIDE_M, draw_hidden, levels_of, tall_shelf
from dataflows.trusted.rules import Outcomes, Rules
from dataflows.trusted.shelf import Layout, Shelf
from dataflows.trusted.verifier import CARTON_STILL, LIFTED_M, SHIFTED_M, Outcome, is_upright
from dataflows.trusted.world import Flags, Snapshot

_FALL_M = 0.02
_FLAT = np.cos(np.radians(3))
_SEATED_M = 0.003
_AT_HOME = (Outcome.SUCCESS, Outcome.DROPPED, Outcome.NEVER_GRASPED)


class OccludedRules(Rules):
    """The verifier of `pick` judges the target and the bystanders. It is not shown blockers."""

    most_turns = 4  # one more than the longest search needs

    @classmethod
    def shelf(cls, scene: SceneSettings, arm: Arm) -> Shelf:
        return tall_shelf(arm)

    def draw(self) -> Layout:
        layout, self.blocks = draw_hidden(self.seeds, self.scene, self.arm)
        self._others = np.arange(self.blocks.shape[1]) != layout.target[:, None]
        self._home_m = layout.position_m.copy()  # where each began, or was last put down
        return layout

    def begin_turn(self, layout: Layout, playing: Flags) -> None:
        super().begin_turn(layout, playing)
        self._start = layout.poses
        self._taken = np.zeros_like(self.blocks)  # in this turn
        self._carried = np.zeros_like(self.blocks)  # and not yet at rest again
        self._touched_m = layout.position_m[..., 2].copy()  # its height when a finger last did

    def briefing(self) -> tuple[Columns, Columns]:
        task, objects = super().briefing()
        rows, shelf = len(self.blocks), self.layout.shelf
        task["levels_m"] = np.tile(levels_of(shelf), (rows, 1, 1, 1))
        task["aside_m"] = np.tile(ASIDE_M * shelf.scale, (rows, 1, 1))
        return task, objects

    def judge(self, now: Snapshot, time_s: float, moving: Flags) -> Outcomes:
        unblocked = replace(
            now,
            carton_poses=np.where(self.blocks[..., None], self._start, now.carton_poses),
            fingers_touching=np.where(self.blocks, 0, now.fingers_touching),
        )
        outcome = super().judge(unblocked, time_s, moving)
        is_grave = (outcome == Outcome.WRONG_OBJECT) | now.struck
        at_rest = (np.abs(now.carton_velocity) < CARTON_STILL).all(2) & (now.fingers_touching == 0)
        harmed = self._follow(now, at_rest, moving)

        home, settled = np.isin(outcome, _AT_HOME), (at_rest | ~self._others).all(axis=1)
        outcome[(outcome == Outcome.NEVER_GRASPED) & self._taken.any(axis=1)] = Outcome.AGAIN
        is_late = time_s >= self.scene.episode_s
        outcome[home & ~settled] = Outcome.TIMEOUT if is_late else Outcome.RUNNING
        if (over := home & settled).any():
            harmed |= over[:, None] & ~self._stands(now)
        outcome[(harmed & self._others).any(axis=1) & ~is_grave] = Outcome.HARMED
        delivered = self._taken & (now.fingers_touching == 0) & self._is_over_tray(now)
        outcome[delivered.any(axis=1)] = Outcome.WRONG_OBJECT
        return outcome

    def _follow(self, now: Snapshot, at_rest: Flags, moving: Flags) -> Flags:
        """Keeps track of what the hand takes and puts down. Returns which cartons are harmed."""
        position, scale = now.carton_poses[..., :3], self.layout.shelf.carton_scale[0]
        moved = position - self._home_m
        shifted = np.linalg.norm(moved, axis=2) > SHIFTED_M * scale
        lifted = moved[..., 2] > LIFTED_M * scale
        self._carried |= self.blocks & (now.fingers_touching == 2) & (shifted | lifted)
        self._taken |= self._carried
        knocked = shifted & ~self._carried
        np.copyto(self._home_m, position, where=(self._carried & moving[:, None])[..., None])
        self._carried &= ~at_rest
        np.copyto(self._touched_m, position[..., 2], where=now.fingers_touching > 0)
        fallen = self._touched_m - position[..., 2] > _FALL_M * scale
        harmed: Flags = knocked | fallen | ~is_upright(now.carton_poses)
        return harmed

    def _stands(self, now: Snapshot) -> Flags:
        """Flat on the table or a level: not leaning, on a wall, or on another carton."""
        poses, shelf = now.carton_poses, self.layout.shelf
        base_m = poses[..., 2] - shelf.carton_sizes_m[:, 2] / 2
        off_m = np.abs(base_m[..., None] - [0, *levels_of(shelf)[:, 1, 2]]).min(axis=2)
        stands: Flags = is_upright(poses, _FLAT) & (off_m < _SEATED_M)
        return stands

    def _is_over_tray(self, now: Snapshot) -> Flags:
        tray, place_m = self.layout.shelf.tray, now.carton_poses[..., :2]
        return np.asarray(((place_m > tray.low_m[:2]) & (place_m < tray.high_m[:2])).all(axis=2))

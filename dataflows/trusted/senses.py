"""What the simulator's cameras tell the policy: the `frames`, `masks` and `views` topics."""

from collections.abc import Callable, Collection, Sequence

import numpy as np
import pyarrow as pa

from dataflows.graph.cameras import MOST_LOOKS, MOST_MESSAGE_BYTES
from dataflows.graph.frames import blobs, pack, png_of
from dataflows.graph.settings import SceneSettings
from dataflows.graph.topics import Columns
from dataflows.robots.arm import Arm
from dataflows.trusted.cameras import Cameras
from dataflows.trusted.episodes import Round
from dataflows.trusted.looks import asked_for
from engine.core.errors import BadInputError

MayShoot = Callable[[], bool]
"""Asked before each shot. Once it says no, there is nothing to publish."""


class Senses:
    def __init__(self, arm: Arm, scene: SceneSettings, outputs: Collection[str]) -> None:
        self._cameras, self._outputs = Cameras(arm, scene), outputs
        self._looks = np.zeros(0, dtype=np.int64)  # of each row, in this turn
        self._cameras.warm()

    def begin(self, current: Round, may_shoot: MayShoot = lambda: True) -> dict[str, Columns]:
        """The topics that open a turn."""
        self._looks = np.zeros(len(current.active), dtype=np.int64)
        topics = [name for name in ("frames", "masks") if name in self._outputs]
        cameras = np.where(current.active, self._cameras.names[0], "").tolist()
        shots = self._shoot(current, cameras, may_shoot, "masks" in topics) if topics else {}
        return {name: columns for name, columns in shots.items() if name in topics}

    def look(
        self, current: Round, value: pa.Array, may_shoot: MayShoot = lambda: True
    ) -> dict[str, Columns]:
        """The answer, whatever `value` holds. A row that cannot have a frame gets an empty one."""
        if "views" not in self._outputs:
            return {}
        allowed = current.active & (self._looks < MOST_LOOKS)
        cameras = [
            name if is_allowed and name in self._cameras.names else ""
            for name, is_allowed in zip(asked_for(value, len(allowed)), allowed, strict=True)
        ]
        self._looks += np.array(cameras) != ""
        shots = self._shoot(current, cameras, may_shoot, has_masks=False)
        return {"views": shots["frames"]} if shots else {}

    def _shoot(
        self, current: Round, cameras: Sequence[str], may_shoot: MayShoot, has_masks: bool
    ) -> dict[str, Columns]:
        """Each frame is encoded at once, as a batch of large ones would fill the memory."""
        rows, masks = [pack([None])] * len(cameras), [b""] * len(cameras)
        for row in np.flatnonzero(np.array(cameras) != "").tolist():
            if not may_shoot():
                return {}
            seed, shot = current.seeds[row], int(self._looks[row])
            frame, mask = self._cameras.shoot(
                cameras[row], current.layout, row, seed, current.now, shot, current.turn
            )
            rows[row], masks[row] = pack([frame]), png_of(mask) if has_masks else b""
            current.frames[row] += 1
        frames = {name: np.concatenate([each[name] for each in rows]) for name in rows[0]}
        if sum(map(len, [*frames["rgb"], *frames["depth_mm"]])) > MOST_MESSAGE_BYTES:
            raise BadInputError("the frames are too large for a message; lower [simulator] batch")
        return {"frames": frames, "masks": {"mask": blobs(masks), "name": current.layout.names}}

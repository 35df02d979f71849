"""The stop, the lease and the wish for a scene, in a file that the console and simulators map.

Writing one cannot block or queue behind other traffic, and a simulator reads them every step.
"""

import mmap
import time
from pathlib import Path

from engine.core.runner import LEASE_S

_STOPS, _LEASE_END_NS, _SCENE, _ABANDONED, _REHEARSING = _CELLS = range(5)


class Switches:
    def __init__(self, folder: Path) -> None:
        with (folder / "switches").open("a+b") as file:
            file.truncate(8 * len(_CELLS))
            self._cells = memoryview(mmap.mmap(file.fileno(), 0)).cast("q")

    @property
    def stops(self) -> int:
        """How many stops there have been. A count, so that a quick reset cannot hide one."""
        return self._cells[_STOPS] + self.abandoned

    @property
    def abandoned(self) -> int:
        """Those of `stops` that were the runner's own, and latched nothing."""
        return self._cells[_ABANDONED]

    @property
    def leased(self) -> bool:
        return not self.is_rehearsing and time.monotonic_ns() < self._cells[_LEASE_END_NS]

    @property
    def is_rehearsing(self) -> bool:
        return bool(self._cells[_REHEARSING])

    @property
    def scene_is_wanted(self) -> bool:
        return bool(self._cells[_SCENE])

    def want_scene(self, is_wanted: bool) -> None:
        self._cells[_SCENE] = int(is_wanted)

    def abandon(self) -> None:
        """End the work in progress, as a stop would."""
        self._cells[_ABANDONED] += 1

    def rehearse(self, is_rehearsing: bool) -> None:
        """A rehearsal has no lease, so nothing moves in it."""
        self._cells[_REHEARSING] = int(is_rehearsing)

    def set(self, stops: int, renewed_ns: int) -> None:
        self._cells[_STOPS] = stops
        self._cells[_LEASE_END_NS] = renewed_ns + int(LEASE_S * 1e9)

"""The stop, the lease and the wish for a scene, in a file that the console and simulators map.

Writing one cannot block or queue behind other traffic, and a simulator reads them every step.
"""

import mmap
import time
from pathlib import Path

from engine.core.runner import LEASE_S

_STOPS, _LEASE_END_NS, _SCENE = range(3)


class Switches:
    def __init__(self, folder: Path) -> None:
        with (folder / "switches").open("a+b") as file:
            file.truncate(24)
            self._cells = memoryview(mmap.mmap(file.fileno(), 24)).cast("q")

    @property
    def stops(self) -> int:
        """How many stops there have been. A count, so that a quick reset cannot hide one."""
        return self._cells[_STOPS]

    @property
    def leased(self) -> bool:
        return time.monotonic_ns() < self._cells[_LEASE_END_NS]

    @property
    def scene_is_wanted(self) -> bool:
        return bool(self._cells[_SCENE])

    def want_scene(self, is_wanted: bool) -> None:
        self._cells[_SCENE] = int(is_wanted)

    def set(self, stops: int, renewed_ns: int) -> None:
        self._cells[_STOPS] = stops
        self._cells[_LEASE_END_NS] = renewed_ns + int(LEASE_S * 1e9)

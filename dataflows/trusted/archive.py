"""Where a simulator keeps the frames of the episodes that its camera verifier got wrong."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from dataflows.runtime.agreement import EXHIBITS


class Archive:
    def __init__(self, lane: Path, most_bytes: int) -> None:
        self._folder, self._left_bytes = lane / EXHIBITS, most_bytes

    def keep(self, seed: int, files: Mapping[str, bytes]) -> None:
        """All of an episode's, or none. A full disk must not cost the episode its verdict."""
        if (size := sum(map(len, files.values()))) > self._left_bytes:
            return
        self._left_bytes -= size
        with suppress(OSError):
            self._folder.mkdir(parents=True, exist_ok=True)
            for name, content in files.items():
                (self._folder / f"{seed}-{name}").write_bytes(content)

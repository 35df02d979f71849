"""The camera verifier at work on one episode of a rig, in real time."""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from dataflows.graph.frames import Frame
from dataflows.judge.exhibits import exhibits
from dataflows.judge.inquiry import Inquiry
from dataflows.judge.terms import Finding, Judgement, Station
from engine.core.errors import BlockedError


class Hearing:
    """It takes its first frames as it is made, which may raise `BlockedError`."""

    def __init__(
        self, take: Callable[[str], Frame], cameras: Sequence[str], station: Station, wanted: str
    ) -> None:
        self._take, self._cameras = take, cameras
        self._inquiry = Inquiry(station, wanted, [*map(take, cameras)])
        self._ended, self._failure = threading.Event(), ""
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        self._watcher.start()

    def end(self) -> None:
        self._ended.set()
        self._watcher.join()

    def close(self, out_of_time: bool, folder: Path | None) -> Judgement:
        """Raises `BlockedError`."""
        self.end()
        judgement = self._inquiry.close([*map(self._take, self._cameras)], out_of_time)
        if folder:
            self._save(folder)
        return Judgement(Finding.ABSTAINED, self._failure) if self._failure else judgement

    def _watch(self) -> None:
        inquiry = self._inquiry
        try:
            while inquiry.cameras and not self._ended.wait(inquiry.wait_s):
                inquiry.watch([*map(self._take, inquiry.cameras)])
        except BlockedError as error:
            self._failure = str(error)

    def _save(self, folder: Path) -> None:
        """A full disk must not cost the episode its verdict."""
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            for name, content in exhibits(self._inquiry.evidence).items():
                (folder / name).write_bytes(content)

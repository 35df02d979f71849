"""The file in which the host of a run says how its nodes stand, for the console to read."""

from contextlib import suppress
from pathlib import Path
from typing import Self

from engine.core.model import Record

DORA_FOLDER = "dora"
"""Inside a run's folder, for as long as the run lasts."""

WATCH_VARIABLE = "BENCHSIDE_WATCHED"
"""Tells the host to add the watcher. It is no argument, as an approval is bound to those."""

_FILE = "roster.json"


class Roster(Record):
    has_started: bool = False  # every node has joined
    is_watched: bool = False
    groups: dict[str, int] = {}  # the process group of each node that runs
    statuses: dict[str, int] = {}  # with which each last exited

    def write(self, folder: Path) -> None:
        with suppress(OSError):  # a full disk must not keep the host from stopping the nodes
            (draft := folder / f"{_FILE}.new").write_text(self.model_dump_json(), "utf-8")
            draft.replace(folder / _FILE)

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        try:
            return cls.model_validate_json((folder / _FILE).read_bytes())
        except OSError:
            return None

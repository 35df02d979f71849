"""A job's folder: its episodes, and each lane's recorded topics. `gaps` says what it lacks."""

import csv
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from dataflows.runtime.agreement import EXHIBITS
from dataflows.runtime.messages import Wiring
from dataflows.traces.streams import WIRING_KEY, Stream, batches, notes_of, topic_of

EPISODES = "episodes.csv"
SUCCESS = "success"

_MOST_TURNS = 1000  # that a damaged table is believed to hold
_STAGE = re.compile(r"from_([0-9]+)")
_TRACE = re.compile(r"(from_[0-9]+/)?lane_[0-9]+/[\w-]+\.[\w-]+(\.[0-9]+)?\.arrows")


@dataclass(frozen=True)
class Episode:
    number: int  # its place in the job, from 1
    seed: int
    lane: str  # such as "lane_1", or "from_129/lane_1" in a later stage
    round: int | None  # None, like the three below, where it had no verdict
    row: int | None
    duration_s: float | None
    clamped_steps: int | None
    outcome: str
    turns: int = 1
    is_carried: bool = False  # it began in a scene that the robot had reset
    turns_at_s: tuple[float, ...] = ()  # when each turn after the first began

    @property
    def rounds(self) -> range:
        """One for each turn."""
        return range(0) if self.round is None else range(self.round, self.round + self.turns)

    def span_s(self, number: int) -> tuple[float, float]:
        """When its turn in that round began and ended, in its own time."""
        turn = min(self.rounds.index(number), len(self.turns_at_s))
        marks_s = 0.0, *self.turns_at_s, math.inf if self.duration_s is None else self.duration_s
        return marks_s[turn], marks_s[turn + 1]


@dataclass(frozen=True)
class Lane:
    """One copy of the graph, in one stage."""

    name: str  # its folder within the job's
    streams: dict[str, Stream]  # by topic

    @cached_property
    def wiring(self) -> Wiring | None:
        """None where the recording does not say."""
        for stream in self.streams.values():
            with suppress(KeyError, ValueError):
                return Wiring.model_validate_json(notes_of(stream.paths[0])[WIRING_KEY])
        return None

    @cached_property
    def environment(self) -> str | None:
        """The node that is the simulator or the rig."""
        if self.wiring:
            return self.wiring.environment
        senders = (s.node for s in self.streams.values() if s.topic.endswith("/task"))
        return next(senders, None)

    @property
    def state(self) -> Stream | None:
        return self.streams.get(f"{self.environment}/state")

    @property
    def task(self) -> Stream | None:
        return self.streams.get(f"{self.environment}/task")

    @cached_property
    def width(self) -> int | None:
        """The rows in a round."""
        for stream in filter(None, (self.task, self.state)):
            for batch in batches(stream.paths[0]):
                if len(batch):
                    return len(batch["rows"][0])
        return None


class Recording:
    """Each part is read once, when first asked for. The job may be running, or have been killed."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @cached_property
    def stages(self) -> dict[Path, int]:
        """Each one's folder, with the number of its first episode."""
        named = ((path, _STAGE.fullmatch(path.name)) for path in self.folder.glob("from_*"))
        later = sorted((int(match[1]), path) for path, match in named if match)
        return {self.folder: 1} | {path: first for first, path in later}

    @cached_property
    def files(self) -> dict[str, Path]:
        """The traces, by their names within the folder."""
        found = (path for stage in self.stages for path in sorted(stage.glob("lane_*/*.arrows")))
        named = {path.relative_to(self.folder).as_posix(): path for path in found}
        return {name: path for name, path in named.items() if _TRACE.fullmatch(name)}

    @cached_property
    def exhibits(self) -> dict[str, Path]:
        """The camera verifier's frames, likewise."""
        found = (path for stage in self.stages for path in stage.glob(f"lane_*/{EXHIBITS}/*"))
        return {path.relative_to(self.folder).as_posix(): path for path in sorted(found)}

    @cached_property
    def lanes(self) -> dict[str, Lane]:
        paths: dict[str, dict[str, list[Path]]] = defaultdict(lambda: defaultdict(list))
        for name, path in self.files.items():
            paths[name.rpartition("/")[0]][topic_of(path)].append(path)
        return {
            name: Lane(name, {t: Stream(t, _in_order(parts)) for t, parts in topics.items()})
            for name, topics in paths.items()
        }

    @property
    def topics(self) -> list[str]:
        return sorted({topic for lane in self.lanes.values() for topic in lane.streams})

    @cached_property
    def episodes(self) -> tuple[Episode, ...]:
        """Of the stages that have ended. A line that cannot be read is left out."""
        found = (e for stage, first in self.stages.items() for e in self._episodes(stage, first))
        return tuple(sorted(found, key=lambda episode: episode.number))

    def _episodes(self, stage: Path, first: int) -> Iterator[Episode]:
        lines = []
        with suppress(OSError, csv.Error), (stage / EPISODES).open(errors="replace") as file:
            lines = list(csv.DictReader(file))
        lanes, dealt = len({line.get("lane") for line in lines}), Counter[int]()
        for line in lines:
            with suppress(KeyError, TypeError, ValueError):
                lane = int(line["lane"])
                dealt[lane] += 1
                yield Episode(
                    number=first + (dealt[lane] - 1) * lanes + lane - 1,  # seeds are dealt in turn
                    seed=int(line["seed"]),
                    lane=(stage.relative_to(self.folder) / f"lane_{lane}").as_posix(),
                    round=_number(line["round"]),
                    row=_number(line["row"]),
                    duration_s=float(line["duration_s"]) if line["duration_s"] else None,
                    clamped_steps=_number(line["clamped_steps"]),
                    outcome=line["outcome"] or "",
                    turns=min(int(line.get("turns") or 1), _MOST_TURNS),
                    is_carried=line.get("carried") == "True",
                    turns_at_s=tuple(map(float, (line.get("turns_at_s") or "").split())),
                )


def _number(text: str) -> int | None:
    return None if text == "" else int(text)


def _in_order(parts: list[Path]) -> tuple[Path, ...]:
    return tuple(sorted(parts, key=lambda path: (len(path.name), path.name)))

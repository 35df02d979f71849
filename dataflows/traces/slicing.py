"""Part of a job's recording as a table, with a row for each message and episode."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dataflows.graph.settings import CONTROL_DT_S
from dataflows.traces.columns import flatten, is_within
from dataflows.traces.jobs import RIG, RecordedJob
from dataflows.traces.recording import Episode, Lane
from dataflows.traces.streams import NONE, Ints, batches, whole

PLACE = pa.schema(
    {
        "episode": pa.int64(),
        "seed": pa.int64(),
        "outcome": pa.string(),
        "topic": pa.string(),
        "time_s": pa.float64(),
        "tick": pa.int64(),
        "seq": pa.int64(),
        "lane": pa.string(),
        "round": pa.int64(),
        "row": pa.int64(),
        "heard_s": pa.float64(),
    }
)
"""The columns that come before the messages' own."""


@dataclass(frozen=True)
class Cut:
    topics: Sequence[str]
    episodes: Sequence[Episode] | None = None  # None takes every message
    from_s: float = 0.0
    to_s: float = math.inf
    columns: Sequence[str] = ()  # all of them


@dataclass(frozen=True)
class _Part:
    lane: Lane
    topic: str
    path: Path
    is_batched: bool  # or else each message is one value, which belongs to a whole round
    columns: dict[int, str]  # by place among the flattened fields


class Slice:
    def __init__(self, job: RecordedJob, cut: Cut) -> None:
        self._job, self._cut = job, cut
        self._types = {field.name: field.type for field in PLACE}
        lanes = job.recording.lanes
        names = set(lanes) if cut.episodes is None else {e.lane for e in cut.episodes}
        self._parts = [
            part
            for topic in cut.topics
            for lane in lanes.values()
            if lane.name in names and topic in lane.streams
            for path in lane.streams[topic].paths
            if (part := self._part(lane, topic, path))
        ]
        self.schema = pa.schema(self._types)

    @property
    def columns(self) -> list[str]:
        """The messages' own."""
        return list(self._types)[len(PLACE) :]

    def tables(self) -> Iterator[pa.Table]:
        """A few megabytes at a time: by topic, then lane, then as heard."""
        for part in self._parts:
            seats, clock = _Seats(self._job, self._cut, part.lane), _Clock(self._job, part.lane)
            for batch in batches(part.path):
                if len(batch) and (table := self._table(part, batch, seats, clock)):
                    yield table

    def _part(self, lane: Lane, topic: str, path: Path) -> _Part | None:
        first = next(batches(path), None)
        if not first:
            return None
        rows, asked = first["rows"], self._cut.columns
        is_batched = bool((np.diff(whole(rows.offsets)) == lane.width).any())
        columns: dict[int, str] = {}
        for index, (name, array) in enumerate(flatten((rows.values if is_batched else rows)[:0])):
            if not asked or any(is_within(name, each.partition("#")[0]) for each in asked):
                columns[index] = self._name(name, array.type, [*PLACE.names, *columns.values()])
        return _Part(lane, topic, path, is_batched, columns) if columns or not asked else None

    def _name(self, name: str, kind: pa.DataType, taken: list[str]) -> str:
        """Fields of one name and type share a column. Another type gets `name#2`."""
        spellings = (name if number == 1 else f"{name}#{number}" for number in count(1))
        return next(
            s for s in spellings if s not in taken and self._types.setdefault(s, kind) == kind
        )

    def _table(
        self, part: _Part, batch: pa.RecordBatch, seats: "_Seats", clock: "_Clock"
    ) -> pa.Table | None:
        heard_ns, rows = whole(batch["time"]), batch["rows"]
        rounds, time_s = clock.read(heard_ns, whole(batch["round"]), whole(batch["tick"]))
        offsets = whole(rows.offsets) if part.is_batched else np.arange(len(batch) + 1)
        sizes = np.diff(offsets)
        cut, picked = self._cut, []
        # A message that has no time is left out only where a time was asked for.
        is_whole = (cut.from_s, cut.to_s) == (0, math.inf)
        for index in np.flatnonzero((time_s <= cut.to_s) | is_whole).tolist():
            is_seated = part.is_batched and sizes[index] == part.lane.width
            number, in_turn_s = int(rounds[index]), float(time_s[index])
            picked += [
                (index, row, episode, at_s)
                for row, episode, at_s in seats.rows(number, in_turn_s, sizes[index], is_seated)
                if is_whole or cut.from_s <= at_s <= cut.to_s
            ]
        if not picked:
            return None
        indices, places, episodes, times_s = zip(*picked, strict=True)
        at, row_at = np.array(indices), np.array(places)
        columns = {
            "episode": [e and e.number for e in episodes],
            "seed": [e and e.seed for e in episodes],
            "outcome": [e and e.outcome for e in episodes],
            "topic": [part.topic] * len(at),
            "time_s": pa.array(times_s, mask=np.isnan(times_s)),
            "tick": batch["tick"].take(at),
            "seq": batch["seq"].take(at),
            "lane": [part.lane.name] * len(at),
            "round": pa.array(rounds[at], mask=rounds[at] == NONE),
            "row": pa.array(row_at, mask=np.full(len(at), not part.is_batched)),
            "heard_s": heard_ns[at] / 1e9,
        }
        values = (rows.values if part.is_batched else rows).take(offsets[at] + row_at)
        for index, (_, array) in enumerate(flatten(values)):
            if index in part.columns:
                columns[part.columns[index]] = array
        absent = {n: pa.nulls(len(at), t) for n, t in self._types.items() if n not in columns}
        return pa.table(columns | absent, self.schema)


class _Seats:
    """Which episode sits in each row of a lane's rounds."""

    def __init__(self, job: RecordedJob, cut: Cut, lane: Lane) -> None:
        self._takes_all, self._is_rig = cut.episodes is None, job.kind == RIG
        self._known = {n for e in job.episodes if e.lane == lane.name for n in e.rounds}
        self._chosen: dict[int, list[tuple[Episode, float, float]]] = {}
        for episode in job.episodes if cut.episodes is None else cut.episodes:
            if episode.lane == lane.name and not job.is_pruned(episode):
                for number in episode.rounds:
                    self._chosen.setdefault(number, []).append((episode, *episode.span_s(number)))

    def rows(
        self, number: int, time_s: float, size: int, is_seated: bool
    ) -> list[tuple[int, Episode | None, float]]:
        """Each with its episode's time, given the round's. One whose turn is over is left out."""
        running = []
        for episode, began_s, ended_s in self._chosen.get(number, []):
            at_s = round(began_s + time_s, 3) if began_s else time_s
            if self._is_rig or not at_s > ended_s:
                running.append((episode, at_s))
        if is_seated and number in self._known:
            return [(e.row, e, at_s) for e, at_s in running if e.row is not None and e.row < size]
        alone, at_s = running[0] if len(running) == 1 else (None, time_s)
        return [(row, alone, at_s) for row in range(size)] if running or self._takes_all else []


class _Clock:
    """Gives a message its round and its time in that round, where its sender did not."""

    def __init__(self, job: RecordedJob, lane: Lane) -> None:
        self._is_rig = job.kind == RIG
        stamps = [stream.stamps for stream in (lane.task, lane.state) if stream]
        parts = [np.stack([s.time_ns, s.round, np.maximum(s.tick, 0)]) for s in stamps]
        found = np.concatenate([np.array([[0], [NONE], [0]]), *parts], axis=1)
        self._heard_ns, self._round, self._tick = found[:, found[0].argsort(kind="stable")]

    def read(self, heard_ns: Ints, rounds: Ints, ticks: Ints) -> tuple[Ints, NDArray[np.float64]]:
        last = np.maximum(self._heard_ns.searchsorted(heard_ns, "right") - 1, 0)
        rounds = np.where(rounds == NONE, self._round[last], rounds)
        if self._is_rig and len(self._heard_ns) > 1:  # an arm does not wait for its commands
            return rounds, np.maximum((heard_ns - self._heard_ns[1]) / 1e9, 0).round(3)
        so_far = np.where(rounds == self._round[last], self._tick[last], 0)
        time_s = (np.where(ticks == NONE, so_far, ticks) * CONTROL_DT_S).round(3)
        return rounds, np.where(rounds == NONE, np.nan, time_s)

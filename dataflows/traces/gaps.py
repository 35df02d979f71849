"""Finds what a recording lacks."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

import numpy as np

from dataflows.graph.settings import CONTROL_DT_S
from dataflows.traces.recording import EPISODES, Episode, Lane, Recording
from dataflows.traces.streams import NONE, Stream, is_closed, topic_of

Allowed = frozenset[str | None]
"""Of a file in a job's folder, each SHA-256 that the journal allows. None allows its absence."""


class GapKind(StrEnum):
    MISSING_SEQ = "missing_seq"
    MISSING_TICKS = "missing_ticks"
    TRUNCATED = "truncated"
    ABSENT = "absent"
    ALTERED = "altered"
    CAPPED = "capped"
    PRUNED = "pruned"
    UNFINISHED = "unfinished"


@dataclass(frozen=True)
class Gap:
    """Whatever of its place is None is not narrowed down."""

    kind: GapKind
    detail: str
    lane: str | None = None
    topic: str | None = None
    start: tuple[int, int] | None = None  # a round and a tick, at or before what is missing
    end: tuple[int, int] | None = None  # the same, at or after it

    def __str__(self) -> str:
        place = " ".join(filter(None, (self.lane, self.topic)))
        return f"{place}: {self.detail}" if place else self.detail

    def touches(self, episode: Episode, from_s: float = 0, to_s: float = np.inf) -> bool:
        if self.lane not in (None, episode.lane):
            return False
        if episode.round is None:
            return True
        for number in episode.rounds:
            began_s, ended_s = episode.span_s(number)
            first = number, round((max(from_s, began_s) - began_s) / CONTROL_DT_S, 6)
            last = number, round((min(to_s, ended_s) - began_s) / CONTROL_DT_S, 6)
            if max(first, self.start or first) <= min(last, self.end or last):
                return True
        return False


def find_gaps(recording: Recording, hashes: Mapping[str, Allowed] = {}) -> list[Gap]:
    gaps = [*file_gaps(recording, hashes), *_altered(recording, hashes)]
    cut = {(gap.lane, gap.topic) for gap in gaps if gap.kind is GapKind.TRUNCATED}
    gaps = [gap for gap in gaps if gap.kind is not GapKind.TRUNCATED]  # placed more closely below
    for lane in recording.lanes.values():
        for stream in lane.streams.values():
            gaps += _ending(lane, stream, (lane.name, stream.topic) in cut)
            gaps += _missing_seq(lane, stream)
        gaps += _missing_ticks(lane, [e for e in recording.episodes if e.lane == lane.name])
    return gaps


def file_gaps(recording: Recording, hashes: Mapping[str, Allowed] = {}) -> Iterator[Gap]:
    """Those that show without reading a message."""
    for name, allowed in hashes.items():
        is_there = name in recording.files or (recording.folder / name).exists()
        if not is_there and None not in allowed:
            yield _of_file(GapKind.ABSENT, name, "is absent, and was not pruned")
    for name, path in recording.files.items():
        if not is_closed(path):
            yield _of_file(GapKind.TRUNCATED, name, "is cut short")


def sha256(path: Path) -> str | None:
    with suppress(OSError), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
    return None


def _altered(recording: Recording, hashes: Mapping[str, Allowed]) -> Iterator[Gap]:
    for name, allowed in hashes.items():
        is_ours = name in recording.files or name.endswith(EPISODES)
        if is_ours and sha256(recording.folder / name) not in {None, *allowed}:
            yield _of_file(GapKind.ALTERED, name, "does not have the hash that the journal holds")
    for name in recording.files if hashes else ():
        if name not in hashes:
            yield _of_file(GapKind.ALTERED, name, "is not in the journal")


def _of_file(kind: GapKind, name: str, problem: str) -> Gap:
    if not name.endswith(".arrows"):
        return Gap(kind, f"{name} {problem}")
    lane, _, file = name.rpartition("/")
    return Gap(kind, f"{file} {problem}", lane, topic_of(Path(name)))


def _place(stream: Stream, index: int) -> tuple[int, int] | None:
    stamps = stream.stamps
    if not len(stamps) or stamps.round[index] == NONE:
        return None
    return int(stamps.round[index]), max(int(stamps.tick[index]), 0)


def _ending(lane: Lane, stream: Stream, is_cut: bool) -> Iterator[Gap]:
    stamps = stream.stamps
    start = _place(stream, -1) if len(stream.paths) == 1 else None
    after = f"after {len(stamps):,} messages"
    if is_cut or stamps.is_damaged:
        yield Gap(GapKind.TRUNCATED, f"cut short {after}", lane.name, stream.topic, start)
    if stamps.is_capped:
        said = f"recording stopped {after}, at the job's share of traces.cap_mb"
        yield Gap(GapKind.CAPPED, said, lane.name, stream.topic, start)


def _missing_seq(lane: Lane, stream: Stream) -> Iterator[Gap]:
    """A number that goes down is a node that started again."""
    seq = stream.stamps.seq
    for index in np.flatnonzero((np.diff(seq) > 1) & (seq[:-1] != NONE)).tolist():
        first, last = int(seq[index]) + 1, int(seq[index + 1]) - 1
        said = f"seq {first} is missing" if first == last else f"seq {first} to {last} are missing"
        start, end = _place(stream, index), _place(stream, index + 1)
        yield Gap(GapKind.MISSING_SEQ, said, lane.name, stream.topic, start, end)


def _missing_ticks(lane: Lane, episodes: list[Episode]) -> Iterator[Gap]:
    """In lockstep a round's states begin at 0, and each but the last has one answer."""
    state = lane.state
    if state is None or state.stamps.is_capped:
        return
    named = [lane.wiring.command] if lane.wiring else [t for t in lane.streams if "/command" in t]
    commands = [lane.streams[topic] for topic in named if topic in lane.streams]
    judged = {episode.round for episode in episodes if episode.duration_s is not None}
    for number in sorted({*state.stamps.round.tolist(), *filter(None, judged)}):
        asked = _ticks(state, number)
        answered = {stream: _ticks(stream, number) for stream in commands}
        known = {0}.union(*answered.values()) - {NONE}
        missing = {state: known - {*asked}}
        for stream, ticks in answered.items():
            is_stamped = NONE not in stream.stamps.round and not stream.stamps.is_capped
            if is_stamped and len(ticks) < len(asked) - 1:
                missing[stream] = {*asked[:-1]} - {*ticks}
        for stream, lost in missing.items():
            if lost:
                first, last = min(lost), max(lost)
                which = (
                    f"tick {first}" if first == last else f"{len(lost)} ticks, {first} to {last},"
                )
                end = next((tick for tick in asked if tick > last), 2**62)
                said = f"no message for {which} of round {number}"
                place = lane.name, stream.topic, (number, first), (number, end)
                yield Gap(GapKind.MISSING_TICKS, said, *place)


def _ticks(stream: Stream, number: int) -> list[int]:
    return list(stream.stamps.tick[stream.stamps.round == number].tolist())

"""Reads a job's traces for the diagnoser, and keeps the nodes' history on disk."""

import heapq
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from dataflows.diagnosis.circuit import Circuit
from dataflows.diagnosis.past import History
from dataflows.diagnosis.readings import Heard, Round, Survey, survey
from dataflows.traces.recording import Lane, Recording
from dataflows.traces.streams import Stream


def surveys_of(folder: Path, circuit: Circuit) -> list[Survey]:
    """Of each round in each lane, as far as all of its topics were recorded."""
    found = []
    for lane in Recording(folder).lanes.values():
        last_seq: dict[str, int] = {}
        for heard in _rounds(lane, circuit):
            found.append(survey(heard, circuit, last_seq))
            last_seq |= {t: seq for t, each in heard.items() if (seq := each[-1].seq) is not None}
    return found


def load_history(path: Path) -> History:
    """One that cannot be read is learned again, as it holds no result."""
    with suppress(FileNotFoundError, ValidationError):
        return History.model_validate_json(path.read_bytes())
    return History()


def save_history(path: Path, history: History) -> None:
    """A full disk is the journal's to report."""
    with suppress(OSError):
        path.with_suffix(".new").write_text(history.model_dump_json())
        path.with_suffix(".new").replace(path)


def _rounds(lane: Lane, circuit: Circuit) -> Iterator[Round]:
    """Two at most are in memory. A message with no round goes with the latest."""
    wanted = {
        circuit.task,
        circuit.state,
        *(t for s in circuit.stages for t in s.inputs + s.outputs),
    }
    streams = [stream for topic, stream in lane.streams.items() if topic in wanted]
    if (task := lane.streams.get(circuit.task)) is None:
        return
    numbers = set(task.stamps.round.tolist())
    ends_ns = [int(s.stamps.time_ns.max(initial=0)) for s in streams if s.stamps.is_capped]
    waiting: dict[int, dict[str, list[Heard]]] = defaultdict(lambda: defaultdict(list))
    newest = min(numbers, default=0)
    for _, topic, message in heapq.merge(*map(_heard, streams), key=lambda each: each[0]):
        if ends_ns and message.time_ns > min(ends_ns):
            break
        if (number := newest if message.round is None else message.round) in numbers:
            waiting[number][topic].append(message)
            newest = max(newest, number)
        if len(waiting) > 2:
            numbers.remove(oldest := min(waiting))
            yield waiting.pop(oldest)
    yield from (waiting[number] for number in sorted(waiting)[: -1 if ends_ns else None])


def _heard(stream: Stream) -> Iterator[tuple[int, str, Heard]]:
    for m in stream.messages():
        yield m.time_ns, stream.topic, Heard(m.time_ns, m.seq, m.round, m.tick, m.rows)

"""Brings a run's traces under their cap, and keeps the failures longest."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from dataflows.traces.gaps import sha256
from dataflows.traces.jobs import EXPERIMENTS, RIG, VERIFICATION, RecordedJob
from dataflows.traces.recording import SUCCESS
from dataflows.traces.streams import NONE, is_closed, size_of, whole
from dataflows.traces.writer import OPTIONS
from engine.core.events import TracesPruned

_DRAFT = ".pruning"


def prune(
    jobs: Iterable[RecordedJob], best: Collection[str], goal_bytes: float
) -> Iterator[TracesPruned]:
    """Each pruning is done once the caller, having journalled it, asks for the next."""
    ended = [job for job in jobs if job.observation is not None]
    used = sum(size_of(path) for job in ended for path in _own_files(job).values())
    for job, is_thinning in _order(ended, best):
        if used <= goal_bytes:
            return
        for event in (_thin if is_thinning else _remove)(job):
            yield event
            job.prunings.append(event)
            used -= event.freed_bytes


def _order(jobs: list[RecordedJob], best: Collection[str]) -> Iterator[tuple[RecordedJob, bool]]:
    """Each job, with whether only its successes go. Within a rank, the oldest is first."""
    for rank in range(4):
        alike = [job for job in jobs if _rank(job, best) == rank]
        yield from ((job, not _is_clean(job)) for job in alike)
        yield from ((job, False) for job in sorted(alike, key=_is_faulted))


def _rank(job: RecordedJob, best: Collection[str]) -> int:
    if job.kind != EXPERIMENTS:
        return {VERIFICATION: 2, RIG: 3}[job.kind]  # a rig's episode can never be run again
    return int(job.name in best)


def _is_faulted(job: RecordedJob) -> bool:
    return job.is_lost or bool(job.observation and job.observation.fault)


def _is_clean(job: RecordedJob) -> bool:
    seen = job.observation
    return bool(seen and seen.whole and seen.successes == seen.episodes)


def _own_files(job: RecordedJob) -> dict[str, Path]:
    """Where the journal lists what was recorded, no other file is ours to delete."""
    hashes = job.hashes
    found = (job.recording.files | job.recording.exhibits).items()
    return {name: path for name, path in found if (name in hashes or not hashes) and path.exists()}


def _remove(job: RecordedJob) -> Iterator[TracesPruned]:
    if files := _own_files(job):
        freed = sum(map(size_of, files.values()))
        yield TracesPruned(job=job.name, scope="all", files=dict.fromkeys(files), freed_bytes=freed)
        for path in files.values():
            path.unlink(missing_ok=True)
            Path(f"{path}{_DRAFT}").unlink(missing_ok=True)


def _thin(job: RecordedJob) -> Iterator[TracesPruned]:
    """A file that is not as journalled is left alone, or its new hash would vouch for it."""
    if job.pruned or not (job.observation and job.observation.successes):
        return
    hashes, drafts = job.hashes, {}
    gone: dict[str, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for episode in job.recording.episodes:
        if episode.outcome == SUCCESS and episode.row is not None:
            for number in episode.rounds:
                gone[episode.lane][number].append(episode.row)
    try:
        for name, path in _own_files(job).items():
            lane = job.recording.lanes.get(name.rpartition("/")[0])
            if (
                lane
                and lane.name in gone
                and is_closed(path)
                and sha256(path) in hashes.get(name, ())
            ):
                drafts[name] = draft = Path(f"{path}{_DRAFT}")
                _copy_without(path, draft, gone[lane.name], lane.width)
        paths = job.recording.files
        freed = sum(size_of(paths[name]) - size_of(draft) for name, draft in drafts.items())
        if freed > 0:
            files = {name: sha256(draft) for name, draft in drafts.items()}
            yield TracesPruned(job=job.name, scope="successes", files=files, freed_bytes=freed)
            for name, draft in drafts.items():
                draft.replace(paths[name])
    except (OSError, pa.ArrowException):
        return  # with no room for a copy, or of a type that Arrow cannot thin, it waits to go whole
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)


def _copy_without(path: Path, draft: Path, gone: dict[int, list[int]], width: int | None) -> None:
    """Those rows become null, which compresses to nothing. Every message keeps its stamps."""
    with pa.OSFile(str(path)) as file, pa.OSFile(str(draft), "w") as copy:
        reader = pa.ipc.open_stream(file)
        with pa.ipc.new_stream(copy, reader.schema, options=OPTIONS) as writer:
            for batch, notes in reader.iter_batches_with_custom_metadata():
                rows, offsets = batch["rows"], whole(batch["rows"].offsets)
                is_gone = np.zeros(len(rows.values), bool)
                for index, number in enumerate(whole(batch["round"]).tolist()):
                    if number != NONE and offsets[index + 1] - offsets[index] == width:
                        is_gone[offsets[index] + np.array(gone.get(number, []), int)] = True
                kept = rows.values.take(pa.array(np.arange(len(is_gone)), mask=is_gone))
                thinned = pa.LargeListArray.from_arrays(rows.offsets, kept)
                columns = [*batch.columns[:-1], thinned]
                writer.write_batch(pa.record_batch(columns, reader.schema), notes)

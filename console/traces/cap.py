"""Watches how much a campaign's traces take, and has them pruned when that passes the cap."""

from collections.abc import Iterator
from pathlib import Path

from engine.core.events import TracesPruned
from engine.core.timeline import Timeline

_AFTER = 0.9  # of the cap, so that the next job does not pass it again


class Cap:
    def __init__(self, run: Path) -> None:
        self._run = run
        self._bytes: dict[Path, int] = {}  # by job

    def __call__(self, timeline: Timeline) -> Iterator[TracesPruned]:
        """Between jobs. A program's files are its own, and are never pruned."""
        state = timeline.state
        if state.profile.is_program:
            return
        for kind in ("experiments", "verification", "rig"):
            for folder in {*self._run.glob(f"{kind}/*")} - self._bytes.keys():
                traces = *folder.rglob("lane_*/*.arrows"), *folder.rglob("lane_*/verifier/*")
                self._bytes[folder] = sum(path.lstat().st_size for path in traces)
        if sum(self._bytes.values()) <= state.profile.traces.cap_bytes:
            return
        from dataflows.traces.jobs import jobs_of  # Arrow stays out of the console until now
        from dataflows.traces.pruning import prune

        jobs = jobs_of(self._run, timeline.events)
        verified = (attempt.experiment_id for attempt in state.verifications if attempt.passed)
        best = set(filter(None, (state.leader_id, state.best_valid_id, *verified)))
        for event in prune(jobs.values(), best, _AFTER * state.profile.traces.cap_bytes):
            self._bytes.pop(jobs[event.job].recording.folder, None)
            yield event

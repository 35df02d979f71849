"""A warm graph that posts a sentry over a job, and passes on the faults of `--fault`."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from dataflows.diagnosis.sentry import WATCH, Watch
from dataflows.runtime.affliction import fault_file
from dataflows.runtime.clearance import REFUSED, Clearance
from dataflows.runtime.dispatch import Dispatch
from dataflows.runtime.warm import WarmGraph
from engine.core.runner import Job


class PostedGraph(WarmGraph):
    """Both begin only once the job's swaps are made, so that no rehearsal meets them."""

    was_refused = False  # the sentry ended the last job
    _watch: Watch | None = None

    @contextmanager
    def watching(self, watch: Watch | None) -> Iterator[None]:
        self._watch, self.was_refused = watch, False
        try:
            yield
        finally:
            self._watch = None

    def dispatch(self, job: Job) -> Dispatch:
        assert self.instance, "start() comes first, and again after a fault"
        for lane in self.instance.lanes:
            for each in job.injections:
                fault_file(lane.folder, each.node).write_text(each.model_dump_json())
            if self._watch:
                Clearance(lane.folder).give(0)
        if self._watch:
            (self.instance.folder / WATCH).write_text(self._watch.model_dump_json())
        return super().dispatch(job)

    def finish(self, dispatch: Dispatch) -> None:
        super().finish(dispatch)
        if instance := self.instance:
            with suppress(FileNotFoundError):
                (instance.folder / WATCH).unlink()
            for lane in instance.lanes:
                self.was_refused |= Clearance(lane.folder).given() == REFUSED
                Clearance(lane.folder).lift()
                for path in lane.folder.glob(fault_file(lane.folder, "*").name):
                    path.unlink()

"""Record a process's environment beside its first job, so that nothing waits for it."""

import logging
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from engine.core.events import EnvironmentRecorded
from engine.core.provenance import Environment
from engine.core.state import CampaignState
from engine.loop.recorder import Recorder


class Surveying:
    """Only the loop's thread uses it. Without a `survey`, it records nothing."""

    def __init__(self, recorder: Recorder) -> None:
        self.survey: Callable[[CampaignState], Environment] | None = None
        self._recorder = recorder
        self._pending: Future[Environment] | None = None

    def begin(self) -> None:
        if survey := self.survey:
            worker = ThreadPoolExecutor(1, "survey")
            self.survey, self._pending = None, worker.submit(survey, self._recorder.state)
            worker.shutdown(wait=False)

    def record(self) -> None:
        """Once, and always at the same place in the journal, however long the survey takes."""
        self.begin()
        pending, self._pending = self._pending, None
        if pending and (error := pending.exception()):  # a result must not be lost to this
            logging.getLogger(__name__).warning("the environment was not recorded: %s", error)
        elif pending:
            self._recorder.record(EnvironmentRecorded(environment=pending.result()))

"""A bench's dataflow, which stays running between jobs and is started again after a fault."""

import threading
import time
from collections.abc import Callable

from dataflows.graph.bench import Bench
from dataflows.runtime.dispatch import Dispatch
from dataflows.runtime.instance import Instance, Lane
from dataflows.runtime.messages import Starting
from dataflows.runtime.startup import FIRST_STEP, await_ready, check_memory
from dataflows.runtime.topic_rates import TopicRates
from engine.core.errors import BlockedError
from engine.core.live import Interest, Scene, Startup, Topic
from engine.core.observation import Fault
from engine.core.runner import Job


class WarmGraph:
    """Any thread may ask for `startup` and `topics`. One at a time calls the rest."""

    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self.sources = bench.hash_sources()
        self.instance: Instance | None = None
        self._lanes: list[Lane] = []  # outlive their instance, so that their counts stay on show
        self._rates, self._rates_lock = TopicRates(bench.graph.topics), threading.Lock()
        self._starting: Starting | None = None
        self._started_s = 0.0
        self.interest, self._looking = Interest(), threading.Lock()

    def start(self, is_cancelled: Callable[[], bool]) -> None:
        """Unless it is running. Raises `BlockedError`."""
        if self.instance or is_cancelled():
            return
        hashes = self._bench.hash_sources()
        if changed := [name for name in self.sources if hashes.get(name) != self.sources[name]]:
            raise BlockedError(
                f"{', '.join(changed)} changed during the run; restore it and resume"
            )
        check_memory(self._bench)
        self._starting, self._started_s = FIRST_STEP, time.monotonic()
        try:
            self.instance = Instance(self._bench)
            self._lanes = self.instance.lanes
            self._pass_on_interest()
            await_ready(self.instance, self._bench, self._show_step, is_cancelled)
        except OSError as error:
            self.close()
            raise BlockedError(
                f"the dataflow did not start: {error}; fix that, and run again"
            ) from error
        except BaseException:
            self.close()
            raise
        self._starting = None

    def check(self) -> Fault | None:
        if fault := self.instance.crash() if self.instance else None:
            self.close()
        return fault

    def dispatch(self, job: Job) -> Dispatch:
        assert self.instance, "start() comes first, and again after a fault"
        if job.folder:
            job.folder.mkdir(parents=True, exist_ok=True)
        return Dispatch(self.instance, self._bench, job)

    def close(self) -> None:
        instance, self.instance, self._starting = self.instance, None, None
        if instance:
            instance.close()

    def look(self, interest: Interest) -> None:
        self.interest = interest
        self._pass_on_interest()

    def scene(self) -> Scene | None:
        return self._lanes[0].scene if self._lanes and self.interest.scene else None

    def startup(self) -> Startup | None:
        step = self._starting
        elapsed_s = time.monotonic() - self._started_s
        return Startup(step.step, step.fraction, elapsed_s) if step else None

    def topics(self) -> tuple[Topic, ...]:
        with self._rates_lock:
            return self._rates.read([lane.topics for lane in self._lanes], time.monotonic())

    def _pass_on_interest(self) -> None:
        with self._looking:
            if instance := self.instance:
                instance.switches.want_scene(self.interest.scene)

    def _show_step(self, step: Starting) -> None:
        self._starting = step

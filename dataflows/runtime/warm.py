"""A bench's dataflow, which stays running between jobs and is started again after a fault."""

import time
from collections.abc import Callable
from dataclasses import replace

from dataflows.graph.bench import Bench
from dataflows.runtime.dispatch import Dispatch
from dataflows.runtime.health import after, all_of, at_work, but
from dataflows.runtime.instance import Instance
from dataflows.runtime.messages import Starting
from dataflows.runtime.onlooker import Onlooker
from dataflows.runtime.polled import Polled
from dataflows.runtime.startup import FIRST_STEP, await_ready, check_memory
from engine.core.errors import BlockedError
from engine.core.live import Health, Live, Node, Startup
from engine.core.observation import Fault
from engine.core.runner import Job

_IDLE_CHECK_S = 1.0


class WarmGraph:
    """Any thread may use `onlooker` and `live`. One at a time calls the rest."""

    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self.sources = bench.hash_sources()
        self.instance: Instance | None = None
        self.onlooker = Onlooker(bench)
        self._starting: Starting | None = None
        self._started_s: float | None = None
        self._dispatch: Dispatch | None = None
        self._fault: Fault | None = None  # outside a job. It stays on show until the next start
        self._idle_crash: Polled[Fault | None] | None = None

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
        self._started_s, self._starting = time.monotonic(), FIRST_STEP
        self._dispatch = self._fault = None
        try:
            self.instance = Instance(self._bench)
            self.onlooker.follow(self.instance)
            await_ready(self.instance, self._bench, self._show_step, is_cancelled)
        except OSError as error:
            self.close()
            raise BlockedError(
                f"the dataflow did not start: {error}; fix that, and run again"
            ) from error
        except BaseException:
            self._fault = self.instance.crash() if self.instance else None
            self.close()
            raise
        self._idle_crash = Polled(self.instance.crash, _IDLE_CHECK_S, None)
        self._starting = None

    def check(self) -> Fault | None:
        if fault := self.instance.crash() if self.instance else None:
            self._fault = fault
            self.close()
        return fault

    def dispatch(self, job: Job) -> Dispatch:
        assert self.instance, "start() comes first, and again after a fault"
        if job.folder:
            job.folder.mkdir(parents=True, exist_ok=True)
        self._dispatch = Dispatch(self.instance, self._bench, job)
        return self._dispatch

    def close(self) -> None:
        self._idle_crash = None
        instance, self.instance, self._starting = self.instance, None, None
        if instance:
            instance.close()

    def live(self) -> Live:
        """The start-up, topics, nodes, samples and scene."""
        step, started_s = self._starting, self._started_s or 0.0
        live = self.onlooker.live(self._nodes(step), is_up=bool(self.instance and not step))
        if step is None:
            return live
        elapsed_s = (time.monotonic() - started_s) // 1
        return replace(live, startup=Startup(step.step, step.fraction, elapsed_s))

    def _nodes(self, step: Starting | None) -> tuple[Node, ...]:
        nodes, dispatch, idle_crash = self.onlooker.wiring, self._dispatch, self._idle_crash
        if step:
            simulator = self._bench.graph.simulator.id
            return but(all_of(nodes, Health.STARTING), simulator, Health.STARTING, step.step)
        if dispatch and dispatch.is_running:
            return at_work(nodes, dispatch)
        if (
            fault := self._fault
            or (dispatch and dispatch.fault)
            or (idle_crash and idle_crash.read())
        ):
            return after(nodes, fault)
        if self.instance:
            return all_of(nodes, Health.WAITING)
        if self._started_s is None:
            return all_of(nodes, Health.UNKNOWN, "not started")
        return all_of(nodes, Health.EXITED)

    def _show_step(self, step: Starting) -> None:
        self._starting = step

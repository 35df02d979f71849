"""Runs a program once for each seed of a job, within the profile's limits."""

import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path

from engine.core.contract import Profile
from engine.core.errors import BlockedError
from engine.core.live import Interest, Live, Motion, stop_latch
from engine.core.observation import Fault, Observation
from engine.core.runner import Job
from engine.runners.attempt import STDERR, STDOUT, Outcome, attempt, plan_run
from engine.runners.logs import last_lines
from engine.runners.protocol import Program, Run
from engine.runners.slot import Slot
from engine.runners.sources import hash_files
from engine.runners.summary import pool_runs


@dataclass(eq=False)
class _Work:
    """A job in progress. The runner's lock guards it."""

    job: Job
    folder: Path
    slots: set[Slot] = field(default_factory=set)
    begun: int = 0
    clean: dict[int, dict[str, float]] = field(default_factory=dict)
    fault: Fault | None = None
    peak_kb: int = 0
    is_halted: bool = False
    is_over: bool = False

    def end(self) -> None:
        self.is_over = True
        for slot in self.slots:
            slot.stop()

    def observe(self, wall_s: float, names: Sequence[str]) -> Observation:
        unfinished = len(self.job.seeds) - len(self.clean)
        halted = self.is_halted and unfinished > 0
        fault = None if halted else self.fault
        runs = [plan_run(self.job, self.folder, index) for index in range(self.begun)]
        logs = [run.folder / name for run in runs for name in names]
        return Observation(
            episodes=len(self.clean) if halted else len(self.job.seeds),
            metrics=pool_runs([self.clean[index] for index in sorted(self.clean)]),
            failures={fault.kind.value: unfinished} if fault else {},
            fault=fault,
            halted=halted,
            wall_seconds=wall_s,
            peak_memory_mb=self.peak_kb / 1024,
            traces=hash_files(logs, self.folder) if self.job.folder else {},
        )


class ProgramRunner:
    batch = 1
    _logs: tuple[str, ...] = (STDOUT, STDERR)  # of each run, hashed as it ends

    def __init__(self, profile: Profile, program: Program) -> None:
        self._spec = profile.runner
        self._program, self._monitor = program, program.monitor
        self.sources: Mapping[str, str] = program.hash_sources()
        self._changed = threading.Condition()
        self._free = [Slot() for _ in range(self._spec.parallel)]
        self._works: list[_Work] = []
        self._last: _Work | None = None
        self._newest: Path | None = None  # the folder of the run whose output is shown
        self._output: tuple[str, ...] = ()  # what it was when that run's job ended
        self._is_latched = False
        self._is_cancelled = False

    def describe(self) -> str:
        return self._program.describe()

    def action(self, job: Job) -> tuple[str, ...]:
        launch = self._program.launch(plan_run(job, job.folder or Path("OUT"), 0))
        return launch.shown or launch.argv

    def start(self) -> None:
        if self._is_cancelled:
            return
        self._program.check()
        self._check_sources()
        with self._changed:
            if self._free:
                self._free[-1].warm()

    def check(self) -> Fault | None:
        return None  # nothing of the program's lives between runs

    def run(self, job: Job) -> Observation:
        """Raises `BlockedError` or `OSError` where the machine is at fault, not the program."""
        self._check_sources()
        began_s = time.monotonic()
        with ExitStack() as stack:
            folder = job.folder or stack.enter_context(
                tempfile.TemporaryDirectory(prefix="benchside-", ignore_cleanup_errors=True)
            )
            work = _Work(job, Path(folder).absolute())
            with self._changed:
                work.is_halted = work.is_over = self._is_latched
                self._works.append(work)
            stack.callback(self._retire, work)
            helpers = min(self._spec.parallel, len(job.seeds)) - 1
            with ThreadPoolExecutor(max(helpers, 1)) as threads:
                others = [threads.submit(self._take_runs, work) for _ in range(helpers)]
                self._take_runs(work)
            for other in others:
                other.result()
            return work.observe(time.monotonic() - began_s, self._logs)

    def close(self) -> None:
        with self._changed:
            self._halt_works()
            self._changed.wait_for(lambda: len(self._free) == self._spec.parallel)
            slots, self._free = self._free, [Slot() for _ in self._free]
        for slot in slots:
            slot.close()

    def halt(self) -> None:
        with self._changed:
            self._is_latched = True
            self._halt_works()

    def reset(self) -> None:
        with self._changed:
            self._is_latched = self._is_cancelled

    def cancel(self) -> None:
        self._is_cancelled = True
        self.halt()

    def renew(self) -> None:
        """A program holds no lease."""

    def look(self, interest: Interest) -> None:
        if self._monitor:
            self._monitor.look(interest)

    def live(self) -> Live:
        with self._changed:
            works = self._works or ([self._last] if self._last else [])
            done = sum(len(work.clean) for work in works)
            total = sum(len(work.job.seeds) for work in works)
            is_running = any(work.slots for work in works)
            is_latched, newest, output = self._is_latched, self._newest, self._output
        if is_latched:
            motion = Motion.BRAKING if is_running else Motion.HALTED
        else:
            motion = Motion.MOVING if is_running else Motion.IDLE
        return replace(
            self._monitor.live() if self._monitor else Live(),
            motion=motion,
            episodes_done=done,
            episodes_total=total,
            interlocks=(stop_latch(is_latched),),
            output=last_lines(newest / STDOUT, newest / STDERR) if newest else output,
        )

    def _check_sources(self) -> None:
        now = self._program.hash_sources()
        if changed := sorted({name for name, _ in now.items() ^ self.sources.items()}):
            raise BlockedError(
                f"{', '.join(changed)} changed during the campaign; restore it or start a new "
                "campaign. If the program writes it, list the files to freeze in runner.sources"
            )

    def _halt_works(self) -> None:
        for work in self._works:
            work.is_halted = True
            work.end()
        self._changed.notify_all()

    def _take_runs(self, work: _Work) -> None:
        """Run the job's next seed whenever a slot is free, until none is left."""

        def is_finished() -> bool:
            return work.is_over or work.begun == len(work.job.seeds)

        scratch = None if work.job.folder else work.folder
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._free or is_finished())
                if is_finished():
                    return
                slot, index = self._free.pop(), work.begun
                slot.resume()
                work.slots.add(slot)
                work.begun += 1
                run = plan_run(work.job, work.folder, index)
                self._newest = run.folder
            outcome = Outcome(None)
            try:
                self._check_sources()  # a save may come between two seeds
                outcome = self._attempt(run, slot, scratch)
            finally:
                with self._changed:
                    work.slots.remove(slot)
                    self._free.append(slot)
                    work.peak_kb = max(work.peak_kb, outcome.peak_kb)
                    if isinstance(outcome.result, dict):
                        work.clean[index] = outcome.result
                    else:
                        work.fault = work.fault or outcome.result
                        work.end()
                    self._changed.notify_all()

    def _attempt(self, run: Run, slot: Slot, scratch: Path | None) -> Outcome:
        return attempt(self._program, self._spec, run, slot, scratch)

    def _retire(self, work: _Work) -> None:
        output = self.live().output
        with self._changed:
            self._works.remove(work)
            self._last = work
            if self._newest and self._newest.is_relative_to(work.folder):
                self._newest, self._output = None, output

"""One run of a program in a slot, from its empty folder to its metrics or its fault."""

import errno
import os
import shutil
import time
from dataclasses import dataclass
from pathlib import Path

from engine.core.contract import RunnerSpec
from engine.core.observation import Fault, FaultKind
from engine.core.runner import Job
from engine.runners.logs import read_end
from engine.runners.protocol import Again, Ending, Launch, Run, Step
from engine.runners.slot import Slot

STDOUT, STDERR, ARTIFACTS = "stdout.log", "stderr.log", "artifacts"

_ASK_S = 60.0
_NEARLY_FULL_BYTES = 1 << 20


@dataclass(frozen=True)
class Outcome:
    result: dict[str, float] | Fault | None  # None where it was stopped
    peak_kb: int = 0


def plan_run(job: Job, folder: Path, index: int) -> Run:
    folder = folder.absolute() / (f"run_{index + 1}" if index else "")
    artifacts = job.candidate.absolute() / ARTIFACTS if job.candidate else None
    return Run(job, job.seeds[index], folder, folder / ARTIFACTS, artifacts)


def attempt(program: Step, spec: RunnerSpec, run: Run, slot: Slot, scratch: Path | None) -> Outcome:
    if not (monitor := program.monitor):
        return _attempt(program, spec, run, slot, scratch)
    outcome = Outcome(None)
    monitor.begin(run)
    try:
        outcome = _attempt(program, spec, run, slot, scratch)
    finally:
        monitor.end(run, outcome.result if isinstance(outcome.result, Fault) else None)
    return outcome


def _attempt(
    program: Step, spec: RunnerSpec, run: Run, slot: Slot, scratch: Path | None
) -> Outcome:
    stdout, stderr = run.folder / STDOUT, run.folder / STDERR

    def ask(question: Launch) -> str:
        logs = run.folder / "help.log", run.folder / "help.stderr.log"
        answer = slot.run(question, *logs, min(spec.timeout_s, _ASK_S), scratch)
        return "" if answer.status is None else "\n".join(map(read_end, logs))

    while True:
        if run.out.exists():
            shutil.rmtree(run.out)
        run.out.mkdir(parents=True)
        began_ns = _next_tick_ns(run.out) if spec.metrics_file else run.out.stat().st_ctime_ns
        launch = program.launch(run)
        ended = slot.run(launch, stdout, stderr, spec.timeout_s, scratch)
        result: dict[str, float] | Fault | Again | None = None
        if ended.over_memory:
            result = Fault(kind=FaultKind.OUT_OF_MEMORY, detail=ended.over_memory)
        elif ended.over_disk:
            result = Fault(kind=FaultKind.TOOL_ERROR, detail=ended.over_disk)
        elif ended.status is not None:
            ending = Ending(ended.status, stdout, stderr, began_ns, ask, launch)
            result = program.conclude(run, ending)
        elif ended.timed_out:
            detail = f"still running after {spec.timeout_s:g} s, the limit set by runner.timeout_s"
            result = Fault(kind=FaultKind.TIMEOUT, detail=detail)
        elif ended.lost:
            detail = "the process that watched over the program was killed"
            result = Fault(kind=FaultKind.NODE_CRASH, node="keeper", detail=detail)
        if isinstance(result, Fault):
            _blame_full_disk(run.folder)
        if not isinstance(result, Again):
            return Outcome(result, ended.peak_kb)
        with (run.folder / "refused.log").open("a") as log:
            print(read_end(stderr), f"[benchside: {result.why}]", file=log)


def _next_tick_ns(folder: Path) -> int:
    """File times advance in ticks. After the next one, no earlier file can look like a new one."""
    before_ns = folder.stat().st_ctime_ns
    for _ in range(20):
        os.utime(folder)
        if (now_ns := folder.stat().st_ctime_ns) > before_ns:
            break
        time.sleep(0.001)
    return now_ns


def _blame_full_disk(folder: Path) -> None:
    """Programs word a failed write in many ways, or not at all, so ask the disk."""
    disk = shutil.disk_usage(folder)
    if disk.total and disk.free < _NEARLY_FULL_BYTES:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(folder))

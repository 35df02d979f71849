"""The runner of a reproduction. Its experiment runs the plan, and its verification runs it anew."""

import threading
import time
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

from engine.core.contract import DOWNLOAD_GATE, PLAN_GATE, Profile
from engine.core.edits import source_changes
from engine.core.errors import BlockedError
from engine.core.live import Interest, Live, Motion, stop_latch
from engine.core.observation import NOTHING_SEEN, Fault, Observation
from engine.core.runner import Job, Permit
from engine.journal.inventory import digest_of
from engine.reproduce import sheet
from engine.reproduce.acceptance import Acceptance
from engine.reproduce.passes import FaultedError, HaltedError, Pass
from engine.reproduce.plan import FAILED, PLAN, load_plan
from engine.reproduce.shell import Kind
from engine.reproduce.tree import digest, hashes_of
from engine.reproduce.workplace import Workplace
from engine.runners import sandbox
from engine.runners.logs import last_lines
from engine.runners.slot import Slot
from engine.runners.sources import hash_files
from engine.runners.summary import pool_runs


class Reproducer:
    """The set-up is done once in a process, and every run starts from what it left."""

    batch = 1

    def __init__(self, profile: Profile, path: Path, environ: Mapping[str, str]) -> None:
        """Raises `BadInputError`."""
        self._plan, self._environ = load_plan(path.parent, profile), environ
        self.sources: Mapping[str, str] = hash_files([path.parent / PLAN], path.parent)
        self._slot, self._lock = Slot(), threading.Lock()
        self._place: Workplace | None = None  # once it is set up
        self._logs: tuple[Path, Path] | None = None
        self._is_latched = self._is_cancelled = self._is_running = False

    @cached_property
    def _files(self) -> dict[str, str]:
        """As they are now, so that a file which was missing can be added before a resume."""
        plan = self._plan
        files = hashes_of(Path(plan.repo)) if Path(plan.repo).is_dir() else {}
        if files.get(plan.readme) != plan.files.get(plan.readme):
            anew = "restore it, or start a new reproduction"
            raise BlockedError(f"{plan.repo}/{plan.readme} is not as it was planned; {anew}")
        if missing := sheet.missing(plan, files):
            raise BlockedError(
                f"missing from {plan.repo}: {', '.join(missing)}; add it, and resume"
            )
        return files

    def permits(self) -> Sequence[Permit]:
        plan, why_bare = self._plan, sandbox.why_no_sandbox()
        bound = digest([plan.digest, self._files, bool(why_bare)])
        changes = source_changes(plan.files, self._files).items()
        news = [f"Since the plan was made, {name} {what}" for name, what in changes][:20]
        lines = (*news, *sheet.contract(plan, why_bare), *plan.warnings)
        permits = [Permit(PLAN_GATE + bound, f"Run plan {plan.digest} on {plan.repo}?", lines)]
        if plan.large:
            question = "Allow these downloads, with the network on and no limit on their size?"
            steps = tuple(line for step in plan.large for line in sheet.step_lines(step))
            permits.append(Permit(DOWNLOAD_GATE + bound, question, steps))
        return permits

    def describe(self) -> str:
        return "\n".join(sheet.contract(self._plan, sandbox.why_no_sandbox()))

    def action(self, job: Job) -> tuple[str, ...]:
        target = self._plan.target
        if target.kind is Kind.EXAMPLE:
            return ("python", "-c", f"<command {target.number} of {self._plan.readme}>")
        return ("bash", "-c", target.text)

    def start(self) -> None:
        self.permits()

    def check(self) -> Fault | None:
        return None

    def run(self, job: Job) -> Observation:
        """Raises `BlockedError` or `OSError` where the machine is at fault."""
        if job.folder is None or any(p.subject not in job.approved for p in self.permits()):
            raise BlockedError("this plan has not been approved; run it with `benchside reproduce`")
        with self._lock:
            if self._is_latched:
                return NOTHING_SEEN
            self._slot.resume()
            self._is_running = True
        folder, began_s = job.folder.absolute(), time.monotonic()
        try:
            folder.mkdir(parents=True, exist_ok=True)
            seen = self._observe(folder, job.candidate)
        finally:
            self._is_running = False
        traces = {path.name: digest_of(path) for path in sorted(folder.iterdir()) if path.is_file()}
        return seen.model_copy(
            update={"wall_seconds": time.monotonic() - began_s, "traces": traces}
        )

    def _observe(self, folder: Path, first: Path | None) -> Observation:
        plan, is_used = self._plan, self._place is not None
        is_confined = not sandbox.why_no_sandbox()
        place = self._place or Workplace(plan, self._environ, is_confined=is_confined)
        work = Pass(plan, place, self._slot, folder, digest(self._files), self._show)
        try:
            if not is_used:
                place.build(self._files)
                work.set_up()
                place.keep()
                self._place = place
            place.renew(is_used)
            failure = work.run()
        except HaltedError:
            return NOTHING_SEEN
        except FaultedError as error:
            work.record(problems=(error.fault.detail,))
            failures = {error.fault.kind.value: 1}
            return Observation(episodes=1, metrics={}, failures=failures, fault=error.fault)
        finally:
            if self._place is None:
                place.remove()
        found = Acceptance(plan, self._files, place, folder, first)
        work.record(problems=(*filter(None, [failure]), *found.problems), artifacts=found.kept)
        metrics = pool_runs([found.figures | {FAILED: float(bool(failure))}])
        return Observation(episodes=1, metrics=metrics, peak_memory_mb=work.peak_kb / 1024)

    def _show(self, stdout: Path, stderr: Path) -> None:
        self._logs = stdout, stderr

    def close(self) -> None:
        self._slot.close()
        if self._place:
            self._place.remove()
        self._place = None

    def halt(self) -> None:
        with self._lock:
            self._is_latched = True
            self._slot.stop()

    def reset(self) -> None:
        with self._lock:
            self._is_latched = self._is_cancelled

    def cancel(self) -> None:
        self._is_cancelled = True
        self.halt()

    def renew(self) -> None:
        """A program holds no lease."""

    def look(self, interest: Interest) -> None:
        """It has no topics."""

    def live(self) -> Live:
        motions = (
            (Motion.HALTED, Motion.BRAKING) if self._is_latched else (Motion.IDLE, Motion.MOVING)
        )
        return Live(
            motion=motions[self._is_running],
            episodes_total=int(self._is_running),
            interlocks=(stop_latch(self._is_latched),),
            output=last_lines(*self._logs) if self._logs else (),
        )

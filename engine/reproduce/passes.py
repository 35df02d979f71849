"""One job of a reproduction: its steps in order, their record, and why one failed."""

import re
from collections.abc import Callable
from pathlib import Path

from engine.core.observation import Fault, FaultKind
from engine.journal.results import write_whole
from engine.reproduce.acceptance import OUTCOME, Outcome, Ran, outcomes_in
from engine.reproduce.claims import named
from engine.reproduce.plan import LARGE_MB, SETUP_S, Plan, Step
from engine.reproduce.shell import TARGETS, Kind
from engine.reproduce.workplace import Workplace
from engine.runners.attempt import STDERR, STDOUT
from engine.runners.endings import LAST_BYTES, classify_error, one_line
from engine.runners.logs import read_end, shown_lines
from engine.runners.protocol import Launch
from engine.runners.slot import Exit, Slot

_OFFLINE = re.compile(
    r"name resolution|Name or service not known|Network is unreachable|Could not resolve host"
    r"|Connection refused|urlopen error|Max retries exceeded"
)
_TOO_LARGE = re.compile(r"File too large|File size limit exceeded")
_PIP_CAUSES = (r"(?m)^ *(\w+Error: .*)", r"(?m)^(ERROR: .*)", r"lines of output\]\n(.*)")
_SIGXFSZ = (-25, 128 + 25)
_ABSENT = "import importlib.util as u, sys; print(*(n for n in sys.argv[1:] if not u.find_spec(n)))"
_ANEW = "start a new reproduction with"


class HaltedError(Exception):
    """A stop ended the job."""


class FaultedError(Exception):
    def __init__(self, kind: FaultKind, detail: str) -> None:
        self.fault = Fault(kind=kind, detail=one_line(detail, 600))


class Pass:
    """Each method may raise `HaltedError` or `FaultedError`."""

    def __init__(
        self,
        plan: Plan,
        place: Workplace,
        slot: Slot,
        folder: Path,
        sources: str,
        show: Callable[[Path, Path], None],
    ) -> None:
        self._plan, self._place, self._slot, self._folder = plan, place, slot, folder
        self._show, self._outcome, self.peak_kb = show, Outcome(sources=sources), 0

    def record(self, **changes: object) -> None:
        self._outcome = self._outcome.model_copy(update=changes)
        write_whole(self._folder / OUTCOME, self._outcome.model_dump_json(indent=2) + "\n")

    def set_up(self) -> None:
        installs = [step for step in self._plan.setup if step.kind is Kind.INSTALL]
        for step in installs:
            self._require(step)
        self._check_imports()  # before any download, which would be wasted
        for step in self._plan.setup[len(installs) :]:
            self._require(step)

    def run(self) -> str:
        """How the target failed, if it did. Its results are still measured."""
        *earlier, target = self._plan.runs
        for step in earlier:
            self._require(step)
        if (fault := self._step(target)) is None:
            return ""
        failures = [said for said in outcomes_in(self._place.report) or () if said]
        if failures and all(map(_OFFLINE.search, failures)):
            detail = f"{len(failures)} of its tests fail for want of a network; {_allow(target)}"
            raise FaultedError(FaultKind.MISSING_DATA, f"command {target.number}: {detail}")
        if fault.kind is FaultKind.TOOL_ERROR or failures:
            return fault.detail
        raise FaultedError(fault.kind, fault.detail)

    def _require(self, step: Step) -> None:
        if fault := self._step(step):
            # Without its install or its download, the machine lacks something.
            raise FaultedError(
                FaultKind.MISSING_DATA if step.has_network else fault.kind, fault.detail
            )

    def _check_imports(self) -> None:
        if not (imports := self._plan.imports):
            return
        launch = self._place.confined(
            ("python", "-I", "-c", _ABSENT, *imports),
            self._plan.target.model_copy(update={"cwd": "."}),
        )
        logs = self._logs("imports.")
        if self._execute(launch, logs, SETUP_S).status is None:
            raise HaltedError
        if absent := [name for name in read_end(logs[0]).split() if name in imports]:
            said = ", ".join(f"{name} (for {imports[name]})" for name in absent)
            raise FaultedError(FaultKind.MISSING_DATA, f"not installed: {said}; {_ANEW} --install")

    def _logs(self, prefix: str) -> tuple[Path, Path]:
        return self._folder / f"{prefix}{STDOUT}", self._folder / f"{prefix}{STDERR}"

    def _execute(self, launch: Launch, logs: tuple[Path, Path], limit_s: float) -> Exit:
        self._show(*logs)
        ended = self._slot.run(launch, *logs, limit_s, self._place.folder)
        self.peak_kb = max(self.peak_kb, ended.peak_kb)
        if ended.lost:
            raise FaultedError(FaultKind.NODE_CRASH, "the process that watched over it was killed")
        return ended

    def _step(self, step: Step) -> Fault | None:
        plan, before = self._plan, self._outcome.steps
        logs = self._logs("" if step == plan.target else f"{step.number:02}.")
        limit_s = plan.minutes * 60 if step in plan.runs else SETUP_S
        ran = Ran(number=step.number, log=logs[0].name)
        self.record(steps=(*before, ran))
        ended = self._execute(self._place.launch(step), logs, limit_s)
        cut = "timed out" if ended.timed_out else "stopped"
        update = {"ending": cut if ended.status is None else "exited", "status": ended.status}
        self.record(steps=(*before, ran.model_copy(update=update)))
        if ended.timed_out:
            raise FaultedError(FaultKind.TIMEOUT, _cut_short(step, limit_s, logs))
        if ended.status is None:
            raise HaltedError
        return _why(step, ended.status, logs) if ended.status else None


def _allow(step: Step) -> str:
    as_target = f" --target {step.number}" * (step.kind in TARGETS)
    return f"to allow it, {_ANEW}{as_target} --download {step.number}"


def _why(step: Step, status: int, logs: tuple[Path, Path]) -> Fault:
    stdout, stderr = (read_end(log, LAST_BYTES) for log in logs)
    fault = classify_error(status, stderr, stdout)
    kind, detail = fault.kind, fault.detail
    if step.has_network and (status in _SIGXFSZ or _TOO_LARGE.search(stderr)):
        detail = f"it fetches a file of over {LARGE_MB} MB, which needs a gate; {_allow(step)}"
    elif not step.has_network and _OFFLINE.search(stderr):
        kind, detail = FaultKind.MISSING_DATA, f"it needs the network ({detail}); {_allow(step)}"
    elif step.kind is Kind.INSTALL:
        causes = (said for sign in _PIP_CAUSES for said in re.findall(sign, stderr))
        detail = f"{step.text} failed: {next(causes, detail)}"
    return Fault(kind=kind, detail=one_line(f"command {step.number}: {detail}", 600))


def _cut_short(step: Step, limit_s: float, logs: tuple[Path, Path]) -> str:
    said = f"command {step.number} was ended at its limit of {limit_s / 60:g} min"
    loss, lines = named(0, "loss", "0"), [s for log in logs for s in shown_lines(read_end(log))]
    seen = [value for line in lines if (value := loss.observe([line])) is not None]
    if len(seen) > 1:
        said = f"training started (loss {seen[0]:g} to {seen[-1]:g}), and {said}"
    return f"{said}, so no claim was checked; see --minutes"

"""The two steps of a run, and who is to blame where one fails."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from engine.core.errors import BlockedError
from engine.core.observation import Fault, FaultKind
from engine.runners.code.program import Editable, without_code
from engine.runners.code.stage import Stage
from engine.runners.code.witness import FIXED, MARK, OWN
from engine.runners.endings import LAST_BYTES, classify, classify_error, one_line
from engine.runners.logs import KEPT_BYTES, read_end
from engine.runners.metrics import read_metrics
from engine.runners.protocol import Again, Ending, Launch, Run

_NO_NETWORK = re.compile(r"Network is unreachable|name resolution|resolve host")
_REFUSED = re.compile(r"No such file|Read-only|Permission denied|cannot (open|create|access)")
_ITS_OWN = (FaultKind.OUT_OF_MEMORY, FaultKind.TIMEOUT, FaultKind.INVALID_METRICS)
_NOT_ITS = (FaultKind.NODE_CRASH, FaultKind.SANDBOX_VIOLATION)
_WHERE = "it sees only its imports and what [code] lists for it, and writes only in {out} and /tmp"


@dataclass
class Work:
    """The editable program. Only its exit status and its artifacts count."""

    program: Editable
    stage: Stage
    worded: Launch | None = None
    monitor = None

    def launch(self, run: Run) -> Launch:
        self.worded = self.program.launch(run)
        return self._confined(self.worded, run)

    def conclude(self, run: Run, ending: Ending) -> dict[str, float] | Fault | Again:
        if ending.status == 0:
            return {}
        if run.job.written:  # what it says may repair no option, and block no campaign
            return _failure(ending)
        own = replace(ending, launch=self.worded, ask=lambda q: ending.ask(self._confined(q, run)))
        return self.program.conclude(without_code(run), own)

    def _confined(self, launch: Launch, run: Run) -> Launch:
        launch, python = self.program.located(launch)
        return self.stage.confine(launch, run, python)


@dataclass
class Scoring:
    program: Editable
    stage: Stage
    monitor = None

    def launch(self, run: Run) -> Launch:
        launch, python = self.program.located(self.program.scoring(run))
        return self.stage.confine(launch, run, python)

    def conclude(self, run: Run, ending: Ending) -> dict[str, float] | Fault:
        if ending.status and run.job.written:
            return _failure(ending)
        return classify(ending) or read_metrics(self.program.profile, run, ending, [run.out])


def violation(
    stderr: Path, result: object, rules: Mapping[Path, str], folder: Path
) -> Fault | None:
    """As the witness told it, or else as the program's last words do."""
    with stderr.open("rb") as log:
        text = os.fsdecode(log.read(3 * KEPT_BYTES))
    told = list(dict.fromkeys(re.findall(f"(?m)^{re.escape(MARK)}(.+)", text)))[:5]
    said = result.detail if isinstance(result, Fault) else ""
    if not told and _NO_NETWORK.search(said):
        told = [f"it tried to reach the network: {said}"]
    for word in re.findall(r"""[^\s'":]+""", said) if not told and _REFUSED.search(said) else ():
        path = Path(os.path.normpath(folder / word))
        what = next((rules[above] for above in (path, *path.parents) if above in rules), "")
        what = what or ("a device" if path.is_relative_to("/dev") else "")
        if what not in ("", FIXED, OWN):
            told = [f"it tried to reach {word}, which is {what}: {said}"]
    if not told:
        return None
    detail = "; ".join(one_line(each.replace(f"{folder}/", "")) for each in told)
    return Fault(kind=FaultKind.SANDBOX_VIOLATION, detail=detail)


def blamed(fault: Fault, run: Run, step: str = "") -> Fault:
    """Written code fails alone. The user's own code may show that the profile is wrong."""
    kind, detail = fault.kind, step + fault.detail
    if run.job.written:
        kind = kind if kind in (*_ITS_OWN, *_NOT_ITS) else FaultKind.TOOL_ERROR
    elif kind is FaultKind.SANDBOX_VIOLATION:
        kind, detail = FaultKind.MISSING_DATA, f"the original code cannot run confined: {detail}"
    elif kind is FaultKind.MISSING_DATA or "Read-only file system" in detail:
        kind, detail = FaultKind.MISSING_DATA, f"{detail}; {_WHERE}"
    return fault.model_copy(update={"kind": kind, "detail": detail})


def _failure(ending: Ending) -> Fault:
    stderr, stdout = (read_end(log, LAST_BYTES) for log in (ending.stderr, ending.stdout))
    try:
        return classify_error(ending.status, stderr, stdout)
    except BlockedError:  # the real disk is asked afterwards
        return Fault(kind=FaultKind.TOOL_ERROR, detail="it says that it has no space left")

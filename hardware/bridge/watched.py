"""What the camera verifier made of a rig's episode, for the record and for the operator."""

from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path

from dataflows.judge.terms import Finding, Judgement
from dataflows.runtime.agreement import EXHIBITS
from engine.core.errors import BlockedError
from engine.core.observation import CAMERA
from engine.core.runner import Job
from hardware.bridge.eyes import Eyes
from hardware.bridge.outcome import Ruling
from hardware.emulators.calls import EmulatorError
from hardware.emulators.launch import Emulator

_EVIDENCE = Path("lane_1", EXHIBITS)


def camera_ruling(
    eyes: Eyes,
    emulator: Emulator | None,
    job: Job,
    out_of_time: bool,
    result: Callable[[Future[Judgement]], Judgement],
) -> Ruling:
    """With the arm at rest. `result` does the waiting. A camera that fails is an abstention."""
    try:
        folder = job.folder and job.folder.absolute() / _EVIDENCE
        judgement = result(eyes.ask("judge", out_of_time, folder))
    except BlockedError as error:
        judgement = Judgement(Finding.ABSTAINED, str(error))
    grounds, truth = judgement.reason, ""
    if judgement.finding is Finding.ABSTAINED:
        grounds = f"the camera verifier abstained: {grounds}"
    if emulator:
        with suppress(EmulatorError):
            truth = emulator.verdict().outcome.replace("running", "unsettled")
            if covered := emulator.covered():
                grounds += f" (injected: {' and '.join(covered)} covered)"
    return Ruling(judgement.finding.value, CAMERA, grounds, truth)


def referral(ruling: Ruling, job: Job) -> str:
    """What the operator is told of an abstention."""
    lines = [f"{ruling.grounds[0].upper()}{ruling.grounds[1:]}."]
    if job.folder and (job.folder / _EVIDENCE).is_dir():
        lines.append(f"Its pictures are in {job.folder / _EVIDENCE}")
    return "\n".join(lines)

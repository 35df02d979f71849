"""A campaign's use of its rig's cameras: opening them, and asking the camera verifier."""

from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import ExitStack, suppress
from pathlib import Path

from dataflows.judge.terms import Finding, Judgement
from dataflows.runtime.agreement import EXHIBITS
from engine.core.errors import BlockedError
from engine.core.observation import CAMERA
from engine.core.runner import Job
from hardware.bridge.eyes import Eyes, Order
from hardware.bridge.fit import Fit
from hardware.bridge.outcome import Ruling
from hardware.emulators.calls import EmulatorError
from hardware.emulators.launch import Emulator, attach
from hardware.rigs.cameras import calibration_of

_EVIDENCE = Path("lane_1", EXHIBITS)
_LOOK_S = 0.05


class RigCameras:
    def __init__(self, fit: Fit) -> None:
        self._fit, self.eyes, self._held = fit, Eyes(), ExitStack()
        self._built_in: Emulator | None = None
        self._filmed: Emulator | None = None  # that one, or the one of a rehearsal

    def open(self, emulator: Emulator | None, is_cancelled: Callable[[], bool]) -> None:
        """Afresh, so that this also mends their process. Raises `BlockedError`."""
        self.close()
        if not (cameras := self._fit.cameras):
            return
        for spec, frozen in cameras:
            if calibration_of(spec) != frozen:
                raise BlockedError(f"{spec.calibration} changed during the run; resume to use it")
        if emulator:
            emulated = {spec.name: spec for spec in emulator.rig.cameras}
            cameras = [(emulated[spec.name], calibration) for spec, calibration in cameras]
        folders = (Path(spec.emulator) for spec, _ in cameras if spec.emulator)
        self._built_in, self._filmed = emulator, next(map(attach, folders), None)
        order = Order(cameras, self._fit.arm, self._fit.bench.settings.scene)
        self._held.enter_context(self.eyes.opened(order))
        asked = self.eyes.ask("check")
        while not is_cancelled():
            if wait([asked], _LOOK_S).done:
                asked.result()
                return

    def close(self) -> None:
        self._held.close()

    def set_scene(self, seed: int) -> None:
        """No hand can reach the cartons that a rehearsal's cameras see."""
        if self._filmed and not self._fit.task:
            with suppress(EmulatorError):
                self._filmed.reset(seed, self._fit.bench.settings.scene)

    def ruling(
        self, job: Job, out_of_time: bool, result: Callable[[Future[Judgement]], Judgement]
    ) -> Ruling:
        """With the arm at rest. `result` does the waiting. A camera that fails is an abstention."""
        try:
            folder = job.folder and job.folder.absolute() / _EVIDENCE
            judgement = result(self.eyes.ask("judge", out_of_time, folder))
        except BlockedError as error:
            judgement = Judgement(Finding.ABSTAINED, str(error))
        grounds, truth = judgement.reason, ""
        if judgement.finding is Finding.ABSTAINED:
            grounds = f"the camera verifier abstained: {grounds}"
        if self._built_in:
            with suppress(EmulatorError):
                truth = self._built_in.verdict().outcome.replace("running", "unsettled")
        return Ruling(judgement.finding.value, CAMERA, self.labelled(grounds), truth)

    def labelled(self, grounds: str) -> str:
        """With any fault that was put into an emulated camera."""
        with suppress(EmulatorError):
            if self._filmed and (covered := self._filmed.covered()):
                return f"{grounds} (injected: {' and '.join(covered)} covered)"
        return grounds


def referral(ruling: Ruling, job: Job) -> str:
    """What the operator is told of an abstention."""
    lines = [f"{ruling.grounds[0].upper()}{ruling.grounds[1:]}."]
    if job.folder and (job.folder / _EVIDENCE).is_dir():
        lines.append(f"Its pictures are in {job.folder / _EVIDENCE}")
    return "\n".join(lines)

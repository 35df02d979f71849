"""The `rig cameras` command."""

from contextlib import ExitStack
from pathlib import Path

from console.inputs import writable_folder
from console.output import STDOUT
from console.rigs.opening import emulator_for, eyes_of, measure
from engine.core.errors import BadInputError, BlockedError
from engine.core.verdicts import ExitCode
from hardware.rigs.cameras import calibrations_of, labelled
from hardware.rigs.file import find_rig, load_rig
from hardware.rigs.model import Rig
from hardware.supervisor.launch import claim, folder_of
from hardware.supervisor.looking import look

_LEGEND = (
    "NAME.png is what a node is given. NAME-outlines.png adds where the calibration puts the arm "
    "(magenta), the tray's rim (yellow) and the shelf's levels (cyan)."
)


def show_cameras(given: str, out: Path) -> int:
    path, emulated = find_rig(given)
    rig = load_rig(path)
    if not (calibrations := calibrations_of(rig)):
        raise BadInputError(f"{path}: cameras: has none with a calibration; add one")
    out, code = writable_folder(out).absolute(), 0
    with ExitStack() as held:
        rig = held.enter_context(emulator_for(rig)).rig if emulated else rig
        eyes = held.enter_context(eyes_of(rig))
        joints_rad = _joints(rig, emulated)
        for spec in (spec for spec in rig.cameras if spec.calibration):
            try:
                above_m = eyes.ask("survey", spec.name, joints_rad, out).result()
            except BlockedError as error:
                STDOUT.say(str(error))
                code = ExitCode.BLOCKED
                continue
            calibration = calibrations[spec.name]
            floor = f"; {_floor(above_m)}" if calibration.depth else ""
            STDOUT.say(f"camera {labelled(spec)}: {calibration.describe()}{floor}")
    if any(out.glob("*-outlines.png")):
        STDOUT.say(f"The pictures are in {out}", _LEGEND)
    return code


def _joints(rig: Rig, emulated: bool) -> tuple[float, ...]:
    """None of them, if the arm does not answer."""
    with ExitStack() as held:
        try:
            if not emulated and claim(rig, None, held) is None:
                joints_rad, problem = look(folder_of(rig)).joints_rad, "it has not been read"
            else:
                arm = measure(rig)
                joints_rad, problem = arm.reading.joints_rad if arm.reading else (), arm.problem
        except BlockedError as error:
            joints_rad, problem = (), str(error)
    if not joints_rad:
        STDOUT.say(f"The arm is not drawn: {problem}")
    return joints_rad


def _floor(above_m: float | None) -> str:
    if above_m is None:
        return "it does not see the tray's floor"
    side = "above" if above_m > 0 else "below"
    return f"it sees the tray's floor {abs(1000 * above_m):.1f} mm {side} where that should be"

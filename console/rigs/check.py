"""The `rig check` command."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from getpass import getuser
from pathlib import Path

from console.output import STDOUT, log_output
from console.rigs.opening import emulator_for, eyes_of, measure, settle
from console.rigs.status import stored_stop
from console.validation import refusal_shown
from engine.core.errors import BlockedError
from engine.core.model import Record
from engine.core.rig import RigInfo, RigInterlock, RigMode
from engine.core.verdicts import ExitCode
from hardware.drivers.info import rig_info
from hardware.interlocks.registry import open_interlock
from hardware.interlocks.source import NOT_PRESSED
from hardware.rigs.cameras import calibrations_of, labelled
from hardware.rigs.file import find_rig, load_rig
from hardware.rigs.limits import arm_of, limits_of
from hardware.rigs.model import Rig
from hardware.rigs.resting import remedy
from hardware.supervisor import priority
from hardware.supervisor.interlocks import Interlocks
from hardware.supervisor.launch import claim, folder_of
from hardware.supervisor.looking import look
from hardware.supervisor.messages import RefusedError
from hardware.supervisor.paces import Paces


class Finding(Record):
    name: str
    ok: bool
    detail: str
    warning: bool = False  # it stands in the way of nothing


class Checked(Record):
    """The `--json` document."""

    ok: bool
    path: str
    rig: RigInfo
    findings: tuple[Finding, ...]


def check_rig(given: str, as_json: bool) -> int:
    with refusal_shown(as_json):
        path, emulated = find_rig(given)
        rig = load_rig(path)
        info = rig_info(rig, emulated)
    with ExitStack() as held:
        rig = held.enter_context(emulator_for(rig)).rig if emulated else rig
        findings = list(_cameras(rig))
        if emulated:
            findings += _direct(rig)
        elif claim(rig, None, held) is None:
            findings += _through_supervisor(rig)
        else:
            findings += [*_direct(rig), _latch(stored_stop(folder_of(rig)))]
    findings.append(_priority())
    ok = all(finding.ok for finding in findings)
    log_output(as_json).say(
        f"Rig: {info.name}, {info.arm}, {info.venue}, digest {info.digest}",
        *(f"{_mark(f):8}{f.name}: {f.detail}" for f in findings),
        *([] if rig.interlocks else ["This rig has no interlock of its own."]),
        "No problem found." if ok else "The rig is not ready.",
    )
    if as_json:
        STDOUT.document(Checked(ok=ok, path=str(path), rig=info, findings=tuple(findings)))
    return 0 if ok else ExitCode.NOT_ACHIEVED


def _mark(finding: Finding) -> str:
    return "WARNING" if finding.warning else "ok" if finding.ok else "PROBLEM"


def _priority() -> Finding:
    if priority.is_granted():
        return Finding(name="priority", ok=True, detail="real-time priority is granted")
    detail = (
        "real-time priority is refused, so a busy machine can delay a stop: add the line "
        f"`{getuser()} - rtprio {priority.GUARDIAN}` to /etc/security/limits.conf, and log in again"
    )
    return Finding(name="priority", ok=True, detail=detail, warning=True)


def _cameras(rig: Rig) -> Iterator[Finding]:
    yield from (
        _device(spec.name, str(spec.device)) for spec in rig.cameras if not spec.calibration
    )
    if calibrations := calibrations_of(rig):
        with eyes_of(rig) as eyes:
            for spec in (spec for spec in rig.cameras if spec.calibration):
                error = eyes.ask("check", spec.name).exception()
                problem = str(error or "").removeprefix(f"camera {spec.name}: ")
                detail = problem or calibrations[spec.name].describe()
                yield Finding(name=f"camera {labelled(spec)}", ok=not error, detail=detail)


def _device(name: str, device: str) -> Finding:
    """Of a camera with no calibration."""
    problem = ""
    if not os.access(device, os.R_OK | os.W_OK):
        there = os.access(device, os.F_OK)
        problem = "may not be opened: join the video group" if there else "is missing: plug it in"
    elif not Path(device).is_char_device():
        problem = "is not a device: name one such as /dev/video0"
    detail = f"{device} {problem or 'is there; with no calibration, it is not read'}"
    return Finding(name=f"camera {name}", ok=not problem, detail=detail)


def _direct(rig: Rig) -> Iterator[Finding]:
    arm = measure(rig)
    with closing(Interlocks(rig, arm, open_interlock, lambda: None)) as interlocks:

        def now() -> list[RigInterlock]:
            now_s = time.monotonic()
            return [check.shown(now_s, None) for check in interlocks.checks(now_s)]

        settle(lambda: all(i.age_s is not None for i in now()[: len(rig.interlocks)]))
        yield from map(_interlock, now())
    if arm.reading:
        yield _pose(rig, arm.reading.joints_rad, arm.reading.powered)


def _through_supervisor(rig: Rig) -> Iterator[Finding]:
    try:
        status = look(folder_of(rig))
    except BlockedError as error:
        yield Finding(name="supervisor", ok=False, detail=str(error))
        return
    detail = status.alarm or "it has the bus, and reports on the file as it was when it started"
    yield Finding(name="supervisor", ok=not status.alarm, detail=detail)
    yield from map(_interlock, status.interlocks)
    if len(status.joints_rad) == len(arm_of(rig).joints):
        yield _pose(rig, status.joints_rad, status.powered)
    yield _latch(status.cause if status.mode is RigMode.LATCHED else "")


def _interlock(state: RigInterlock) -> Finding:
    ok = state.healthy or (state.enabling and state.detail == NOT_PRESSED)
    return Finding(name=state.name, ok=ok, detail=state.detail)


def _pose(rig: Rig, joints_rad: tuple[float, ...], powered: bool) -> Finding:
    arm = arm_of(rig)
    try:
        outside = Paces(arm.chain, limits_of(rig, arm)).way_back(joints_rad)
    except RefusedError as error:
        return Finding(name="pose", ok=False, detail=f"{error}: {remedy(arm)}")
    angles = " ".join(f"{angle:.2f}" for angle in joints_rad)
    detail = f"{angles} rad, {'just beyond' if outside else 'within'} its limits"
    return Finding(name="pose", ok=True, detail=f"{detail}, motors {'on' if powered else 'off'}")


def _latch(cause: str) -> Finding:
    detail = f"latched ({cause}): clear it with `benchside rig reset`" if cause else "not latched"
    return Finding(name="stop", ok=not cause, detail=detail)

"""A rig as one profile will use it, in the words of its gate."""

from collections.abc import Iterator, Sequence

from engine.core.rig import RigInfo, Venue
from engine.guard.limits import Limits
from hardware.bridge.fit import Fit
from hardware.bridge.needs import is_judged_by_camera
from hardware.bridge.rehearsal import is_rehearsal
from hardware.drivers.info import rig_info
from hardware.rigs.cameras import labelled
from hardware.rigs.limits import limits_of, span
from hardware.rigs.model import Rig

_BY_CAMERA = "verdicts are the camera verifier's; you are asked only when it abstains"


def terms_of(fit: Fit, emulated: bool) -> RigInfo:
    rig, info = fit.rig, rig_info(fit.rig, emulated)
    rehearsal = not emulated and is_rehearsal(rig)
    said = [f"by the profile, {limit}" for limit in _tighter(fit.limits, limits_of(rig, fit.arm))]
    said += [_BY_CAMERA] * is_judged_by_camera(fit.bench)
    terms = {
        "venue": Venue.EMULATOR if rehearsal else info.venue,
        "rehearsal": rehearsal,
        "limits": (*info.limits, *said, *_fittings(rig)),
        "joints": fit.arm.joints,
        "start_rad": fit.start_rad,
        "park_rad": rig.arm.park_rad or fit.arm.park_rad,
    }
    return info.model_copy(update=terms)


def _tighter(used: Limits, own: Limits) -> Iterator[str]:
    if used.tool_speed_m_s != own.tool_speed_m_s:
        yield f"tool at most {used.tool_speed_m_s * 1000:g} mm/s"
    if used.joint_speed_rad_s != own.joint_speed_rad_s:
        yield f"joints at most {_each(used.joint_speed_rad_s)} rad/s"
    if used.joint_accel_rad_s2 != own.joint_accel_rad_s2:
        yield f"joints at most {_each(used.joint_accel_rad_s2)} rad/s²"
    if span(used.workspace) != span(own.workspace):
        yield f"tool within {span(used.workspace)}"
    for box in used.keep_out[len(own.keep_out) :]:
        yield f"out of {box.name}: {span(box)}"
    if used.max_age_s != own.max_age_s:
        yield f"commands at most {used.max_age_s:g} s old"


def _each(values: Sequence[float]) -> str:
    return "/".join(f"{v:.3g}" for v in (values if len(set(values)) > 1 else values[:1]))


def _fittings(rig: Rig) -> tuple[str, str]:
    hold = rig.hold
    interlocks = ", ".join(f"{each.name} ({each.kind})" for each in rig.interlocks)
    cameras = ", ".join(map(labelled, rig.cameras))
    if rig.cameras and all(camera.emulator for camera in rig.cameras):
        cameras = f"{', '.join(camera.name for camera in rig.cameras)} (emulated)"
    return (
        f"when hot or loaded past {hold.load:.0%}: {hold.when_hot}; "
        f"unattended for {hold.unattended_s:g} s: {hold.when_unattended}",
        f"interlocks: {interlocks or 'NONE but the arm itself'}; cameras: {cameras or 'none'}",
    )

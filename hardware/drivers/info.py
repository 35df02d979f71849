"""A rig as an approval knows it: its digest, and its limits in words."""

import hashlib
from pathlib import Path

from engine.core.rig import RigInfo, Venue
from engine.runners.sources import hash_files
from hardware.drivers.so101.calibration import find_calibration
from hardware.rigs.cameras import calibrations_of
from hardware.rigs.limits import arm_of, limits_in_words
from hardware.rigs.model import Rig


def rig_info(rig: Rig, emulated: bool) -> RigInfo:
    """Give the rig as it was loaded, since an emulator's addresses differ at each start."""
    arm = arm_of(rig)
    return RigInfo(
        name=rig.name,
        venue=Venue.EMULATOR if emulated else Venue.HARDWARE,
        arm=arm.name,
        digest=digest_of(rig),
        arm_over_ssh=rig.arm_over_ssh,
        limits=limits_in_words(rig, arm),
    )


def digest_of(rig: Rig) -> str:
    """Of its values, its calibrations, its URDF, and the files in its driver's command."""
    spec = rig.arm
    command = spec.driver if isinstance(spec.driver, tuple) else ()
    named = [spec.model, *command, spec.calibration or ""]
    files = [path for path in map(Path, named) if path.is_absolute() and path.is_file()]
    if spec.driver == "so101" and spec.calibration:
        files.append(find_calibration(spec.calibration))
    cameras = (each.model_dump_json() for each in calibrations_of(rig).values())
    parts = rig.model_dump_json(), *hash_files(files, Path("/")).values(), *cameras
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:16]

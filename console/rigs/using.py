"""A campaign's rig: opening it, and saying how it was left."""

import os
import shlex
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from console.inputs import read_profile
from console.rigs.opening import settle
from console.rigs.status import stored_stop
from engine.core.contract import Profile
from engine.core.errors import BlockedError
from engine.core.overlay import Table
from engine.core.rig import RigMode, RigStatus
from engine.loop.stages import check_pairing
from hardware.bridge.runner import BridgeRunner
from hardware.rigs.file import Found, find_rig, load_rig
from hardware.rigs.limits import arm_of
from hardware.supervisor.folders import find_rigs
from hardware.supervisor.launch import claim
from hardware.supervisor.looking import look

_ENDING_S = 1.0


class Paired(NamedTuple):
    profile: Profile  # as it is for the rig's arm
    runner: BridgeRunner
    found: Found

    @property
    def given(self) -> str:
        """What finds the rig again, from any folder."""
        return self.found.path.stem if self.found.emulated else str(self.found.path)

    def refuse_if_taken(self) -> None:
        """The campaign would otherwise learn it only once its simulation had passed."""
        self._refuse_if_controlled()
        self.runner.try_cameras()

    def _refuse_if_controlled(self) -> None:
        name = self.runner.info.name
        if not self.found.emulated:
            with ExitStack() as held:  # this raises if another rig has its device
                if claim(load_rig(self.found.path), None, held) is not None:
                    return
        try:
            status = self._look()
        except BlockedError as error:
            if self.found.emulated:  # what a killed run left behind
                return
            raise BlockedError(f"rig '{name}' is not free: {error}") from None
        if status and status.controller:
            raise BlockedError(
                f"rig '{name}' is in use: {status.controller} has the console that controls it; "
                "wait until they quit"
            )

    def leave(self) -> list[str]:
        """Give up control, and say how the arm was left."""
        self.runner.leave()
        name, given = self.runner.info.name, shlex.quote(self.given)
        reset = f"Reset it in a console, or with: benchside rig reset {given}"
        try:
            status = None if self.found.emulated else self._look()
        except BlockedError as error:
            return [f"The state of {name} is not known: {error}."]
        if status is None:  # a supervisor stays for as long as the motors are on
            is_served = self.runner.folder in find_rigs()
            cause = "" if is_served else stored_stop(self.runner.folder)
            return [f"{name} is latched ({cause}). {reset}"] if cause else []
        if status.controller and f"(pid {os.getpid()}" not in status.controller:
            return [f"{name} is now controlled by {status.controller}."]
        lines = [f"ALARM: {status.alarm}"] if status.alarm else []
        if status.powered:
            lines += [
                f"The arm of {name} was LEFT HOLDING, with its motors on.",
                f"To release it, support it and run: benchside rig release {given}",
            ]
        if status.mode is RigMode.LATCHED:
            lines.append(f"{name} is latched ({status.cause}). {reset}")
        return lines

    def _look(self) -> RigStatus | None:
        """None if it has no supervisor, or had one that was just ending."""
        folder = self.runner.folder
        try:
            return look(folder) if folder in find_rigs() else None
        except BlockedError:
            settle(lambda: folder not in find_rigs(), _ENDING_S)
            if folder in find_rigs():
                raise
            return None


def pair(
    path: Path,
    given: str,
    *,
    headless: bool,
    earlier: Profile | None = None,
    changes: Table | None = None,
) -> Paired:
    """Checks the profile at `path` and the rig together, and starts nothing."""
    found = find_rig(given)
    profile = read_profile(
        path, arm_of(load_rig(found.path)).name, earlier=earlier, on_rig=True, changes=changes
    )
    check_pairing(profile, has_rig=True)
    if profile.task and profile.task.blind:
        from console.studies.blind import BlindRunner

        return Paired(profile, BlindRunner(profile, path, found, headless=headless), found)
    return Paired(profile, BridgeRunner(profile, path, found, headless=headless), found)

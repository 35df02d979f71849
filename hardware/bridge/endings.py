"""Says when an episode on a rig is over, and how it went if a program can tell."""

from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from dataflows.robots.arm import Arm
from dataflows.trusted.verifier import AWAY_RAD
from hardware.emulators.launch import Emulator, Verdict
from hardware.supervisor.messages import Feedback

UNJUDGED, REFUSED, TIMEOUT = "unjudged", "refused", "timeout"
_AT_HOME_S = 0.2
_LOOK_S = 0.1


class Ended(NamedTuple):
    outcome: str
    duration_s: float
    reason: str = ""  # only where the policy spoke, and so did not move


class OnTime:
    """A task's."""

    def __init__(self, limit_s: float) -> None:
        self._limit_s = limit_s

    def judge(self, now: Feedback, time_s: float) -> Ended | None:
        return Ended(UNJUDGED, time_s) if time_s >= self._limit_s else None


class BackHome(OnTime):
    """A pick's on hardware: the arm has left home, and has come back to stay."""

    def __init__(self, limit_s: float, arm: Arm) -> None:
        super().__init__(limit_s)
        self._arm = arm
        self._away_s: float | None = None  # when it was last not at home, once it has left

    def judge(self, now: Feedback, time_s: float) -> Ended | None:
        from_home = np.abs(np.subtract(now.joints_rad, self._arm.home_rad)).max()
        if from_home > (AWAY_RAD if self._away_s is None else self._arm.settles_within_rad):
            self._away_s = time_s
        if self._away_s is not None and time_s - self._away_s >= _AT_HOME_S:
            return Ended(UNJUDGED, self._away_s)
        return super().judge(now, time_s)


class Verified:
    """A pick's on an emulator, which is asked from a thread so that no command waits for it."""

    def __init__(self, emulator: Emulator, asker: ThreadPoolExecutor) -> None:
        self._emulator, self._asker = emulator, asker
        self._asked: Future[Verdict] = asker.submit(emulator.verdict)
        self._asked_s = 0.0

    def judge(self, now: Feedback, time_s: float) -> Ended | None:
        if not self._asked.done():
            return None
        if (verdict := self._asked.result()).outcome != "running":
            return Ended(verdict.outcome, verdict.time_s)
        if time_s >= self._asked_s + _LOOK_S:
            self._asked, self._asked_s = self._asker.submit(self._emulator.verdict), time_s
        return None


Ending = OnTime | Verified

"""The node in the environment's place: it passes a graph's commands to the rig's supervisor."""

import math
import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from dataflows.graph.settings import Settings
from dataflows.runtime.link import Link
from dataflows.runtime.messages import (
    REPORT_EVERY_S,
    Build,
    Progress,
    Ready,
    Starting,
    Verdict,
    Work,
)
from dataflows.runtime.ports import Ports
from dataflows.runtime.switches import Switches
from dataflows.trusted.command import Command, read_command
from engine.core.live import Motion
from engine.core.observation import ClampSummary
from engine.guard.tally import merge_summaries
from hardware.bridge.endings import BackHome, Ended, Ending, OnTime, Verified
from hardware.bridge.feed import DisarmedError, Feed
from hardware.bridge.lag import Lag
from hardware.bridge.rounds import arm_of, open_round, rehearse
from hardware.emulators.calls import EmulatorError
from hardware.emulators.launch import Emulator
from hardware.supervisor.messages import RefusedError
from hardware.supervisor.motion_client import MotionClient
from hardware.supervisor.timing import PERIOD_S

LATE_S = 1.0
"""A command that comes this long after its state is about a scene that may have changed."""

_ROUNDING_M = 1e-7  # so that an opening sent back in single precision is not clamped
_STRUCK = {
    "collision": "the arm struck something",
    "wrong_object": "the arm took the wrong carton",
}


class Episode:
    def __init__(
        self, number: int, work: Work, settings: Settings, ports: Ports, link: Link
    ) -> None:
        assert work.errand and work.cue
        self._number, self._work, self._errand = number, work, work.errand
        self._scene, self._ports, self._link = settings.scene, ports, link
        self._cue, self._arm = work.cue, arm_of(work.cue)
        self._motion: MotionClient | None = None
        self._feed: Feed | None = None
        self._clamps: tuple[ClampSummary, ...] = ()
        self._tick = self._steps = self._applied = self._clamped = 0
        self._began, self._reported_s = False, 0.0

    def run(self) -> None:
        ended, trouble = None, ""
        with ExitStack() as held:  # closing the client discards its queue, so the arm brakes
            try:
                ended, trouble = self._perform(held)
            except (ConnectionError, DisarmedError, EmulatorError):
                pass
            except RefusedError as error:
                trouble = "" if self._is_disarmed() else f"it did not reach its start pose: {error}"
        self._publish(last=True)
        self._report(finished=True, ended=ended, trouble=trouble)

    def _perform(self, held: ExitStack) -> tuple[Ended, str]:
        errand = self._errand
        self._motion = held.enter_context(MotionClient(Path(errand.folder), errand.token))
        start = self._cue.start_rad, self._arm.gripper_m[1]
        self._feed = feed = Feed(self._motion, errand.epoch, start, errand.slowdown)
        feed.travel()
        while not feed.is_empty:
            self._steps += 1
            self._turn(feed)

        emulator = Emulator(Path(errand.emulator)) if errand.emulator else None
        ending = self._begin(emulator, held)
        began_s, lag = time.monotonic(), None
        # It never ends while a command is owed, so a node that hangs is always found out.
        while not (ended := ending.judge(feed.now, time.monotonic() - began_s)):
            if feed.wants_more:
                self._follow(feed)
                if emulator and not lag and isinstance(ending, Verified):
                    lag = Lag(emulator, self._count())
            self._turn(feed, 0 if feed.wants_more else PERIOD_S)
        if emulator is None:
            return ended, ""
        if errand.slowdown == 1:
            if lag is None or ended.outcome == "success":
                return ended, ""
            steps = self._count()
            return ended, lag.trouble(steps, self._clamps)
        struck = _STRUCK.get("collision" if emulator.has_struck() else ended.outcome)
        return ended, f"{struck} in its check" if struck else ""

    def _begin(self, emulator: Emulator | None, held: ExitStack) -> Ending:
        errand, (seed,) = self._errand, self._work.seeds
        limit_s = errand.episode_s * errand.slowdown
        if emulator:
            emulator.reset(seed, self._scene.model_copy(update={"episode_s": limit_s}))
            emulator.begin()
        self._began = True
        open_round(self._ports, self._number, self._work, self._scene, self._arm)
        if self._cue.instruction is not None:
            return OnTime(limit_s)
        if emulator:
            return Verified(emulator, held.enter_context(ThreadPoolExecutor(1)))
        return BackHome(limit_s, self._arm)

    def _follow(self, feed: Feed) -> None:
        """Ask for the steps that come after those in the queue."""
        self._publish()
        asked_s = time.monotonic()
        while (message := self._ports.receive(PERIOD_S)) is None or (
            message.round in range(self._number)
        ):
            self._turn(feed, 0)
        tick = message.metadata.get("tick") if message.round == self._number else None
        command = read_command(message.value, tick, self._tick, 1, self._arm)
        if time.monotonic() - asked_s > LATE_S:
            command = Command(command.steps[:1], math.nan)  # and the same tick is asked again
        else:
            self._tick += len(command.steps)
        self._steps += 1
        feed.add(command)

    def _turn(self, feed: Feed, wait_s: float = PERIOD_S) -> None:
        feed.turn(wait_s)
        if time.monotonic() - self._reported_s >= REPORT_EVERY_S:
            self._report()

    def _is_disarmed(self) -> bool:
        try:
            return self._motion is None or self._motion.feedback().epoch != self._errand.epoch
        except (ConnectionError, RefusedError):
            return True

    def _publish(self, last: bool = False) -> None:
        now = self._feed.now if self._feed else None
        unknown = [math.nan] * len(self._arm.joints)
        low_m, high_m = self._arm.gripper_m
        gripper_m = np.array([now and now.gripper_m], dtype=np.float64)
        state = {
            "joints_rad": np.array([(now and now.joints_rad) or unknown]),
            "gripper_m": gripper_m.clip(low_m + _ROUNDING_M, high_m - _ROUNDING_M),
            "setpoint_rad": np.array([self._feed.last[0] if self._feed else unknown]),
            "active": np.array([not last]),
        }
        self._ports.send("state", state, round=self._number, tick=self._tick, last=last)

    def _count(self) -> int:
        """Take in the guard's counts, and return how many steps it has applied."""
        if self._motion:
            counts = self._motion.take_counts()
            self._clamps = merge_summaries([*self._clamps, *counts.clamps])
            self._clamped += counts.clamped
            self._applied += counts.steps
        return self._applied

    def _report(
        self, finished: bool = False, ended: Ended | None = None, trouble: str = ""
    ) -> None:
        self._count()
        verdict = ended and Verdict(
            seed=self._work.seeds[0],
            round=self._number,
            row=0,
            outcome=ended.outcome,
            duration_s=round(ended.duration_s, 3),
            clamped_steps=self._clamped,
        )
        progress = Progress(
            motion=Motion.IDLE if finished else Motion.MOVING,
            steps=self._steps,
            verdicts=(verdict,) if verdict else (),
            clamps=self._clamps,
            finished=finished,
            began=self._began,
            trouble=trouble,
        )
        self._link.send(progress)
        self._reported_s = time.monotonic()


def main() -> None:
    link = Link.connect(Path.cwd() / f"{os.environ['BENCHSIDE_NODE']}.sock")
    build = link.receive()
    assert isinstance(build, Build)
    link.send(Starting(step="joining the dataflow", fraction=1))
    ports, number = Ports(), 0
    link.send(Ready())
    while isinstance(work := link.receive(), Work):
        number += 1
        if work.errand:
            Episode(number, work, build.settings, ports, link).run()
        else:
            rehearse(ports, number, work, build.settings.scene, Switches(Path.cwd().parent))
            link.send(Progress(motion=Motion.IDLE, steps=0, verdicts=(), clamps=(), finished=True))


if __name__ == "__main__":
    main()

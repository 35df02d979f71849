"""The node in the environment's place: it passes a graph's commands to the rig's supervisor."""

import math
import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from dataflows.graph.schemas import Act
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
from dataflows.runtime.ports import Message, Ports
from dataflows.runtime.switches import Switches
from dataflows.trusted.command import Command, read_command
from dataflows.trusted.speech import read_said
from engine.core.errors import BlockedError
from engine.core.live import Motion
from engine.core.observation import ClampSummary
from engine.guard.tally import merge_summaries
from hardware.bridge.endings import REFUSED, TIMEOUT, BackHome, Ended, Ending, OnTime, Verified
from hardware.bridge.eyes import Eyes
from hardware.bridge.feed import DisarmedError, Feed
from hardware.bridge.lag import Lag
from hardware.bridge.rounds import Round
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
    def __init__(self, number: int, work: Work, build: Build, ports: Ports, link: Link) -> None:
        assert work.errand and work.cue
        self._number, self._work, self._errand = number, work, work.errand
        self._scene, self._inputs, self._link = build.settings.scene, build.inputs, link
        self._round = Round(ports, number, work, build)
        self._cue, self._arm = work.cue, self._round.arm
        self._limit_s = work.errand.episode_s * work.errand.slowdown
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
            except BlockedError as error:
                trouble = str(error)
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
        self._wait(feed, lambda: feed.is_empty)

        emulator = Emulator(Path(errand.emulator)) if errand.emulator else None
        if spoken := self._open(feed, emulator):
            unchecked = f"its check showed no motion, as {spoken.reason}"
            return spoken, unchecked if errand.slowdown > 1 else ""
        ending = self._begin(emulator, held)
        began_s, lag = time.monotonic(), None
        # It never ends while a command is owed, so a node that hangs is always found out.
        while not (ended := ending.judge(feed.now, time.monotonic() - began_s)):
            if feed.wants_more:
                self._follow(feed)
                if emulator and not lag and self._cue.instruction is None:
                    lag = Lag(emulator, self._count())
            self._turn(feed, 0 if feed.wants_more else PERIOD_S)
        if emulator is None:
            return ended, ""
        if errand.slowdown == 1:
            if lag is None or emulator.verdict().outcome in ("success", "running"):
                return ended, ""
            steps = self._count()
            return ended, lag.trouble(steps, self._clamps)
        struck = _STRUCK.get("collision" if emulator.has_struck() else ended.outcome)
        return ended, f"{struck} in its check" if struck else ""

    def _open(self, feed: Feed, emulator: Emulator | None) -> Ended | None:
        """The arm rests at its start pose. If the policy speaks, that ends the episode."""
        if emulator:
            scene = self._scene.model_copy(update={"episode_s": self._limit_s})
            emulator.reset(self._work.seeds[0], scene)
        if self._errand.is_watched:
            wanted = str(self._round.task["target"][0])
            asked = Eyes(Path(self._cue.cameras)).ask("open_hearing", wanted)
            self._wait(feed, asked.done)
            asked.result()
        self._round.open()
        self._wait(feed, self._round.deliver)
        self._began = True
        if "say" not in self._inputs:
            return None
        said = read_said(self._await("say", feed).value, 1)
        if (act := said.act[0]) == Act.NONE:
            return None
        reason = f"the policy said: {said.text[0] or act}"
        return Ended(REFUSED if act == Act.REFUSE else TIMEOUT, 0.0, reason)

    def _begin(self, emulator: Emulator | None, held: ExitStack) -> Ending:
        if emulator:
            emulator.begin()
        if self._cue.instruction is not None:
            return OnTime(self._limit_s)
        if emulator and not self._errand.is_watched:  # or the truth would tell the cameras when
            return Verified(emulator, held.enter_context(ThreadPoolExecutor(1)))
        return BackHome(self._limit_s, self._arm)

    def _wait(self, feed: Feed, is_ready: Callable[[], bool]) -> None:
        """For what is no node's to answer, so that none is taken to have hung."""
        while not is_ready():
            self._steps += 1
            self._turn(feed)

    def _await(self, name: str, feed: Feed) -> Message:
        while (message := self._round.receive(name, PERIOD_S)) is None:
            self._turn(feed, 0)
        return message

    def _follow(self, feed: Feed) -> None:
        """Ask for the steps that come after those in the queue."""
        self._publish()
        asked_s = time.monotonic()
        message = self._await("command", feed)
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
        self._round.send("state", state, tick=self._tick, last=last)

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
            frames=self._round.frames,
            reason=ended.reason,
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
            Episode(number, work, build, ports, link).run()
        else:
            Round(ports, number, work, build).rehearse(Switches(Path.cwd().parent), work.stops)
            link.send(Progress(motion=Motion.IDLE, steps=0, verdicts=(), clamps=(), finished=True))


if __name__ == "__main__":
    main()

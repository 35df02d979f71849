"""The driver. A control program runs only from `enable` to the next stop, and is never resumed."""

import math
import socket
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from dataflows.robots.arm import Arm
from engine.core.errors import BadInputError
from engine.core.extras import require
from hardware.drivers.protocol import SILENCE_S, DriverError, Reading
from hardware.drivers.ur import robotiq
from hardware.drivers.ur.commander import START_S
from hardware.drivers.ur.feed import Feed
from hardware.drivers.ur.line import Line
from hardware.drivers.ur.process import Process
from hardware.drivers.ur.sample import Sample
from hardware.rigs.model import Rig

_JOINTS = 6
_SCRIPT_PORT = 30002
_BRAKING_RAD_S2 = 10
# A new program replaces the one that runs, whoever started it, and takes its watchdog with it.
_STOP_PROGRAM = f"def benchside_hold():\n  stopj({_BRAKING_RAD_S2})\nend\n"
_FRESH_S = 0.03
_READ_S = 0.04
_BLIND_S = 0.1  # after this long without a sample, no setpoint is sent
_SETTLE_S = 1.0
_OPEN_S = 5.0


class UrDriver:
    _sample: Sample  # the newest

    def __init__(self, rig: Rig, arm: Arm) -> None:
        require("rtde_control", "ur", "a UR arm")
        if not rig.arm.host or len(arm.joints) != _JOINTS:
            raise BadInputError(f"rig '{rig.name}': give [arm] a host, and a model with six joints")
        try:
            self._host = socket.gethostbyname(rig.arm.host)  # now, so that no stop waits for it
        except OSError as error:
            raise DriverError(f"cannot find the controller {rig.arm.host}: {error}") from error
        self._model, self._opening_m = rig.arm.model, arm.gripper_m
        self._grip_m: float | None = None  # the setpoint, while it is enabled
        self._gripper = robotiq.Gripper(self._host) if rig.arm.gripper else None
        self._scripts = Line(self._host, _SCRIPT_PORT)
        self._commander: Process | None = None
        self._is_enabled = False
        self._interruption: tuple[str, ...] = ()  # reported until the caller has held
        self._sampled_s = self._read_s = -math.inf
        self._feed = Feed(self._host, rig.arm.gripper or "")
        self._wait(lambda: self._sampled_s > -math.inf or self._feed.has_ended, _OPEN_S)
        if self._sampled_s == -math.inf:
            self._feed.close()
            raise self._silence()

    def read(self) -> Reading:
        since_s = max(self._read_s, time.monotonic() - _FRESH_S)
        if not self._wait(lambda: self._sampled_s > since_s, _READ_S):
            raise self._silence()
        self._read_s = self._sampled_s
        self._scripts.drain()
        if self._is_enabled:
            self._command([])
        sample = self._sample
        return Reading(
            joints_rad=tuple(sample.joints_rad),
            gripper_m=self._measured_m(),
            gripper_goal_m=self._grip_m if self._is_enabled else None,
            powered=sample.has_motors_on,
            temperature_c=tuple(sample.temperature_c),
            voltage_v=sample.voltage_v,
            problems=self._problems() or self._interruption,
            deaf=sample.deaf,
        )

    def enable(self) -> None:
        """Starts the control program and its watchdog. It gives up within 9 s."""
        if self._is_enabled:
            self.hold()
        self._end_commander()
        began_s = time.monotonic()
        self._wait(lambda: self._sampled_s > began_s and not self._sample.is_playing, _SETTLE_S)
        if self._sampled_s < began_s:
            raise self._silence()
        if problems := self._problems():
            raise DriverError("; ".join(problems))
        if self._sample.is_playing:
            raise DriverError("another program is running on the arm: stop it first")
        if self._gripper:
            self._gripper.close()
            self._gripper.stay_at(self._sample.gripper_count)
        self._grip_m = self._measured_m()
        self._commander = Process("commander", self._host)
        answers = self._commander.channel.receive(START_S)
        began_s = time.monotonic()
        if answers[:1] != [True] or not self._wait(lambda: self._sampled_s > began_s, _SETTLE_S):
            self._commander.end()
            self._stop_quietly()
            reasons = [answer for answer in answers if isinstance(answer, str)] or ["no answer"]
            raise DriverError(f"the control program did not start: {reasons[0]}")
        self._is_enabled, self._interruption = True, ()
        self._command([])

    def move(self, joints_rad: Sequence[float], gripper_m: float) -> None:
        if len(joints_rad) != _JOINTS or not all(map(math.isfinite, (*joints_rad, gripper_m))):
            raise DriverError("a setpoint is six finite joint angles and an opening")
        is_heard = self._wait(lambda: time.monotonic() - self._sampled_s < _BLIND_S, _READ_S)
        if self._is_enabled and not is_heard:
            raise self._silence()
        if self._is_enabled:
            self._command([float(angle) for angle in joints_rad])
        if not self._is_enabled:
            raise DriverError("; ".join(self._interruption) or "the arm is not enabled")
        if self._gripper:
            low_m, high_m = self._opening_m
            closure = min(max((high_m - gripper_m) / (high_m - low_m), 0), 1)
            self._gripper.move(round(closure * robotiq.CLOSED))
        self._grip_m = gripper_m

    def hold(self) -> None:
        """Returns when the stop is sent. The controller brakes, and holds with no program."""
        self._interruption = ()
        self._stop()

    def release(self) -> None:
        """Ends the program. The arm stays where it is, and only the pendant turns it off."""
        self.hold()

    def close(self) -> None:
        if self._is_enabled:
            self._stop_quietly()
        self._end_commander()
        self._feed.close()
        self._scripts.close()
        if self._gripper:
            self._gripper.close()

    def _measured_m(self) -> float:
        low_m, high_m = self._opening_m
        return high_m - (high_m - low_m) * self._sample.gripper_count / robotiq.CLOSED

    def _problems(self) -> tuple[str, ...]:
        model, problems = self._sample.model, self._sample.problems
        if model.lower().removesuffix("e") == self._model.removesuffix("e"):
            return problems
        return (f"the arm is a {model}, not a {self._model}: check the rig's host", *problems)

    def _stop(self) -> None:
        """Stops by two routes. The script needs no registers, so it works from any process."""
        self._is_enabled = False
        if self._commander:
            self._commander.channel.close()
        # A connection made under local control stays deaf afterwards, so each stop makes its own.
        self._scripts.close()
        try:
            self._scripts.send(_STOP_PROGRAM)
        finally:
            if self._gripper:
                with suppress(DriverError):  # `read` reports a gripper that does not answer
                    self._gripper.hold()

    def _stop_quietly(self) -> None:
        with suppress(DriverError):
            self._stop()

    def _interrupt(self, *reasons: str) -> None:
        self._interruption = reasons
        self._stop_quietly()

    def _command(self, message: list[float]) -> None:
        if not (self._commander and self._commander.channel.send(message)):
            self._interrupt("the link that commands the arm has closed")

    def _end_commander(self) -> None:
        if self._commander:
            self._commander.end(_SETTLE_S)
            self._commander = None

    def _wait(self, is_done: Callable[[], bool], limit_s: float) -> bool:
        deadline_s = time.monotonic() + limit_s
        self._take(0)
        while not is_done():
            if (left_s := deadline_s - time.monotonic()) <= 0:
                return False
            self._take(min(left_s, _READ_S))
        return True

    def _take(self, wait_s: float) -> None:
        """Looks at every sample, so that a stop which came and went is not missed."""
        for sample in self._feed.take(wait_s):
            self._sample, self._sampled_s = sample, sample.at_s
            if self._is_enabled and (sample.problems or not sample.is_playing):
                self._interrupt(*sample.problems or ["the control program was stopped"])
        if self._is_enabled and time.monotonic() - self._sampled_s > SILENCE_S:
            self._interrupt("the controller was silent for too long")

    def _silence(self) -> DriverError:
        cause = self._feed.failure or "check its cable and its address"
        return DriverError(f"the controller at {self._host} does not answer: {cause}")

"""Takes a rig through an episode: the scene, arming, motion and the verdict."""

import math
import time
from collections.abc import Callable
from concurrent.futures import Future
from threading import Event
from typing import Any

from dataflows.judge.terms import Finding
from dataflows.runtime.dispatch import Dispatch, Share
from dataflows.runtime.messages import Errand
from dataflows.runtime.warm import WarmGraph
from engine.core.errors import BlockedError
from engine.core.observation import Fault, FaultKind, Observation, Swap
from engine.core.rig import JAWS_OPEN, Question, RigMode
from engine.core.runner import Job
from hardware.bridge.cameras import RigCameras, referral
from hardware.bridge.control import Control, refusal_of
from hardware.bridge.fit import Fit
from hardware.bridge.needs import is_judged_by_camera
from hardware.bridge.outcome import CHECKED, EMULATOR, Ruling, observe
from hardware.bridge.prompts import Prompts
from hardware.emulators.launch import Emulator
from hardware.supervisor.paces import slowdown
from hardware.supervisor.timing import SLOW_CALL_S

SELF = "benchside"
_LOOK_S = 0.02
_REST_S = 3.0  # for the arm to brake
_CARRY_S = 3.0  # after a longer gap, such as a pause, the next key must not be what moves it
_READY_S = 60.0  # for a rig that arms by itself


class _NotRunError(Exception):
    """Its message is a fault. With none, the rig was stopped."""


class _WithdrawnError(_NotRunError):
    """The campaign was paused before the arm set off."""


class _NotSwappedError(_NotRunError):
    def __init__(self, fault: Fault | None) -> None:
        super().__init__()
        self.fault = fault


class Episodes:
    """One thread calls `run`. Any may read the attributes."""

    def __init__(
        self,
        fit: Fit,
        graph: WarmGraph,
        control: Control,
        emulator: Emulator | None,
        cameras: RigCameras,
        headless: bool,
        is_stopped: Callable[[], bool],
        paused: Event,
    ) -> None:
        self._fit, self._graph, self._control, self._console = fit, graph, control, control.console
        self._emulator, self._headless, self._is_stopped = emulator, headless, is_stopped
        self._cameras, self._is_watched = cameras, is_judged_by_camera(fit.bench)
        self._needs_operator = bool(fit.task) or emulator is None
        self._carried: tuple[int | None, float] = None, -math.inf  # an arming, and until when
        self._paused, self._has_set_off = paused, False
        self._held_s = self._swapping_s = 0.0
        self._swaps: tuple[Swap, ...] = ()
        self.prompts = Prompts()
        self.dispatch: Dispatch | None = None
        self.may_arm = True  # not while someone may have their hands in the scene
        self.is_moving = self.is_swapping = False

    def run(self, job: Job) -> Observation:
        began_s, self._held_s, self._has_set_off = time.monotonic(), 0.0, False
        self._swaps, self._swapping_s = (), 0.0
        try:
            seen = self._perform(job, self._prepare(job))
        except _NotRunError as error:
            fault = error.fault if isinstance(error, _NotSwappedError) else _trouble(str(error))
            withdrawn = isinstance(error, _WithdrawnError)
            seen = Observation(
                episodes=0, metrics={}, fault=fault, halted=not fault, withdrawn=withdrawn
            )
        finally:
            self.may_arm, self.is_moving = True, False
            if self._is_watched:
                self._cameras.eyes.ask("dismiss")
        self._control.deliver_notes()
        wall_s = time.monotonic() - began_s - self._swapping_s
        spent = {"wall_seconds": wall_s, "held_s": round(self._held_s, 1), "swaps": self._swaps}
        return seen.model_copy(update=spent)

    def _prepare(self, job: Job) -> Errand:
        fit, console = self._fit, self._console
        if self._headless and self._needs_operator:
            raise _NotRunError("it needs an operator; resume this run in a terminal")
        self._wait(lambda: console.status.mode is not RigMode.PARKING)
        self._graph.start(self._is_stopped)
        self._heed_stop()
        if self._graph.differs_from(job.config):
            self._swap(job)
        epoch, until_s = self._carried
        if self._needs_operator:
            self._disarm("for the scene to be set")
            self._ask(Question.SCENE, fit.scene(job.seeds[0]))
            self._cameras.set_scene(job.seeds[0])
        elif not self._headless and (time.monotonic() > until_s or self._epoch() != epoch):
            self._disarm("so that motion starts only with an arming")
        if fit.cameras:
            self._check_cameras()
        if refusal := refusal_of(console.reduce_speed(job.is_check), SLOW_CALL_S):
            self._heed_stop()
            raise _NotRunError(refusal)
        self.may_arm = True
        while (epoch := self._epoch()) is None:
            self._arm(job)
        self._heed_stop()
        self.is_moving = self._has_set_off = True
        return Errand(
            folder=str(console.folder),
            token=console.token,
            epoch=epoch,
            episode_s=fit.episode_s,
            slowdown=slowdown(fit.limits) if job.is_check else 1,
            emulator=str(self._emulator.folder) if self._emulator else None,
            is_watched=self._is_watched and not job.is_check,
        )

    def _check_cameras(self) -> None:
        try:
            self._result(self._cameras.eyes.ask("check"))
        except BlockedError as error:
            self._disarm("as a camera has failed")
            raise _NotRunError(str(error)) from None

    def _swap(self, job: Job) -> None:
        """An arming never outlasts the graph that it was given to."""

        def must_end() -> bool:
            return self._is_stopped() or self._epoch() is not None

        self._disarm("for a node to be swapped")
        if not self._wait(lambda: self._epoch() is None, SLOW_CALL_S):
            raise _NotRunError("it could not be disarmed for a node to be swapped")
        began_s, self.is_swapping = time.monotonic(), True
        try:
            change = self._graph.bring_to(job.config, must_end)
        finally:
            self.is_swapping = False
        self._swaps, self._swapping_s = change.swaps, time.monotonic() - began_s
        if not change.is_made:
            self._disarm("as a swap was rolled back")
            self._graph.save_logs(job)
            raise _NotSwappedError(change.fault)

    def _arm(self, job: Job) -> None:
        console = self._console
        if not self._headless:
            what = "an unscored check at reduced speed" if job.is_check else "a scored episode"
            text = f"Stand clear, and arm the rig. It goes to its start pose, then runs {what}."
            text += f"\n{JAWS_OPEN}" * self._fit.has_jaws
            with self.prompts.showing(Question.ARM, text):
                self._wait(self._epoch)
        elif not (
            self._wait(lambda: not console.status.before_arming, _READY_S)
            and not self._control.arm(SELF, "by itself, headless on an emulator")
            and self._wait(self._epoch, _READY_S)
        ):
            raise _NotRunError(f"it could not be armed: {'; '.join(console.status.before_arming)}")

    def _perform(self, job: Job, errand: Errand) -> Observation:
        self.dispatch = dispatch = self._graph.dispatch(job)
        (share,) = dispatch.shares.values()
        fault = dispatch.run(0, self._is_stopped, errand) or _trouble(share.trouble)
        if fault:
            self._disarm("after a fault")
            share.verdicts.clear()
        elif share.verdicts and self._needs_operator:
            self._come_to_rest()
            self._disarm("at the end of the episode")
        self.is_moving = False
        dispatch.save()
        if fault or not (share.finished and share.recorded):
            self._graph.close()
        self._carried = errand.epoch, time.monotonic() + _CARRY_S
        try:
            ruling = self._judge(job, share) if share.verdicts else None
        except _NotRunError:
            ruling = None
        return observe(job, share, fault, ruling, bool(self._fit.task))

    def _judge(self, job: Job, share: Share) -> Ruling:
        ended, question = share.verdicts[0], self._fit.question(job.seeds[0])
        if job.is_check:
            return Ruling(CHECKED, EMULATOR)
        if ended.reason:
            judge = SELF if self._needs_operator or self._is_watched else EMULATOR
            return Ruling(ended.outcome, judge, self._cameras.labelled(ended.reason))
        if self._is_watched:
            self._come_to_rest()
            is_late = ended.duration_s >= self._fit.episode_s
            ruling = self._cameras.ruling(job, is_late, self._result)
            if self._headless or ruling.outcome != Finding.ABSTAINED:
                return ruling
            self._disarm("for a verdict")
            outcome, judge = self._ask(Question.VERDICT, f"{question}\n{referral(ruling, job)}")
            return ruling._replace(outcome=str(outcome), judge=judge, finding=ruling.outcome)
        if self._needs_operator:
            outcome, judge = self._ask(Question.VERDICT, question)
            return Ruling(str(outcome), judge)
        return Ruling(ended.outcome, EMULATOR)

    def _result(self, asked: Future[Any]) -> Any:
        """A stop does not wait for a camera."""
        self._wait(asked.done)
        return asked.result()

    def _ask(self, question: Question, text: str) -> tuple[str, str]:
        def is_answered() -> bool:
            if self._epoch():  # by a request that was on its way as the prompt opened
                self._disarm("as a prompt is open")
            return self.prompts.answered is not None

        self._heed_stop()
        with self.prompts.showing(question, text):
            self._wait(is_answered)
        self._disarm("as a prompt is open")
        assert self.prompts.answered
        return self.prompts.answered

    def _disarm(self, why: str) -> None:
        self.may_arm = False
        self._control.hold(SELF, why, SLOW_CALL_S)

    def _come_to_rest(self) -> None:
        """The guard brakes more gently than a hold does."""
        until_s = time.monotonic() + _REST_S
        while self._console.status.moving and time.monotonic() < until_s:
            time.sleep(_LOOK_S)

    def _epoch(self) -> int | None:
        """Of the arming, while there is one."""
        return self._console.report.epoch

    def _heed_stop(self) -> None:
        if self._is_stopped():
            raise _NotRunError
        if self._paused.is_set() and not self._has_set_off:
            raise _WithdrawnError

    def _wait(self, is_ready: Callable[[], object], limit_s: float = math.inf) -> bool:
        """Whether it was ready in time."""
        began_s = time.monotonic()
        try:
            while True:
                self._heed_stop()
                if (ready := is_ready()) or time.monotonic() - began_s > limit_s:
                    return bool(ready)
                time.sleep(_LOOK_S)
        finally:
            self._held_s += time.monotonic() - began_s


def _trouble(detail: str) -> Fault | None:
    return Fault(kind=FaultKind.TOOL_ERROR, node="arm", detail=detail) if detail else None

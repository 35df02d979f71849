"""Runs a profile's episodes on a rig, through its supervisor."""

import atexit
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

from dataflows.repair.rig import degradation
from dataflows.runtime.warm import WarmGraph
from engine.core.contract import Profile
from engine.core.live import Interest, Live, Motion
from engine.core.observation import NOTHING_SEEN, Fault, Observation
from engine.core.rig import Answer, RigMode, RigNote, RigStatus
from engine.core.runner import Job
from hardware.bridge.cameras import RigCameras
from hardware.bridge.control import Control, refusal_of
from hardware.bridge.emulated import emulated_rig
from hardware.bridge.episodes import SELF, Episodes
from hardware.bridge.fit import Fit
from hardware.bridge.scene import scene_of
from hardware.bridge.terms import terms_of
from hardware.emulators.launch import Emulator
from hardware.rigs.file import Found
from hardware.supervisor.console_client import ConsoleClient
from hardware.supervisor.folders import kept_folder
from hardware.supervisor.launch import folder_of
from hardware.supervisor.timing import Timing

# With no operator and no device, a busy machine is no reason to latch.
_UNATTENDED = Timing(console_s=3, stall_s=3, silence_s=5)
_REPLY_S = 2.0
_NOT_STARTED = "the rig has not been started"


class BridgeRunner:
    """A `RigRunner`. After `close` a console can still park and release, until `leave`."""

    batch = 1

    def __init__(
        self,
        profile: Profile,
        profile_path: Path,
        found: Found,
        *,
        headless: bool,
        timing: Timing | None = None,
    ) -> None:
        """Checks everything and starts nothing. Raises `BadInputError`.

        `timing` is for an emulator alone.
        """
        self._fit = fit = Fit.load(profile, profile_path, found)
        self._cameras = RigCameras(fit)
        self._graph = WarmGraph(fit.bench, fit.cue(self._cameras.eyes.folder))
        self._is_emulated, self._headless = found.emulated, headless
        self._timing = timing or (_UNATTENDED if headless else None)
        self.info, self.sources = terms_of(fit, found.emulated), self._graph.sources
        self.folder = kept_folder(fit.rig.name) if found.emulated else folder_of(fit.rig)
        self.emulator: Emulator | None = None
        self._control: Control | None = None
        self._episodes: Episodes | None = None
        self._held = ExitStack()
        self._left: RigStatus | None = None  # as the rig was when it was given up
        self._seed: int | None = None  # of the latest episode
        self._callbacks: list[Callable[[RigNote], None]] = []
        self._remote = not headless  # until the console says
        self._lock = threading.Lock()  # never held across anything that can block
        self._halts = 0  # since the last reset
        self._is_cancelled = False
        self._paused = threading.Event()

    def set_remote(self, remote: bool) -> None:
        """Whether the operator is now away from this machine. Cheap to repeat."""
        self._remote = remote
        if control := self._control:
            control.console.set_remote(remote)

    def set_paused(self, paused: bool) -> None:
        self._paused.set() if paused else self._paused.clear()

    def subscribe(self, callback: Callable[[RigNote], None]) -> None:
        self._callbacks.append(callback)

    def describe(self) -> str:
        info = self.info
        return f"{self._fit.bench.describe()}\nrig: {info.name} ({info.arm}, {info.venue})"

    def action(self, job: Job) -> tuple[str, ...]:
        return ()

    def start(self) -> None:
        if not (self._control or self._is_cancelled):
            self._take_control()
        if self._control:
            self._cameras.open(self.emulator, lambda: self._is_cancelled)
        self._graph.start(lambda: self._is_cancelled)

    def try_cameras(self) -> None:
        """Those of a rig that is not built in. Raises `BlockedError`."""
        if not self._is_emulated:
            with closing(self._cameras):
                self._cameras.open(None, lambda: False)

    def check(self) -> Fault | None:
        if (fault := self._graph.check()) and self._control:
            self._control.hold(SELF, "after a fault", _REPLY_S)
        return fault

    def run(self, job: Job) -> Observation:
        if self._is_stopped():
            return NOTHING_SEEN
        assert self._episodes, "start() comes first"
        self._seed = job.seeds[0]
        seen = self._episodes.run(job)
        if not (seen.whole and (fault := degradation(self._fit.bench, self.sources, job))):
            return seen
        if control := self._control:
            control.hold(SELF, "after a fault", _REPLY_S)
        self._graph.close()
        return seen.model_copy(update={"fault": fault, "failures": {fault.kind.value: 1}})

    def close(self) -> None:
        """Disarm, and end the dataflow."""
        try:
            if control := self._control:
                control.hold(SELF, "at the end of the campaign", _REPLY_S)
                control.deliver_notes()
            self._graph.close()
        finally:
            self._cameras.close()
            if self._headless or self._is_cancelled:
                self._let_go()

    def leave(self) -> None:
        """Close, and give up the rig. A real arm stays as it is, under its supervisor.

        It is safe to repeat, and it happens at the latest when this process exits.
        """
        self._is_cancelled = True
        self.close()

    def halt(self) -> None:
        if control := self._control:
            control.console.stop("the console's stop")
        with self._lock:
            self._halts += 1

    def reset(self) -> None:
        halts = self._halts
        if (control := self._control) and control.console.status.mode is RigMode.LATCHED:
            refusal_of(control.console.reset(), _REPLY_S)
        with self._lock:
            if self._halts == halts:  # a stop that crossed it wins
                self._halts = 0

    def cancel(self) -> None:
        """It holds, and latches nothing: quitting is no emergency."""
        self._is_cancelled = True
        if control := self._control:
            control.hold(SELF, "as the campaign was stopped", 0)

    def renew(self) -> None:
        if control := self._control:
            control.console.renew()

    def arm(self, by: str) -> str | None:
        control, episodes = self._control, self._episodes
        if not (control and episodes):
            return _NOT_STARTED
        if self._halts:
            return "reset the stop"
        if episodes.is_swapping:
            return "a node is being swapped; wait for that to end"
        if not episodes.may_arm:
            return "answer the prompt first; to park instead, pause the campaign"
        control.console.set_remote(self._remote)
        return control.arm(by)

    def hold(self, by: str) -> str | None:
        return control.hold(by) if (control := self._control) else _NOT_STARTED

    def park(self, by: str) -> str | None:
        if (episodes := self._episodes) and episodes.is_moving:
            return "an episode is running: pause and let it end, or hold the rig"
        return control.park(by) if (control := self._control) else _NOT_STARTED

    def release(self, by: str) -> str | None:
        return control.release(by) if (control := self._control) else _NOT_STARTED

    def answer(self, prompt_id: int, answer: Answer, by: str) -> str | None:
        episodes = self._episodes
        return episodes.prompts.answer(prompt_id, answer, by) if episodes else _NOT_STARTED

    def look(self, interest: Interest) -> None:
        self._graph.onlooker.look(interest)

    def live(self) -> Live:
        control, episodes = self._control, self._episodes
        status = control.console.status if control else self._left
        dispatch = episodes.dispatch if episodes else None
        is_measured = bool(status and status.moving)
        if self._halts or (status and status.mode is RigMode.LATCHED):
            motion = Motion.BRAKING if is_measured else Motion.HALTED
        else:
            is_moving = is_measured or (episodes and episodes.is_moving)
            motion = Motion.MOVING if is_moving else Motion.IDLE
        is_shown = self._graph.onlooker.interest.scene
        return replace(
            self._graph.live(),
            motion=motion,
            clamps=dispatch.clamps if dispatch else (),
            scene=scene_of(self._fit, status, self._seed) if status and is_shown else None,
            rig=status,
            prompt=episodes.prompts.open if episodes else None,
        )

    def _take_control(self) -> None:
        rig, limits, headless = self._fit.rig, self._fit.limits, self._headless
        atexit.register(self.leave)
        if self._is_emulated:
            console, self.emulator = self._held.enter_context(
                emulated_rig(rig, headless=headless, timing=self._timing, limits=limits)
            )
        else:
            self.info = terms_of(self._fit, emulated=False)  # an emulator may have come or gone
            console = self._held.enter_context(
                ConsoleClient(rig, remote=self._remote, headless=headless, limits=limits)
            )
        control = Control(console, self._tell)
        self._held.callback(control.close)
        self._episodes = Episodes(
            self._fit,
            self._graph,
            control,
            self.emulator,
            self._cameras,
            headless,
            self._is_stopped,
            self._paused,
        )
        self._control = control
        console.set_remote(self._remote)
        if self._halts:  # a stop that came while there was no supervisor to tell
            console.stop("the console's stop")

    def _let_go(self) -> None:
        atexit.unregister(self.leave)
        if control := self._control:
            self._left = control.console.status
        with self._lock:
            held, self._control, self._episodes = self._held.pop_all(), None, None
        held.close()

    def _is_stopped(self) -> bool:
        control = self._control
        is_latched = control is not None and control.console.status.mode is RigMode.LATCHED
        return is_latched or self._is_cancelled or self._halts > 0

    def _tell(self, note: RigNote) -> None:
        for callback in self._callbacks:
            callback(note)

"""What an operator can do to a running campaign, from any thread."""

import threading
from collections import deque
from collections.abc import Hashable
from functools import reduce
from operator import or_

from engine.core import events as ev
from engine.core.live import Interest, Live
from engine.core.rig import RigChange, RigMode, RigNote, RigStatus
from engine.core.runner import RigRunner, Runner
from engine.loop.recorder import Recorder


class Controls:
    """No action waits for a job or the disk. One that does not apply returns False.

    The rig is never waited for within a transaction, as its own threads open one for each note.
    """

    def __init__(self, recorder: Recorder, runner: Runner | None, rig: RigRunner | None) -> None:
        self.rig = rig
        self._recorder, self._search_runner = recorder, runner
        self._runners = tuple(each for each in (rig, runner) if each)  # a stop goes in this order
        self._runner = self._runners[-1]  # the one at work; the rig takes over once
        self._interests: dict[Hashable, Interest] = {}
        self._looking = threading.Lock()
        self._unrecorded: deque[ev.StopLatched | ev.RigNoted] = deque()
        self._stopped_anew = threading.Event()  # since a reset began
        self._stop_reason: str | None = None
        self._ending = False
        if rig:
            rig.subscribe(self._hear)

    def look(self, who: Hashable, interest: Interest) -> None:
        """The runners gather what anyone looks at. An empty interest withdraws."""
        with self._looking:
            self._interests[who] = interest
            if interest == Interest():
                del self._interests[who]
            merged = reduce(or_, self._interests.values(), Interest())
            for runner in self._runners:
                runner.look(merged)

    def live(self) -> Live:
        """Of the runner at work: the rig, from its first approved episode on."""
        return self._runner.live()

    def renew(self) -> None:
        """Extend each runner's lease."""
        for runner in self._runners:
            runner.renew()

    def estop(self, by: str) -> bool:
        """Brake, latch and pause. The runners hear of it before any lock is taken."""
        if self._ending:
            return False
        self._unrecorded.append(ev.StopLatched(by=by))
        self._stopped_anew.set()
        self._halt()
        with self._recorder.transaction():
            self._record_stops()
        return True

    def reset(self, by: str) -> bool:
        """Clear the latch, once the stopped run has ended and the rig agrees. It stays paused."""
        with self._recorder.transaction():
            self._stopped_anew.clear()
            if not self._may_reset():
                return False
        if self.rig:
            self.rig.reset()
            if self._rig_latch():
                return False
        with self._recorder.transaction():
            is_reset = self._may_reset() and not self._stopped_anew.is_set()
            if is_reset:
                if self._search_runner:
                    self._search_runner.reset()
                self._recorder.add(ev.StopReset(by=by))
        if self._stopped_anew.is_set():  # a stop crossed this reset, and must win
            self._halt()
        return is_reset

    def pause(self, by: str) -> bool:
        """Start nothing new. What is running ends, and an episode at its prompts is withdrawn."""
        with self._recorder.transaction():
            if self._ending or self._recorder.state.paused:
                return False
            if self.rig:
                self.rig.set_paused(True)
            self._recorder.add(ev.Paused(by=by))
            return True

    def unpause(self, by: str, *, once: bool = False) -> bool:
        """Refused while the stop is latched. With `once`, it pauses as the next run starts."""
        with self._recorder.transaction():
            self._record_stops()
            state = self._recorder.state
            if self._ending or state.latched or not (state.paused or state.stepping):
                return False
            if self.rig:
                self.rig.set_paused(False)
            self._recorder.add(ev.Stepped(by=by) if once else ev.Unpaused(by=by))
            return True

    def decide(self, gate_id: str, approved: bool, by: str, reason: str = "") -> bool:
        """Refused unless `gate_id` is the open gate. Approving never clears a pause or a latch."""
        with self._recorder.transaction():
            gate = self._recorder.state.open_gate
            if self._ending or gate is None or gate.id != gate_id:
                return False
            self._recorder.add(
                ev.GateDecided(gate_id=gate_id, approved=approved, by=by, reason=reason)
            )
            return True

    def stop(self, reason: str) -> bool:
        """End soon, as `stopped`. The run can be resumed."""
        if self._ending or self._stop_reason is not None:
            return False
        self._stop_reason = reason
        for runner in self._runners:
            runner.cancel()
        self._recorder.wake()
        return True

    def _replace_runner(self, runner: Runner) -> None:
        """It is in place before the stops are read, so each one reaches it one way or the other."""
        with self._recorder.transaction():
            self._search_runner = self._runner = runner
            self._runners = (*self._runners[:-1], runner)
            self._record_stops()
            if self._recorder.state.latched:
                runner.halt()
            if self._stop_reason is not None:
                runner.cancel()
        self.look(self, Interest())  # tells it what the others look at

    def _may_reset(self) -> bool:
        self._record_stops()
        state = self._recorder.state
        is_over = self._ending or self._stop_reason is not None
        return state.latched and not (is_over or state.running)

    def _halt(self) -> None:
        for runner in self._runners:
            runner.halt()

    def _rig_latch(self) -> RigStatus | None:
        status = self.rig.live().rig if self.rig else None
        return status if status and status.mode is RigMode.LATCHED else None

    def _heed_rig(self) -> None:
        """Latch with a rig whose note has not come, or that was latched before it was started."""
        if not self._recorder.state.latched and (status := self._rig_latch()):
            self._follow(ev.StopLatched(by=status.name, cause=status.cause))

    def _hear(self, note: RigNote) -> None:
        self._unrecorded.append(ev.RigNoted(note=note))
        if note.change is RigChange.LATCHED:
            self._follow(ev.StopLatched(by=note.by, cause=note.detail))
        else:
            with self._recorder.transaction():
                self._record_stops()

    def _follow(self, latch: ev.StopLatched) -> None:
        self._unrecorded.append(latch)
        self._stopped_anew.set()
        if self._search_runner:
            self._search_runner.halt()
        with self._recorder.transaction():
            self._record_stops()

    def _record_stops(self) -> None:
        """And the rig's notes, in the order in which they came."""
        while self._unrecorded and not self._ending:
            event = self._unrecorded.popleft()
            if isinstance(event, ev.RigNoted) or not self._recorder.state.latched:
                self._recorder.add(event)

"""A scripted rig in memory, and campaigns on it. No figure from it is a measurement."""

import random
import threading
from collections import deque
from dataclasses import dataclass

from engine.core.contract import Profile
from engine.core.errors import BlockedError
from engine.core.live import Interest, Live, Motion
from engine.core.observation import ClampSummary, Fault, FaultKind, Metric, MetricKind, Observation
from engine.core.rig import (
    Answer,
    Prompt,
    Question,
    RigChange,
    RigInfo,
    RigInterlock,
    RigMode,
    RigNote,
    RigStatus,
    Venue,
)
from engine.loop.campaign import Campaign
from tests.support.synthetic import PROFILE_PATH, SyntheticRunner, Truth, synthetic_profile

TASK = {
    "name": "cube",
    "runner": {"dataflow": "cube.yml"},
    "task": {"instruction": "Put the cube in the bowl", "episode_s": 20, "start_rad": [0.0] * 5},
    "params": {"policy": {"default": "a", "choices": ["a", "b", "c"], "node": "policy"}},
    "goal": {"targets": ["success_rate >= 0.6"]},
}
EPISODE_S, WAITING_S = 2.0, 100.0
_CLAMP = ClampSummary(
    reason="joint_speed", subject="elbow", count=3, asked=2.0, allowed=1.0, unit="rad/s"
)


@dataclass
class Bench:
    """What outlives a console: hand one to a second `ScriptedRig` to resume on the same rig."""

    cause: str = ""  # of the latch
    tripped: str = ""  # an interlock, which stands in the way of reset and arming


class ScriptedRig:
    """A `RigRunner`.

    Each job takes the next word of `script`, or else succeeds with `chance(config)`. The words are
    success, failure, clamped (a success), wrong_object, fault, trip (an interlock, mid-episode),
    wait (moves until it is halted) and unready (waits for a halt before the episode begins).
    With `prompts`, it asks for the scene, for arming and for the verdict, and waits for each.
    """

    batch = 1
    interest = Interest()

    def __init__(
        self,
        *script,
        chance=lambda config: 1.0,
        venue=Venue.EMULATOR,
        digest="d1",
        arm_over_ssh=False,
        prompts=False,
        bench=None,
        blocked=None,
        seed=0,
    ):
        self.script, self.chance, self.prompts = deque(script), chance, prompts
        self.info = RigInfo(
            name="bench-1",
            venue=venue,
            arm="so101",
            digest=digest,
            arm_over_ssh=arm_over_ssh,
            limits=("tool speed at most 0.5 m/s",),
        )
        self.sources, self.bench, self.blocked = {}, bench or Bench(), blocked
        self.jobs, self.starts, self.renewals, self.closed = [], 0, 0, False
        self.running = threading.Event()
        self._luck, self._changed, self._callbacks = random.Random(seed), threading.Condition(), []
        self._ready = self._halted = self._cancelled = self._armed = self._powered = False
        self._paused = self._withdrawable = False
        self._prompt, self._asked, self._answer = None, 0, None

    def trip(self, name="door", detail="open"):
        self.bench.tripped = name
        self.latch(name, detail)

    def mend(self):
        self.bench.tripped = ""

    def latch(self, by, detail=""):
        """As a lease, the key reader or `benchside estop` would."""
        is_new = not self.bench.cause
        self.bench.cause = self.bench.cause or f"{by}: {detail}".removesuffix(": ")
        if is_new:
            self.note(RigChange.LATCHED, by, detail)
        self._set(_armed=False)

    def note(self, change, by, detail=""):
        for callback in self._callbacks:
            callback(RigNote(change=change, by=by, detail=detail))

    def subscribe(self, callback):
        self._callbacks.append(callback)

    def set_paused(self, paused):
        self._set(_paused=paused)

    def describe(self):
        return f"Rig: {self.info.name}"

    def action(self, job):
        return ()

    def start(self):
        if self.blocked:
            raise BlockedError(self.blocked)
        self.starts += 1
        self._ready = True

    def check(self):
        return None

    def run(self, job):
        assert self._ready, "run was called without a start"
        assert len(job.seeds) == 1
        self.jobs.append(job)
        word = self.script.popleft() if self.script else None
        self._withdrawable = self.prompts
        if word == "unready":
            self.running.set()
            self._wait(lambda: False)
        elif self.prompts and self._ask(Question.SCENE, "Set the scene."):
            self._ask(Question.ARM, "Arm the rig.")
        elif not (self._stopped or self._armed or self.prompts):
            self.arm("script")
        seen = Observation(episodes=0, metrics={}, halted=True)
        withdrawn, self._withdrawable = self._withdrawable and self._paused, False
        if withdrawn and not self._stopped:
            seen = seen.model_copy(update={"withdrawn": True})
        elif not self._stopped:
            self.running.set()
            seen = self._episode(job, word)
        self.running.clear()
        return seen

    def close(self):
        self.closed, self._ready = True, False

    def halt(self):
        if self.starts:
            self.latch("console", "stop key")
        self._set(_halted=True)

    def reset(self):
        if self._cancelled or (self.starts and self.bench.tripped):
            return
        self._halted = False
        if self.starts and self.bench.cause:
            self.bench.cause = ""
            self.note(RigChange.RESET, "console")

    def cancel(self):
        self._set(_cancelled=True, _halted=True, _armed=False)

    def renew(self):
        self.renewals += 1

    def arm(self, by):
        if reasons := self._status().before_arming:
            return reasons[0]
        self.note(RigChange.ARMED, by)
        asked = self._prompt and self._prompt.question is Question.ARM
        self._set(_armed=True, _powered=True, **({"_answer": (True, by)} if asked else {}))
        return None

    def hold(self, by):
        if self._armed:
            self._set(_armed=False)
            self.note(RigChange.DISARMED, by)

    def park(self, by):
        if not self._armed:
            return "it is not armed"
        self._set(_armed=False)
        return self.note(RigChange.PARKED, by)

    def release(self, by):
        self._set(_armed=False, _powered=False)
        self.note(RigChange.RELEASED, by)

    def answer(self, prompt_id, answer, by):
        prompt = self._prompt
        if prompt is None or prompt.id != prompt_id:
            return "that prompt is over"
        if prompt.question is not (Question.SCENE if answer is Answer.DONE else Question.VERDICT):
            return "that does not answer the prompt"
        return self._set(_answer=(answer, by), _prompt=None)

    def look(self, interest):
        self.interest = interest

    def live(self):
        status = self._status()
        motion = Motion.MOVING if status.moving else Motion.IDLE
        return Live(
            motion=Motion.HALTED if self._stopped else motion,
            rig=status if self.starts else None,
            prompt=self._prompt,
        )

    @property
    def _stopped(self):
        return self._halted or bool(self.bench.cause)

    def _status(self):
        cause, tripped = self.bench.cause, self.bench.tripped
        before_reset = (f"{tripped} is tripped",) if tripped else ()
        mode = RigMode.ARMED if self._armed else RigMode.DISARMED
        door = RigInterlock(
            name=tripped or "door",
            healthy=not tripped,
            detail="open" if tripped else "closed",
            age_s=0.01,
            tripped_first=bool(tripped) and cause.startswith(tripped),
        )
        return RigStatus(
            name=self.info.name,
            venue=self.info.venue,
            mode=RigMode.LATCHED if cause else mode,
            powered=self._powered,
            moving=self._armed and self.running.is_set() and not self._prompt,
            cause=cause,
            joints_rad=(0.0,),
            interlocks=(door,),
            before_reset=before_reset,
            before_arming=(*before_reset, *(("the stop is latched",) if cause else ())),
        )

    def _episode(self, job, word):
        spent = {"episodes": 1, "wall_seconds": EPISODE_S + WAITING_S, "held_s": WAITING_S}
        judge = "script"
        if word == "trip":
            self.trip()
        elif word == "wait":
            self._wait(lambda: False)
        elif (
            self.prompts
            and not (job.is_check or word)
            and (said := self._ask(Question.VERDICT, "Did it succeed?"))
        ):
            word, judge = said[0].value, said[1]
        if self._stopped:
            return Observation(**spent, metrics={}, failures={"halted": 1}, halted=True)
        if word == "fault":
            self._ready = False
            fault = Fault(kind=FaultKind.NODE_CRASH, node="policy", detail="scripted fault")
            return Observation(**spent, metrics={}, failures={"node_crash": 1}, fault=fault)
        if job.is_check:
            return Observation(**spent, metrics={})
        word = word or ("success" if self._luck.random() < self.chance(job.config) else "failure")
        won = word in ("success", "clamped")
        metrics = {
            "success_rate": Metric(value=won, kind=MetricKind.RATE, n=1),
            "clamped_rate": Metric(value=word == "clamped", kind=MetricKind.RATE, n=1),
            "wrong_objects": Metric(value=word == "wrong_object", kind=MetricKind.COUNT, n=1),
        }
        clamps, failures = (_CLAMP,) * (word == "clamped"), {} if won else {word: 1}
        return Observation(
            **spent, metrics=metrics, failures=failures, clamps=clamps, judged_by=judge
        )

    def _ask(self, question, text):
        """The answer and who gave it, or None after a stop."""
        if question is Question.SCENE:
            self.hold("scene")
        self._asked += 1
        self._set(_answer=None, _prompt=Prompt(id=self._asked, question=question, text=text))
        self._wait(lambda: self._answer or (self._paused and self._withdrawable))
        self._prompt = None
        return None if self._stopped else self._answer

    def _wait(self, ready):
        with self._changed:
            assert self._changed.wait_for(lambda: self._stopped or ready(), timeout=60)

    def _set(self, **fields):
        with self._changed:
            vars(self).update(fields)
            self._changed.notify_all()


def on_rig(episodes):
    """A [runner] table that scores this many episodes on the rig."""
    return {"dataflow": "graph.yml", "rig_episodes": episodes}


def task_profile(**tables):
    return Profile.model_validate(TASK | tables)


def easy_simulation():
    """It verifies the defaults at once."""
    return SyntheticRunner(lambda config: Truth())


def create(out, rig, profile=None, *, runner=None, attended=False, seed=1, sources=(), **more):
    profile = profile or synthetic_profile()
    runner = runner or (None if profile.task else easy_simulation())
    options = {"seed": seed, "sources": dict(sources), "attended": attended, **more}
    return Campaign.create(profile, PROFILE_PATH, runner, out, rig=rig, **options)


def resume(out, rig, profile=None, *, runner=None, attended=False):
    profile = profile or synthetic_profile()
    runner = runner or (None if profile.task else easy_simulation())
    return Campaign.resume(out, runner, profile=profile, sources={}, attended=attended, rig=rig)


def approving(campaign, by="ada"):
    """Approve each gate as it opens."""

    def listen(event, state):
        if event.type == "gate_opened":
            campaign.decide(event.gate_id, True, by)

    campaign.subscribe(listen)
    return campaign

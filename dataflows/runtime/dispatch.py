"""One job on a running instance: shares out its episodes, and watches until it ends or fails."""

import math
import time
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from dataflows.graph.bench import Bench
from dataflows.graph.file import RECORDER, Graph
from dataflows.runtime.caption import captioned
from dataflows.runtime.instance import Instance, Lane, ticks
from dataflows.runtime.messages import (
    Close,
    Counts,
    Cue,
    Errand,
    Glimpse,
    Heard,
    Open,
    Progress,
    TopicCount,
    Verdict,
    Wiring,
    Work,
)
from engine.core.live import Motion
from engine.core.observation import ClampSummary, Fault, FaultKind
from engine.core.runner import Job
from engine.core.talk import Reply, Talk
from engine.guard.tally import merge_summaries

_STALL_SHARE = 0.25  # of the silence that is a hang
_STALL_S = 1.0  # at least, as reports come only five times a second
_SHOW_EVERY_S = 0.5  # each change of what is in motion costs a repaint
_GRACE_S = 1.0  # for a cancelled job's arms to come to rest, or a failed job's traces to be saved


@dataclass(frozen=True)
class Stall:
    lane: int  # from 1
    node: str  # the first that owes an answer
    silent_s: float


@dataclass
class Share:
    """One lane's part of a job."""

    seeds: tuple[int, ...]
    verdicts: list[Verdict] = field(default_factory=list)
    clamps: tuple[ClampSummary, ...] = ()
    motion: Motion = Motion.MOVING
    steps: int = -1
    moving: int = 0
    moving_s: float = 0.0
    finished: bool = False
    began: bool = False
    trouble: str = ""
    talk: Talk | None = None
    recorded: bool = False
    stalled_s: float = 0.0  # since the simulation last advanced
    simulator_quiet_s: float = 0.0
    recorder_quiet_s: float = 0.0

    def wait(self, elapsed_s: float) -> None:
        self.stalled_s += 0 if self.motion.is_waiting else elapsed_s
        self.simulator_quiet_s += elapsed_s
        self.recorder_quiet_s += elapsed_s

    def advance(self, progress: Progress) -> None:
        if progress.steps != self.steps or progress.finished:
            self.stalled_s = 0.0
        self.simulator_quiet_s = 0.0
        self.verdicts += progress.verdicts
        self.clamps, self.motion = progress.clamps, progress.motion
        self.steps, self.finished = progress.steps, progress.finished
        self.moving, self.moving_s = progress.moving, progress.moving_s
        self.began, self.trouble = progress.began, progress.trouble
        self.talk = progress.talk


class Dispatch:
    def __init__(self, instance: Instance, bench: Bench, job: Job, cue: Cue | None) -> None:
        self._instance, self._bench, self._job, self._cue = instance, bench, job, cue
        self._graph = bench.graph_for(job.config)
        self.spent_s = 0.0  # time in which the job was free to move
        self.is_running = False
        self.in_motion = 0, 0.0  # how many episodes, and the simulated seconds of the furthest
        self._shown_s = -math.inf
        self.fault: Fault | None = None
        self.replies: deque[Reply] = deque()  # the operator's, which any thread may add
        lanes = instance.lanes[: len(job.seeds)]
        self.shares = {lane: Share(job.seeds[n :: len(lanes)]) for n, lane in enumerate(lanes)}

    @property
    def clamps(self) -> tuple[ClampSummary, ...]:
        return merge_summaries(clamp for share in self.shares.values() for clamp in share.clamps)

    def run(
        self, stops: int, is_cancelled: Callable[[], bool], errand: Errand | None = None
    ) -> Fault | None:
        self.is_running = True
        try:
            self.fault = self._run(stops, is_cancelled, errand)
        finally:
            self.is_running, self.in_motion = False, (0, 0.0)
        return self.fault

    def stalls(self) -> list[Stall]:
        """What will be a hang if it goes on. Any thread may ask."""
        silence_s = self._bench.settings.simulator.silence_s
        return self._stalls(max(_STALL_S, _STALL_SHARE * silence_s))

    def begin(self, stops: int, errand: Errand | None = None) -> None:
        instance, job = self._instance, self._job
        params = self._bench.node_params(job.config)
        is_single = self._bench.is_single(self._graph)
        for lane, share in self.shares.items():
            opening = self._opening(lane, share)
            most_bytes = opening.most_bytes or 0
            exhibit_bytes = most_bytes // 4 if self._bench.is_witnessed else 0
            rest = {"most_bytes": most_bytes - exhibit_bytes}
            instance.send(lane, RECORDER, opening.model_copy(update=rest))
            work = Work(
                seeds=share.seeds,
                params=params,
                stops=stops + instance.switches.abandoned,
                cue=self._cue,
                errand=errand,
                is_single=is_single,
                folder=opening.folder,
                most_bytes=exhibit_bytes,
            )
            instance.send(lane, self._graph.simulator.id, work)

    def abandon(self) -> bool:
        """Have every lane give up its round. Returns whether they are all ready for more work."""
        self._instance.switches.abandon()
        trusted, waited_s = (self._graph.simulator.id, RECORDER), 0.0
        for elapsed_s in ticks():
            waited_s += elapsed_s
            if self._is_done() or waited_s > self._bench.settings.simulator.silence_s:
                break
            if self._instance.crashes(trusted):
                return False
            self.listen(0.1)
        return self._is_done()

    def _is_done(self) -> bool:
        return all(share.finished and share.recorded for share in self.shares.values())

    def _run(
        self, stops: int, is_cancelled: Callable[[], bool], errand: Errand | None
    ) -> Fault | None:
        instance, profile, job = self._instance, self._bench.profile, self._job
        self.begin(stops, errand)
        limit_s = profile.runner.timeout_s * max(1, len(job.seeds) / profile.episodes)
        limit_s = math.inf if errand else limit_s  # which has its own length
        cancelled_s = 0.0
        for elapsed_s in ticks():
            shares = self.shares.values()
            for share in shares:
                share.wait(elapsed_s)
            self.listen(0.1)
            self._show_motion()
            self.spent_s += 0 if any(share.motion.is_waiting for share in shares) else elapsed_s
            cancelled_s += elapsed_s if is_cancelled() else 0
            if self._is_done() or cancelled_s > _GRACE_S:
                break
            if fault := instance.crash() or self._hang():
                return fault
            if self.spent_s > limit_s:
                detail = f"{len(job.seeds)} episodes were not done in {limit_s:g} s"
                return Fault(kind=FaultKind.TIMEOUT, detail=detail)
        return None

    def _show_motion(self) -> None:
        moving, now_s = [s for s in self.shares.values() if s.moving], time.monotonic()
        if moving and now_s - self._shown_s >= _SHOW_EVERY_S:
            self.in_motion = sum(s.moving for s in moving), max(s.moving_s for s in moving) // 1
            self._shown_s = now_s

    def _opening(self, lane: Lane, share: Share) -> Open:
        """An experiment's lanes and stages share the run's cap on traces, by their episodes."""
        bench, job = self._bench, self._job
        environment = bench.graph_for(job.config).simulator
        episodes = max(len(job.seeds), 1 if bench.is_on_rig else bench.profile.episodes)
        return Open(
            folder=job.folder and str(job.folder.absolute() / lane.folder.name),
            wiring=Wiring(
                environment=environment.id,
                physics=bench.physics,
                command=environment.inputs["command"],
                say=environment.inputs.get("say"),
            ),
            most_bytes=bench.profile.traces.cap_bytes * len(share.seeds) // episodes,
        )

    def save(self) -> None:
        """The traces and the nodes' logs, if the job has a folder."""
        if self._job.folder:
            self._finish_recording()
            self._instance.save_logs(self._job.folder)

    def _finish_recording(self) -> None:
        """After a fault no last state comes, and the traces that led up to it matter most."""
        unrecorded = {lane: share for lane, share in self.shares.items() if not share.recorded}
        for lane in unrecorded:
            self._instance.send(lane, RECORDER, Close())
        deadline_s = time.monotonic() + _GRACE_S
        while time.monotonic() < deadline_s and not all(s.recorded for s in unrecorded.values()):
            for lane, _, message in self._instance.messages(0.1):
                if isinstance(message, Counts) and lane in unrecorded:
                    unrecorded[lane].recorded |= message.closed

    def listen(self, timeout_s: float) -> None:
        while self.replies:  # the operator talks to one lane
            heard = Heard(reply=self.replies.popleft())
            self._instance.send(self._instance.lanes[0], self._graph.simulator.id, heard)
        for lane, _, message in self._instance.messages(timeout_s):
            share = self.shares.get(lane)
            if isinstance(message, Counts):
                lane.take_counts(message.topics)
                if share:
                    share.recorder_quiet_s = 0.0
                    share.recorded |= message.closed
            elif share and isinstance(message, Progress):
                share.advance(message)
            elif share and isinstance(message, Glimpse):
                self._show(lane, message)

    def _show(self, lane: Lane, glimpse: Glimpse) -> None:
        lane.scene = captioned(glimpse, self._job.seeds, self.shares[lane].verdicts)

    def _hang(self) -> Fault | None:
        limit_s = self._bench.settings.simulator.silence_s
        if not (stalls := self._stalls(limit_s)):
            return None
        detail = f"{stalls[0].node} gave no answer for {limit_s:g} s"
        return Fault(kind=FaultKind.NODE_HANG, node=stalls[0].node, detail=detail)

    def _stalls(self, limit_s: float) -> list[Stall]:
        stalls = []
        for number, (lane, share) in enumerate(self.shares.items(), 1):
            silent_s = max(share.stalled_s, 0 if share.finished else share.simulator_quiet_s)
            if silent_s > limit_s and not (share.finished and share.recorded):
                stalls.append(Stall(number, self._suspect(lane, share, limit_s / 2), silent_s))
        return stalls

    def _suspect(self, lane: Lane, share: Share, quiet_s: float) -> str:
        if share.finished or share.recorder_quiet_s > quiet_s:
            return RECORDER
        if share.simulator_quiet_s > quiet_s:
            return self._bench.graph.simulator.id
        return silent_node(self._graph, lane.topics)


def silent_node(graph: Graph, topics: Mapping[str, TopicCount], missing: str = "") -> str:
    """Follow a missing topic, by default the command, up through nodes that have not answered."""
    simulator = graph.simulator

    def last_s(topic: str) -> float:
        return topics.get(topic, TopicCount()).last_s or -1.0

    began_s = last_s(f"{simulator.id}/task")
    nodes = {node.id: node for node in graph.nodes}
    trail = [simulator.id, (missing or simulator.inputs["command"]).partition("/")[0]]
    while True:
        unheard = [t for t in nodes[trail[-1]].sources.values() if last_s(t) < began_s]
        senders = [name for topic in unheard if (name := topic.partition("/")[0]) not in trail]
        if not senders:
            return trail[-1]
        trail.append(senders[0])

"""Runs a profile's experiments on a dora dataflow that stays warm between them."""

import threading
import time
from dataclasses import replace
from pathlib import Path

from dataflows.graph.bench import Bench
from dataflows.graph.file import Graph
from dataflows.graph.written import with_code, written_ids
from dataflows.runtime.agreement import disputes
from dataflows.runtime.dispatch import Dispatch
from dataflows.runtime.inspection import inspect
from dataflows.runtime.results import count_failures, hash_records, measure, write_episodes
from dataflows.runtime.swap import Outcome
from dataflows.runtime.warm import WarmGraph
from engine.core.code import why_not_written
from engine.core.contract import Profile
from engine.core.errors import BadInputError, BlockedError
from engine.core.live import Interest, Interlock, Live, Motion, stop_latch
from engine.core.observation import CAMERA, Fault, Observation, Swap
from engine.core.runner import LEASE_S, Job
from engine.core.talk import NOBODY_ASKS, Reply, Talk, TalkCue
from engine.runners import sandbox

_HALTED = "halted"


class DataflowRunner:
    def __init__(self, profile: Profile, profile_path: Path) -> None:
        """Checks everything and leaves nothing running. Raises `BadInputError`."""
        self._bench = Bench.load(profile, profile_path)
        inspect(self._bench)
        self._graph = WarmGraph(self._bench)
        self.sources = self._graph.sources
        self._dispatch: Dispatch | None = None
        self._answered: TalkCue | None = None  # until the simulator has taken the reply
        self._last_outcome = ""  # of the job before
        self._was_cleared = False  # the dataflow was closed after a job, with no fault to say so
        self._lock = threading.Lock()  # never held across anything that can block
        self._stops = self._renewed_ns = 0
        self._is_latched = self._is_cancelled = self._is_running = False

    @property
    def batch(self) -> int:
        simulator = self._bench.settings.simulator
        return 1 if self._bench.profile.talks_to_operator else simulator.processes * simulator.batch

    def describe(self) -> str:
        simulator = self._bench.settings.simulator
        lanes = f"{simulator.processes}, each with {simulator.batch} episodes at once"
        if self._bench.profile.talks_to_operator:
            lanes = "1, with one episode at a time, which talks to the operator"
        return f"{self._bench.describe()}\narm: {simulator.arm}\nsimulators: {lanes}"

    def action(self, job: Job) -> tuple[str, ...]:
        return ()

    def why_no_sandbox(self) -> str:
        return sandbox.why_no_sandbox()

    def start(self) -> None:
        self._graph.start(lambda: self._is_cancelled)
        self._was_cleared = False
        self._write_switches()

    def check(self) -> Fault | None:
        return self._graph.check()

    def run(self, job: Job) -> Observation:
        with self._lock:
            stops, is_latched = self._stops, self._is_latched
        episodes = len(job.seeds)
        if is_latched:
            return _not_run(episodes, Outcome())
        self._dispatch = self._answered = None
        if self._was_cleared:
            self.start()
            if self._is_cancelled:
                return _not_run(episodes, Outcome())
        graph = self._graph_of(job)
        is_secret = bool(job.candidate and written_ids(graph))
        if is_secret:  # what is verified owes nothing to earlier jobs
            self._graph.renew_written()
        change = self._graph.bring_to(job.config, lambda: self._stops != stops, graph)
        if not change.is_made:
            self._graph.save_logs(job)
            return _not_run(episodes, change)
        self._dispatch = dispatch = self._graph.dispatch(job)
        self._is_running, began_s = True, time.monotonic()
        try:
            dispatch.run(stops, lambda: self._is_cancelled)
            wall_s = time.monotonic() - began_s
            self._graph.finish(dispatch)
        finally:
            self._is_running = False
            if is_secret:  # any node, queue or log may now hold what that code made of the seeds
                self._graph.close()
                self._was_cleared = True

        fault = _withheld(dispatch.fault) if is_secret and dispatch.fault else dispatch.fault
        verdicts = [verdict for share in dispatch.shares.values() for verdict in share.verdicts]
        self._last_outcome = verdicts[-1].outcome if verdicts else ""
        unfinished = fault.kind.value if fault else _HALTED
        if job.folder:
            write_episodes(job.folder, dispatch.shares.values(), unfinished)
        return Observation(
            episodes=episodes,
            metrics=measure(episodes, verdicts),
            failures=count_failures(episodes, verdicts, unfinished),
            clamps=dispatch.clamps,
            fault=fault,
            halted=not fault and len(verdicts) < episodes,
            sim_seconds=round(sum(verdict.duration_s for verdict in verdicts), 3),
            wall_seconds=wall_s,
            held_s=round(max(0.0, wall_s - dispatch.spent_s), 1),
            traces=hash_records(job.folder) if job.folder else {},
            swaps=change.swaps,
            judged_by=CAMERA if self._bench.is_witnessed else "",
            disputes=disputes(job.seeds, verdicts),
        )

    def restart(self, node_id: str) -> Swap:
        """Swap a node for itself, between jobs. If that fails the record says why."""
        return self._graph.restart(node_id, lambda: self._is_cancelled)

    def close(self) -> None:
        self._graph.close()

    def halt(self) -> None:
        with self._lock:
            self._stops += 1
            self._is_latched = True
        self._write_switches()

    def reset(self) -> None:
        with self._lock:
            self._is_latched = self._is_cancelled

    def cancel(self) -> None:
        self._is_cancelled = True
        self.halt()

    def renew(self) -> None:
        self._renewed_ns = time.monotonic_ns()
        self._write_switches()

    def look(self, interest: Interest) -> None:
        self._graph.onlooker.look(interest)

    def reply(self, reply: Reply) -> str | None:
        with self._lock:
            talk = self._talk()
            if not (talk and talk.cue and self._dispatch):
                return NOBODY_ASKS
            if refusal := talk.cue.refusal_of(reply):
                return refusal
            self._answered = talk.cue
            self._dispatch.replies.append(reply)
        return None

    def _graph_of(self, job: Job) -> Graph:
        """Raises `BadInputError` or `BlockedError`, for code that cannot run here."""
        if why := why_not_written(job.config, job.written):
            raise BadInputError(why)
        if job.written and not job.may_run_bare and (why := self.why_no_sandbox()):
            raise BlockedError(f"code that an agent wrote needs a sandbox, and {why}")
        graph = self._bench.graph_for(job.config)
        return with_code(self._bench, graph, job.written, job.may_run_bare)

    def _talk(self) -> Talk | None:
        dispatch = self._dispatch
        share = next(iter(dispatch.shares.values())) if dispatch and self._is_running else None
        if not (share and (talk := share.talk)):
            return None
        cue = None if self._is_latched or talk.cue == self._answered else talk.cue
        earlier = share.verdicts[-1].outcome if share.verdicts else self._last_outcome
        return Talk(lines=talk.lines, cue=cue, earlier=earlier)

    def live(self) -> Live:
        now_s = time.monotonic()
        dispatch = self._dispatch
        shares = list(dispatch.shares.values()) if dispatch else []
        is_leased = now_s - self._renewed_ns / 1e9 < LEASE_S
        done, total = sum(len(s.verdicts) for s in shares), sum(len(s.seeds) for s in shares)
        moving, moving_s = dispatch.in_motion if dispatch else (0, 0.0)
        return replace(
            self._graph.live(),
            motion=self._motion({share.motion for share in shares} if self._is_running else set()),
            episodes_done=done,
            episodes_total=total,
            episodes_moving=min(moving, total - done),
            moving_s=moving_s,
            interlocks=(
                stop_latch(self._is_latched),
                Interlock("lease", is_leased, "renewed" if is_leased else "ran out"),
            ),
            clamps=dispatch.clamps if dispatch else (),
            talk=self._talk(),
        )

    def _motion(self, lanes: set[Motion]) -> Motion:
        if self._is_latched:
            return Motion.BRAKING if lanes & {Motion.MOVING, Motion.HELD} else Motion.HALTED
        at_work = Motion.MOVING, Motion.HELD, Motion.LISTENING
        return next((m for m in at_work if m in lanes), Motion.IDLE)

    def _write_switches(self) -> None:
        with self._lock:
            if instance := self._graph.instance:
                instance.switches.set(self._stops, self._renewed_ns)


def _withheld(fault: Fault) -> Fault:
    """The code could say what it saw of held-out episodes, so its words stay in their folder."""
    detail = f"{fault.node or 'the dataflow'} failed on held-out episodes; see that attempt's logs"
    return fault.model_copy(update={"detail": detail})


def _not_run(episodes: int, change: Outcome) -> Observation:
    fault = change.fault
    return Observation(
        episodes=episodes,
        metrics=measure(episodes, ()) if fault else {},
        failures={fault.kind.value if fault else _HALTED: episodes},
        fault=fault,
        halted=not fault,
        swaps=change.swaps,
    )

"""Drive one campaign: carry out each step, and end with a result whatever happens."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Self

from engine.core import events as ev
from engine.core.briefing import briefing
from engine.core.contract import Profile
from engine.core.edits import Disk
from engine.core.errors import BlockedError
from engine.core.masking import learn_secrets, masked_profile, scrubbed
from engine.core.observation import NOTHING_SEEN, Observation
from engine.core.provenance import protocol_for
from engine.core.result import Result, result_of
from engine.core.rig import RigChoice
from engine.core.runner import RigRunner, Runner
from engine.core.state import CampaignState
from engine.core.timeline import Timeline
from engine.core.verdicts import Status
from engine.journal import results
from engine.journal.inventory import closing_hashes
from engine.journal.store import Journal
from engine.loop.checks import check
from engine.loop.diagnosis import diagnose_fault
from engine.loop.differences import breaches
from engine.loop.dispatch import Dispatch, dispatch, gate_for
from engine.loop.edits import is_offered
from engine.loop.endings import (
    after_error,
    disk_trouble,
    inadmissible,
    log_error,
    stale_rig,
    without_operator,
)
from engine.loop.planning import Planning
from engine.loop.recorder import Clock, Recorder, Subscriber, steady_clock
from engine.loop.recovery import RESTART, completed, open_recoveries
from engine.loop.review import review
from engine.loop.rig_steps import Episode, Note, dispatch_episode
from engine.loop.stages import check_pairing, step_for
from engine.loop.steps import Attempt, End, Plan, Run
from engine.loop.stored import decide_gate, lost_work, profile_path_of, read_state, take_over
from engine.loop.surveying import Surveying
from engine.planners.registry import choose_planner

__all__ = ["Campaign", "decide_gate", "profile_path_of", "read_state"]


class Campaign(Planning):
    """One thread calls `run`. Any thread may read `state` and use the controls."""

    def __init__(
        self,
        recorder: Recorder,
        runner: Runner | None,
        rig: RigRunner | None,
        out: Path,
        attended: bool,
    ) -> None:
        super().__init__(recorder, runner, rig, out)
        self.result: Result | None = None  # set before `campaign_terminated` is delivered
        # It does each pruning only when asked for the next.
        self.pruner: Callable[[Timeline], Iterable[ev.TracesPruned]] = lambda _: ()
        # It may add files, which the ending then hashes. It is given the state as it will end.
        self.before_ending: Callable[[CampaignState], object] = lambda _: None
        self.surveying = Surveying(recorder)
        self._attended = attended
        self._may_check = True  # once between runs, or a node that always dies would never end it
        self._workers = ThreadPoolExecutor(self.state.profile.runner.parallel, "experiment")
        self._flying: dict[Dispatch, Future[Observation]] = {}

    @classmethod
    def create(
        cls,
        profile: Profile,
        profile_path: Path,
        runner: Runner | None,
        out: Path,
        *,
        seed: int,
        planner: str | None = None,
        sources: Mapping[str, str],
        attended: bool,
        faults: Mapping[str, str] = {},
        inherited: Sequence[ev.Inherited] = (),
        skill: ev.Reuse | None = None,
        passed_over: Mapping[str, str] = {},
        rig: RigRunner | None = None,
        rig_given: str = "",
        intent: str = "",
        clock: Clock | None = None,
    ) -> Self:
        """Start a journal in `out`. `sources` maps each frozen file to its SHA-256.

        A task has a `rig` and no `runner`. `rig_given` is what will find the rig on resume.
        """
        check_pairing(profile, rig is not None, faults, inherited)
        planner, script = choose_planner(profile, planner)  # before the folder is claimed
        clock = clock or steady_clock()
        learn_secrets(profile, os.environ)
        first = ev.CampaignStarted(
            profile=profile,
            profile_path=str(profile_path.absolute()),
            profile_from_run=os.path.relpath(profile_path, out.resolve()),
            seed=seed,
            planner=planner,
            script=script,
            sources=dict(sources),
            faults=dict(faults),
            inherited=tuple(inherited),
            skill=skill,
            passed_over=dict(passed_over),
            rig=_choice(rig, rig_given),
            intent=intent,
            protocol=protocol_for(masked_profile(profile), seed),
        )
        journal, started = Journal.create(out, scrubbed(first), clock())
        return cls(Recorder(journal, [started], clock), runner, rig, out, attended)

    @classmethod
    def resume(
        cls,
        out: Path,
        runner: Runner | None,
        *,
        profile: Profile,
        sources: Mapping[str, str],
        attended: bool,
        rig: RigRunner | None = None,
        rig_given: str = "",
        disk: Disk | None = None,
        clock: Clock | None = None,
    ) -> Self:
        """Continue an unfinished run. This clears its pause and its own latch, never a rig's.

        Without a `disk` to follow, any edit is refused.
        """
        check_pairing(profile, rig is not None)
        clock = clock or steady_clock()
        learn_secrets(profile, os.environ)
        journal, past = take_over(out, profile, sources, _choice(rig, rig_given), clock(), disk)
        campaign = cls(Recorder(journal, past, clock), runner, rig, out, attended)
        campaign._given(profile, sources, disk)
        return campaign

    @property
    def state(self) -> CampaignState:
        return self._recorder.state

    @property
    def timeline(self) -> Timeline:
        return self._recorder.timeline

    def snapshot(self) -> tuple[int, CampaignState]:
        """The last event's `seq`, and the state after it."""
        return self.timeline.latest

    def set_attended(self, attended: bool) -> None:
        """With nobody there, a gate, a pause or a latch ends the campaign instead of waiting."""
        self._attended = attended
        self._recorder.wake()

    def subscribe(self, callback: Subscriber) -> None:
        """`callback(event, state)` hears events in order, on any thread. It must not block."""
        self._recorder.subscribe(callback)

    def run(self) -> Result:
        """Block until the campaign ends. An error becomes a result, and the runners are closed."""
        if self.result is not None:
            return self.result
        try:
            end = self._drive()
        except KeyboardInterrupt:
            end = End(Status.STOPPED, "interrupted")
        except Exception as error:
            end = self._stopped() or after_error(error, self.out)
        try:
            try:
                self._ground()
            finally:
                with ExitStack() as closing:  # last first, and each whatever another raises
                    for runner in reversed(self._runners):
                        closing.callback(runner.close)
                    closing.callback(self._workers.shutdown)
                    if self.consultant:
                        closing.callback(self.consultant.close)
        except Exception:
            log_error(self.out)
        return self._finish(end)

    def _drive(self) -> End:
        results.prepare(self.out)
        self._prepare_planning()
        self._review()
        while lost := lost_work(self.state):
            self._recorder.record(lost)
            self._review()
        while True:
            for work in [work for work, future in self._flying.items() if future.done()]:
                self._land(work, self._flying[work].result())
                self._prune()
            if self._recorder.trouble:
                raise self._recorder.trouble
            self._heed_rig()
            # One snapshot, so that a gate decided meanwhile is not half seen.
            state, found = self.check_files()
            if _is_void(state):
                return inadmissible(state, self.profile_path)
            if len(self._flying) >= _width(state):
                self._await_landing()
                continue
            if found and is_offered(state) and self._stop_reason is None:
                if self._flying:
                    self._await_landing(state)
                elif not self._advance_edit():
                    if end := self._interruption():
                        return end
                    self._wait(state)
                continue
            step = step_for(state, self._batch, self._recorder.clock(), self._attended)
            achieved = isinstance(step, End) and step.status is Status.ACHIEVED
            end = None if achieved else self._interruption()
            is_final = step.is_final if isinstance(step, Plan) else not isinstance(step, Run)
            lacking = () if isinstance(step, Note) else self._lacks(found)
            if self._flying and (end or _held(state) or is_final or lacking):
                self._await_landing(state)  # what is running may change the decision
                continue
            if end:
                return end
            if isinstance(step, End):
                return step
            if found and not _held(state) and (changes := breaches(state, found)):
                self._recorder.record(ev.FreezeBroken(changes=changes))
                continue
            if isinstance(step, Episode | Note) and self._rig_is_stale:
                return stale_rig(state, self.out)
            if lacking and not self._attended:
                return End(Status.BLOCKED, state.edit_problem)
            if lacking and lacking != state.awaited:
                self._recorder.record(ev.RestoreAwaited(files=lacking))
            elif lacking:
                self._wait(state)
            elif self._attended and not (self._runner_ready or isinstance(step, Episode | Note)):
                # It warms up while the operator reads a gate. With nobody there, a gate ends the
                # run, so the start waits until there is something to run.
                self._start_runner()
            elif _held(state):
                self._wait(state)
            else:
                self._take(step)

    def _review(self) -> None:
        if self.state.unreviewed:
            self._recorder.record(*review(self.state, self._batch))

    def _prune(self) -> None:
        for event in self.pruner(self.timeline):
            self._recorder.record(event)
            self._recorder.sync()
            if self._recorder.failure:  # nothing goes that the journal does not account for
                return

    def _has_landed(self) -> bool:
        return any(future.done() for future in self._flying.values())

    def _await_landing(self, or_change_from: CampaignState | None = None) -> None:
        self._recorder.wait_until(
            lambda: (
                self._has_landed()
                or _is_void(self.state)
                or (or_change_from is not None and self.state is not or_change_from)
            )
        )

    def _wait(self, state: CampaignState) -> None:
        """Until something happens, or there is nobody left to wait for."""
        self._recorder.wait_until(
            lambda: self.state is not state or not self._attended or self._stop_reason is not None
        )

    def _interruption(self) -> End | None:
        return self._stopped() or (
            None if self._attended else without_operator(self.state, self.out)
        )

    def _stopped(self) -> End | None:
        return None if self._stop_reason is None else End(Status.STOPPED, self._stop_reason)

    def _take(self, step: Plan | Run | Attempt | Episode | Note) -> None:
        state = self.state
        if isinstance(step, Note):
            self._recorder.record(step.event)
        elif isinstance(step, Plan) and step.followup:
            self._recorder.record(
                ev.ProposalCreated(proposal=step.followup, briefing=briefing(state))
            )
        elif isinstance(step, Plan):
            self._plan(state, self._has_landed)
        elif isinstance(step, Run) and (blocked := check(state, step.proposal)):
            limit = state.profile.budget.no_progress
            self._recorder.record(
                blocked,
                ev.NoProgress(count=state.no_progress + 1, limit=limit, reason=blocked.detail),
                ev.Replan(reason=blocked.reason),
            )
        elif not isinstance(step, Episode) and (gate := gate_for(state, step, self._runner)):
            self._recorder.record(gate)
        elif isinstance(step, Episode) and self.rig and self._runner is not self.rig:
            self._runner.close()  # the simulator's cores are needed for the control loop
            self._runner, self._runner_ready, self._may_check = self.rig, False, True
        elif not self._runner_ready:
            self._start_runner()
        elif self._may_check and (fault := self._runner.check()):
            # It failed between runs, so no configuration is to blame and no attempt is spent.
            after = state.experiments[-1].id if state.experiments else "start-up"
            found = replace(diagnose_fault(fault, "while idle, "), instead=RESTART)
            self._recorder.record(*found.events(after))
            self._runner_ready = self._may_check = False
        elif isinstance(step, Episode):
            if not (state.rig and state.rig.choice.is_same(_choice(self.rig, ""))):
                raise BlockedError("the rig has changed since it was approved; resume to ask again")
            self._launch(dispatch_episode(state, step, self._runner, self.out))
        else:
            self._launch(dispatch(state, step, self._runner, self.out))

    def _launch(self, work: Dispatch) -> None:
        with self._recorder.transaction():
            self._record_stops()
            if self.state.paused or self._stop_reason is not None:
                return
            self._recorder.add(*work.opening)
        # Nothing moves until the disk knows of it, so a crash can never hide a run.
        self._recorder.sync()
        run = (lambda: NOTHING_SEEN) if self._recorder.trouble else self._unless_edited(work.run)
        self._flying[work] = future = self._workers.submit(run)
        future.add_done_callback(lambda _: self._recorder.wake())
        self.surveying.begin()

    def _land(self, work: Dispatch, seen: Observation, *, called_off: bool = False) -> None:
        del self._flying[work]
        self.surveying.record()
        if self.state.breaches:
            seen = seen.model_copy(update={"halted": True, "edited": True})
        if seen.fault and not self.state.profile.is_program:
            self._runner_ready = False
        self._may_check = True
        self._heed_rig()
        stopped = self.state.latched or self._stop_reason is not None
        if stopped and seen.fault and work.stop_excuses_fault:
            # The signal that stops the console may reach the nodes too, and must cost no attempt.
            seen = seen.model_copy(update={"halted": True})
        closing = work.closing(self.state, seen)
        with self._recorder.transaction():
            self._record_stops()
            expected = called_off or self._recorder.trouble or self._stop_reason is not None
            if seen.halted and not (
                self.state.latched or expected or seen.withdrawn or seen.edited
            ):
                self._recorder.add(ev.StopLatched(by="runner"))  # it halted of its own accord
            self._recorder.add(closing)
        self._review()

    def _ground(self) -> None:
        """After an error, end what still runs, and keep what has finished."""
        if self._flying:
            self._runner.cancel()
        for work, future in list(self._flying.items()):
            if not future.exception():  # or else its outcome is unknown, as `resume` will record
                self._land(work, future.result(), called_off=True)

    def _closing_hashes(self, end: End) -> dict[str, str]:
        """Outside any transaction, as a program's outputs may be large."""
        try:
            self.before_ending(replace(self.state, status=end.status))
        except Exception:
            log_error(self.out)
        return closing_hashes(self.out, self.timeline.events)

    def _finish(self, end: End) -> Result:
        recorder, files = self._recorder, self._closing_hashes(end)
        self.surveying.record()
        with recorder.transaction():
            self._record_stops()
            self._ending = True
            if self.state.breaches:  # whatever else ended it
                end = inadmissible(self.state, self.profile_path)
            if not end.status.resumable:
                untried = "the campaign ended first"
                recorder.add(*(completed(r, untried) for r in open_recoveries(self.state)))
            recorder.add(*end.events)
            recorder.add(ev.CampaignTerminated(status=end.status, reason=end.reason, files=files))
            recorder.sync()
            if recorder.failure and end.status is not Status.BLOCKED:
                # An ending that the journal does not hold is no ending.
                end = disk_trouble(recorder.failure)
                recorder.add(ev.CampaignTerminated(status=end.status, reason=end.reason))
            result = result_of(self.state).model_copy(update={"head": recorder.head})
            try:
                results.write_result(self.out, result)
            except OSError as error:
                note = f"{result.reason} (the result could not be saved: {error.strerror})"
                result = result.model_copy(update={"reason": note})
            self.result = result
        recorder.close()
        return result


def _choice(rig: RigRunner | None, given: str) -> RigChoice | None:
    if rig is None:
        return None
    return RigChoice(info=rig.info, given=given or rig.info.name, sources=dict(rig.sources))


def _is_void(state: CampaignState) -> bool:
    """Whether to end it as inadmissible now. An arm is not stopped in mid-air for that."""
    return bool(state.breaches) and not (state.rig and state.rig.running)


def _held(state: CampaignState) -> bool:
    return state.paused or state.open_gate is not None


def _width(state: CampaignState) -> int:
    """One at a time until a run is clean, as there is nothing yet to base a second proposal on."""
    is_clean = any(e.observation and e.observation.whole for e in state.current)
    attempting = any(v.observation is None for v in state.verifications[-1:])
    return state.profile.runner.parallel if is_clean and not attempting else 1

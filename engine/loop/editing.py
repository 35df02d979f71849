"""Keep a running campaign, its runner and the files on disk in step."""

import threading
from collections.abc import Callable, Mapping
from pathlib import Path

from engine.core import events as ev
from engine.core.contract import Profile
from engine.core.edits import Disk, Found, filed, is_comparable, key_changes
from engine.core.errors import BadInputError, BlockedError
from engine.core.observation import NOTHING_SEEN, Observation
from engine.core.runner import RigRunner, Runner
from engine.core.state import CampaignState
from engine.loop.differences import breaches
from engine.loop.edits import gate_of, is_offered, notice
from engine.loop.operating import Operating
from engine.loop.recorder import Recorder
from engine.loop.recovery import RESTARTED, RESTARTS, completed, is_mending, open_recoveries
from engine.loop.revising import application, offer
from engine.loop.stored import located


class Editing(Operating):
    """Until `follow`, no edit is noticed, and a runner blocks at one."""

    def __init__(
        self, recorder: Recorder, runner: Runner | None, rig: RigRunner | None, out: Path
    ) -> None:
        super().__init__(recorder, runner, rig)
        self.out = out
        self.profile_path = located(out, recorder.timeline.events)
        self._runner_ready = False
        self._made_for = recorder.state.profile, recorder.state.sources  # the runners as given
        self._is_stale = False  # the search's runner is not of the approved revision
        self._disk: Disk | None = None
        self._found: Found | None = None
        self._last_edited: Found | None = None  # the latest reading in which a frozen file differed
        self._reading = threading.RLock()  # taken before a transaction, and never within one

    def follow(self, disk: Disk) -> None:
        """Look at the files before each step, and offer their edits. Call it before `run`."""
        self._disk = disk

    def check_files(self, *, afresh: bool = False) -> tuple[CampaignState, Found | None]:
        """Record what has changed on disk, from any thread. Gives the state that then held."""
        recorder = self._recorder
        if self._disk is None:
            return recorder.state, None
        with self._reading:
            found = self._disk.read(recorder.state, afresh=afresh)
            is_news, self._found = found is not self._found, found
            if found.edited:
                self._last_edited = found
            with recorder.transaction():
                state = recorder.state
                if self._ending or state.breaches:
                    return state, found
                if state.running and (changes := breaches(state, found)):
                    recorder.add(ev.FreezeBroken(changes=changes))
                elif is_news or state.edit_subject:
                    now = recorder.clock()
                    if event := notice(state, found, now, self.profile_path, self.out):
                        recorder.add(event)
                return recorder.state, found

    @property
    def _batch(self) -> int:
        return self._search_runner.batch if self._search_runner else 1

    @property
    def _rig_is_stale(self) -> bool:
        return not is_comparable(self._recorder.state, *self._made_for)

    def _given(self, profile: Profile, sources: Mapping[str, str], disk: Disk | None) -> None:
        """The runners were made from these, which may hold an edit that nobody has approved."""
        self._made_for, state = (profile, dict(sources)), self._recorder.state
        self._is_stale = sources != state.sources or bool(key_changes(filed(state), profile))
        self._disk = disk

    def _advance_edit(self) -> bool:
        """Open its gate, or apply it once approved. False while the gate is open."""
        with self._reading:
            _, found = self.check_files()
            with self._recorder.transaction():
                state = self._recorder.state
                if found is None or not is_offered(state):
                    return True
                if (gate := gate_of(state)) is None:
                    self._recorder.add(offer(state, found))
                elif gate.approved:
                    self._recorder.add(*application(state, found, gate, self._batch))
                    # A warm graph is told its parameters with each job, so it can stay.
                    now = self._recorder.state
                    if now.profile.is_program or now.comparable_from == now.revision:
                        self._is_stale, self._runner_ready = True, False
                return gate is None or gate.approved is not None

    def _lacks(self, found: Found | None) -> tuple[str, ...]:
        """The edited files that the next run would load. A warm graph has loaded its own."""
        is_loaded = self._runner_ready and not self._recorder.state.profile.is_program
        return () if found is None or is_loaded else tuple(found.edited)

    def _start_runner(self) -> None:
        state, found = self.check_files()
        if self._lacks(found):
            return
        waiting = [r for r in open_recoveries(state) if r.failure in RESTARTS and not is_mending(r)]
        is_rig, before = self._runner is self.rig, self._last_edited
        self._recorder.record(ev.RunnerStarting(is_rig=is_rig))
        try:
            if self._is_stale and not is_rig:
                self._renew_runner(state)
            self._runner.start()
        except (BlockedError, BadInputError) as error:
            if not is_rig and self._files_moved(found):
                return
            self._recorder.record(*(completed(r, f"restart failed: {error}") for r in waiting))
            raise
        if self._stop_reason is not None:
            return
        if self._was_edited(before):  # its nodes may have loaded either version
            if is_rig:
                raise BlockedError(
                    "a file changed as the rig's graph started; restore it and resume"
                )
            self._runner.close()
            return
        self._runner_ready = True
        self._recorder.record(ev.RunnerReady(), *(completed(r, RESTARTED) for r in waiting))

    def _renew_runner(self, state: CampaignState) -> None:
        assert self._disk
        self._runner.close()
        with self._reading:
            runner = self._disk.open(state.profile)
        if runner.sources != state.sources:
            raise BlockedError("the frozen files are not as approved; restore them and resume")
        self._replace_runner(runner)
        self._is_stale = False

    def _unless_edited(self, run: Callable[[], Observation]) -> Callable[[], Observation]:
        """A program reads its files as it goes, so a run that an edit overlaps proves nothing."""
        found, before = self._found, self._last_edited

        def checked() -> Observation:
            if found and found.edited:
                return NOTHING_SEEN.model_copy(update={"edited": True})
            try:
                seen = run()
            except BlockedError:
                if not self._files_moved(found):
                    raise
                return NOTHING_SEEN.model_copy(update={"edited": True})
            if not self._was_edited(before):
                return seen
            spent = {"wall_seconds": seen.wall_seconds, "traces": seen.traces}
            return NOTHING_SEEN.model_copy(update={"edited": True, **spent})

        def then_look() -> Observation:
            seen = run()
            self.check_files()  # before its result can count
            return seen

        return checked if self._recorder.state.profile.is_program else then_look

    def _was_edited(self, before: Found | None) -> bool:
        """Whether a frozen file differs, or has since `_last_edited` was `before`."""
        _, found = self.check_files()
        return bool(found and found.edited) or self._last_edited is not before

    def _files_moved(self, since: Found | None) -> bool:
        """Whether a save explains a runner's refusal. A file that is new takes a fresh look."""
        if self.check_files()[1] is not since:
            return True
        _, found = self.check_files(afresh=True)
        return bool(found and found.edited)

"""Runs one piece of a study at a time: a campaign, a yardstick's rollout or a skill's test."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from console import campaigns, edits, inputs
from console.control.attendance import Attendance
from console.control.finding import user_name
from console.control.grants import Grants
from console.control.server import Server
from console.graphs import keep_graphs
from console.headless import Leased
from console.rollout import best_of, rollout_seeds, written_for
from engine.core.errors import BadInputError, BlockedError
from engine.core.live import Live
from engine.core.observation import FaultKind, Observation
from engine.core.runner import Job
from engine.core.state import CampaignState
from engine.journal.results import RESULT
from engine.journal.store import EVENTS, read_journal
from engine.loop.campaign import read_state
from engine.skills.place import VARIABLE, has_cards
from engine.studies.arms import Treatment

SKILL = "earlier"


class StoppedError(Exception):
    """Says why."""


class Worker:
    """One thread does the work. Any may stop it, and one renews its lease."""

    def __init__(self) -> None:
        self._now: tuple[Leased, Callable[[str], object]] | None = None
        self._stop_reason = ""

    def renew(self) -> None:
        if now := self._now:
            now[0].renew()

    def live(self) -> Live:
        return now[0].live() if (now := self._now) else Live()

    def stop(self, reason: str) -> None:
        self._stop_reason = reason
        if now := self._now:
            now[1](reason)

    def check(self) -> None:
        if self._stop_reason:
            raise StoppedError(self._stop_reason)

    def campaign(
        self, given: Treatment, seed: int, run: Path, rig: str | None, intent: str
    ) -> CampaignState:
        """Start it or go on with it, unless it has finished. Call it within `library`."""
        if not has_begun(run):
            campaign, paired = campaigns.create(
                *(str(given.path), rig, run, seed, given.planner, (), given.faults, None, False),
                arm=given.robot,
                intent=intent,
                changes=given.profile.changes,
            )
        elif (state := read_state(run)).status and not state.status.resumable:
            if not (run / RESULT).exists():  # the process died between its last event and this
                with suppress(BadInputError):  # it writes the result, and then refuses
                    campaigns.reopen(run, None, False)
            return state
        else:
            campaign, paired = campaigns.reopen(run, None, False)
        keep_graphs(campaign)
        attendance = Attendance(campaign, user_name(os.geteuid()), False)
        with (
            closing(Server(campaign, attendance, Grants.named((), ()))),
            edits.watching(campaign, campaign.profile_path, paired.given if paired else None),
            self._doing(campaign, campaign.stop),
        ):
            try:
                campaign.run()
            finally:
                if paired:
                    paired.leave()
        return campaign.state

    def yardstick(self, stick: Treatment, run: Path, episodes: int) -> Observation | None:
        """None where the campaign has no best configuration that the yardstick allows."""
        state, profile = read_state(run), stick.profile
        try:
            config, flags = best_of(run, profile)
            written = written_for(config, state, profile)
        except BadInputError:
            return None
        runner = inputs.open_runner(profile, stick.path)
        with self._doing(runner, lambda _: runner.cancel()), closing(runner):
            self.check()
            runner.start()
            self.check()
            seeds = rollout_seeds(profile, state.seed, episodes)
            seen = runner.run(Job(config, seeds, None, flags, written=written))
        if seen.halted:
            raise StoppedError(self._stop_reason or "the yardstick's runner halted")
        if seen.fault and seen.fault.kind is FaultKind.MISSING_DATA:
            raise BlockedError(f"the yardstick: {seen.fault.detail}")
        return seen

    def register(self, run: Path, study: str) -> None:
        """As `skills register` and `approve` would. Call it within `library`."""
        from console.skills import candidates
        from dataflows.graph.cards import Skills
        from engine.skills.card import Decision
        from engine.skills.library import Library, signature

        best = (state := read_state(run)).experiment(state.best_valid_id)
        if best is None or state.written(best.config):  # an agent's code is no skill yet
            return
        if not has_cards():
            evaluation = candidates.new(SKILL, run, None, (), None, None, False)
            with self._doing(evaluation.runner, evaluation.stop):
                evaluation.run()
            if evaluation.stop_reason:
                raise StoppedError(evaluation.stop_reason)
        if has_cards() and (card := Skills().named(SKILL).card):
            signed = signature(SKILL, f"study {study}")
            Library().decide(Decision(**signed, subject_hash=card.subject_hash, approved=True))

    @contextmanager
    def _doing(self, leased: Leased, stop: Callable[[str], object]) -> Iterator[None]:
        self._now = leased, stop
        if self._stop_reason:
            stop(self._stop_reason)
        try:
            yield
        finally:
            self._now = None


def motion_in(run: Path, control: Treatment) -> dict[str, float]:
    """What the run's arms did, against the control's limits."""
    from dataflows.graph.bench import Bench
    from dataflows.traces.jobs import jobs_of
    from dataflows.traces.motion import measure_motion

    jobs = jobs_of(run, read_journal(run).events).values()
    return measure_motion(jobs, Bench.load(control.profile, control.path).settings)


def has_begun(run: Path) -> bool:
    return (run / EVENTS).exists() and (run / EVENTS).stat().st_size > 0


@contextmanager
def library(folder: Path, copy_of: Path | None = None) -> Iterator[None]:
    """The only skills that this process and its children see meanwhile."""
    if copy_of and copy_of.exists():
        shutil.copytree(copy_of, folder, dirs_exist_ok=True)
    before = os.environ.get(VARIABLE, "")
    os.environ[VARIABLE] = str(folder.absolute())
    try:
        yield
    finally:
        os.environ[VARIABLE] = before

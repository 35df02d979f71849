"""Runs each seed as two steps on copies: the editable program, then its scorer."""

import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from engine.core.code import why_not_written
from engine.core.contract import Profile
from engine.core.errors import BadInputError, BlockedError
from engine.core.observation import Fault, Observation
from engine.core.runner import Job
from engine.runners import sandbox
from engine.runners.attempt import ARTIFACTS, STDERR, STDOUT, Outcome, attempt
from engine.runners.code.files import Roles
from engine.runners.code.program import Editable
from engine.runners.code.stage import Stage
from engine.runners.code.steps import Scoring, Work, blamed, violation
from engine.runners.code.witness import FIXED, OWN
from engine.runners.protocol import Run
from engine.runners.runner import ProgramRunner
from engine.runners.slot import Slot

SCORER = "scorer"

_RECORD = ("events.jsonl", "result.json", "experiments", "verification", "sources")


class CodeRunner(ProgramRunner):
    """It is `Confining`. The user's own code runs just as written code does."""

    _logs = (STDOUT, STDERR, f"{SCORER}/{STDOUT}", f"{SCORER}/{STDERR}")

    def __init__(
        self, profile: Profile, path: Path, *, environ: Mapping[str, str], built_in: bool = False
    ) -> None:
        """Raises `BadInputError`."""
        self._editable = Editable(profile, path, environ=environ, built_in=built_in)
        super().__init__(profile, self._editable)

    def why_no_sandbox(self) -> str:
        return sandbox.why_no_sandbox()

    def run(self, job: Job) -> Observation:
        if why := why_not_written(job.config, job.written):
            raise BadInputError(why)
        if others := job.written.keys() - set(self._editable.code.files):
            raise BadInputError(f"{', '.join(sorted(others))} may not be edited in this profile")
        if job.written and not job.may_run_bare and (why := self.why_no_sandbox()):
            raise BlockedError(f"code that an agent wrote needs a sandbox, and {why}")
        return super().run(job)

    def _attempt(self, run: Run, slot: Slot, scratch: Path | None) -> Outcome:
        roles = self._editable.finder.roles()
        # A mount needs a path with no link or `..` in it.
        folder, given = run.folder.resolve(), run.artifacts and run.artifacts.resolve()
        run = replace(run, folder=folder, out=folder / ARTIFACTS, artifacts=given)
        with tempfile.TemporaryDirectory(
            prefix="benchside-", dir=scratch, ignore_cleanup_errors=True
        ) as made:
            home = Path(made)
            work = self._work(run, roles, home / "program", slot, scratch or home)
            if not isinstance(work.result, dict):
                return work
            scored = self._score(run, roles, home / SCORER, slot, scratch or home)
        return replace(scored, peak_kb=work.peak_kb)

    def _work(self, run: Run, roles: Roles, home: Path, slot: Slot, scratch: Path) -> Outcome:
        program, is_held_out = self._editable, run.job.candidate is not None
        stage, files = self._stage(home), roles.of_program(is_held_out)
        kept = roles.kept(is_held_out) | {program.folder / n: "private" for n in (".env", ".git")}
        if run.job.history:  # by name, as the run folder may be the profile's
            record = run.job.history.parent.resolve()
            kept |= {record / name: "the campaign's record" for name in _RECORD}
        stage.fill(files, run.job.written)
        stage.hide(kept)
        own = dict.fromkeys(filter(None, (run.out, run.artifacts)), OWN)
        rules = dict.fromkeys(files, FIXED) | kept | own
        stage.watch(rules)
        outcome = attempt(Work(program, stage), self._spec, run, slot, scratch)
        if (result := outcome.result) is None:
            return outcome
        result = violation(run.folder / STDERR, result, rules, program.folder) or result
        return replace(outcome, result=blamed(result, run) if isinstance(result, Fault) else result)

    def _score(self, run: Run, roles: Roles, home: Path, slot: Slot, scratch: Path) -> Outcome:
        stage, folder = self._stage(home), run.folder / SCORER
        stage.fill(roles.of_scorer(run.job.candidate is not None), {})
        scoring = replace(run, folder=folder, out=folder / ARTIFACTS, artifacts=run.out)
        outcome = attempt(Scoring(self._editable, stage), self._spec, scoring, slot, scratch)
        if isinstance(outcome.result, Fault):
            return Outcome(blamed(outcome.result, run, "the scorer failed: "))
        return outcome

    def _stage(self, home: Path) -> Stage:
        program = self._editable
        return Stage(home, program.folder, program.code, is_bare=bool(self.why_no_sandbox()))

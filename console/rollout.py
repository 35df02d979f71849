"""The `rollout` command: one fixed configuration, scored."""

from dataclasses import replace
from pathlib import Path
from queue import SimpleQueue

from console import inputs
from console.headless import attend
from console.interrupts import Interrupts
from console.output import STDOUT, log_output
from console.results import disputed, indent, outcome
from console.work import Work
from engine.core.code import CODE, ORIGINAL, Files, why_not_written
from engine.core.contract import Profile
from engine.core.errors import BadInputError
from engine.core.evaluator import CAMPAIGN_RISK, certify, evaluate, runs_needed
from engine.core.model import Config, Record
from engine.core.observation import Dispute, Fault, FaultKind, Observation
from engine.core.runner import Job
from engine.core.settings import apply_settings
from engine.core.state import CampaignState
from engine.core.verdicts import ExitCode
from engine.core.wording import identical
from engine.loop.campaign import read_state
from engine.loop.seeds import development_seeds
from panels import wording

# No campaign draws from this stream, so a run's best is never checked on its tuning episodes.
_SEED_STREAM = -1


class Score(Record):
    """The `--json` document."""

    episodes: int
    successes: int
    failures: dict[str, int]
    sim_seconds: float
    wall_seconds: float
    metrics: dict[str, float]
    config: Config
    fault: Fault | None
    halted: bool
    goal_holds: bool | None
    judged_by: str
    disputes: tuple[Dispute, ...]


class Rollout:
    def __init__(
        self,
        given: str,
        *,
        episodes: int,
        seed: int,
        settings: list[str],
        run: Path | None,
        check: bool,
        out: Path | None,
        arm: str | None = None,
    ) -> None:
        """Checks every input and starts nothing."""
        path = inputs.find_profile(given)
        state = read_state(run) if run else None
        earlier = state.profile if state else None
        self._profile = profile = inputs.read_profile(path, arm, earlier=earlier)
        if profile.task:
            raise BadInputError(
                f"{path}: a [task] has no simulator to score it; use `benchside run` with --rig"
            )
        if profile.runner.moves_hardware:
            raise BadInputError(
                f"{path}: this graph moves hardware with no guard, so each run needs an approval; "
                "use `benchside run`"
            )
        inputs.refuse_talk(profile, path)
        start, flags = best_of(run, profile) if run else (profile.defaults, {})
        config = apply_settings(profile, start, settings)
        written = written_for(config, state, profile)
        self._runner = inputs.open_runner(profile, path)
        if out and any(inputs.writable_folder(out).iterdir()):
            raise BadInputError(f"{out}: is not empty; choose another folder with --out")
        seeds = rollout_seeds(profile, seed, episodes)
        self._job = Job(config, seeds, out, flags, written=written)
        self._repaired: list[str] = []
        self._check = check
        self._stop_reason = ""

    def score(self, interrupts: Interrupts, as_json: bool) -> ExitCode:
        output, job, profile = log_output(as_json), self._job, self._profile
        work = Work(self._run, self._stop)
        interrupts.watch(work, output.descriptor, self._exit_code)
        output.say(
            f"Rollout of {profile.name}: {wording.count(len(job.seeds), profile.unit)} with",
            f"  {wording.settings(job.config)}",
        )
        seen = attend(work, self._runner, output, SimpleQueue())
        output.say(*self._report(seen))
        if as_json:
            fields = seen.model_dump(include=set(Score.model_fields) - {"metrics"})
            holds = self._holds(seen) if self._check else None
            more = {"successes": seen.successes, "metrics": seen.values, "config": job.config}
            STDOUT.document(Score(**fields, **more, goal_holds=holds))
        return self._exit_code(seen)

    def _run(self) -> Observation:
        try:
            if not self._stop_reason:
                self._runner.start()
            if not self._stop_reason:
                return self._run_repaired(self._job)
            return Observation(episodes=0, metrics={}, halted=True)
        finally:
            self._runner.close()

    def _run_repaired(self, job: Job) -> Observation:
        seen = self._runner.run(job)
        repair = seen.fault and seen.fault.repair
        if not repair or repair.said in self._repaired:
            return seen
        self._repaired.append(repair.said)
        return self._run_repaired(replace(job, flags={**job.flags, **repair.flags}))

    def _stop(self, reason: str) -> None:
        self._stop_reason = reason
        self._runner.cancel()

    def _holds(self, seen: Observation) -> bool:
        return certify(self._profile, seen, CAMPAIGN_RISK).passed

    def _exit_code(self, seen: Observation) -> ExitCode:
        if seen.halted:
            return ExitCode.STOPPED
        if seen.fault and seen.fault.kind is FaultKind.MISSING_DATA:
            return ExitCode.BLOCKED
        failed = seen.fault or (self._check and not self._holds(seen))
        return ExitCode.NOT_ACHIEVED if failed else ExitCode.OK

    def _report(self, seen: Observation) -> list[str]:
        if seen.halted:
            return [f"STOPPED: {self._stop_reason or 'the runner halted'}"]
        profile = self._profile
        if self._check:
            risk = None if profile.is_exact(seen.episodes) else CAMPAIGN_RISK
            lines = outcome(seen, certify(profile, seen, CAMPAIGN_RISK), risk, profile.unit)
        else:
            lines = outcome(seen, evaluate(profile.goal, seen), None, profile.unit)
        lines = [*(f"Repaired: {said}" for said in self._repaired), "Result:", *indent(lines)]
        lines += disputed(seen)
        is_program = self._profile.is_program
        spent = "Ran" if is_program else f"Simulated {seen.sim_seconds:,.0f} s"
        lines.append(f"{spent} in {seen.wall_seconds:.1f} s")
        if self._job.folder:
            lines.append(f"{'Logs and artifacts' if is_program else 'Traces'}: {self._job.folder}")
        if self._check and self._holds(seen):
            lines.append("The goal holds.")
        elif self._check:
            lines += ["The goal is not shown to hold.", *_why_not(self._profile, seen)]
        return lines


def rollout_seeds(profile: Profile, seed: int, episodes: int) -> tuple[int, ...]:
    return development_seeds(profile, seed, episodes, _SEED_STREAM)


def best_of(run: Path, profile: Profile) -> tuple[Config, dict[str, str]]:
    """With the spellings that the run repaired."""
    state = read_state(run)
    best = state.experiment(state.best_valid_id)
    if best is None:
        raise BadInputError(
            f"--run {run}: no experiment there met the constraints; give values with --set"
        )
    config = {n: value for n, value in best.config.items() if (n, value) != (CODE, ORIGINAL)}
    for name, value in config.items():
        if name not in profile.params or not profile.params[name].allows(value):
            raise BadInputError(
                f"--run {run}: {profile.name} does not allow {wording.settings({name: value})}; "
                f"use the profile of that run, {state.profile.name}"
            )
    return (
        profile.defaults | config,
        state.flags if state.profile.params == profile.params else {},
    )


def written_for(config: Config, state: CampaignState | None, profile: Profile) -> Files:
    """The agent's files that it names, from the run that has them."""
    written = state.written(config) if state else {}
    if why := why_not_written(config, written):
        known = f"this one has {', '.join(state.code)}" if state else "give that with --run"
        raise BadInputError(f"{why}; {known}")
    if others := sorted(written.keys() - set(profile.code.files if profile.code else ())):
        raise BadInputError(f"that code changes {others[0]}; add it to code.files in the profile")
    return written


def _why_not(profile: Profile, seen: Observation) -> list[str]:
    """Tells a sample that proves too little apart from a configuration that is too poor."""
    goal = profile.goal
    if unvaried := certify(profile, seen, CAMPAIGN_RISK).unvaried:
        return [f"{identical(unvaried, seen)}."]
    size = f"--episodes {seen.episodes} is too few to show"
    for criterion in goal.criteria:
        least = runs_needed(criterion, seen, CAMPAIGN_RISK)
        if least and seen.metrics[criterion.metric].n < least:
            return [f"{size} {criterion}: even a perfect score needs {least}."]
    if not seen.fault and evaluate(goal, seen).passed:
        return [f"The observed values meet the goal, but {size} it. Run more."]
    return []

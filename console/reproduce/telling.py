"""What a reproduction found, in words: for the log and the annotated README."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from engine.core import events as ev
from engine.core.errors import BadInputError
from engine.core.observation import Observation
from engine.core.state import CampaignState
from engine.core.verdicts import Evaluation, Status
from engine.core.wording import fault_text
from engine.journal.inventory import ANNOTATED, EXPERIMENTS, VERIFICATION
from engine.reproduce.acceptance import Outcome, Ran, read_outcome
from engine.reproduce.plan import FAILED_TESTS, PASSED_TESTS, Checked, Plan, load_plan
from engine.reproduce.sheet import allowed, check_name, command_of
from panels.wording import count, duration, seconds

_WORDS = {
    Status.ACHIEVED: "Reproduced",
    Status.NOT_ACHIEVED: "Not reproduced",
    Status.INCONCLUSIVE: "Not shown either way",
    Status.INADMISSIBLE: "No result counts",
    Status.BLOCKED: "Blocked",
    Status.WAITING: "Waiting for approval",
    Status.STOPPED: "Stopped",
}
_MOST_LINES = 12


@dataclass(frozen=True)
class Job:
    folder: str  # from the run's
    outcome: Outcome
    seen: Observation | None
    evaluation: Evaluation | None


def jobs_of(state: CampaignState, run: Path) -> list[Job]:
    """Those that began a step, oldest first."""
    ended = [(f"{EXPERIMENTS}/{e.id}", e.observation, e.evaluation) for e in state.experiments]
    for number, attempt in enumerate(state.verifications, 1):  # there is one, perhaps run again
        name = f"{VERIFICATION}/attempt_1" + f"_run_{number}" * (number > 1)
        ended.append((name, attempt.observation, attempt.evaluation))
    return [
        Job(name, outcome, seen, evaluation)
        for name, seen, evaluation in ended
        if (outcome := read_outcome(run / name))
    ]


def tell_run(event: ev.Event, state: CampaignState) -> list[str] | None:
    """The log's lines, for the events that any other campaign tells as those of a search."""
    match event:
        case ev.ExperimentStarted() if experiment := state.experiment(event.experiment_id):
            heading = f"First run, {experiment.id}, at {duration(state.active_s)}"
            return ["", heading, f"  $ {command_of(experiment.action)}"]
        case ev.VerificationStarted():
            return ["", f"Second run at {duration(state.active_s)}, on a fresh copy"]
        case ev.ExperimentCompleted() if experiment := state.experiment(event.experiment_id):
            return _ended(event.observation, experiment.evaluation)
        case ev.VerificationCompleted():
            return _ended(event.observation, event.evaluation)
        case ev.RecoveryStarted() | ev.RecoveryCompleted():
            return []
    return None


def _ended(seen: Observation, evaluation: Evaluation | None) -> list[str]:
    if seen.halted:
        return ["  cut short by a stop"]
    if seen.fault or evaluation is None:
        return [f"  {fault_text(seen.fault)}"] if seen.fault else []
    failed = (r.criterion.metric for r in evaluation.results if not r.passed)
    said = ", ".join(map(check_name, dict.fromkeys(failed)))
    found = f"failed: {said}" if said else "no check failed"
    return [f"  ran for {seconds(seen.wall_seconds)}; {found}"]


def headline(plan: Plan, state: CampaignState, quoted: Callable[[str], str] = str) -> str:
    target = next(c for c in plan.commands if c.number == plan.target.number)
    word = _WORDS[state.status] if state.status else "Unfinished"
    if state.rejected and state.status is Status.NOT_ACHIEVED:
        word = "Rejected at a gate"
    return f"{word}: command {target.number}, {quoted(target.written)}"


def scope(plan: Plan, jobs: list[Job]) -> str:
    ran = {step.number for job in jobs for step in job.outcome.steps}
    own = [command for command in plan.commands if command.line]
    claims = [each for each in plan.claims if each.claim.line]
    measured = sum(bool(readings(each, jobs)) for each in claims)
    return (
        f"Ran {sum(c.number in ran for c in own)} of {count(len(own), 'command')}, and measured "
        f"{measured} of {count(len(claims) + len(plan.unchecked), 'claimed number')}"
    )


def readings(each: Checked, jobs: list[Job]) -> list[float]:
    return [job.seen.values[each.name] for job in jobs if job.seen and each.name in job.seen.values]


def misses(each: Checked, jobs: list[Job]) -> bool:
    """As the evaluator found."""
    results = (r for job in jobs if job.evaluation for r in job.evaluation.results)
    own = (r for r in results if r.criterion.metric == each.name and r.observed is not None)
    return any(not result.passed for result in own)


def claim_line(each: Checked, jobs: list[Job]) -> str:
    said = f"{each.claim}{allowed(each)}"
    if not (values := readings(each, jobs)):
        return f"Not measured: {said}"
    figures = " then ".join(f"{value:.7g}" for value in values)
    return f"{'Differs' if misses(each, jobs) else 'Matches'}: {said}; measured {figures}"


def ending(ran: Ran) -> str:
    if ran.ending == "exited":
        return f"exit status {ran.status}"
    return "its outcome is unknown" if ran.ending == "unknown" else ran.ending


def evidence(jobs: list[Job]) -> Iterator[str]:
    """Of the last job."""
    for job in jobs[-1:]:
        values = job.seen.values if job.seen else {}
        if PASSED_TESTS in values:
            yield f"Tests: {values[PASSED_TESTS]:.0f} passed, {values[FAILED_TESTS]:.0f} failed"
        kept = list(job.outcome.artifacts.items())[:_MOST_LINES]
        yield from (f"Written afresh: {name}, SHA-256 {sha[:16]}" for name, sha in kept)
        yield from (f"Problem: {said}" for said in job.outcome.problems[:_MOST_LINES])


def closing_lines(state: CampaignState, run: Path) -> list[str]:
    try:
        plan = load_plan(run, state.profile)
    except BadInputError:
        return [state.profile.caveat]
    jobs = jobs_of(state, run)
    told = [claim_line(each, jobs) for each in plan.claims] if jobs else []
    worst = sorted(told, key=lambda line: line.startswith("Matches"))
    lines = worst[:_MOST_LINES]
    lines += [f"and {len(worst) - _MOST_LINES} more"] * (len(worst) > _MOST_LINES)
    annotated = run / ANNOTATED / plan.readme
    return [
        headline(plan, state),
        *(f"  {line}" for line in (*lines, *evidence(jobs), scope(plan, jobs))),
        *[f"Annotated README: {annotated}"] * annotated.exists(),
        *[state.profile.caveat] * (state.status is Status.ACHIEVED),
    ]

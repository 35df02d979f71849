"""Turn a step into its gate, its work and the events that frame it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from engine.core import events as ev
from engine.core.code import BARE
from engine.core.contract import GatePoint
from engine.core.evaluator import certify, evaluate
from engine.core.evidence import digest, pool, pooled_with
from engine.core.model import Config
from engine.core.observation import Observation
from engine.core.runner import Confining, Gated, Job, Runner
from engine.core.state import CampaignState
from engine.core.verdicts import Proposal
from engine.core.wording import attempt_of, held_out
from engine.loop.diagnosis import blamed
from engine.loop.injection import CLASSES, inject, injections_for, labelled, misspelt
from engine.loop.mending import mended_node
from engine.loop.racing import race
from engine.loop.recovery import Failure
from engine.loop.seeds import development_seeds, held_out_seeds
from engine.loop.standing import ranking
from engine.loop.steps import Attempt, Run

HISTORY = "node_history.json"


@dataclass(frozen=True, eq=False)
class Dispatch:
    opening: tuple[ev.Event, ...]
    run: Callable[[], Observation]
    closing: Callable[[CampaignState, Observation], ev.Event]  # takes the state as it is by then
    stop_excuses_fault: bool = False


def gate_for(state: CampaignState, step: Run | Attempt, runner: Runner) -> ev.GateOpened | None:
    """The gate that must open first. An approval covers one start of one proposal or attempt."""
    config: Config
    if isinstance(step, Run):
        point, subject = GatePoint.EXPERIMENT, state.proposal_name
        config = step.proposal.config
        question = f"Run {state.next_id}? {step.proposal.hypothesis.text}"
    else:
        point, subject, config = GatePoint.VERIFICATION, _attempt_name(state, step), step.config
        which, amount = (
            attempt_of(step.number, state.profile),
            held_out(step.episodes, state.profile),
        )
        question = f"Verify {step.experiment_id} on {amount} ({which})?"
        if state.profile.runner.moves_hardware:
            done = _so_far(state, step)
            question += f" This approves run {(done.episodes if done else 0) + 1} alone."
    for permit in runner.permits() if isinstance(runner, Gated) else ():
        if permit.subject not in state.approved:
            return ev.GateOpened(
                gate_id=state.next_gate_id,
                point=point,
                subject=permit.subject,
                question=permit.question,
                config=config,
                changes=permit.lines,
            )
    is_due, code = point in state.profile.gate_points, state.profile.code
    if code and state.written(config):
        is_due |= code.review == point
        if why := _why_bare(runner):
            is_due, subject = True, subject + BARE
            question += "." * (question[-1] not in ".?!")
            question += f" The agent's code would run with all your rights and NO SANDBOX: {why}."
    asked, gates = (subject, config, state.revision), state.gates
    if state.profile.runner.moves_hardware:  # or a save, or an edit's rejection, would start it
        gates = tuple(gate for gate in gates[-1:] if not gate.is_overtaken)
    if not is_due or any(g.approved and (g.subject, g.config, g.revision) == asked for g in gates):
        return None
    return ev.GateOpened(
        gate_id=state.next_gate_id,
        point=point,
        subject=subject,
        question=question,
        config=config,
        changes=state.code_diff({}, config),
    )


def _why_bare(runner: Runner) -> str:
    assert isinstance(runner, Confining)
    return runner.why_no_sandbox()


def _with_code(state: CampaignState, job: Job, subject: str) -> Job:
    is_let = any(gate.approved and gate.subject == subject + BARE for gate in state.gates)
    return replace(job, written=state.written(job.config), may_run_bare=is_let)


def dispatch(state: CampaignState, step: Run | Attempt, runner: Runner, out: Path) -> Dispatch:
    if isinstance(step, Run):
        return _experiment(state, step.proposal, runner, out)
    return _attempt(state, step, runner, out)


def experiment_folder(out: Path, name: str) -> Path:
    return out / "experiments" / name


def _experiment(state: CampaignState, proposal: Proposal, runner: Runner, out: Path) -> Dispatch:
    name, profile, key = state.next_id, state.profile, digest(proposal.config)
    runs = (e.observation for e in state.current if e.config == proposal.config)
    earlier = sum(1 for seen in runs if seen and not seen.void)
    seeds = development_seeds(profile, state.seed, profile.episodes, repeat=earlier)
    job = Job(proposal.config, seeds, experiment_folder(out, name), state.flags)
    job = _with_code(state, job, state.proposal_name)
    job = replace(_watched(state, job, out), injections=injections_for(state, job.config))
    repairs = tuple(_repairs(state, proposal, runner.action(job)))
    if (failure := state.faults.get(name)) == Failure.SCHEMA_ERROR:
        job = misspelt(state, job)
    run = partial(runner.run, job)
    if profile.episodes > 1 and not earlier:
        leader = next((e for e in ranking(state, runner.batch) if not e.ruled_out), None)
        run = partial(race, runner, job, profile.goal, leader, profile.runner.parallel)
    opening: tuple[ev.Event, ...] = (
        *repairs,
        ev.HypothesisCreated(experiment_id=name, hypothesis=proposal.hypothesis),
        ev.ExperimentStarted(
            experiment_id=name,
            parent_id=proposal.parent_id,
            config=proposal.config,
            hypothesis=proposal.hypothesis.text,
            repeat=proposal.repeat,
            trigger=proposal.trigger,
            fingerprint=key,
            action=runner.action(job),
            seeds=seeds,
        ),
    )
    work = run
    if job.injections:
        work = partial(labelled, run)
    if failure and failure in CLASSES:
        work = partial(inject, state, Failure(failure), job, run)
    return Dispatch(opening, work, partial(_completed, name))


def _watched(state: CampaignState, job: Job, out: Path) -> Job:
    return replace(job, history=out / HISTORY, mended=mended_node(state), approved=state.approved)


def _repairs(
    state: CampaignState, proposal: Proposal, action: tuple[str, ...]
) -> Iterator[ev.ActionRepaired]:
    failed = state.experiment(proposal.parent_id) if proposal.author == "loop" else None
    if failed and failed.observation and (fault := failed.observation.fault) and fault.repair:
        yield ev.ActionRepaired(
            experiment_id=state.next_id,
            original_action=failed.action,
            error=fault.detail,
            repair=fault.repair.said,
            repaired_action=action,
        )


def _completed(name: str, state: CampaignState, seen: Observation) -> ev.Event:
    experiment = state.experiment(name)
    assert experiment
    seen = blamed(state, experiment, seen)
    evaluation = None
    if not seen.void:
        pooled = pooled_with(state, replace(experiment, observation=seen))
        evaluation = evaluate(state.profile.goal, pooled)
    return ev.ExperimentCompleted(
        experiment_id=name, metrics=seen.values, observation=seen, evaluation=evaluation
    )


def _attempt_name(state: CampaignState, step: Attempt) -> str:
    earlier = sum(run.attempt == step.number for run in state.verifications)
    return f"attempt_{step.number}" + (f"_run_{earlier + 1}" if earlier else "")


def _so_far(state: CampaignState, step: Attempt) -> Observation | None:
    runs = (run for run in reversed(state.verifications) if run.attempt == step.number)
    return next((run.observation for run in runs if run.partial), None)


def _attempt(state: CampaignState, step: Attempt, runner: Runner, out: Path) -> Dispatch:
    number, name = step.number, step.experiment_id
    seeds = step.seeds or held_out_seeds(state.profile, step.episodes)
    folder = out / "verification" / _attempt_name(state, step)
    done, now = _so_far(state, step), seeds
    if state.profile.runner.moves_hardware:  # each of its runs needs an approval of its own
        now = (seeds[done.episodes if done else 0],)
    job = Job(step.config, now, folder, state.flags, experiment_folder(out, name))
    job = _with_code(state, _watched(state, job, out), _attempt_name(state, step))

    def closing(state: CampaignState, seen: Observation) -> ev.Event:
        if done:
            own = {"traces": seen.traces, "held_s": seen.held_s}
            seen = pool([done, seen]).model_copy(update=own)
        has_more = seen.whole and now != seeds and seen.episodes < len(seeds)
        evaluation = None if has_more else certify(state.profile, seen, step.risk)
        return ev.VerificationCompleted(
            attempt=number, experiment_id=name, observation=seen, evaluation=evaluation
        )

    opening = ev.VerificationStarted(
        attempt=number,
        experiment_id=name,
        episodes=step.episodes,
        risk=step.risk,
        action=runner.action(job),
        seeds=seeds,
    )
    return Dispatch((opening,), partial(runner.run, job), closing, stop_excuses_fault=True)

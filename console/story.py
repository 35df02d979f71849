"""A campaign's events as lines of the headless log."""

import re
import shlex

from console.agent_story import brought, tell_agent
from console.captions import caption, deed
from console.results import Best, indent, objective, outcome
from console.rig_story import tell_rig
from engine.core import events as ev
from engine.core.agent import AgentAsked, ToolUsed
from engine.core.code import CODE
from engine.core.consulting import ModelAnswered, ModelNoted
from engine.core.contract import Criterion
from engine.core.state import CampaignState, Experiment
from engine.core.verdicts import Fate, Judgement
from engine.core.wording import attempt_of, reading
from engine.loop.recovery import RESTARTS, Failure
from panels import wording
from panels.view import basis, injected, observed

# What came of these is plain from the next result.
_ROUTINE = (Failure.TARGET_MISSED, Failure.REGRESSION, Failure.THIN_MARGIN)


def tell(event: ev.Event, state: CampaignState, best: Best = wording.best_value) -> list[str]:
    """`state` is the one after `event`. Bookkeeping, and what the summary covers, get no line."""
    if state.profile.is_reproduction:
        from console.reproduce.telling import tell_run

        if (lines := tell_run(event, state)) is not None:
            return lines
    match event:
        case (
            ev.Stepped()
            | ev.StopRequested()
            | ev.ProposalQueued()
            | ev.NoteAdded()
            | ev.BudgetExtended()
            | ev.ConsoleChanged()
            | ev.Paused()
            | ev.Unpaused()
        ):
            return [f"{event.by} {deed(event)}"]
        case (
            ev.EditNoticed()
            | ev.EditRefused()
            | ev.RestoreAwaited()
            | ev.EditWithdrawn()
            | ev.EditApplied()
            | ev.FreezeBroken()
        ):
            return ["", caption(event)]
        case ev.ProposalCreated() if _was_briefed(event) and _has_new_aim(state):
            return ["", f"The planner is told: {event.briefing}"]
        case AgentAsked() | ToolUsed() | ModelAnswered():
            return tell_agent(event, state)
        case ModelNoted(stage="opening"):  # a download may take minutes
            return indent([caption(event)])
        case ev.ProposalBlocked():
            return ["", caption(event) + _stalled(state)]
        case ev.SelectionMade() if event.fate is not Fate.ROLLED_BACK:  # its recovery tells that
            return indent([caption(event)])
        case ev.ExperimentStarted() if experiment := state.experiment(event.experiment_id):
            return _started(experiment, state) + brought(experiment, state)
        case ev.ExperimentCompleted() if experiment := state.experiment(event.experiment_id):
            return _completed(experiment, state, best)
        case ev.HypothesisJudged() if experiment := state.experiment(event.experiment_id):
            return indent(_judged(experiment, state))
        case ev.ExperimentLost() | ev.VerificationLost() | ev.TracesPruned():
            return [caption(event)]
        case ev.RecoveryStarted():
            return [f"  {event.failure}: {event.detail}; recovery: {event.strategy}"]
        case ev.ActionRepaired():
            was, now = map(shlex.join, (event.original_action, event.repaired_action))
            lines = [f"  was: {was}", f"  now: {now}"] if was != now else []
            return ["", caption(event), *lines]
        case ev.RecoveryCompleted() if event.failure not in _ROUTINE:
            return _recovered(event, state)
        case ev.VerificationStarted():
            return ["", _attempt_started(state), *_command(event.action, state)]
        case ev.VerificationCompleted():
            return indent(wording.swapped(event.observation) + _attempt_completed(event, state))
    return tell_rig(event, state, state.rig) if state.rig else []


def _was_briefed(event: ev.ProposalCreated) -> bool:
    return bool(event.briefing) and event.proposal.author != "operator"


def _has_new_aim(state: CampaignState) -> bool:
    """Whether the latest result changed what blocks, and nothing has been proposed since."""
    if state.leader_id is None or state.leader_id != state.latest_id or state.just_blocked:
        return False
    newest = state.experiments[-1]
    if state.latest_id not in (newest.id, *newest.beside):
        return False
    leader, former = state.experiment(state.leader_id), state.experiment(state.former_leader_id)
    if leader is None or leader.superseded or leader.repeat:  # a repeat may already have led
        return False
    return former is None or _blocker(former) != _blocker(leader)


def _blocker(experiment: Experiment) -> Criterion | None:
    blocking = experiment.evaluation.blocking if experiment.evaluation else None
    return blocking.criterion if blocking else None


def _stalled(state: CampaignState) -> str:
    limit = state.profile.budget.no_progress
    return f" (no progress {state.no_progress} of {limit})" if state.no_progress else ""


def _command(action: tuple[str, ...], state: CampaignState) -> list[str]:
    """A graph's is our own launcher, which tells its user nothing."""
    return [f"  $ {shlex.join(action)}"] if action and state.profile.runner.command else []


def _started(experiment: Experiment, state: CampaignState) -> list[str]:
    parent, text = state.experiment(experiment.parent_id), experiment.hypothesis.text
    heading = f"{experiment.id} at {wording.duration(state.active_s)}"
    if parent:
        heading += f", {'repeating' if experiment.repeat else 'from'} {parent.id}"
        heading += " (injected)" if injected(parent) else ""
    if experiment.trigger not in _ROUTINE:
        heading = f"{heading} {wording.cause(experiment)}".rstrip()
    if experiment.by:
        heading += f", proposed by {experiment.by}"
    heading += _stalled(state)
    if parent and experiment.repeat:
        return ["", heading if parent.hypothesis.text == text else f"{heading}: {text}"]
    lines = ["", f"{heading}: {text}"]
    if (origin := basis(state, experiment)) is None:
        # A command need not hold the values, which may go by the environment.
        lines.append(f"  {wording.settings(experiment.config)}")
        return lines + _command(experiment.action, state) if len(state.experiments) == 1 else lines
    # A hypothesis names only its largest changes.
    unsaid = {
        name: value
        for name, value in experiment.config.items()
        if name != CODE and not re.search(rf"\s{re.escape(name)} \S+→", text)
    }
    changed = wording.changes(origin.config, origin.config | unsaid)
    return [*lines, f"  also changed: {changed}"] if changed else lines


def _completed(experiment: Experiment, state: CampaignState, best: Best) -> list[str]:
    swaps = wording.swapped(experiment.observation) if experiment.observation else []
    lines = indent(swaps + _result(experiment, state, best))
    if experiment.beside or experiment is not state.experiments[-1]:  # others' lines lie between
        return ["", f"{experiment.id} ended at {wording.duration(state.active_s)}:", *lines]
    return lines


def _result(experiment: Experiment, state: CampaignState, best: Best) -> list[str]:
    """Criteria share a line, as a campaign prints dozens of these."""
    seen, evaluation, profile = experiment.observation, experiment.evaluation, state.profile
    if seen and seen.edited:
        return ["discarded, as a frozen input changed while it ran"]
    if seen is None or seen.halted:
        return ["cut short by a stop"]
    if seen.is_degraded:
        return ["set aside, as a node was degraded: it is no evidence, and costs no budget"]
    if seen.fault and not seen.metrics:  # the recovery's line gives the cause
        if seen.injected:
            return []
        where = f"; its output is in experiments/{experiment.id}" if profile.is_program else ""
        return [f"failed after {wording.seconds(seen.wall_seconds)}{where}"]
    said = [wording.episodes(seen, profile.unit)]
    if seen.saved:
        said.append(wording.dropped(seen.saved, profile.unit))
    if evaluation:
        readings = ", ".join(
            reading(result)
            + ("" if result.passed else " FAIL")
            + (" (blocking)" if result == evaluation.blocking else "")
            for result in evaluation.results
        )
        parent = state.experiment(experiment.parent_id)
        pooled = experiment.repeat and parent and parent.observation and parent.observation.whole
        said.append(f"with earlier runs, {readings}" if pooled else readings)
    label = f"injected {seen.injected}: " if seen.injected else ""
    return [label + "; ".join(said), *([] if seen.injected else objective(state, seen, best))]


def _judged(experiment: Experiment, state: CampaignState) -> list[str]:
    claim, judgement = experiment.hypothesis.prediction, experiment.judgement
    if claim is None or judgement in (None, Judgement.UNTESTED):
        return []
    verdict = f"hypothesis {wording.words(str(judgement))}"
    if injected(experiment):
        verdict += " (injected)"
    if experiment.observation and experiment.observation.fault:
        return [f"{verdict}: the run did not end cleanly"]
    got = wording.number(observed(experiment, claim.metric))
    moved = (
        f"{claim.metric} {wording.number(claim.baseline)}→{got}, "
        f"predicted {wording.number(claim.value)}{wording.predicted_range(claim)}"
    )
    said = "; ".join([moved, *wording.trade_off(state, experiment), *wording.surprises(experiment)])
    return [f"{verdict}: {said}"]


def _recovered(event: ev.RecoveryCompleted, state: CampaignState) -> list[str]:
    if event.failure not in RESTARTS and "exp_" not in event.result:  # the campaign is ending
        return []
    label = "injected " if injected(state.experiment(event.experiment_id)) else ""
    latest = state.experiment(state.latest_id)
    by_injected = latest and latest.id in event.result and injected(latest)
    result = event.result + (" (injected)" if by_injected else "")
    return [f"  recovery from {label}{event.failure} in {event.experiment_id}: {result}"]


def _attempt_started(state: CampaignState) -> str:
    *earlier, run = state.verifications
    again = ", again on the same seeds" if earlier and earlier[-1].attempt == run.attempt else ""
    if again and earlier[-1].partial:
        again = ", continued"
    which = attempt_of(run.attempt, state.profile)
    return f"Verification {which}: {wording.attempt(run, state.profile)}{again}"


def _attempt_completed(event: ev.VerificationCompleted, state: CampaignState) -> list[str]:
    attempt, seen, unit = state.verifications[-1], event.observation, state.profile.unit
    if attempt.partial:
        return [f"{seen.episodes} of {wording.count(attempt.episodes, unit)} done"]
    if attempt.passed:  # the summary follows at once, with the figures
        return outcome(seen, None, unit=unit)
    risk = None if state.profile.is_exact(attempt.episodes) else attempt.risk
    lines = outcome(seen, event.evaluation, risk, unit)
    return [*lines, f"verification {wording.verification_outcome(attempt)}"]

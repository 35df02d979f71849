"""Any event in one line, from the event alone, so that a journal of any length can be listed."""

from engine.core import events as ev
from engine.core.agent import AgentAsked, ToolUsed
from engine.core.code import ORIGINAL, CodeWritten
from engine.core.consulting import ModelAnswered, ModelNoted, ModelRequested
from engine.core.observation import Observation
from engine.core.verdicts import Evaluation
from engine.core.wording import against_limit, fault_text
from panels import wording
from panels.agent_wording import did

_STAGES = {
    "opening": "is being opened",
    "ready": "is ready",
    "called_off": "was not opened, as the campaign was stopped",
    "unavailable": "is unavailable",
}
_CONSOLE = {
    "attached": "attached a console",
    "detached": "detached their console",
    "dropped": "lost their terminal",
}


def who(event: ev.Event) -> str:
    """Empty for the loop's own work."""
    if isinstance(event, ev.ProposalCreated):
        author = event.proposal.author
        return event.proposal.by or ("" if author == "loop" else author)
    return event.note.by if isinstance(event, ev.RigNoted) else getattr(event, "by", "")


def deed(event: ev.Event) -> str:
    """What `who` did, as in "ada paused the campaign". Empty where nobody intervened."""
    match event:
        case ev.GateDecided():
            verb = "approved" if event.approved else "rejected"
            return f"{verb} {event.gate_id}" + (event.reason and f": {event.reason}")
        case ev.StopLatched():
            return "latched the STOP" + (event.cause and f": {event.cause}")
        case ev.StopReset():
            return "reset the stop"
        case ev.Paused():
            return "paused the campaign"
        case ev.Unpaused():
            return "let the campaign go on"
        case ev.Stepped():
            return "let one more piece of work start"
        case ev.StopRequested():
            return "asked the campaign to stop"
        case ev.ProposalQueued(proposal=proposal):
            origin = f" from {proposal.parent_id}" if proposal.parent_id else ""
            return f"proposed an experiment{origin}: {proposal.hypothesis.text}"
        case ev.NoteAdded():
            return f"noted{f' on {event.experiment_id}' * bool(event.experiment_id)}: {event.text}"
        case ev.BudgetExtended():
            return f"extended the budget: {wording.extension(event.before, event.budget)}"
        case ev.ConsoleChanged():
            return _CONSOLE[event.change]
        case ev.RigNoted(note=note):
            return f"rig {note.change}" + (note.detail and f": {note.detail}")
    return ""


def caption(event: ev.Event) -> str:
    said = deed(event) or _of_search(event) or _of_recovery(event) or _of_edits(event)
    return said or _of_agents(event) or _of_the_rest(event)


def _of_search(event: ev.Event) -> str:
    match event:
        case ev.ProposalCreated():
            return f"Proposal: {event.proposal.hypothesis.text}"
        case ev.ProposalBlocked():
            whose = f"{event.by}'s proposal" if event.by else "Proposal"
            return f"{whose} blocked ({event.reason}): {event.detail}"
        case ev.PlannerExhausted():
            return f"The planner has nothing left: {event.reason}"
        case ev.SelectionMade():
            return f"{event.experiment_id} is {wording.words(event.fate)}: {event.detail}"
        case ev.Replan():
            return f"Planning again after {event.reason}"
        case ev.HypothesisCreated():
            claim = event.hypothesis.prediction
            said = f"{claim.metric} {wording.predicted(claim)}" if claim else "nothing"
            return f"{event.experiment_id} predicts {said}"
        case ev.ExperimentStarted():
            origin = f" {'repeating' if event.repeat else 'from'} {event.parent_id}"
            return f"{event.experiment_id} started{origin * bool(event.parent_id)}"
        case ev.ExperimentCompleted():
            return f"{event.experiment_id} {_ending(event.observation, event.evaluation)}"
        case ev.ExperimentLost():
            return f"{event.experiment_id} was lost when the last process ended"
        case ev.CriterionEvaluated(result=result):
            verdict = "blocked by" if event.blocking else "meets" if result.passed else "misses"
            return f"{event.experiment_id} {verdict} {wording.measured(result)}"
        case ev.HypothesisJudged():
            return f"{event.experiment_id} hypothesis {wording.words(event.judgement)}"
        case ev.NoProgress():
            return f"No progress {event.count} of {event.limit}: {event.reason}"
        case ev.StandingUpdated():
            return f"Leader {event.leader_id or 'none'}, best valid {event.best_valid_id or 'none'}"
    return ""


def _of_recovery(event: ev.Event) -> str:
    match event:
        case ev.FailureDetected():
            return f"{event.experiment_id} {event.failure}: {event.detail}"
        case ev.RecoveryStarted():
            return f"Recovery for {event.experiment_id}: {event.strategy}"
        case ev.ActionRepaired():
            return f"Action repaired for {event.experiment_id}: {event.repair}"
        case ev.RecoveryCompleted():
            return f"Recovery from {event.failure} in {event.experiment_id}: {event.result}"
    return ""


def _of_edits(event: ev.Event) -> str:
    match event:
        case ev.EditNoticed():
            return f"Edit on disk noticed, and not applied: {event.summary}"
        case ev.EditRefused():
            return f"Edit on disk refused: {'; '.join(event.problem.splitlines())}"
        case ev.RestoreAwaited():
            return f"Nothing runs until these are as approved: {', '.join(event.files)}"
        case ev.FreezeBroken():
            return f"What was frozen has changed: {'; '.join(event.changes)}"
        case ev.EditWithdrawn():
            return "The files on disk are again as they were approved"
        case ev.EditApplied():
            earlier = "" if event.comparable else "; earlier results now only guide the planner"
            return f"Edit applied as revision {event.revision}, after {event.gate_id}{earlier}"
    return ""


def _of_agents(event: ev.Event) -> str:
    match event:
        case AgentAsked():
            return "Waiting for the agent's proposal"
        case ToolUsed() | ModelAnswered():
            return did(event)
        case ModelNoted():
            return f"The model {event.model} {_STAGES[event.stage]}"
        case ModelRequested():
            reserved = wording.count(event.reserved_tokens, "token")
            return f"Request {event.request} to {event.model}, with {reserved} reserved"
        case CodeWritten() if event.version == ORIGINAL:
            return f"The original of what may be edited is kept: {', '.join(event.files)}"
        case CodeWritten():
            return f"Code written as {event.version}: {', '.join(event.files)}"
    return ""


def _of_the_rest(event: ev.Event) -> str:
    match event:
        case ev.CampaignStarted():
            return f"{event.profile.name} started, with {event.planner} and seed {event.seed}"
        case ev.EnvironmentRecorded(environment=found):
            return f"Benchside {found.benchside} on {found.platform}, with {found.backend}"
        case ev.CampaignTerminated():
            return f"{wording.verdict(event.status)}: {event.reason}"
        case ev.GateOpened():
            return f"{event.gate_id} opened: {event.question}"
        case ev.VerificationStarted():
            return f"Attempt {event.attempt} at verifying {event.experiment_id} started"
        case ev.VerificationCompleted():
            return f"Attempt {event.attempt} {_ending(event.observation, event.evaluation)}"
        case ev.VerificationLost():
            return f"Attempt {event.attempt} was lost when the last process ended"
        case ev.TracesPruned():
            what = "traces" if event.scope == "all" else "successful episodes' traces"
            return f"{event.job}'s {what} were pruned, to keep within traces.cap_mb"
        case ev.GoalAchieved():
            where = f" ({event.venue})" if event.venue else ""
            return f"{event.experiment_id} verified at attempt {event.attempt}{where}"
        case ev.CandidatesChosen():
            return f"Candidates: {', '.join(event.candidates)}"
        case ev.CandidateDropped():
            return f"{event.candidate_id} is dropped: {event.reason}"
        case ev.RigEpisodeStarted():
            what = f"{event.candidate_id}, {wording.words(event.purpose)}"
            return f"{event.episode_id} ({event.venue}) started: {what}"
        case ev.RigEpisodeCompleted():
            return f"{event.episode_id} ({event.venue}) {_ending(event.observation, None)}"
        case ev.RigEpisodeLost():
            return f"{event.episode_id} was lost when the last process ended"
    return wording.words(event.type).capitalize()


def _ending(seen: Observation, evaluation: Evaluation | None) -> str:
    if seen.halted:
        return "was cut short by a stop"
    if seen.fault:
        return f"ended in {fault_text(seen.fault)}"
    if evaluation is None:
        return f"ended: {seen.dominant_failure}" if seen.dominant_failure else "ended"
    if (blocking := evaluation.blocking) is None:
        return "ended, and meets every criterion"
    said = against_limit(blocking)
    is_by_bound = blocking.observed is not None and blocking.criterion.holds(blocking.observed)
    return f"ended, {'unable to prove' if is_by_bound else 'blocked by'} {said}"

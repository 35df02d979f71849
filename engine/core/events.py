"""Everything that a campaign records. Each event is one line of `events.jsonl`."""

from typing import Literal

from engine.core.agent import AgentAsked, ToolUsed
from engine.core.approval import HardwareCase
from engine.core.code import CodeWritten
from engine.core.consulting import ModelAnswered, ModelNoted, ModelRequested
from engine.core.contract import Budget, GatePoint, Profile
from engine.core.model import Config, Record, Stamped
from engine.core.observation import Observation
from engine.core.provenance import Environment, Protocol
from engine.core.rig import Purpose, RigChoice, RigNote, Venue
from engine.core.script import Script
from engine.core.verdicts import (
    CriterionResult,
    Evaluation,
    Fate,
    Hypothesis,
    Judgement,
    Proposal,
    Response,
    Status,
)

FORMAT = 1
"""The version of `events.jsonl` and `result.json`."""


class Inherited(Record):
    """A result of an earlier campaign, or from before an edit."""

    id: str  # such as "old_exp_03"
    config: Config
    observation: Observation


class Reuse(Record):
    """The skill that a campaign starts from. It holds no figure, as a card is never evidence."""

    name: str
    card_hash: str
    config: Config
    text: str  # of the first experiment's hypothesis


class CampaignStarted(Stamped):
    type: Literal["campaign_started"] = "campaign_started"
    format: int = FORMAT
    profile: Profile
    profile_path: str
    profile_from_run: str = ""  # the same, relative to the run, for a project that is moved
    seed: int
    planner: str
    script: Script | None = None  # the file that `--planner` named
    sources: dict[str, str]  # frozen file -> SHA-256
    faults: dict[str, str] = {}  # experiment id -> the class to inject there
    inherited: tuple[Inherited, ...] = ()
    rig: RigChoice | None = None
    skill: Reuse | None = None
    passed_over: dict[str, str] = {}  # skill -> why it could not be used
    intent: str = ""  # why it was run, in the user's words
    protocol: Protocol | None = None


class EnvironmentRecorded(Stamped):
    """Once by each process that runs the campaign, before its first result or its ending."""

    type: Literal["environment_recorded"] = "environment_recorded"
    environment: Environment


class CampaignResumed(Stamped):
    type: Literal["campaign_resumed"] = "campaign_resumed"
    rig: RigChoice | None = None


class RunnerStarting(Stamped):
    type: Literal["runner_starting"] = "runner_starting"
    is_rig: bool = False


class RunnerReady(Stamped):
    type: Literal["runner_ready"] = "runner_ready"


class ProposalCreated(Stamped):
    type: Literal["proposal_created"] = "proposal_created"
    proposal: Proposal
    briefing: str = ""  # what its author was told


class ProposalBlocked(Stamped):
    type: Literal["proposal_blocked"] = "proposal_blocked"
    config: Config
    reason: str  # its class
    detail: str
    fingerprint: str = ""
    previous_id: str | None = None  # of a duplicate
    previous_outcome: str | None = None
    by: str = ""  # the operator who was refused at once, which cost the search nothing


class PlannerExhausted(Stamped):
    type: Literal["planner_exhausted"] = "planner_exhausted"
    reason: str


class SelectionMade(Stamped):
    type: Literal["selection_made"] = "selection_made"
    experiment_id: str
    against_id: str | None  # the incumbent until now
    fate: Fate
    detail: str


class Replan(Stamped):
    type: Literal["replan"] = "replan"
    reason: str


class HypothesisCreated(Stamped):
    type: Literal["hypothesis_created"] = "hypothesis_created"
    experiment_id: str
    hypothesis: Hypothesis


class ExperimentStarted(Stamped):
    type: Literal["experiment_started"] = "experiment_started"
    experiment_id: str
    parent_id: str | None
    config: Config
    hypothesis: str
    repeat: bool = False
    trigger: str = ""
    fingerprint: str = ""
    action: tuple[str, ...] = ()  # the command, where it is one
    seeds: tuple[int, ...]


class ExperimentCompleted(Stamped):
    type: Literal["experiment_completed"] = "experiment_completed"
    experiment_id: str
    metrics: dict[str, float]
    observation: Observation
    evaluation: Evaluation | None  # None where the observation is void


class ExperimentLost(Stamped):
    """It was started, and the process died before recording an outcome."""

    type: Literal["experiment_lost"] = "experiment_lost"
    experiment_id: str


class CriterionEvaluated(Stamped):
    type: Literal["criterion_evaluated"] = "criterion_evaluated"
    experiment_id: str
    result: CriterionResult
    blocking: bool


class HypothesisJudged(Stamped):
    type: Literal["hypothesis_judged"] = "hypothesis_judged"
    experiment_id: str
    judgement: Judgement


class FailureDetected(Stamped):
    type: Literal["failure_detected"] = "failure_detected"
    experiment_id: str
    failure: str
    detail: str
    injected: bool = False


class RecoveryStarted(Stamped):
    type: Literal["recovery_started"] = "recovery_started"
    experiment_id: str
    failure: str
    detail: str
    strategy: str
    subject: str = ""
    response: Response = Response.MOVE_ON


class ActionRepaired(Stamped):
    type: Literal["action_repaired"] = "action_repaired"
    experiment_id: str  # that runs the repaired action
    original_action: tuple[str, ...]
    error: str
    repair: str
    repaired_action: tuple[str, ...]


class RecoveryCompleted(Stamped):
    type: Literal["recovery_completed"] = "recovery_completed"
    experiment_id: str
    failure: str
    result: str


class NoProgress(Stamped):
    type: Literal["no_progress"] = "no_progress"
    count: int
    limit: int
    reason: str


class StandingUpdated(Stamped):
    """The last conclusion drawn from an experiment or a verification attempt."""

    type: Literal["standing_updated"] = "standing_updated"
    leader_id: str | None
    best_valid_id: str | None
    best_observed_id: str | None
    no_progress: int
    progress: str | None = None  # the kind that the experiment made


class GateOpened(Stamped):
    type: Literal["gate_opened"] = "gate_opened"
    gate_id: str
    point: GatePoint | Literal["hardware", "edit"]
    subject: str  # for hardware or an edit, the hash that an approval is bound to
    question: str
    config: Config
    hardware: HardwareCase | None = None
    changes: tuple[str, ...] = ()  # of an edit, as lines to show


class GateDecided(Stamped):
    type: Literal["gate_decided"] = "gate_decided"
    gate_id: str
    approved: bool
    by: str
    reason: str = ""


class VerificationStarted(Stamped):
    type: Literal["verification_started"] = "verification_started"
    attempt: int
    experiment_id: str
    episodes: int
    risk: float
    action: tuple[str, ...] = ()
    seeds: tuple[int, ...]


class VerificationCompleted(Stamped):
    type: Literal["verification_completed"] = "verification_completed"
    attempt: int
    experiment_id: str
    observation: Observation  # of the attempt so far
    evaluation: Evaluation | None  # None while runs remain, each of which needs an approval


class VerificationLost(Stamped):
    type: Literal["verification_lost"] = "verification_lost"
    attempt: int


class CandidatesChosen(Stamped):
    type: Literal["candidates_chosen"] = "candidates_chosen"
    candidates: dict[str, Config]


class CandidateDropped(Stamped):
    type: Literal["candidate_dropped"] = "candidate_dropped"
    candidate_id: str
    reason: str


class RigNoted(Stamped):
    type: Literal["rig_noted"] = "rig_noted"
    note: RigNote


class RigEpisodeStarted(Stamped):
    type: Literal["rig_episode_started"] = "rig_episode_started"
    episode_id: str
    candidate_id: str
    config: Config
    purpose: Purpose
    venue: Venue
    seed: int
    gate_id: str  # whose approval covers it


class RigEpisodeCompleted(Stamped):
    type: Literal["rig_episode_completed"] = "rig_episode_completed"
    episode_id: str
    venue: Venue
    observation: Observation


class RigEpisodeLost(Stamped):
    type: Literal["rig_episode_lost"] = "rig_episode_lost"
    episode_id: str


class StopLatched(Stamped):
    type: Literal["stop_latched"] = "stop_latched"
    by: str
    cause: str = ""  # where it came from the rig


class StopReset(Stamped):
    type: Literal["stop_reset"] = "stop_reset"
    by: str


class Paused(Stamped):
    type: Literal["paused"] = "paused"
    by: str


class Unpaused(Stamped):
    type: Literal["unpaused"] = "unpaused"
    by: str


class Stepped(Stamped):
    """One more piece of work may start, and the campaign is then paused again."""

    type: Literal["stepped"] = "stepped"
    by: str


class StopRequested(Stamped):
    type: Literal["stop_requested"] = "stop_requested"
    by: str


class ProposalQueued(Stamped):
    """An operator's, which goes before the planner's next."""

    type: Literal["proposal_queued"] = "proposal_queued"
    proposal: Proposal
    by: str


class NoteAdded(Stamped):
    type: Literal["note_added"] = "note_added"
    text: str
    experiment_id: str | None = None
    by: str


class BudgetExtended(Stamped):
    type: Literal["budget_extended"] = "budget_extended"
    before: Budget
    budget: Budget
    by: str


class ConsoleChanged(Stamped):
    """Someone attached or detached, or the campaign's own terminal went."""

    type: Literal["console_changed"] = "console_changed"
    change: Literal["attached", "detached", "dropped"]
    by: str


class EditNoticed(Stamped):
    """The files on disk hold an edit, which goes to a gate once nothing runs."""

    type: Literal["edit_noticed"] = "edit_noticed"
    subject: str  # the hash of the profile and sources as they now are
    summary: str  # the keys and files that differ


class EditRefused(Stamped):
    type: Literal["edit_refused"] = "edit_refused"
    subject: str
    problem: str  # the cause and what to do, on one line or more


class RestoreAwaited(Stamped):
    """Nothing can run until these files are as they were approved."""

    type: Literal["restore_awaited"] = "restore_awaited"
    files: tuple[str, ...]


class EditWithdrawn(Stamped):
    """The files on disk are again as they were approved."""

    type: Literal["edit_withdrawn"] = "edit_withdrawn"


class EditApplied(Stamped):
    type: Literal["edit_applied"] = "edit_applied"
    revision: int  # a campaign starts at 1
    gate_id: str
    profile: Profile  # as its file has it
    budget: Budget  # with what operators have added
    sources: dict[str, str]
    comparable: bool  # whether a configuration still runs as it did, so that its results stand
    inherited: tuple[Inherited, ...] = ()  # all that guides the planner from now on
    queued: tuple[Proposal, ...] = ()  # the edit's own experiment, and what operators had proposed


class FreezeBroken(Stamped):
    """The goal, scene, verifier, guard limits or held-out set changed. It ends as inadmissible."""

    type: Literal["freeze_broken"] = "freeze_broken"
    changes: tuple[str, ...]


class TracesPruned(Stamped):
    """Written before the files change, so that an audit can tell pruning from tampering."""

    type: Literal["traces_pruned"] = "traces_pruned"
    job: str  # such as exp_03, attempt_1 or rig_02
    scope: Literal["successes", "all"]
    files: dict[str, str | None]  # path within the job's folder -> its new SHA-256, if it stays
    freed_bytes: int


class GoalAchieved(Stamped):
    type: Literal["goal_achieved"] = "goal_achieved"
    experiment_id: str
    attempt: int
    venue: Venue | None = None  # the only one in which this is shown


class CampaignTerminated(Stamped):
    type: Literal["campaign_terminated"] = "campaign_terminated"
    status: Status
    reason: str
    files: dict[str, str] | None = None  # SHA-256 of each artifact that no observation has hashed


Event = (
    CampaignStarted
    | EnvironmentRecorded
    | CampaignResumed
    | RunnerStarting
    | RunnerReady
    | ProposalCreated
    | ProposalBlocked
    | PlannerExhausted
    | AgentAsked
    | ToolUsed
    | ModelNoted
    | ModelRequested
    | ModelAnswered
    | CodeWritten
    | SelectionMade
    | Replan
    | HypothesisCreated
    | ExperimentStarted
    | ExperimentCompleted
    | ExperimentLost
    | CriterionEvaluated
    | HypothesisJudged
    | FailureDetected
    | RecoveryStarted
    | ActionRepaired
    | RecoveryCompleted
    | NoProgress
    | StandingUpdated
    | GateOpened
    | GateDecided
    | VerificationStarted
    | VerificationCompleted
    | VerificationLost
    | CandidatesChosen
    | CandidateDropped
    | RigNoted
    | RigEpisodeStarted
    | RigEpisodeCompleted
    | RigEpisodeLost
    | StopLatched
    | StopReset
    | Paused
    | Unpaused
    | Stepped
    | StopRequested
    | ProposalQueued
    | NoteAdded
    | BudgetExtended
    | ConsoleChanged
    | EditNoticed
    | EditRefused
    | RestoreAwaited
    | EditWithdrawn
    | EditApplied
    | FreezeBroken
    | TracesPruned
    | GoalAchieved
    | CampaignTerminated
)

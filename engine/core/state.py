"""A campaign as the fold of its journal sees it."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Final, Literal

from engine.core.agent_work import AgentWork
from engine.core.approval import HardwareCase
from engine.core.code import BARE, CODE, ORIGINAL, Files, diff
from engine.core.consulting import Spending
from engine.core.contract import Budget, GatePoint, Profile
from engine.core.events import ActionRepaired, Inherited, NoteAdded, ProposalBlocked, Reuse
from engine.core.model import Config
from engine.core.observation import ClampSummary, Fault, FaultKind, MetricKind, Observation
from engine.core.provenance import Environment, Protocol
from engine.core.rig_state import RigState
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

FINAL_CHECK = "final_check"
"""The trigger of a repeat that comes just before verification, and is outside the budget too."""

EDIT: Final = "edit"
"""The point of the gate that offers an edit on disk, and the trigger of its experiment."""


def experiment_id(number: int) -> str:
    return f"exp_{number:02d}"


@dataclass(frozen=True)
class Experiment:
    id: str
    parent_id: str | None
    config: Config
    hypothesis: Hypothesis
    repeat: bool = False
    observation: Observation | None = None  # None while it runs
    evaluation: Evaluation | None = None  # a repeat's pools every run of its configuration
    judgement: Judgement | None = None
    lost: bool = False  # the process died while it ran; it then counts as halted
    trigger: str = ""
    action: tuple[str, ...] = ()
    beside: tuple[str, ...] = ()  # experiments that were running when it began
    briefing: str = ""  # what its author was told
    by: str = ""  # the operator who proposed it, if one did
    revision: int = 1  # of the profile and sources that it ran on
    superseded: bool = False  # by an edit: of other code, or outside the ranges. It is no result


@dataclass(frozen=True)
class Recovery:
    experiment_id: str
    failure: str  # its class
    detail: str  # what was observed
    strategy: str  # what is done about it, in a few words
    result: str | None = None  # None until it is known
    subject: str = ""  # the node that failed, or the metric that failed verification
    response: Response = Response.MOVE_ON


@dataclass(frozen=True)
class Gate:
    id: str  # gate_01, gate_02, ...
    point: GatePoint | Literal["hardware", "edit"]
    question: str
    config: Config
    approved: bool | None = None  # None while it is open
    by: str | None = None
    reason: str = ""
    subject: str = ""  # the one proposal or run that an approval lets through, or a rig's hash
    hardware: HardwareCase | None = None
    withdrawn: bool = False  # it was still open when the rig or the files on disk changed
    changes: tuple[str, ...] = ()  # of an edit: keys as old → new, then each file's diff
    revision: int = 1  # an approval does not outlast it
    is_overtaken: bool = False  # the files on disk have changed since it was decided

    @property
    def has_code(self) -> bool:
        """Whether it would let an agent's code run."""
        return self.point != EDIT and self.config.get(CODE, ORIGINAL) != ORIGINAL

    @property
    def is_bare(self) -> bool:
        """Whether that code would run with no sandbox. Its question is partly the agent's words."""
        return self.subject.endswith(BARE)

    @property
    def bars_config(self) -> bool:
        """Keeping a configuration off a rig, or refusing an edit, says nothing against it."""
        return self.approved is False and isinstance(self.point, GatePoint)


@dataclass(frozen=True)
class Verification:
    """One run of an attempt. It has more after a stop, or where each needs an approval."""

    attempt: int
    experiment_id: str
    episodes: int
    risk: float  # this attempt's share of the campaign's false-success risk
    observation: Observation | None = None  # None while it runs
    evaluation: Evaluation | None = None
    lost: bool = False  # the process died while it ran; it then counts as halted
    seeds: tuple[int, ...] = field(default=(), repr=False)
    revision: int = 1
    is_written: bool = False  # it runs an agent's code, so a fault is its candidate's

    @property
    def passed(self) -> bool:
        return self.evaluation is not None and self.evaluation.passed

    @property
    def partial(self) -> bool:
        """Whether it is clean so far, and has more to run."""
        return self.observation is not None and self.observation.whole and not self.evaluation

    @property
    def missed(self) -> tuple[CriterionResult, ...]:
        """The criteria that its observed values disprove.

        An attempt cut short says nothing of a rate or a mean, but a count can only have grown.
        """
        seen = self.observation
        if seen is None or self.evaluation is None:
            return ()
        return tuple(
            result
            for result in self.evaluation.results
            if (metric := seen.metrics.get(result.criterion.metric))
            and not result.criterion.holds(metric.value)
            and (seen.whole or (metric.kind is MetricKind.COUNT and result.criterion.sign < 0))
        )

    @property
    def failed(self) -> bool:
        """Whether it rules its candidate out, as opposed to passing or being cut short."""
        if self.partial or (self.evaluation and self.evaluation.unvaried):
            return False  # it showed nothing either way
        if self.is_written and self.observation and self.observation.fault:
            return not self.interrupted
        is_whole = self.observation is not None and self.observation.whole
        return not self.passed if is_whole else bool(self.missed)

    @property
    def interrupted(self) -> bool:
        """Whether it ended before it showed anything, as at a stop. It is still to run."""
        if (seen := self.observation) is None or self.missed:
            return False
        lacks_data = seen.fault is not None and seen.fault.kind is FaultKind.MISSING_DATA
        return seen.halted or lacks_data or self.partial


@dataclass(frozen=True)
class ClampRecord:
    """The latest job in which the guard clamped a command, and the campaign's count."""

    job: str = ""
    latest: tuple[ClampSummary, ...] = ()
    total: int = 0

    def after(self, job: str, clamps: tuple[ClampSummary, ...]) -> "ClampRecord":
        count = sum(clamp.count for clamp in clamps)
        return ClampRecord(job, clamps, self.total + count) if count else self


@dataclass(frozen=True)
class CampaignState:
    profile: Profile
    seed: int
    planner: str
    experiments: tuple[Experiment, ...] = ()
    recoveries: tuple[Recovery, ...] = ()
    gates: tuple[Gate, ...] = ()
    verifications: tuple[Verification, ...] = ()
    clamps: ClampRecord = ClampRecord()
    leader_id: str | None = None  # closest to the goal; its blocking criterion is the campaign's
    former_leader_id: str | None = None
    best_valid_id: str | None = None
    best_observed_id: str | None = None
    no_progress: int = 0
    active_s: float = 0.0  # time spent against the budget, as of the last event
    starting: bool = False  # the runner is getting ready
    paused: bool = False
    latched: bool = False
    latch_cause: str = ""  # who or what set it
    status: Status | None = None  # None while it runs
    reason: str = ""
    proposal: Proposal | None = None  # made, and neither blocked nor started
    briefing: str = ""  # for the last proposal
    queued: tuple[Proposal, ...] = ()  # by operators, and not yet taken up
    stepping: bool = False  # it pauses again as the next piece of work starts
    notes: tuple[NoteAdded, ...] = ()
    repairs: tuple[ActionRepaired, ...] = ()
    proposals: int = 0  # how many were made
    blocked: tuple[ProposalBlocked, ...] = ()
    just_blocked: bool = False  # the last proposal was
    owed: dict[str, str] = field(default_factory=dict)  # experiment to run again -> why
    obstacle: Recovery | None = None  # what blocks the campaign until it is resumed
    flags: dict[str, str] = field(default_factory=dict)  # repaired spellings, by parameter
    faults: dict[str, str] = field(default_factory=dict)  # to inject, by experiment
    inherited: tuple[Inherited, ...] = ()
    skill: Reuse | None = None
    passed_over: dict[str, str] = field(default_factory=dict)  # skill -> why it was not used
    latest_id: str | None = None  # the experiment that ended last
    unreviewed: GatePoint | None = None  # which kind of run awaits its conclusions
    time: float = 0.0  # of the last event, in seconds since the epoch
    sources: dict[str, str] = field(default_factory=dict)  # frozen file -> SHA-256
    rig: RigState | None = None
    revision: int = 1  # each approved edit adds one
    comparable_from: int = 1  # the first revision in which a configuration ran as it does now
    blocked_before: int = 0  # how many of `blocked` are from earlier revisions
    filed_budget: Budget | None = None  # the profile's own, once an operator has added to it
    edit_subject: str = ""  # the hash of the files on disk, while they are not as approved
    edit_gate_id: str | None = None  # the gate that they were put to
    edit_problem: str = ""  # why they cannot be used; it may have several lines
    awaited: tuple[str, ...] = ()  # files to restore before anything can run
    intent: str = ""
    protocol: Protocol | None = None  # as recorded; `account.protocol_of` serves any run
    environments: tuple[Environment, ...] = ()  # of the first process, and of each resume
    breaches: tuple[str, ...] = ()  # changes to what was frozen, which make it inadmissible
    script: Script | None = None
    entries_used: int = 0  # of the script: started or blocked
    exhausted: str = ""  # why the planner has nothing to propose from where it stands
    fates: dict[str, Fate] = field(default_factory=dict)  # by experiment, where there is selection
    incumbent: Config | None = None
    work: AgentWork = field(default_factory=AgentWork)
    is_asking: bool = False  # the loop waits for an agent's proposal
    spending: Spending = field(default_factory=Spending)
    code: dict[str, Files] = field(default_factory=dict)  # by version, as `code_written` has it

    def files_of(self, config: Config) -> Files:
        """Every file that may be edited, as this configuration has it."""
        return {**self.code.get(ORIGINAL, {}), **self.written(config)}

    def written(self, config: Config) -> Files:
        """Those of them that an agent has changed."""
        version = config.get(CODE, ORIGINAL)
        return {} if version == ORIGINAL else self.code.get(str(version), {})

    def code_diff(self, before: Config, after: Config) -> tuple[str, ...]:
        return diff(self.files_of(before), self.files_of(after))

    def is_incumbent(self, config: Config) -> bool:
        return config == self.incumbent

    def is_unselected(self, config: Config) -> bool:
        """Whether the search has an incumbent, which alone can be its result, and this is not."""
        return self.profile.search.selection is not None and not self.is_incumbent(config)

    @property
    def current(self) -> tuple[Experiment, ...]:
        """The experiments that no edit has superseded."""
        if self.revision == 1:
            return self.experiments
        return tuple(e for e in self.experiments if not e.superseded)

    @property
    def still_blocked(self) -> tuple[ProposalBlocked, ...]:
        """The proposals that were blocked in this revision."""
        return self.blocked[self.blocked_before :]

    @property
    def spent(self) -> int:
        """Experiments that count against the budget. A void one does not."""
        searched = (e.observation for e in self.experiments if e.trigger != FINAL_CHECK)
        return sum(1 for seen in searched if seen and not seen.void)

    @property
    def saved(self) -> int:
        """Episodes that were not run, because their experiment was clearly losing."""
        return sum(e.observation.saved for e in self.experiments if e.observation)

    @cached_property
    def in_flight(self) -> tuple[Experiment, ...]:
        """The fold keeps this up to date in its copies, and knows of no other cached value."""
        return tuple(e for e in self.experiments if e.observation is None)

    @property
    def running(self) -> bool:
        """Whether an experiment, an attempt or an episode on the rig has begun and not ended."""
        if self.rig and self.rig.running:
            return True
        return bool(self.in_flight) or any(v.observation is None for v in self.verifications[-1:])

    @property
    def next_id(self) -> str:
        return experiment_id(len(self.experiments) + 1)

    @property
    def proposal_name(self) -> str:
        """What a gate calls the last proposal."""
        return f"proposal_{self.proposals}"

    @property
    def approved(self) -> frozenset[str]:
        return frozenset(gate.subject for gate in self.gates if gate.approved)

    @property
    def rejected(self) -> tuple[Config, ...]:
        return tuple(gate.config for gate in self.gates if gate.bars_config)

    @property
    def retirements(self) -> tuple[Fault, ...]:
        """The faults for which a node was swapped out. An edit of the code forgets them."""
        faults = (e.observation.fault for e in self.current if e.observation)
        return tuple(fault for fault in faults if fault and fault.swap)

    @property
    def retired(self) -> tuple[Config, ...]:
        return tuple(fault.refused for fault in self.retirements)

    def is_retired(self, config: Config) -> bool:
        return any(choice.items() <= config.items() for choice in self.retired)

    def experiment(self, name: str | None) -> Experiment | None:
        if name is None:
            return None
        at = int(number) - 1 if (number := name[4:13]).isdecimal() else 0  # as `next_id` counts
        likely = self.experiments[at : at + 1]
        return next((e for e in chain(likely, reversed(self.experiments)) if e.id == name), None)

    @property
    def open_gate(self) -> Gate | None:
        last = self.gates[-1] if self.gates else None
        return last if last and last.approved is None and not last.withdrawn else None

    @property
    def next_gate_id(self) -> str:
        return f"gate_{len(self.gates) + 1:02d}"

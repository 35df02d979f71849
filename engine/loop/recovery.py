"""The failure classes, and the one table of what is done about each."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from engine.core.events import Event, FailureDetected, RecoveryCompleted, RecoveryStarted
from engine.core.state import CampaignState, Recovery
from engine.core.verdicts import Response


class Failure(StrEnum):
    GOAL_DRIFT = "goal_drift"
    TARGET_MISSED = "target_missed"
    REGRESSION = "regression"
    NOISY_RESULT = "noisy_result"
    THIN_MARGIN = "thin_margin"
    VERIFICATION_FAILED = "verification_failed"
    IDENTICAL_REPEATS = "identical_repeats"
    SCHEMA_ERROR = "schema_error"
    TOOL_ERROR = "tool_error"
    EXPERIMENT_TIMEOUT = "experiment_timeout"
    OUT_OF_MEMORY = "out_of_memory"
    MISSING_METRICS = "missing_metrics"
    INVALID_METRICS = "invalid_metrics"
    MISSING_DATA = "missing_data"
    SANDBOX_VIOLATION = "sandbox_violation"
    NODE_CRASH = "node_crash"
    NODE_HANG = "node_hang"
    NODE_DEGRADED = "node_degraded"
    SWAP_FAILED = "swap_failed"
    UNKNOWN_OUTCOME = "unknown_outcome"


class Strategy(NamedTuple):
    words: str  # a diagnosis fills the blanks
    response: Response = Response.MOVE_ON


STRATEGIES = {
    Failure.GOAL_DRIFT: Strategy("reject it, keep the evidence; {lead}; {work}"),
    Failure.TARGET_MISSED: Strategy("{lead}; {work}"),
    Failure.REGRESSION: Strategy("change direction; {lead}; {work}"),
    Failure.NOISY_RESULT: Strategy("repeat on fresh seeds; pool the evidence", Response.RUN_AGAIN),
    Failure.THIN_MARGIN: Strategy("save the attempt; search for more margin"),
    Failure.VERIFICATION_FAILED: Strategy("drop the candidate; search for more margin"),
    Failure.IDENTICAL_REPEATS: Strategy("stop, as more would prove nothing", Response.GIVE_UP),
    Failure.SCHEMA_ERROR: Strategy("repair the action: {work}", Response.RUN_AGAIN),
    Failure.TOOL_ERROR: Strategy("steer away from {work}"),
    Failure.EXPERIMENT_TIMEOUT: Strategy("look for a quicker configuration"),
    Failure.OUT_OF_MEMORY: Strategy("look for a configuration that needs less memory"),
    Failure.MISSING_METRICS: Strategy("collect them once more, on a new seed", Response.RUN_AGAIN),
    Failure.INVALID_METRICS: Strategy("discard the figures; steer away from {work}"),
    Failure.MISSING_DATA: Strategy("stop until it is there; substitute nothing", Response.BLOCK),
    Failure.SANDBOX_VIOLATION: Strategy("score nothing of it; steer away from this code"),
    Failure.NODE_CRASH: Strategy("restart the dataflow; steer away from {work}"),
    Failure.NODE_HANG: Strategy("end and restart the dataflow; steer away from {work}"),
    Failure.NODE_DEGRADED: Strategy("restart the node; take the figures for no measurement"),
    Failure.SWAP_FAILED: Strategy("keep the graph that was running; steer away from {work}"),
    Failure.UNKNOWN_OUTCOME: Strategy("record it as unknown; run it again", Response.RUN_AGAIN),
}

NO_REPAIR = Strategy("stop, as no repair is certain", Response.GIVE_UP)
"""This and those below stand in where a class's own strategy cannot apply."""

STILL_MISSING = Strategy("collecting again did not help; steer away from {work}")
ONCE_MORE = Strategy("it ran cleanly before; set this run aside, and repeat it", Response.RUN_AGAIN)
TOO_FEW = Strategy("stop, as no candidate can pass in so few runs", Response.GIVE_UP)
ROLL_BACK = Strategy("roll back to {lead}")
DROP = Strategy("drop the candidate; try the next best")
RESTART = Strategy("restart the dataflow; blame no configuration")

RESTARTS = frozenset({Failure.NODE_CRASH, Failure.NODE_HANG})
"""At the bench these end with the restart, unless they mend a node. Others end with a result."""

NODE_FAULTS = RESTARTS | {Failure.NODE_DEGRADED}

RESTARTED = "dataflow restarted"


@dataclass(frozen=True)
class Diagnosis:
    failure: Failure
    detail: str
    lead: str = ""  # these two fill the strategy's blanks
    work: str = "this region"
    subject: str = ""
    instead: Strategy | None = None

    def events(self, experiment_id: str, injected: bool = False) -> list[Event]:
        failure, strategy = self.failure.value, self.instead or STRATEGIES[self.failure]
        detail = self.detail
        if injected and not detail.startswith("injected"):
            detail = f"injected: {detail}"
        return [
            FailureDetected(
                experiment_id=experiment_id, failure=failure, detail=detail, injected=injected
            ),
            RecoveryStarted(
                experiment_id=experiment_id,
                failure=failure,
                detail=detail,
                strategy=strategy.words.format(lead=self.lead, work=self.work),
                subject=self.subject,
                response=strategy.response,
            ),
        ]


def completed(recovery: Recovery, result: str) -> RecoveryCompleted:
    return RecoveryCompleted(
        experiment_id=recovery.experiment_id, failure=recovery.failure, result=result
    )


def rolled_back(name: str, detail: str, incumbent: str) -> list[Event]:
    """A recovery that is over as soon as it begins."""
    found = Diagnosis(Failure.REGRESSION, detail, incumbent, instead=ROLL_BACK)
    result = f"{incumbent} is still the incumbent"
    ended = RecoveryCompleted(experiment_id=name, failure=found.failure.value, result=result)
    return [*found.events(name), ended]


def is_mending(recovery: Recovery) -> bool:
    """Whether it blames a node and no configuration, and so ends only with a healthy run."""
    return recovery.failure in NODE_FAULTS and recovery.response is not Response.MOVE_ON


def open_recoveries(state: CampaignState) -> list[Recovery]:
    return [recovery for recovery in state.recoveries if recovery.result is None]

"""What an agent has done so far, for those who watch it. No decision rests on this."""

from dataclasses import dataclass, replace
from typing import TypeVar

from engine.core.agent import AgentAsked, ToolUsed
from engine.core.consulting import ModelAnswered, ModelNoted, ModelRequested
from engine.core.events import ProposalBlocked, ProposalCreated
from engine.core.model import Stamped, Value

T = TypeVar("T")
Act = ToolUsed | ModelAnswered
Deed = Act | ProposalCreated | ProposalBlocked

EVENTS = frozenset(
    (
        AgentAsked,
        ToolUsed,
        ModelNoted,
        ModelRequested,
        ModelAnswered,
        ProposalCreated,
        ProposalBlocked,
    )
)
_MOST_KEPT = 50


def is_mishap(act: Act) -> bool:
    return act.outcome not in ("done", "answered")


def is_news(act: Deed) -> bool:
    """A proposal that went well is told by what came of it."""
    return not (isinstance(act, ToolUsed) and (act.tool, act.outcome) == ("propose", "done"))


@dataclass(frozen=True)
class AgentWork:
    recent: tuple[Deed, ...] = ()  # newest last
    is_opening: bool = False  # the model
    tools: int = 0  # calls of tools
    repaired: int = 0
    sent_back: int = 0
    failed: int = 0  # requests
    unknown: int = 0
    in_turn: int = 0  # calls and answers since the loop last asked
    # Each of these holds every distinct value, as a provider may change one at any time.
    callers: tuple[str, ...] = ()
    requested: tuple[str, ...] = ()
    returned: tuple[str, ...] = ()
    revisions: tuple[str, ...] = ()
    samplings: tuple[dict[str, Value], ...] = ()

    def after(self, event: Stamped) -> "AgentWork":
        match event:
            case ToolUsed():
                return replace(
                    self._noting(event),
                    tools=self.tools + 1,
                    repaired=self.repaired + (event.outcome == "repaired"),
                    sent_back=self.sent_back + (event.outcome == "sent_back"),
                    callers=_with(self.callers, event.by),
                )
            case ModelRequested():
                return replace(
                    self,
                    requested=_with(self.requested, event.model),
                    samplings=_with(self.samplings, event.sampling),
                )
            case ModelAnswered():
                return replace(
                    self._noting(event),
                    failed=self.failed + (event.outcome == "failed"),
                    unknown=self.unknown + (event.outcome == "unknown"),
                    returned=_with(self.returned, event.model),
                    revisions=_with(self.revisions, event.revision),
                )
            case ProposalCreated() if (
                event.proposal.hypothesis.because and event.proposal.author == "planner"
            ):
                return self._noting(event)
            case ProposalBlocked() if not event.by:
                return self._noting(event)
            case ModelNoted():
                return replace(self, is_opening=event.stage == "opening")
            case AgentAsked():
                return replace(self, in_turn=0)
        return self

    def _noting(self, act: Deed) -> "AgentWork":
        if not is_news(act):
            return self
        return replace(self, recent=(*self.recent, act)[-_MOST_KEPT:], in_turn=self.in_turn + 1)


def _with(seen: tuple[T, ...], value: T) -> tuple[T, ...]:
    return seen if not value or value in seen else (*seen, value)

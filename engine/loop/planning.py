"""Get the next proposal: from a planner at once, from a model in turns, or from a coding agent."""

from collections.abc import Callable
from typing import Protocol

from engine.core import events as ev
from engine.core.agent import MCP, AgentAsked, Ask, is_agent
from engine.core.code import ORIGINAL, CodeWritten
from engine.core.consulting import ModelAnswered
from engine.core.errors import BadInputError, BlockedError
from engine.core.planner import NothingLeftError, view_of
from engine.core.state import CampaignState
from engine.core.verdicts import Hypothesis, Proposal
from engine.loop.asking import blocked_after, considered
from engine.loop.checks import receive
from engine.loop.editing import Editing
from engine.planners.hypotheses import first_guess
from engine.planners.registry import planner_named

AGENT_PATIENCE_S = 3600.0


class Consultant(Protocol):
    """A model's side of a campaign. Only the loop's thread calls it."""

    def prepare(self, is_called_off: Callable[[], bool]) -> None:
        """Raises `BlockedError` where the model cannot be had."""

    def consult(self, is_called_off: Callable[[], bool]) -> None:
        """Make at most one request, so that the loop looks at all else between two.

        Raises `NothingLeftError` when the model's budget is spent, and `BlockedError`.
        """

    def close(self) -> None: ...


class Planning(Editing):
    consultant: Consultant | None = None  # set before `run`, where the planner is a model

    def submit(self, ask: Ask, by: str) -> ev.ProposalBlocked | None:
        """An agent's proposal, from any thread. Raises `BadInputError` where it is not taken."""
        with self._recorder.transaction():
            state = self._recorder.state
            if self._ending or not state.is_asking:
                raise BadInputError("the campaign is not asking for a proposal now")
            events = considered(state, ask, by)
            self._recorder.add(*events)
            return blocked_after(state, events)

    def record(self, *events: ev.Event, durably: bool = False) -> None:
        """What an agent did, from any thread. With `durably`, raises unless the disk has it."""
        with self._recorder.transaction():
            if not self._ending:
                self._recorder.add(*events)
        if durably:
            self._recorder.sync()
            if self._recorder.trouble:
                raise self._recorder.trouble

    def _prepare_planning(self) -> None:
        """A request that an earlier process left open is charged in full, and never sent again."""
        state = self._recorder.state
        if sent := state.spending.open:
            detail = "the last process ended before it had an answer"
            self.record(
                ModelAnswered(
                    request=sent.request,
                    outcome="unknown",
                    tokens=sent.reserved_tokens,
                    detail=detail,
                )
            )
        if (code := state.profile.code) and not state.code:
            folder = self.profile_path.parent
            files = {name: (folder / name).read_bytes().decode() for name in code.files}
            self.record(CodeWritten(version=ORIGINAL, files=files))
        if self.consultant and not state.experiments:  # later, it may never be asked again
            self.consultant.prepare(self._is_called_off)

    def _is_called_off(self) -> bool:
        state = self._recorder.state
        return self._stop_reason is not None or state.latched or bool(state.breaches)

    def _plan(self, state: CampaignState, has_landed: Callable[[], bool]) -> None:
        view = view_of(state)
        try:
            if state.profile.is_reproduction and view.is_open(state.profile.defaults):
                aim = Hypothesis(text=f"Run the plan, to {state.profile.description}.")
                proposal = Proposal(config=state.profile.defaults, parent_id=None, hypothesis=aim)
            elif not is_agent(state.planner):
                proposal = planner_named(state.planner).propose(view)
            elif not view.trials and view.is_open(state.profile.defaults):
                proposal = first_guess(view)
            else:
                self._ask_agent(state, has_landed)
                return
        except NothingLeftError as error:
            self._recorder.record(ev.PlannerExhausted(reason=str(error)))
        else:
            self._recorder.record(*receive(state, proposal, view.briefing))

    def _ask_agent(self, state: CampaignState, has_landed: Callable[[], bool]) -> None:
        recorder = self._recorder

        def is_stopped() -> bool:
            return self._stop_reason is not None or bool(recorder.state.breaches)

        if not state.is_asking:
            with recorder.transaction():
                if recorder.state is state:
                    recorder.add(AgentAsked())
        elif state.planner != MCP:
            assert self.consultant
            self.consultant.consult(self._is_called_off)
        elif not recorder.wait_until(
            lambda: recorder.state is not state or is_stopped() or has_landed(), AGENT_PATIENCE_S
        ):
            raise BlockedError("no agent has called for an hour; connect one, and resume")

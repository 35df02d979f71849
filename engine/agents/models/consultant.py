"""Take turns with a model until it has proposed."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from engine.agents.models.exchange import Answer, Call, Exchange, Request, Turn
from engine.agents.models.line import CalledOffError, Line
from engine.agents.replies import bounded, text_of
from engine.agents.toolbox import Reply, Toolbox
from engine.core import events as ev
from engine.core.errors import BlockedError
from engine.core.planner import NothingLeftError
from engine.loop.planning import Consultant

NO_PROPOSAL = "no_proposal"

_MOST_CALLS = 8  # in one answer
_GREETING = {"next": "This only checks the connection. Answer with one word."}


def consultant_for(toolbox: Toolbox) -> Consultant:
    """For the campaign's planner, such as `openai:MODEL`. It starts and sends nothing."""
    return _Consultant(toolbox)


class _Consultant:
    def __init__(self, toolbox: Toolbox) -> None:
        self._toolbox, self._campaign = toolbox, toolbox.campaign
        self._line = Line(toolbox)
        self._exchange: Exchange | None = None
        self._subject: object = None  # which of the loop's asks the exchange is about
        self._answers = 0

    def prepare(self, is_called_off: Callable[[], bool]) -> None:
        with suppress(CalledOffError, NothingLeftError), self._line.noting_trouble():
            is_there = self._line.open(is_called_off)
            while not is_there:  # some servers answer to names that they do not list
                self._line.open(is_called_off)  # again, after a request that was lost
                request = self._line.request(Exchange(_GREETING | self._left()))
                is_there = self._line.send(request, is_called_off) is not None

    def consult(self, is_called_off: Callable[[], bool]) -> None:
        state = self._campaign.state
        subject = (state.proposals, len(state.blocked), state.revision)
        if subject != self._subject:
            self._subject, self._exchange, self._answers = subject, None, 0
        with suppress(CalledOffError), self._line.noting_trouble():
            self._line.check_budget()
            self._line.open(is_called_off)
            request = self._next_request()
            # Whatever may have been carried out is never sent again, so it starts afresh.
            exchange, self._exchange = self._exchange, None
            answer = self._line.send(request, is_called_off)
            if answer or not self._line.lost:
                self._exchange = exchange
            if answer and exchange:
                exchange.turns.append(self._act_on(answer))
                self._answers += 1
        turns = state.profile.model.turns
        if self._answers >= turns and self._campaign.state.is_asking:
            detail = f"the model made no proposal in {turns} answer{'s' * (turns > 1)}"
            self._campaign.record(ev.ProposalBlocked(config={}, reason=NO_PROPOSAL, detail=detail))

    def close(self) -> None:
        self._line.close()

    def _next_request(self) -> Request:
        """Where the exchange has outgrown the context, a new one quotes its latest replies."""
        left, most = self._campaign.state.profile.model.turns - self._answers, self._line.context
        said: list[Reply] = []
        if exchange := self._exchange:
            exchange.left = left
            if len((request := self._line.request(exchange)).prompt) <= most:
                return request
            said = [{call.tool: reply} for turn in exchange.turns for call, reply in turn.replies]
        for looking in ({}, {"latest": 1}):
            evidence = self._evidence(looking)
            for kept in range(min(len(said), _MOST_CALLS), -1, -1):
                quoted = {"replies_to_your_latest_calls": said[-kept:]} if kept else {}
                if said and not kept:
                    quoted = {"replies_to_your_latest_calls": [{"error": "too long; ask for less"}]}
                self._exchange = Exchange(evidence | quoted, left=left)
                if len((request := self._line.request(self._exchange)).prompt) <= most:
                    return request
        raise BlockedError(
            f"the shortest prompt has {len(request.prompt):,} characters, and {most:,} are "
            "allowed; raise model.context_characters"
        )

    def _evidence(self, looking: dict[str, int]) -> Reply:
        state = self._campaign.state
        tool = self._toolbox.tools["evidence"]  # not through `use`, as the model did not call it
        evidence = bounded(tool.run(self._campaign, tool.arguments(**looking), state.planner))
        return evidence | self._left()

    def _left(self) -> Reply:
        """With this, no exchange opens as an earlier one did."""
        budget, spent = self._campaign.state.profile.model, self._campaign.state.spending
        left = {"requests": budget.calls - spent.calls, "tokens": budget.tokens - spent.tokens}
        return {"left_for_you": left}

    def _act_on(self, answer: Answer) -> Turn:
        state, replies = self._campaign.state, []
        calls = answer.calls or _written_in(answer.text)
        cut = f"your answer was cut off at {state.profile.model.reply_tokens} tokens; write less"
        for index, call in enumerate(calls):
            if not self._campaign.state.is_asking:
                break
            if answer.is_cut:
                reply = {"error": cut}
            elif index >= _MOST_CALLS:
                reply = {"error": f"make at most {_MOST_CALLS} calls in one answer"}
            else:
                reply = self._toolbox.use(call.tool, call.arguments, state.planner)
            replies.append((call, reply))
        if not calls:
            why = cut if answer.is_cut else "you called no tool; call propose, or another first"
            replies.append((Call("answer", ""), {"error": why}))
        if replies and state.profile.model.turns - self._answers == 2:
            call, reply = replies[-1]
            replies[-1] = call, reply | {"last_turn": "Your next answer must call propose."}
        return Turn(replace(answer, calls=calls), tuple(replies))


def _written_in(text: str) -> tuple[Call, ...]:
    """A call that a server failed to parse, or that the model wrote among its words."""
    with suppress(ValueError, RecursionError):
        call, _ = json.JSONDecoder().raw_decode(text, text.index("{"))
        if isinstance(name := call.get("name"), str):
            return (Call(name, text_of(call.get("arguments", call.get("parameters", {})))),)
    return ()

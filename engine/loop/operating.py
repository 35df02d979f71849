"""Carry out an operator's order, or say why not."""

from typing import Literal

from engine.core import events as ev
from engine.core import orders
from engine.core.errors import BadInputError
from engine.core.talk import NOBODY_ASKS, Listener, Reply
from engine.core.wording import LATCHED, NO_GATE, NOT_PAUSED, already_decided
from engine.loop.controls import Controls
from engine.loop.interventions import extension, note, own_proposal

_OVER = "The campaign is over, so there is nothing to {}."
_VERBS = {"estop": "stop", "unpause": "continue", "propose": "add to", "note": "add to"}


class Operating(Controls):
    def act(self, order: orders.Order, by: str) -> str | None:
        """None if it was taken, and is then in the journal. Or else a sentence that says why."""
        refusal = self._carry_out(order, by)
        if refusal and self._ending:
            return _OVER.format(_VERBS.get(order.type, order.type))
        return refusal

    def record_console(self, change: Literal["attached", "detached", "dropped"], by: str) -> None:
        with self._recorder.transaction():
            if not self._ending:
                self._recorder.add(ev.ConsoleChanged(change=change, by=by))

    def _carry_out(self, order: orders.Order, by: str) -> str | None:
        match order:
            case orders.Estop():
                return None if self.estop(by) else _OVER
            case orders.Reset():
                return self._reset(by)
            case orders.Pause():
                return None if self.pause(by) else "The campaign is already paused."
            case orders.Unpause() | orders.Step():
                if self.unpause(by, once=isinstance(order, orders.Step)):
                    return None
                is_latched = self._recorder.state.latched
                return LATCHED if is_latched else NOT_PAUSED
            case orders.Decide():
                if self.decide(order.gate_id, order.approved, by, order.reason.strip()):
                    return None
                return self._why_undecided(order.gate_id)
            case orders.Stop():
                return self._stop(by)
            case Reply():  # kept with its episode, and not in the journal
                runner = self._runner
                return runner.reply(order) if isinstance(runner, Listener) else NOBODY_ASKS
        return self._intervene(order, by)

    def _reset(self, by: str) -> str | None:
        state = self._recorder.state
        if not state.latched:
            return "The stop is not latched, so there is nothing to reset."
        if state.running:
            return "It has not yet halted. Reset once it has."
        if self.reset(by):
            return None
        if self._stop_reason is not None:
            return "The campaign is stopping, so the latch stays."
        return "The rig refused the reset, or was stopped again."

    def _stop(self, by: str) -> str | None:
        with self._recorder.transaction():  # so that the ending cannot be recorded first
            if not self.stop(f"{by} stopped the campaign"):
                return "The campaign is already stopping."
            self._recorder.add(ev.StopRequested(by=by))
        return None

    def _why_undecided(self, gate_id: str) -> str:
        state = self._recorder.state
        for gate in state.gates:
            if gate.id == gate_id and gate.approved is not None:
                return f"{already_decided(gate)}."
        if state.open_gate:
            return f"The open gate is {state.open_gate.id}, and not {gate_id}."
        return NO_GATE

    def _intervene(
        self, order: orders.Propose | orders.Note | orders.Extend, by: str
    ) -> str | None:
        with self._recorder.transaction():
            if self._ending:
                return _OVER
            state = self._recorder.state
            try:
                if isinstance(order, orders.Propose):
                    self._recorder.add(answer := own_proposal(state, order, by))
                    if isinstance(answer, ev.ProposalBlocked):
                        return f"Not proposed ({answer.reason}): {answer.detail}."
                elif isinstance(order, orders.Note):
                    self._recorder.add(note(state, order, by))
                else:
                    self._recorder.add(extension(state, order, by))
            except BadInputError as error:
                return str(error)
        return None
